"""The linear systems of Markov chains."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Floats, Ints
from gridabs._util.threads import in_order
from gridabs.errors import LimitError
from gridabs.mdp import MDP

if TYPE_CHECKING:
    from scipy.sparse.linalg import SuperLU

T = TypeVar("T")

MAX_REFINEMENTS = 12
KRYLOV_STEPS = 500
LEAST_COST = 120  # of factorising, for each state, in transitions that sweeps visit meanwhile
_NEGLIGIBLE = 1e-300


def factorise(system: Any, *, has_hubs: bool = False) -> SuperLU[np.float64]:
    """The LU factors of a sparse matrix I - P, where P holds probabilities. A singular one raises `RuntimeError`.

    Pivots on the diagonal never subtract off it, so tiny entries keep their digits and zeros stay 0.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.linalg import splu

    ordering: Literal["COLAMD", "MMD_AT_PLUS_A"] = "MMD_AT_PLUS_A"
    if has_hubs:
        # That ordering takes quadratic time over a state with very many neighbours. The other puts such a state last,
        # but sees it only in a full column, so each entry gets a 0 as its mirror image.
        ordering = "COLAMD"
        own = system.tocoo()
        places = (np.append(own.row, own.col), np.append(own.col, own.row))
        system = coo_array((np.append(own.data, np.zeros(own.nnz)), places), shape=own.shape)
    options = {"SymmetricMode": True, "Equil": False}
    return splu(system.tocsc(), ordering, diag_pivot_thresh=0, relax=1, panel_size=1, options=options)


def interruptibly(job: Callable[[], T], entries: int) -> T:
    """Do a `job` whose factors can have that many `entries`, on another thread if Ctrl-C would have to wait for it.

    The factors must not outlive the job, since only the thread that made them can free them.
    """
    return next(in_order(lambda _: job(), 1, threads=1 if entries < 4_000_000 else 2))


def solution(system: Any, right_side: Floats) -> Floats:
    """The x for which `system` @ x is `right_side`, where the system is as for `factorise`."""
    return interruptibly(lambda: factorise(system).solve(right_side), len(right_side) ** 2)


class Evaluator:
    """Finds the values of a model's policies by linear algebra, however slowly they mix.

    Attributes:
        is_iterative: Whether it uses a Krylov method. The factors of a model that is wider than any map fill in, but
            such a method needs few steps on it.
        cost: A guess at the time of one evaluation, in the transitions that sweeps visit meanwhile.
    """

    def __init__(self, mdp: MDP, gamma: float) -> None:
        self._mdp = mdp
        self._gamma = gamma
        width, self._n_hubs = _core.measure_width(mdp.kernel)
        self._entries = mdp.n_states * width
        self.is_iterative = width > 100 and width**2 > 20 * mdp.n_states
        if self.is_iterative:
            self.cost = 30.0 * (5 * mdp.n_states + len(mdp.next_state) * mdp.n_states / mdp.n_pairs)
        else:
            self.cost = 2e5 + mdp.n_states * (LEAST_COST + 1.2 * width)

    def values(self, policy: Ints) -> Floats | None:
        """[n_states] The values of `policy`: a pair for each state, or -1 where nothing more is earned.

        At gamma 1, every state must lead to one of the latter. If the Krylov method fails, this returns None, and
        factorises from then on.
        """
        from scipy.sparse import csr_array

        size = self._mdp.n_states
        system = csr_array(_core.policy_system(self._mdp.kernel, self._gamma, policy), shape=(size, size))
        if self.is_iterative:
            values = self._refined(policy, partial(_by_krylov, system))
            self.is_iterative = values is not None
            return values
        values = interruptibly(partial(self._by_factors, policy, system), self._entries)
        if values is None:
            raise LimitError(f"an episode of {self._mdp.name} lasts too long for floats to add it up; lower gamma")
        return values

    def _by_factors(self, policy: Ints, system: Any) -> Floats | None:
        try:
            # The rows, as they are stored, are the columns of the transpose.
            factors = factorise(system.T, has_hubs=self._n_hubs > 0)
        except RuntimeError:
            return None
        return self._refined(policy, partial(factors.solve, trans="T"))

    def _refined(self, policy: Ints, solve: Callable[[Floats], Floats | None]) -> Floats | None:
        """Solve, and solve again for what is left, until each value is right to its own size; else None."""
        mdp = self._mdp
        values = np.zeros(mdp.n_states)
        residuals = np.where(policy >= 0, mdp.expected_reward[policy], 0)
        cancels = residuals.min() < 0 < residuals.max()
        for _ in range(MAX_REFINEMENTS):
            correction = solve(residuals)
            if correction is None or not np.all(np.abs(correction) < 1e300):
                return None
            values += correction
            size = np.abs(values)
            values[size < _NEGLIGIBLE] = 0
            # Where gains and losses cancel, rounding leaves an error at their scale, not at the value's.
            size += 1e-4 * size.max() if cancels else 1e10 * _NEGLIGIBLE
            residuals, roundings = _core.policy_residuals(mdp.kernel, self._gamma, policy, values)
            if np.all(np.abs(correction) <= 1e-9 * size) and (cancels or roundings < 1000):
                break
        else:
            return None
        if cancels:
            values[_core.pair_values(mdp.kernel, self._gamma, values)[policy] == 0] = 0
        return values


def _by_krylov(system: Any, residuals: Floats) -> Floats | None:
    """BiCGSTAB takes a fraction of the time for a step, but can break down."""
    from scipy.sparse.linalg import bicgstab, gcrotmk

    scale = np.abs(residuals).max() or 1.0
    with np.errstate(all="ignore"):
        found, failed = bicgstab(system, residuals / scale, rtol=1e-6, maxiter=KRYLOV_STEPS // 4)
    if failed or not np.all(np.isfinite(found)):
        found, failed = gcrotmk(system, residuals / scale, rtol=1e-6, maxiter=KRYLOV_STEPS // 20, m=20, k=10)
    return None if failed else np.asarray(found * scale, np.float64)
