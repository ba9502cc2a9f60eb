"""An MDP from dense or sparse matrices."""

import math
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Numbers
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MAX_STATES, MDP, best_endings

AXES = ("action, state, next", "state, action, next")


def from_arrays(
    transitions: Any,
    rewards: Any,
    *,
    axes: Literal["action, state, next", "state, action, next"] | None = None,
    available: npt.ArrayLike | None = None,
    terminal: npt.ArrayLike = (),
    goal: npt.ArrayLike | None = None,
    **details: Any,
) -> MDP:
    """Build an MDP with S states and A actions from dense or sparse matrices.

    Args:
        transitions: An array [A, S, S] or [S, A, S]; a list of A sparse matrices [S, S]; or one matrix [S * A, S]
            whose row `s * A + a` is action `a` in state `s`. Rows sum to 1, though a terminal state's may be empty.
        rewards: [S, A]; [S], for being in a state, terminal or not; or each transition's own, in a form of
            `transitions`. One number throughout is the cost of a move, so a terminal state does not pay it.
        axes: The order of the axes, needed only if S equals A.
        available: [S, A] A mask of the actions that states have.
        terminal: A list of states, or a mask [S].
        goal: A list of states, or a mask [S]. By default the terminal states that pay or, if none does, cost least.
        **details: Other arguments of `MDP.from_outcomes`, such as `start` and `gamma`.

    Returns:
        The model.

    Example:
        >>> mdp = gridabs.from_arrays([[[0.5, 0.5], [0, 1]]], [[1], [0]], terminal=[1], gamma=1)
        >>> round(gridabs.solve(mdp).start_value, 6)
        2.0
    """
    if axes is not None:
        checks.one_of("axes", axes, AXES)
    table = _by_pair("transitions", transitions, axes)
    n_pairs, n_states = table.shape
    if not n_pairs or not n_states or n_pairs % n_states:
        raise InputError(f"transitions must have one row for each state and action, not the shape {table.shape}")
    n_actions = n_pairs // n_states
    offered = np.ones((n_states, n_actions), np.bool_) if available is None else checks.numeric("available", available)
    if offered.shape != (n_states, n_actions):
        raise InputError(f"available must have the shape {n_states, n_actions}, not {offered.shape}")
    offered = offered.astype(np.bool_).ravel()

    entries = table.tocoo()
    kept = offered[entries.row] & (entries.data != 0)
    pair = entries.row[kept]
    target = entries.col[kept]
    chance = entries.data[kept]
    given = _read_rewards(rewards, axes, n_states, n_actions)
    ends = checks.mask("terminal", terminal, n_states) | checks.mask("goal", () if goal is None else goal, n_states)
    empty = offered & ~ends.repeat(n_actions) & (np.bincount(pair, minlength=n_pairs) == 0)
    if empty.any():
        state, action = divmod(int(empty.argmax()), n_actions)
        raise InputError(
            f"state {state}, action {action} has probabilities that sum to 0, not 1; "
            "list the state in terminal=, or leave the action out with available="
        )
    if given.ndim == 1:
        reward = given[pair // n_actions]
        if given[ends].any() and given.min() != given.max():
            details["terminal_reward"] = np.where(ends, given, 0)
        if goal is None:
            goal = best_endings(ends, np.arange(n_states), given)
    else:
        is_by_pair = isinstance(given, np.ndarray)
        reward = given.ravel()[pair] if is_by_pair else np.asarray(given[pair, target]).ravel()
        paying_pair = np.flatnonzero(offered) if is_by_pair else pair
        _refuse_lost_rewards(paying_pair // n_actions, given.ravel()[offered] if is_by_pair else reward, ends)
    return MDP.from_outcomes(
        pair // n_actions, pair % n_actions, target, chance, reward,
        n_states=n_states, n_actions=n_actions, terminal=terminal, goal=goal, **details,
    )  # fmt: skip


def _refuse_lost_rewards(state: Numbers, reward: Floats, ends: Flags) -> None:
    """Tables are often filled in for terminal states as for any other. A reward that only they have was meant."""
    after_the_end = ends[state] & (reward != 0)
    if not after_the_end.any():
        return
    lost = after_the_end & ~np.isin(reward, reward[~ends[state]])
    if lost.any():
        raise InputError(
            f"the terminal state {state[lost.argmax()]} has the reward {reward[lost.argmax()]:g}, but no action is "
            "taken there: set it to 0, pay it on the moves that enter the state, or give one reward for each state"
        )


def _is_sparse_list(given: Any) -> bool:
    from scipy.sparse import issparse

    listed = isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.dtype == object and given.ndim)
    return bool(listed) and any(map(issparse, given))


def _by_pair(name: str, given: Any, axes: str | None) -> Any:
    """A sparse matrix with the row `s * A + a` for action `a` in state `s`."""
    from scipy import sparse

    if _is_sparse_list(given):
        matrices = [_by_pair(name, matrix, axes) for matrix in given]
        n_states = matrices[0].shape[0]
        if any(matrix.shape != (n_states, n_states) for matrix in matrices):
            raise InputError(f"{name} must hold a square matrix of the same size for each action")
        order = np.arange(len(matrices) * n_states).reshape(-1, n_states).T.ravel()
        return sparse.csr_array(sparse.vstack(matrices))[order]
    array: Any = given if sparse.issparse(given) else checks.numeric(name, given)
    if array.ndim and (array.shape[-1] > MAX_STATES or math.prod(array.shape[:-1]) >= 2**29):
        raise LimitError(f"{name} of the shape {array.shape} are past the limit of {MAX_STATES:,} states or 2**29 rows")
    if array.ndim == 3:
        first, second, last = array.shape
        fitting = [
            order for order, size in zip(AXES, (second, first), strict=True) if size == last and axes in (None, order)
        ]
        if len(fitting) == 2 and last > 1:
            raise InputError(f"{name} has as many actions as states, so pass axes={AXES[0]!r} or axes={AXES[1]!r}")
        if fitting:
            array = (array.transpose((1, 0, 2)) if fitting[0] == AXES[0] else array).reshape((first * second, last))
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers in the shape [{axes or ' or '.join(AXES)}], not {array.shape}")
    return sparse.csr_array(array.astype(np.float64))


def _read_rewards(given: Any, axes: str | None, n_states: int, n_actions: int) -> Any:
    """An array [S] or [S, A], or a sparse matrix [S * A, S]."""
    from scipy.sparse import issparse

    if not _is_sparse_list(given):
        given = given if issparse(given) else checks.numeric("rewards", given)
        if given.shape in ((n_states,), (n_states, n_actions)):
            return np.asarray(given if isinstance(given, np.ndarray) else given.toarray(), np.float64)
    if _is_sparse_list(given) or given.ndim > 1:
        table = _by_pair("rewards", given, axes)
        if table.shape == (n_states * n_actions, n_states):
            return table
    raise InputError(f"rewards must have the shape {n_states, n_actions} or ({n_states},), or the form of transitions")
