"""Providers that improve on another. Name and record both say so, since a checker's work is not the proposer's."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gridabs import checks
from gridabs.abstraction import MATCHINGS, Abstraction, Matching, refine
from gridabs.errors import InputError, ProviderError
from gridabs.mdp import MDP
from gridabs.plugins import name_of
from gridabs.providers.registry import ProviderLike, ask, registry


class Repaired:
    """The coarsest exact abstraction that only splits the clusters that `provider` proposes."""

    def __init__(self, provider: ProviderLike, matching: Matching = "one-to-one") -> None:
        checks.one_of("matching", matching, MATCHINGS)
        self.provider, self.matching = _made(provider), matching
        kind = "repaired" if matching == "one-to-one" else f"repaired({matching})"
        self.name = f"{kind}:{name_of(provider)}"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        proposal = ask(mdp, self.provider, rng)
        repaired = refine(mdp, proposal, self.matching)
        record = _aided(proposal.record, self.name, "repair")
        record |= {"proposal": proposal.clusters, "splits": len(repaired) - len(proposal)}
        return Abstraction(repaired.labels, record)


class BestOf:
    """The best of `n` samples from `provider`: the first with the highest `score(mdp, abstraction)`.

    Failed samples count towards `n`. The record is the winner's, with all samples under `candidates`.
    """

    def __init__(self, provider: ProviderLike, n: int, score: Callable[[MDP, Abstraction], float]) -> None:
        if not callable(score):
            raise InputError(f"score must be a function such as gridabs.evaluation.similarity, not {score!r}")
        self.provider, self.n, self.score = _made(provider), checks.whole("n", n, 1, 100_000), score
        self._aid = f"best of {self.n} by {name_of(score)}"
        self.name = f"{self._aid}:{name_of(provider)}"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        candidates: list[dict[str, Any]] = []
        best, highest, cause = None, -math.inf, None
        for own in rng.spawn(self.n):
            try:
                sample = ask(mdp, self.provider, own)
            except ProviderError as error:
                cause = (error.record or {}).get("cause")
                candidates.append({"error": str(error), "record": error.record})
                continue
            value = checks.real("the score", self.score(mdp, sample), -math.inf, math.inf)
            candidates.append({"score": value, "clusters": sample.clusters, "record": sample.record})
            if best is None or value > highest:
                best, highest = sample, value
        record = _aided(None if best is None else best.record, self.name, self._aid) | {"candidates": candidates}
        if best is None:
            message = f"all {self.n} samples failed; the last: {candidates[-1]['error']}"
            raise ProviderError(message, record | {"cause": cause})
        return Abstraction(best.labels, record)


def _made(provider: ProviderLike) -> ProviderLike:
    made: ProviderLike = registry.create(provider) if isinstance(provider, str) else provider
    return made


def _aided(record: Mapping[str, Any] | None, name: str, aid: str) -> dict[str, Any]:
    inner = dict(record or {})
    return inner | {"provider": name, "aids": [*inner.get("aids", ()), aid]}
