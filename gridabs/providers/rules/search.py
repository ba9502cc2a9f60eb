"""Finding a short exact rule without a language model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from keyword import iskeyword
from typing import NamedTuple

import numpy as np

from gridabs._util import checks
from gridabs.abstraction import Abstraction, is_exact, refine
from gridabs.errors import RuleError, UnsupportedModelError
from gridabs.features.rules import Expression
from gridabs.mdp import MDP
from gridabs.providers.basic import BuiltInProvider
from gridabs.providers.rules.rewrites import Parts, Rewrites, text_of
from gridabs.providers.rules.rule import grouped
from gridabs.scores.chance import saved
from gridabs.wording import no_features

BEAM = 3
MAX_GROWTH = 160  # characters, by which a rule may be longer than the list of the features that matter
NO_ACCIDENT = 0.1  # the share of the clusters that a summary must save; less would hardly carry to other sizes
SAMPLE = 2000  # the states on which a candidate is tried first


@dataclass(frozen=True)
class RuleSearch(BuiltInProvider):
    """An exact rule with few clusters, found by leaving features out and trying symmetries within and among them.

    The record has the `rule`, and a `note` if it is not as coarse as the exact abstraction, or nothing merges.

    Attributes:
        candidates: The most rules to try.

    Examples:
        >>> gridabs.abstract(gridabs.load("GridAbs-SysAdmin:count=5"), RuleSearch()).record["rule"]
        'up[0], sorted(up[1:])'
    """

    candidates: int = 5000
    name = "rule-search"
    registered_as = "rule-search"

    def __post_init__(self) -> None:
        checks.whole("candidates", self.candidates)

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        search = _Search(mdp, self.candidates)
        best = search.run()
        record: dict[str, object] = {"rule": text_of(best.parts), "candidates_tried": search.tried}
        found = search.grouping(best.parts)
        coarsest = refine(mdp)
        if saved(mdp, found) == 0:
            is_all = saved(mdp, coarsest) == 0
            record["note"] = "nothing merges" if is_all else "no rule was found that merges anything"
        elif len(found) > len(coarsest):
            record["note"] = f"no rule was found for the {len(coarsest):,} clusters of the exact abstraction"
        return Abstraction(found.labels, record)


class _Candidate(NamedTuple):
    """Of two, the lesser is the better."""

    clusters: int
    characters: int
    text: str
    parts: Parts


class _Search:
    """A beam search among the rules that merge only states which the coarsest exact abstraction merges."""

    def __init__(self, mdp: MDP, budget: int) -> None:
        self._mdp = mdp
        self._budget = budget
        self._features = {name: array for name, array in mdp.features.items() if not iskeyword(name)}
        if not self._features:
            raise no_features(mdp)
        self._sample = {name: array[:SAMPLE] for name, array in self._features.items()}
        self._coarsest = refine(mdp, matching="onto").labels
        self._enough = len(refine(mdp))
        self._known: dict[str, _Candidate | None] = {}
        self._exact: dict[str, bool] = {}
        self._longest = 0

    @property
    def tried(self) -> int:
        return len(self._known)

    def run(self) -> _Candidate:
        rewrites = Rewrites(self._features, self._mdp.constants)
        parts = tuple(rewrites.features.values())
        Expression(text_of(parts))  # which says so if there are too many features for a rule
        best = self._judged(parts)
        if best is None:
            raise UnsupportedModelError(f"states of {self._mdp.name} that differ have the same features")
        pruned = self._pruned(best)
        self._longest = pruned.characters + MAX_GROWTH
        best = self._improved(pruned, rewrites.symmetries, gain=0)
        for start in dict.fromkeys([best, pruned]):
            other = self._improved(
                start, lambda own: chain(rewrites.summaries(own), rewrites.symmetries(own)), NO_ACCIDENT
            )
            # Mirror upon mirror can do on a small ring what one remainder does on any.
            is_plainer = other.clusters <= best.clusters and other.characters + MAX_GROWTH // 4 < best.characters
            is_coarser = other.clusters < (1 - NO_ACCIDENT) * best.clusters
            if self._is_exact(other) and (is_plainer or is_coarser or not self._is_exact(best)):
                best = other
        if not self._is_exact(best):
            raise UnsupportedModelError(f"no exact rule was found over the features of {self._mdp.name}")
        return best

    def grouping(self, parts: Parts) -> Abstraction:
        return grouped(Expression(text_of(parts)), self._features, self._mdp.constants, self._mdp.terminal)

    def _pruned(self, start: _Candidate) -> _Candidate:
        """Without the features that do not matter. Some can go only together, by way of inexact rules."""
        best = start
        for must_be_exact in (False, True):
            current = best
            for part in reversed(best.parts):
                shorter = self._judged(tuple(other for other in current.parts if other != part))
                if shorter is not None and self._is_exact(shorter):
                    best = current = shorter
                elif shorter is not None and not must_be_exact:
                    current = shorter
        return best

    def _improved(self, best: _Candidate, steps: Callable[[Parts], Iterator[Parts]], gain: float) -> _Candidate:
        """After as many `steps` as help. Each must save more than the share `gain` of the clusters."""
        beam = [best]
        while beam and (best.clusters > self._enough or not self._is_exact(best)):
            found = set()
            for current in beam:
                # Half of what is left, so that a step with very many choices cannot starve the next.
                for parts in islice(steps(current.parts), max(self._budget - self.tried, 0) // (2 * len(beam))):
                    candidate = self._judged(parts) if len(text_of(parts)) <= self._longest else None
                    if candidate is not None and candidate.clusters < (1 - gain) * current.clusters:
                        found.add(candidate)
            ranked = sorted(found, key=lambda candidate: candidate[:3])
            beam = list(islice(filter(self._is_exact, ranked), BEAM))
            if beam and (beam[0][:3] < best[:3] or not self._is_exact(best)):
                best = beam[0]
            beam = beam or ranked[:BEAM]
        return best

    def _judged(self, parts: Parts) -> _Candidate | None:
        """None if it merges states that no exact abstraction does, or is no valid rule."""
        text = text_of(parts)
        if text not in self._known:
            try:
                clusters = self._clusters(Expression(text))
            except RuleError:
                clusters = None
            self._known[text] = None if clusters is None else _Candidate(clusters, len(text), text, parts)
        return self._known[text]

    def _clusters(self, expression: Expression) -> int | None:
        mdp = self._mdp
        stages = [self._features] if mdp.n_states <= SAMPLE else [self._sample, self._features]
        for features in stages:
            count = len(next(iter(features.values())))
            grouping = grouped(expression, features, mdp.constants, mdp.terminal[:count])
            coarsest = self._coarsest[:count]
            if np.any(coarsest[grouping.representatives][grouping.labels] != coarsest):
                return None
        return len(grouping)

    def _is_exact(self, candidate: _Candidate) -> bool:
        if candidate.text not in self._exact:
            self._exact[candidate.text] = is_exact(self._mdp, self.grouping(candidate.parts))
        return self._exact[candidate.text]
