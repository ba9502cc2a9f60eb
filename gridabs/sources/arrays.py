"""An MDP from dense or sparse matrices."""

from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs.errors import InputError
from gridabs.mdp import MDP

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
        rewards: [S, A]; [S], for any action in a state; or each transition's own, in a form of `transitions`.
        axes: The order of the axes, needed only if S equals A.
        available: [S, A] A mask of the actions that states have.
        terminal: A list of states, or a mask [S].
        goal: A list of states, or a mask [S]. By default every terminal state.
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
    reward = _rewards(rewards, axes, pair, target, n_states, n_actions)
    ends = checks.mask("terminal", terminal, n_states) | checks.mask("goal", () if goal is None else goal, n_states)
    empty = offered & ~ends.repeat(n_actions) & (np.bincount(pair, minlength=n_pairs) == 0)
    if empty.any():
        state, action = divmod(int(empty.argmax()), n_actions)
        raise InputError(
            f"state {state}, action {action} has probabilities that sum to 0, not 1; "
            "list the state in terminal=, or leave the action out with available="
        )
    return MDP.from_outcomes(
        pair // n_actions, pair % n_actions, target, chance, reward,
        n_states=n_states, n_actions=n_actions, terminal=terminal, goal=goal, **details,
    )  # fmt: skip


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


def _rewards(
    given: Any, axes: str | None, pair: npt.NDArray[Any], target: npt.NDArray[Any], n_states: int, n_actions: int
) -> npt.NDArray[Any]:
    """The reward of each outcome."""
    from scipy.sparse import issparse

    if not _is_sparse_list(given):
        given = given if issparse(given) else checks.numeric("rewards", given)
        if given.shape in ((n_states,), (n_states, n_actions)):
            dense = given if isinstance(given, np.ndarray) else given.toarray()
            return np.asarray(dense.ravel()[pair // n_actions if dense.ndim == 1 else pair])
    if _is_sparse_list(given) or given.ndim > 1:
        table = _by_pair("rewards", given, axes)
        if table.shape == (n_states * n_actions, n_states):
            return np.asarray(table[pair, target]).ravel()
    raise InputError(f"rewards must have the shape {n_states, n_actions} or ({n_states},), or the form of transitions")
