"""Providers that improve on another. Name and record both say so, since a checker's work is not the proposer's."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np

from gridabs._util import checks
from gridabs.abstraction import MATCHINGS, Abstraction, Matching, refine
from gridabs.errors import InputError, ProviderError, Record
from gridabs.mdp import MDP
from gridabs.plugins import Description, description_of, name_of
from gridabs.providers.asking import ProviderLike, as_provider, ask
from gridabs.providers.records import aids_of
from gridabs.scores import score as measure
from gridabs.spec import Spec

Scorer: TypeAlias = Callable[[MDP, Abstraction], float]

# The measures that `BestOf` takes by name, and whether more of each is better.
HIGHER_IS_BETTER = {
    **dict.fromkeys(("merit", "value_kept", "policy_kept", "mean_value_kept", "similarity", "adjusted_rand"), True),
    "value_loss": False,
}


class Repaired:
    """The coarsest exact abstraction that only splits the clusters that another provider proposes.

    Args:
        provider: The provider, or its name.
        matching: As for `Exact`.
    """

    def __init__(self, provider: ProviderLike, matching: Matching = "one-to-one") -> None:
        self.matching = checks.one_of("matching", matching, MATCHINGS)
        self.provider = as_provider(provider)
        options = {} if matching == "one-to-one" else {"matching": matching}
        self.name = str(Spec("repaired", options, Spec(name_of(provider))))

    @property
    def description(self) -> Description:
        """What its results depend on."""
        return Description.around(description_of(self.provider), ["repaired", self.matching])

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        proposal = ask(mdp, self.provider, rng)
        repaired = refine(mdp, proposal, self.matching)
        splits = len(repaired) - len(proposal)
        record = _aided(proposal.record, self.name, "repair", {"proposal": proposal.clusters, "splits": splits})
        # It is no longer what the proposal's rule states.
        return Abstraction(
            repaired.labels,
            {f"proposed_{key}" if key in ("rule", "checked") else key: value for key, value in record.items()},
        )


class BestOf:
    """The best of several samples from another provider.

    The record is the winner's, with all under `candidates`, and with the tokens and seconds of all.

    Args:
        provider: The provider, or its name.
        n: The samples to draw. Failed ones count.
        score: `merit`, `value_kept`, `policy_kept`, `mean_value_kept`, `similarity`, `adjusted_rand` or `value_loss`;
            or a function `(mdp, abstraction)` of which more is better. Among equals, the first sample wins.

    Examples:
        >>> BestOf("random", 5, "value_loss").name
        'best-of:random,n=5,score=value_loss'
    """

    def __init__(self, provider: ProviderLike, n: int, score: Scorer | str = "merit") -> None:
        self.score: Scorer
        if isinstance(score, str):
            self.score = partial(signed_measure, checks.one_of("score", score, HIGHER_IS_BETTER))
        elif callable(score):
            self.score = score
        else:
            raise InputError(f"score must be a function such as gridabs.evaluation.similarity, not {score!r}")
        self.provider = as_provider(provider)
        self.n = checks.whole("n", n, 1, 100_000)
        self._score_name = name_of(score)
        self.name = str(Spec("best-of", {"n": self.n, "score": self._score_name}, Spec(name_of(provider))))

    @property
    def description(self) -> Description:
        """What its results depend on."""
        return Description.around(description_of(self.provider), ["best-of", self.n, self._score_name], self.n)

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        candidates: list[Record] = []
        errors = []
        best = None
        highest = -math.inf
        for own_rng in rng.spawn(self.n):
            try:
                sample = ask(mdp, self.provider, own_rng)
            except ProviderError as error:
                errors.append(error)
                candidates.append({"error": str(error), "record": error.record})
                continue
            value = checks.real("the score", self.score(mdp, sample), -math.inf, math.inf)
            candidates.append({"score": value, "clusters": sample.clusters, "record": sample.record})
            if best is None or value > highest:
                best = sample
                highest = value
        aid = f"best of {self.n} by {self._score_name}"
        details = {"candidates": candidates, **_spent([candidate["record"] or {} for candidate in candidates])}
        if best is not None:
            return Abstraction(best.labels, _aided(best.record, self.name, aid, details))
        last = errors[-1]
        failure = last.reworded(f"all {self.n} samples failed; the last: {last}")
        failure.record = _aided(None, self.name, aid, {**details, "cause": last.cause and last.cause.value})
        raise failure from last.__cause__


def signed_measure(name: str, mdp: MDP, abstraction: Abstraction) -> float:
    """One of `score`'s measures, signed so that higher is better."""
    score = measure(mdp, abstraction, measures=[name])
    if name in score.withheld:
        raise InputError(f"cannot choose by {name}: {score.withheld[name]}")
    value = float(getattr(score, name))
    return value if HIGHER_IS_BETTER[name] else -value


def _spent(records: list[Record]) -> Record:
    """What a language model's samples took in all. A total is None if the server did not count every part."""
    totals = {}
    for name in ("prompt_tokens", "reply_tokens", "seconds"):
        parts = [record.get(name) for record in records if isinstance(record, Mapping) and "calls" in record]
        if parts:
            totals[name] = sum(filter(None, parts)) if all(isinstance(part, int | float) for part in parts) else None
    return totals


def _aided(inner: Record | None, name: str, aid: str, details: Mapping[str, object]) -> Record:
    """The `inner` provider's record, with the aid that it had."""
    inner = inner or {}
    return {**inner, "provider": name, "aids": [*aids_of(inner), aid], **details}
