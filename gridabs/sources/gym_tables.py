"""The MDP of a Gymnasium environment that has a transition table `P`."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import numpy.typing as npt

from gridabs._util.arrays import Flags
from gridabs.errors import GridAbsError, InputError
from gridabs.mdp import GAMMA, MDP

_ACTION_NAMES = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pick up", "drop off"),
}


def from_table(
    env: gym.Env[Any, Any],
    *,
    gamma: float = GAMMA,
    name: str | None = None,
    start: npt.ArrayLike | None = None,
    goal: npt.ArrayLike | None = None,
) -> MDP:
    """Read `env.P[state][action]`, a list of (probability, next state, reward, terminated).

    A state is terminal if a terminating transition enters it. `start` and `goal` are as in `MDP.from_outcomes`.
    """
    if name is None:
        name = env.spec.id if env.spec else type(env).__name__
    if not hasattr(env, "P"):
        raise InputError(f"{name} has no transition table P, so its model is unknown")
    if getattr(env, "fickle_passenger", False):
        raise InputError(f"with fickle_passenger=True, the table P does not describe {name}")
    n_states, n_actions = (_size(name, space) for space in (env.observation_space, env.action_space))
    start = getattr(env, "initial_state_distrib", getattr(env, "isd", None)) if start is None else start
    if start is None:
        raise InputError(f"{name} has no initial_state_distrib; pass start= to gridabs.load, a state or a distribution")
    try:
        rows = [
            (state, action, target, float(chance), float(reward), bool(ends))
            for state, actions in _entries(env.P)
            for action, outcomes in _entries(actions)
            for chance, target, reward, ends in outcomes
        ]
        state, action, target, chance, reward, ends = map(np.array, zip(*rows, strict=True))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"P[state][action] of {name} must list (probability, next state, reward, terminated): {error}"
        ) from None

    possible = chance > 0
    terminal = np.isin(np.arange(n_states), target[ends & possible])
    taken = possible & ~np.isin(state, np.flatnonzero(terminal))
    if goal is None:
        goal = _goals(env, n_states, target[taken & ends], reward[taken & ends]) & terminal
    try:
        mdp = MDP.from_outcomes(
            state, action, target, chance, reward, n_states=n_states, n_actions=n_actions, terminal=terminal,
            goal=goal, start=start, gamma=gamma, name=name, action_names=_ACTION_NAMES.get(type(env).__name__),
            **_grid(env, n_states),
        )  # fmt: skip
    except GridAbsError as error:
        raise error.reworded(f"{name}: {error}") from None

    # Taxi has such transitions too, but only from states that no episode reaches.
    going_on = taken & ~ends & terminal[target]
    if going_on.any() and np.any(mdp.steps_to(np.isin(np.arange(n_states), state[going_on]))[mdp.start > 0] >= 0):
        raise InputError(
            f"entering state {target[going_on][0]} of {name} ends the episode on some transitions but not on others; "
            "lead those that end it to a state of their own"
        )
    return mdp


def _size(name: str, space: gym.Space[Any]) -> int:
    if not isinstance(space, gym.spaces.Discrete) or space.start != 0:
        raise InputError(f"{name} must have Discrete spaces that start at 0, not {space}")
    return int(space.n)


def _entries(table: Any) -> Any:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _goals(env: object, n_states: int, entered: npt.NDArray[Any], paid: npt.NDArray[Any]) -> Flags:
    """FrozenLake's G; elsewhere the endings that pay, or if none does, those that cost least."""
    letters = np.ravel(getattr(env, "desc", ()))
    if letters.dtype.kind == "S" and letters.size == n_states:
        return np.asarray(letters == b"G")
    best = paid.max(initial=-np.inf)
    return np.isin(np.arange(n_states), entered[paid > 0 if best > 0 else paid == best])


def _grid(env: object, n_states: int) -> dict[str, Any]:
    """The fields that place states on a map, if the environment has one cell a state."""
    shape = (env.nrow, env.ncol) if hasattr(env, "nrow") and hasattr(env, "ncol") else getattr(env, "shape", ())
    if np.shape(shape) != (2,) or np.prod(shape) != n_states:
        return {}
    walls = np.zeros(shape, np.bool_)
    return {"walls": walls, "coordinates": np.argwhere(~walls)}
