"""The MDP of a Gymnasium environment that has a transition table `P`."""

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Longs
from gridabs.errors import GridAbsError, InputError
from gridabs.features.table import Features
from gridabs.mdp import GAMMA, MDP, best_endings, start_distribution
from gridabs.sources.endings import would_lose

MAX_ADDED_STATES = 2  # for the endings of moves: one that wins, and one that does not

_ACTION_NAMES = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pick up", "drop off"),
}


class _Rows(NamedTuple):
    """The possible transitions of a table, each [n_rows]."""

    state: Longs
    action: Longs
    target: Longs
    chance: Floats
    reward: Floats
    ends: Flags


def from_table(
    env: gym.Env[Any, Any],
    *,
    gamma: float = GAMMA,
    name: str | None = None,
    start: npt.ArrayLike | None = None,
    goal: npt.ArrayLike | None = None,
) -> MDP:
    """Read `env.P[state][action]`, a list of (probability, next state, reward, terminated).

    A state is terminal if a terminating transition enters it, unless episodes also go on from it. Then those
    transitions lead to an added state instead. `start` and `goal` are as in `MDP.from_outcomes`.
    """
    if name is None:
        name = env.spec.id if env.spec else type(env).__name__
    if getattr(env, "fickle_passenger", False):
        raise InputError(f"with fickle_passenger=True, the table P does not describe {name}")
    n_states, n_actions = (_size(name, space) for space in (env.observation_space, env.action_space))
    start = getattr(env, "initial_state_distrib", getattr(env, "isd", None)) if start is None else start
    if start is None:
        raise InputError(f"{name} has no initial_state_distrib; pass start= to gridabs.load, a state or a distribution")
    try:
        rows = _read_rows(getattr(env, "P", None))
        for column, values in (("state", rows.state), ("next_state", rows.target)):
            for extreme in (values.min(), values.max()):
                checks.whole(column, int(extreme), 0, n_states - 1)
        named = None if goal is None else checks.mask("goal", goal, n_states)
        live = _reachable(rows, n_states, start)
        target, terminal, goals = _endings(env, rows, live, named)
        if np.ndim(start):
            start = np.pad(checks.numeric("start", start), (0, len(terminal) - n_states))
        return MDP.from_outcomes(
            rows.state, rows.action, target, rows.chance, rows.reward, n_states=len(terminal), n_actions=n_actions,
            terminal=terminal, goal=goals, start=start, gamma=gamma, name=name,
            action_names=_ACTION_NAMES.get(type(env).__name__), **_grid(env, len(terminal)),
        )  # fmt: skip
    except GridAbsError as error:
        raise error.reworded(f"{name}: {error}") from None


def _read_rows(table: object) -> _Rows:
    try:
        rows = [
            (
                operator.index(state),
                operator.index(action),
                operator.index(target),
                float(chance),
                float(reward),
                bool(ends),
            )
            for state, actions in _entries(table)
            for action, outcomes in _entries(actions)
            for chance, target, reward, ends in outcomes
            if chance != 0
        ]
        return _Rows(*map(np.array, zip(*rows, strict=True)))
    except (TypeError, ValueError) as error:
        raise InputError(f"P[state][action] must list (probability, next state, reward, terminated): {error}") from None


def _reachable(rows: _Rows, n_states: int, start: npt.ArrayLike) -> Flags:
    """[n_states] The states from which an episode can have to move."""
    following: list[list[int]] = [[] for _ in range(n_states)]
    for state, target in zip(rows.state[~rows.ends].tolist(), rows.target[~rows.ends].tolist(), strict=True):
        following[state].append(target)
    queue = np.flatnonzero(start_distribution(start, n_states)).tolist()
    seen = set(queue)
    for state in queue:
        new = set(following[state]) - seen
        seen |= new
        queue += new
    return np.isin(np.arange(n_states), queue)


def _endings(env: object, rows: _Rows, live: Flags, named: Flags | None) -> tuple[Longs, Flags, Flags]:
    """Each row's next state, and the masks of the terminal states and the goals, with any added states last."""
    n_states = len(live)
    entered = np.isin(np.arange(n_states), rows.target[rows.ends])
    terminal = entered & ~live
    ending = rows.ends & ~terminal[rows.state]
    letters = np.ravel(getattr(env, "desc", ()))
    loses = np.zeros(len(ending), np.bool_)
    if named is not None:
        goal = named
        terminal |= named & ~entered  # otherwise it names the endings that lead there, whose rewards must be kept
    elif letters.dtype.kind == "S" and letters.size == n_states:  # FrozenLake's
        goal = letters == b"G"
    else:
        goal = best_endings(entered, rows.target[ending], rows.reward[ending])
        loses = would_lose(rows.reward, ending, ~rows.ends)

    wins = goal[rows.target] & ~loses
    misplaced = ending & (~terminal[rows.target] | (goal[rows.target] & loses))
    target = rows.target.copy()
    added = [is_win for is_win in (True, False) if np.any(misplaced & (wins == is_win))]
    for offset, is_win in enumerate(added):
        target[misplaced & (wins == is_win)] = n_states + offset
    is_goal = np.array(added, np.bool_)
    return target, np.append(terminal, np.ones_like(is_goal)), np.append(goal & terminal, is_goal)


def _size(name: str, space: gym.Space[Any]) -> int:
    if not isinstance(space, gym.spaces.Discrete) or space.start != 0:
        raise InputError(f"{name} must have Discrete spaces that start at 0, not {space}")
    return int(space.n)


def _entries(table: Any) -> Any:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _grid(env: object, n_states: int) -> dict[str, Any]:
    """The fields that give the parts of states: Taxi's, or a map's if the environment has one cell a state."""
    if type(env).__name__ == "TaxiEnv" and n_states == 500:
        parts = np.unravel_index(np.arange(n_states), (5, 5, 5, 4))
        stands = ("red", "green", "yellow", "blue")
        value_names = {"passenger": (*stands, "in the taxi"), "destination": stands}
        arrays = dict(zip(("row", "column", "passenger", "destination"), parts, strict=True))
        return {"features": Features(arrays, value_names, implied=True)}
    shape = (env.nrow, env.ncol) if hasattr(env, "nrow") and hasattr(env, "ncol") else getattr(env, "shape", ())
    if np.shape(shape) != (2,) or np.prod(shape) != n_states:
        return {}
    walls = np.zeros(shape, np.bool_)
    return {"walls": walls, "coordinates": np.argwhere(~walls)}
