"""Options' multi-time models, and solving with them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np

from gridabs._util.arrays import Flags, Floats, Ints, Numbers, owners, read_only
from gridabs.abstraction.options.option import BoundOption, Option, bind
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, check_mdp
from gridabs.solving.linear import solution
from gridabs.solving.values import solve, start_value

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GroundActions: TypeAlias = bool | Literal["fallback"]
"""Whether ground actions are offered beside the options: everywhere, nowhere, or only where no option can start."""

MAX_MODEL_ENTRIES = 2**25  # the states that an option runs in, times those that it can end in


@dataclass(frozen=True, eq=False)
class MultiTimeModel:
    """What an option does from each state in which it can start. Other states' entries are 0.

    Attributes:
        available: [n_states] Where it can start.
        reward: [n_states] The expected discounted reward until it stops.
        ends: Sparse [n_states, n_states]. The sum over k of gamma**k times the chance of stopping there after k moves.
    """

    available: Flags
    reward: Floats
    ends: csr_array


@dataclass(frozen=True, eq=False)
class OptionSolution:
    """The best that a set of options can do. A state from which they can lead to a dead end has NaN and -1.

    Attributes:
        values: [n_states] Each state's value.
        policy: [n_states] `i` for option `i`, `len(options) + a` for ground action `a`; -1 in terminal states.
        start_value: The mean value over the start distribution.
    """

    values: Floats
    policy: Ints
    start_value: float


class _Effects(NamedTuple):
    """A multi-time model as a list of entries, without the discount of the first move."""

    reward: Floats  # [n_states]
    origin: Numbers  # [n_entries]
    end: Numbers  # [n_entries]
    mass: Floats  # [n_entries]


def multi_time_model(mdp: MDP, option: Option) -> MultiTimeModel:
    """What an option pays and where it ends, from one sparse linear solve.

    Args:
        mdp: The model, whose discount is used.
        option: The option.

    Returns:
        Its multi-time model. Starting the option is worth `reward + ends @ values`.
    """
    from scipy.sparse import csr_array

    (bound,) = bind(mdp, [option])
    effects = _effects(mdp, bound)
    ends = csr_array((mdp.gamma * effects.mass, (effects.origin, effects.end)), (mdp.n_states, mdp.n_states))
    return MultiTimeModel(bound.available, effects.reward, ends)


def solve_options(mdp: MDP, options: Iterable[Option], *, ground_actions: GroundActions = True) -> OptionSolution:
    """Solve a model with options beside its ground actions, or in their place.

    Args:
        mdp: The model.
        options: The options.
        ground_actions: Where those are offered too: everywhere (True), nowhere (False), or where no option can start
            ("fallback").

    Returns:
        The values and the policy, each [n_states].
    """
    model, dead_ends = _as_mdp(mdp, bind(mdp, options), ground_actions)
    steps_to_dead_end = model.steps_to(dead_ends)
    _refuse_dead_end_from_start(model, steps_to_dead_end)
    doomed = steps_to_dead_end[:-1] >= 0
    solution = solve(model)
    values = np.where(doomed, np.nan, solution.values[:-1])
    policy = np.where(doomed, -1, solution.policy[:-1]).astype(np.int32)
    return OptionSolution(read_only(values), read_only(policy), start_value(mdp, values))


def ground_states(mdp: MDP, options: list[BoundOption], ground_actions: GroundActions) -> Flags:
    """[n_states] Where ground actions are offered."""
    if not isinstance(ground_actions, bool | str) or ground_actions not in (True, False, "fallback"):
        raise InputError(f'ground_actions must be True, False or "fallback", not {ground_actions!r}')
    if not ground_actions:
        return np.zeros(check_mdp(mdp).n_states, np.bool_)
    offered = ~check_mdp(mdp).terminal
    if ground_actions == "fallback":
        for option in options:
            offered &= ~option.available
    return offered


def dead_end(state: int) -> InputError:
    """The error for a state in which nothing can be chosen."""
    return InputError(
        f"no option can start in state {state}, which an episode can come to; add one, "
        'or pass ground_actions="fallback" to play ground actions there'
    )


def _as_mdp(mdp: MDP, options: list[BoundOption], ground_actions: GroundActions) -> tuple[MDP, Flags]:
    """An MDP with the same values, and its dead ends.

    An option is one step of it. The discount of its further steps becomes a chance of entering a new, last state.
    """
    sink = mdp.n_states
    pair = owners(mdp.first_outcome)
    kept = ground_states(mdp, options, ground_actions)[mdp.pair_state[pair]]
    ground = (mdp.pair_state[pair], len(options) + mdp.action[pair], mdp.next_state, mdp.probability, mdp.reward)
    # Each part has the five columns of `MDP.from_outcomes`.
    parts = [[column[kept] for column in ground], [np.array([cell]) for cell in (sink, 0, sink, 1.0, 0.0)]]
    for action, option in enumerate(options):
        reward, origin, end, mass = _effects(mdp, option)
        parts.append([origin, np.full(len(origin), action), end, mass, reward[origin]])
        if mdp.gamma < 1:
            lost = 1 - np.bincount(origin, mass, mdp.n_states)
            leaking = np.flatnonzero(option.available & (lost > 1e-14))
            count = len(leaking)
            parts.append([leaking, np.full(count, action), np.full(count, sink), lost[leaking], reward[leaking]])
    state, *others = (np.concatenate(column) for column in zip(*parts, strict=True))
    dead_ends = np.append(~mdp.terminal, False) & (np.bincount(state) == 0)
    model = MDP.from_outcomes(
        state,
        *others,
        n_actions=mdp.n_actions + len(options),
        terminal=np.append(mdp.terminal, True) | dead_ends,
        goal=np.append(mdp.goal, False),
        start=np.append(mdp.start, 0),
        gamma=mdp.gamma,
    )
    return model, dead_ends


def _refuse_dead_end_from_start(model: MDP, steps: Ints) -> None:
    """Follow `steps`, the moves to a dead end, from a start that has any, so that the error can name that end."""
    doomed_starts = (steps >= 0) & (model.start > 0)
    if not doomed_starts.any():
        return
    state = int(doomed_starts.argmax())
    while steps[state]:
        first = model.first_outcome[model.first_pair[state]]
        end = model.first_outcome[model.first_pair[state + 1]]
        successors = model.next_state[first:end]
        state = int(successors[steps[successors] == steps[state] - 1][0])
    raise dead_end(state)


def _effects(mdp: MDP, option: BoundOption) -> _Effects:
    from scipy.sparse import csr_array, eye_array

    # One move of the option, from each of the states in which it runs.
    states = np.flatnonzero(option.running)
    size = len(states)
    reward = np.bincount(mdp.pair_state, option.chance * mdp.expected_reward, mdp.n_states).astype(np.float64)
    pairs = np.flatnonzero((option.chance > 0) & option.running[mdp.pair_state])
    choices = csr_array(
        (option.chance[pairs], (states.searchsorted(mdp.pair_state[pairs]), pairs)), (size, mdp.n_pairs)
    )
    transitions = csr_array((mdp.probability, mdp.next_state, mdp.first_outcome), (mdp.n_pairs, mdp.n_states))
    move = (choices @ transitions).tocoo()
    stop = option.stop[move.col]
    may_stop = stop > 0
    may_go_on = stop < 1
    stopping_mass = (move.data * stop)[may_stop]
    if not may_go_on.any():
        return _Effects(np.where(option.available, reward, 0), states[move.row], move.col, stopping_mass)

    # Further moves: one linear system, with a right-hand side for each end and one for the reward.
    ends, end_column = np.unique(move.col[may_stop], return_inverse=True)
    if size * len(ends) > MAX_MODEL_ENTRIES:
        raise LimitError(
            f"{option.name} runs in {size:,} states and can end in {len(ends):,}, "
            f"whose product is past the limit of {MAX_MODEL_ENTRIES:,}"
        )
    onward_mass = mdp.gamma * (move.data * (1 - stop))[may_go_on]
    onward = csr_array((onward_mass, (move.row[may_go_on], states.searchsorted(move.col[may_go_on]))), (size, size))
    first_move = np.zeros((size, len(ends) + 1), order="F")
    first_move[move.row[may_stop], end_column] = stopping_mass
    first_move[:, -1] = reward[states]
    try:
        solved = solution(eye_array(size) - onward, first_move)
    except RuntimeError:
        solved = np.full_like(first_move, np.nan)
    if mdp.gamma == 1 and not np.all(np.abs(solved[:, :-1].sum(axis=1) - 1) < 1e-7):
        raise LimitError(f"{option.name} is too unlikely to stop for floats to give its model at gamma 1")
    reward[states] = solved[:, -1]
    row, column = np.nonzero((solved[:, :-1] > 0) & option.available[states, None])
    return _Effects(np.where(option.available, reward, 0), states[row], ends[column], solved[row, column])
