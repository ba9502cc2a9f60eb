"""The measures of one grouping, each worked out when it is first needed, and from one quotient."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from gridabs._util.arrays import Flags, Ints
from gridabs.abstraction import Abstraction, find_conflicts, ground_policy, quotient, refine
from gridabs.abstraction.planning import QuotientPlan, require_sharp
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.scores.chance import Chance, beyond_chance, saved, shuffles_of
from gridabs.scores.entropy import compression
from gridabs.scores.fidelity import ValueErrors, errors_of, weighted_solution
from gridabs.scores.pairs import Agreement, agreement
from gridabs.scores.savings import states_saved
from gridabs.scores.structure import similarity
from gridabs.solving import kept
from gridabs.solving.regret import regret
from gridabs.solving.values import TIE, Solution, blurred_states, optimum


class Measures:
    """Has each measure of `Score` as an attribute. One that is out of reach raises an `InputError`."""

    def __init__(self, mdp: MDP, abstraction: Abstraction, max_work: float) -> None:
        self._mdp = mdp
        self._abstraction = abstraction
        self._max_work = max_work
        self._merged = quotient(mdp, abstraction)
        self._failed: dict[str, InputError] = {}
        self.conflicts: Ints = find_conflicts(self._merged)
        self.is_exact = len(self.conflicts) == 0

    @cached_property
    def value_kept(self) -> float:
        return 1.0 if self._keeps_all() else kept.value_kept(self._mdp, self._planned)

    @property
    def mean_value_kept(self) -> float:
        return 1.0 if self._keeps_all() else kept.mean_value_kept(self._mdp, self._planned)

    @property
    def policy_kept(self) -> float:
        if self._keeps_all():
            return 1.0
        mdp = self._mdp
        actions = ground_policy(mdp, self._abstraction, self._weighted.policy)
        return kept.value_kept(mdp, kept.or_any(mdp, mdp.action == actions[mdp.pair_state]))

    @property
    def value_loss(self) -> float:
        best = optimum(self._mdp, self._max_work).start_value
        self._require_values()
        if self.is_exact:
            return 0.0
        loss = regret(self._mdp, self._planned, small=TIE * abs(best))
        if loss == np.inf:
            raise InputError("what is best in the quotient loses reward without end")
        return loss if loss > TIE * abs(best) else 0.0

    @property
    def merit(self) -> float:
        share = saved(self._mdp, self._abstraction)
        if self.is_exact or not share:
            return share
        return share * beyond_chance(self.value_kept, self.chance.value_kept)

    @cached_property
    def chance(self) -> Chance:
        """Without the similarity."""
        values = []
        exact = []
        for shuffle, count in self._shuffles.items():
            own = self if shuffle == self._abstraction else Measures(self._mdp, shuffle, self._max_work)
            values += [own.value_kept] * count
            exact += [own.is_exact] * count
        total = sum(values)
        # As the grouping is, each shuffle is held against the others.
        beyond = [beyond_chance(value, (total - value) / (len(values) - 1)) if values[1:] else 0 for value in values]
        merit = saved(self._mdp, self._abstraction) * float(np.where(exact, 1, beyond).mean())
        matches = sum(value >= self.value_kept - kept.ROUNDING for value in values)
        return Chance(total / len(values), None, merit + 0.0, len(values), matches)

    @cached_property
    def similarity(self) -> float:
        return similarity(self._mdp, self._abstraction)

    @property
    def chance_similarity(self) -> float:
        scores = [similarity(self._mdp, shuffle) for shuffle in self._shuffles]
        return float(np.average(scores, weights=list(self._shuffles.values())))

    @property
    def value_mae(self) -> float:
        return self._value_errors.mae

    @property
    def value_mse(self) -> float:
        return self._value_errors.mse

    @property
    def compression(self) -> float:
        return compression(self._mdp, self._abstraction)

    @property
    def states_saved(self) -> int:
        return states_saved(self._mdp, self._abstraction)

    @cached_property
    def agreement(self) -> Agreement:
        return agreement(self._abstraction, refine(self._mdp))

    @cached_property
    def _shuffles(self) -> Counter[Abstraction]:
        return Counter(shuffles_of(self._mdp, self._abstraction))

    @cached_property
    def _planned(self) -> Flags:
        with self._once("planned"):
            return QuotientPlan(self._merged, self._max_work).played

    @cached_property
    def _weighted(self) -> Solution:
        with self._once("weighted"):
            return weighted_solution(self._mdp, self._abstraction, None, self._max_work)

    @cached_property
    def _value_errors(self) -> ValueErrors:
        true = optimum(self._mdp, self._max_work)
        return ValueErrors(0.0, 0.0) if self.is_exact else errors_of(true, self._abstraction, self._weighted)

    def _keeps_all(self) -> bool:
        """Whether it is exact, which needs no values. It refuses a model that has no scale of value kept."""
        if self.is_exact and self._mdp.gamma < 1:
            return True
        self._require_values()
        kept.scale_of(self._mdp)
        return self.is_exact

    def _require_values(self) -> None:
        if kept.judged_horizon(self._mdp) is None:
            require_sharp(self._mdp, blurred_states(self._mdp, self._max_work))

    @contextmanager
    def _once(self, step: str) -> Iterator[None]:
        """A step that fails, which may take seconds, fails at once for the next measure that needs it."""
        if step in self._failed:
            raise self._failed[step]
        try:
            yield
        except InputError as error:
            self._failed[step] = error
            raise
