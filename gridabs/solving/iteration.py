"""Optimal values by sweeps, which policy iteration finishes where they are slow."""

import hashlib
from collections.abc import Iterator

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags, Floats, Ints
from gridabs.errors import LimitError
from gridabs.mdp import MDP
from gridabs.solving.linear import LEAST_COST, Evaluator
from gridabs.solving.undiscounted import cost_free_states, ending_policy

# At gamma 1, sweeps start as if the worst move were made this often, and are believed for far shorter episodes.
_FLOOR_MOVES = 1e15
_TRUSTED_MOVES = 1e6
_SHORT_TRY = 15  # sweeps, which is enough for a dense model
_LONG_TRY = 3000  # sweeps, which is enough up to gamma 0.99
_HUGE_COST = 2e9  # factors this costly take gigabytes, and far longer than the guess says


def optimal_values(mdp: MDP, gamma: float, slack: float, max_work: float) -> Floats:
    """[n_states] The optimal values. A sweep ignores gains below `slack`, and work is in transitions visited."""
    solver = _Solver(mdp, gamma, slack, max_work)
    values = solver.floor()
    # Sweeps are tried for about as long as linear solves would take: a chain needs one, and other models several.
    is_chain = mdp.kernel.most_pairs == 1
    if not is_chain:
        first_try = 5e6 + 2000 * mdp.n_states + _SHORT_TRY * len(mdp.next_state)
    elif mdp.deterministic or mdp.n_states < 1000:
        first_try = 2e5 + 10 * mdp.n_states
    elif not mdp.terminal.any():
        first_try = _SHORT_TRY * len(mdp.next_state)
    else:
        first_try = 0
    if first_try and solver.sweep(values, first_try):
        return values
    evaluator = Evaluator(mdp, gamma)
    if is_chain:
        second_try = evaluator.cost / 4 - LEAST_COST * mdp.n_states / 3  # none where the factors hardly fill in
    else:
        second_try = evaluator.cost * (1 if evaluator.is_iterative else 10)
    if second_try > max(2 * first_try, 10 * mdp.n_states) and solver.sweep(values, second_try):
        return values
    if not evaluator.is_iterative and evaluator.cost > _HUGE_COST and gamma <= 0.99 and solver.sweep_long(values):
        return values
    return solver.iterate_policies(values, evaluator, is_chain)


def too_much_work(mdp: MDP, max_work: float) -> LimitError:
    """The error for a model that is not solved within `max_work`."""
    return LimitError(f"solving {mdp.name} takes more than the max_work of {max_work:.3g} steps")


class _Solver:
    def __init__(self, mdp: MDP, gamma: float, slack: float, max_work: float) -> None:
        self._mdp = mdp
        self._gamma = gamma
        self._slack = slack
        self._max_work = max_work
        self._work_left = max_work
        self._worst_reward = mdp.reward_bounds[0]
        self._may_stop: Flags = cost_free_states(mdp) if gamma == 1 else mdp.terminal

    def floor(self) -> Floats:
        """[n_states] Values from which sweeps can only rise."""
        if self._gamma < 1:
            lowest = _core.worst_best_reward(self._mdp.kernel) / (1 - self._gamma)
        else:
            lowest = _FLOOR_MOVES * self._worst_reward
        return np.where(self._may_stop, 0, lowest)

    def sweep(self, values: Floats, work: float) -> bool:
        """Raise `values` in place for at most that much `work`. Returns whether they are now optimal."""
        if not _core.iterate_values(self._mdp.kernel, self._gamma, values, self._slack, min(work, self._work_left)):
            self._spend(work)
            return False
        # Next to a value of very many moves, what one more of them gains is lost to rounding.
        return self._gamma < 1 - 1 / _TRUSTED_MOVES or values.min() >= _TRUSTED_MOVES * min(self._worst_reward, 0)

    def iterate_policies(self, estimates: Floats, evaluator: Evaluator, is_chain: bool) -> Floats:
        """[n_states] The optimal values, starting from the policy that is greedy for `estimates`."""
        policy = self._improved(None, estimates)
        other_starts = iter(()) if is_chain else self._other_starts(estimates)
        tried = set()
        while True:
            self._spend(evaluator.cost)
            try:
                values = evaluator.values(policy)
            except LimitError:  # a poor policy may last too long for floats where the best does not
                guess = next(other_starts, None)
                if guess is None:
                    raise
                policy = self._improved(None, guess)
                continue
            if values is None:  # the factors may be huge, so sweeps get a long try first
                if self.sweep_long(estimates):
                    return estimates
                continue
            if is_chain:
                return values
            tried.add(hashlib.sha256(policy.data).digest())
            # Sweeps carry news across many states, where greediness alone carries it one move a round.
            estimates = np.where(self._may_stop, np.maximum(values, 0), values)
            self.sweep(estimates, evaluator.cost)
            policy = self._improved(policy, estimates)
            if hashlib.sha256(policy.data).digest() in tried:
                return values

    def _other_starts(self, estimates: Floats) -> Iterator[Floats]:
        """Values whose greedy policies may end sooner: by the distance to an end, and after many more sweeps."""
        lowest, highest = self._mdp.reward_bounds
        yield self._mdp.steps_to(self._may_stop) * -1e6 * max(abs(lowest), abs(highest))
        self.sweep_long(estimates)
        yield estimates

    def sweep_long(self, values: Floats) -> bool:
        """As `sweep`, for as long as a discount of 0.99 can need."""
        return self.sweep(values, _LONG_TRY * (4 * self._mdp.n_states + len(self._mdp.next_state)))

    def _improved(self, policy: Ints | None, estimates: Floats) -> Ints:
        improved = _core.improve_policy(self._mdp.kernel, self._gamma, policy, estimates)
        if self._gamma < 1:
            return improved
        if policy is not None and self._worst_reward < 0:
            q = _core.pair_values(self._mdp.kernel, 1.0, estimates)
            improved[self._may_stop & (q[improved] < 0)] = -1
        return ending_policy(self._mdp, improved, policy, self._may_stop)

    def _spend(self, work: float) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise too_much_work(self._mdp, self._max_work)
