"""Options' multi-time models, and solving with them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from gridabs.abstraction.options import BoundOption, Option, bind
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, Flags, Floats, Ints, check_mdp, owners, read_only
from gridabs.solving import solve, start_value

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GroundActions: TypeAlias = bool | Literal["fallback"]
"""Whether ground actions are offered beside the options: everywhere, nowhere, or only where no option can start."""

MAX_MODEL_ENTRIES = 2**25  # the states that an option runs in, times those that it can end in


@dataclass(frozen=True, eq=False)
class MultiTimeModel:
    """What an option does from each state in which it can start. Other states' entries are 0."""

    available: Flags  # [n_states]
    reward: Floats  # [n_states] the expected discounted reward until it stops
    ends: csr_array  # [n_states, n_states] the sum over k of gamma**k times the chance of stopping there after k steps


@dataclass(frozen=True, eq=False)
class OptionSolution:
    """The best that a set of options can do. A state from which they can lead to a dead end has NaN and -1."""

    values: Floats  # [n_states]
    policy: Ints  # [n_states] `i` for option `i`, `len(options) + a` for ground action `a`; -1 in terminal states
    start_value: float


def multi_time_model(mdp: MDP, option: Option) -> MultiTimeModel:
    """The multi-time model of `option`, at the discount of `mdp`."""
    from scipy.sparse import csr_array

    (bound,) = bind(mdp, [option])
    rewards, (state, end, mass) = _model(mdp, bound)
    return MultiTimeModel(bound.available, rewards, csr_array((mdp.gamma * mass, (state, end)), (mdp.n_states,) * 2))


def solve_options(mdp: MDP, options: Iterable[Option], *, ground_actions: GroundActions = True) -> OptionSolution:
    """Solve `mdp` with `options` beside its ground actions or, with `ground_actions=False`, in their place."""
    model, stranded = _as_mdp(mdp, bind(mdp, options), ground_actions)
    solution = solve(model)
    values = np.where(stranded, np.nan, solution.values[:-1])
    policy = np.where(stranded, -1, solution.policy[:-1]).astype(np.int32)
    return OptionSolution(read_only(values), read_only(policy), start_value(mdp, values))


def ground_states(mdp: MDP, options: list[BoundOption], ground_actions: GroundActions) -> Flags:
    """[n_states] Where ground actions are offered."""
    if not (isinstance(ground_actions, bool) or (isinstance(ground_actions, str) and ground_actions == "fallback")):
        raise InputError(f'ground_actions must be True, False or "fallback", not {ground_actions!r}')
    offered = ~check_mdp(mdp).terminal & bool(ground_actions)
    if ground_actions == "fallback":
        for option in options:
            offered &= ~option.available
    return offered


def dead_end(state: int) -> InputError:
    return InputError(
        f"no option can start in state {state}, which an episode can come to; add one, "
        'or pass ground_actions="fallback" to play ground actions there'
    )


def _as_mdp(mdp: MDP, options: list[BoundOption], ground_actions: GroundActions) -> tuple[MDP, Flags]:
    """An MDP with the same values, and the states that can come to a dead end.

    An option is one step of it. The discount of its further steps becomes a chance of entering a new, last state.
    """
    n = mdp.n_states
    pair = owners(mdp.first_outcome)
    kept = ground_states(mdp, options, ground_actions)[mdp.pair_state[pair]]
    columns = (mdp.pair_state[pair], len(options) + mdp.action[pair], mdp.next_state, mdp.probability, mdp.reward)
    rows: list[Any] = [[column[kept] for column in columns], ([n], [0], [n], [1.0], [0.0])]
    for action, option in enumerate(options):
        rewards, (state, end, mass) = _model(mdp, option)
        lost = (1 - np.bincount(state, mass, n)) * option.available
        fading = np.flatnonzero(lost > (1e-14 if mdp.gamma < 1 else np.inf))
        for origin, target, chance in ((state, end, mass), (fading, np.full(len(fading), n), lost[fading])):
            rows.append((origin, np.full(len(origin), action), target, chance, rewards[origin]))
    table = [np.concatenate(column) for column in zip(*rows, strict=True)]
    stuck = np.append(~mdp.terminal, False) & (np.bincount(table[0]) == 0)
    model = MDP.from_outcomes(
        *table,
        n_actions=mdp.n_actions + len(options),
        terminal=np.append(mdp.terminal, True) | stuck,
        goal=np.append(mdp.goal, False),
        start=np.append(mdp.start, 0),
        gamma=mdp.gamma,
    )
    steps = model.steps_to(stuck)
    if np.any(lost_starts := (steps >= 0) & (model.start > 0)):
        here = lost_starts.argmax()
        while steps[here]:
            ahead = model.next_state[slice(*model.first_outcome[model.first_pair[here : here + 2]])]
            here = ahead[steps[ahead] == steps[here] - 1][0]
        raise dead_end(int(here))
    return model, steps[:-1] >= 0


def _model(mdp: MDP, option: BoundOption) -> tuple[Floats, tuple[Any, Any, Floats]]:
    """The rewards [n_states], and the (state, end, mass) of `ends` without the discount of the first step."""
    from scipy.sparse import csr_array, eye_array
    from scipy.sparse.linalg import splu

    states = np.flatnonzero(option.running)
    rewards = np.bincount(mdp.pair_state, option.chance * mdp.expected_reward, mdp.n_states).astype(np.float64)
    pairs = np.flatnonzero((option.chance > 0) & option.running[mdp.pair_state])
    choices = csr_array(
        (option.chance[pairs], (states.searchsorted(mdp.pair_state[pairs]), pairs)), (len(states), mdp.n_pairs)
    )
    step = (
        choices @ csr_array((mdp.probability, mdp.next_state, mdp.first_outcome), (mdp.n_pairs, mdp.n_states))
    ).tocoo()
    row, landing, stop = step.row, step.col, option.stop[step.col]
    ends, goes = stop > 0, stop < 1
    mass = (step.data * stop)[ends]
    if not goes.any():
        return rewards * option.available, (states[row], landing, mass)

    targets, column = np.unique(landing[ends], return_inverse=True)
    if len(states) * len(targets) > MAX_MODEL_ENTRIES:
        raise LimitError(
            f"{option.name} runs in {len(states):,} states and can end in {len(targets):,}, "
            f"whose product is past the limit of {MAX_MODEL_ENTRIES:,}"
        )
    onwards = (mdp.gamma * (step.data * (1 - stop))[goes], (row[goes], states.searchsorted(landing[goes])))
    known = np.zeros((len(states), len(targets) + 1), order="F")
    known[row[ends], column], known[:, -1] = mass, rewards[states]
    system = (eye_array(len(states)) - csr_array(onwards, (len(states),) * 2)).tocsc()
    try:
        # Pivots on the diagonal never subtract off it, so tiny entries keep their digits and zeros stay 0.
        solved = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve(known)
    except RuntimeError:
        solved = np.full_like(known, np.nan)
    if mdp.gamma == 1 and not np.all(np.abs(solved[:, :-1].sum(axis=1) - 1) < 1e-7):
        raise LimitError(f"{option.name} is too unlikely to stop for floats to give its model at gamma 1")
    rewards[states] = solved[:, -1]
    origin, end = np.nonzero((solved[:, :-1] > 0) & option.available[states, None])
    return rewards * option.available, (states[origin], targets[end], solved[origin, end])
