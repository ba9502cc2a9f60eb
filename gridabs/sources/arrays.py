"""An MDP from dense or sparse matrices."""

import math
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Ints, Numbers, offsets, owners, read_only
from gridabs._util.chances import without_rounding
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MAX_STATES, MDP, best_endings, check_details, start_distribution

AXES = ("action, state, next", "state, action, next")


def from_arrays(
    transitions: Any,
    rewards: Any,
    *,
    axes: Literal["action, state, next", "state, action, next"] | None = None,
    available: npt.ArrayLike | None = None,
    terminal: npt.ArrayLike = (),
    goal: npt.ArrayLike | None = None,
    start: npt.ArrayLike = 0,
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
        start: A state, or a distribution [S].
        **details: Further fields of the `MDP`, such as `gamma`.

    Returns:
        The model.

    Examples:
        >>> mdp = gridabs.from_arrays([[[0.5, 0.5], [0, 1]]], [[1], [0]], terminal=[1], gamma=1)
        >>> round(gridabs.solve(mdp).start_value, 6)
        2.0
    """
    check_details(details)
    if axes is not None:
        checks.one_of("axes", axes, AXES)
    table = _by_pair("transitions", transitions, axes)
    n_pairs, n_states = _rows_and_columns(table)
    if not n_pairs or not n_states or n_pairs % n_states:
        raise InputError(f"transitions must have one row for each state and action, not the shape {n_pairs, n_states}")
    n_actions = n_pairs // n_states
    offered = np.ones((n_states, n_actions), np.bool_) if available is None else checks.numeric("available", available)
    if offered.shape != (n_states, n_actions):
        raise InputError(f"available must have the shape {n_states, n_actions}, not {offered.shape}")
    offered = offered.astype(np.bool_).ravel()

    entries = _Entries(table, offered)
    given = _read_rewards(rewards, axes, n_states, n_actions)
    ends = checks.mask("terminal", terminal, n_states) | checks.mask("goal", () if goal is None else goal, n_states)
    empty = offered & ~ends.repeat(n_actions) & (entries.counts == 0)
    if empty.any():
        state, action = divmod(int(empty.argmax()), n_actions)
        raise InputError(
            f"state {state}, action {action} has probabilities that sum to 0, not 1; "
            "list the state in terminal=, or leave the action out with available="
        )
    pairs = np.flatnonzero(entries.counts)
    by_state = entries.counts.reshape(n_states, n_actions).sum(axis=1)
    if given.ndim == 1:
        reward = given.repeat(by_state)
        if given[ends].any() and given.min() != given.max():
            details["terminal_reward"] = np.where(ends, given, 0)
        if goal is None:
            goal = best_endings(ends, np.arange(n_states), given)
    elif isinstance(given, np.ndarray) and given.ndim == 2:
        reward = given.ravel().repeat(entries.counts)
        _refuse_lost_rewards(offered.reshape(n_states, n_actions).sum(axis=1), given.ravel()[offered], ends)
    else:
        reward = entries.of(given)
        _refuse_lost_rewards(by_state, reward, ends)
    if goal is None:
        moves = np.flatnonzero(ends[entries.target] & ~ends.repeat(by_state)) if ends.any() else np.empty(0, np.int64)
        goal = best_endings(ends, entries.target[moves], reward[moves])
    goals = checks.mask("goal", goal, n_states)
    first_outcome = offsets(entries.counts[pairs])
    return MDP(
        n_actions=n_actions,
        first_pair=offsets(np.bincount(pairs // n_actions, minlength=n_states)),
        action=(pairs % n_actions).astype(np.int32),
        first_outcome=first_outcome,
        next_state=read_only(entries.target),
        probability=read_only(_normalised(entries.of(table), first_outcome)),
        reward=read_only(reward),
        terminal=ends | goals,
        goal=goals,
        start=start_distribution(start, n_states),
        **details,
    )


class _Entries:
    """The places at which a `table` is not 0, in the rows that are `offered` [S * A].

    Attributes:
        counts: [S * A] Those of each row.
        target: [entries] Their columns.
    """

    def __init__(self, table: Any, offered: Flags) -> None:
        self._mask = None
        if isinstance(table, np.ndarray):  # a mask takes far less time and memory than indices do
            self._mask = np.not_equal(table, 0, order="C")
            self._mask &= offered.reshape(*table.shape[:2], 1)
            self.counts = np.count_nonzero(self._mask, axis=2).ravel()
            self.target = np.broadcast_to(np.arange(table.shape[2], dtype=np.int32), table.shape)[self._mask]
        else:
            entries = table.tocoo()
            kept = offered[entries.row] & (entries.data != 0)
            self.counts = np.bincount(entries.row[kept], minlength=len(offered))
            self.target = entries.col[kept].astype(np.int32)
        if not 0 < len(self.target) < 2**31:
            raise InputError(f"transitions must have from 1 to 2**31 entries that are not 0, not {len(self.target):,}")

    def of(self, table: Any) -> Floats:
        """[entries] The values of any table of that shape at these places."""
        if not isinstance(table, np.ndarray):
            return np.array(table[owners(offsets(self.counts)), self.target], np.float64).ravel()
        if self._mask is not None:
            return np.asarray(table[self._mask], np.float64)
        return np.asarray(table[(*divmod(owners(offsets(self.counts)), table.shape[1]), self.target)], np.float64)


def _normalised(chances: Floats, first: Ints) -> Floats:
    """`chances`, scaled in place to sum to 1 in each run that nearly does. The model refuses the others."""
    with np.errstate(invalid="ignore", over="ignore"):
        misses = np.abs(np.add.reduceat(chances, first[:-1]) - 1)
        if np.any(misses > 1e-7):
            chances = without_rounding(chances, owners(first))
        if np.any(misses > 1e-14):
            totals = np.add.reduceat(chances, first[:-1])
            chances /= np.where(np.abs(totals - 1) < 1e-6, totals, 1).repeat(np.diff(first))
    return chances


def _refuse_lost_rewards(counts: Numbers, reward: Floats, ends: Flags) -> None:
    """Tables are often filled in for terminal states as for any other. A reward that only they have was meant."""
    if not ends.any():
        return
    state = owners(offsets(counts))
    after_the_end = ends[state] & (reward != 0)
    if not after_the_end.any():
        return
    lost = after_the_end & ~np.isin(reward, reward[~ends[state]])
    if lost.any():
        raise InputError(
            f"the terminal state {state[lost.argmax()]} has the reward {reward[lost.argmax()]:g}, but no action is "
            "taken there: set it to 0, pay it on the moves that enter the state, or give one reward for each state"
        )


def _is_sparse(given: Any) -> bool:
    """Without importing scipy, which takes longer than reading most dense tables."""
    return hasattr(given, "tocoo")


def _is_sparse_list(given: Any) -> bool:
    listed = isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.dtype == object and given.ndim)
    return bool(listed) and any(map(_is_sparse, given))


def _by_pair(name: str, given: Any, axes: str | None) -> Any:
    """A view [S, A, S], or a sparse matrix with the row `s * A + a` for action `a` in state `s`."""
    if _is_sparse_list(given):
        from scipy import sparse

        matrices = [sparse.csr_array(_as_matrix(_by_pair(name, matrix, axes))) for matrix in given]
        n_states = matrices[0].shape[0]
        if not n_states or any(matrix.shape != (n_states, n_states) for matrix in matrices):
            raise InputError(f"{name} must hold a square matrix of the same size for each action")
        order = np.arange(len(matrices) * n_states).reshape(-1, n_states).T.ravel()
        return sparse.csr_array(sparse.vstack(matrices))[order]
    array: Any = given if _is_sparse(given) else checks.numeric(name, given)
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
            array = array.transpose((1, 0, 2)) if fitting[0] == AXES[0] else array
            if isinstance(array, np.ndarray):
                return array
            array = _as_matrix(array)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers in the shape [{axes or ' or '.join(AXES)}], not {array.shape}")
    if isinstance(array, np.ndarray) and array.size and len(array) % array.shape[1] == 0:
        return array.reshape(array.shape[1], -1, array.shape[1])
    from scipy import sparse

    matrix = sparse.csr_array(array.astype(np.float64))
    matrix.sum_duplicates()
    return matrix


def _rows_and_columns(table: Any) -> tuple[int, int]:
    return math.prod(table.shape[:-1]), table.shape[-1]


def _as_matrix(table: Any) -> Any:
    return table.reshape(_rows_and_columns(table))


def _read_rewards(given: Any, axes: str | None, n_states: int, n_actions: int) -> Any:
    """An array [S] or [S, A], or a table as from `_by_pair`."""
    if not _is_sparse_list(given):
        given = given if _is_sparse(given) else checks.numeric("rewards", given)
        if given.shape in ((n_states,), (n_states, n_actions)):
            return np.asarray(given if isinstance(given, np.ndarray) else given.toarray(), np.float64)
    if _is_sparse_list(given) or given.ndim > 1:
        table = _by_pair("rewards", given, axes)
        if _rows_and_columns(table) == (n_states * n_actions, n_states):
            return table
    raise InputError(f"rewards must have the shape {n_states, n_actions} or ({n_states},), or the form of transitions")
