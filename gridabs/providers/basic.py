"""The providers that need no model: exact, identity and random."""

from dataclasses import dataclass

import numpy as np

from gridabs import checks
from gridabs.abstraction import MATCHINGS, Abstraction, Matching, as_abstraction, refine
from gridabs.mdp import MDP


@dataclass(frozen=True)
class Exact:
    """The coarsest exact abstraction under `matching`: `same`, `one-to-one` or `onto`."""

    matching: Matching = "one-to-one"

    def __post_init__(self) -> None:
        checks.one_of("matching", self.matching, MATCHINGS)

    @property
    def name(self) -> str:
        return "exact" if self.matching == "one-to-one" else f"exact:{self.matching}"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        return refine(mdp, matching=self.matching)


@dataclass(frozen=True)
class Identity:
    """Each state in a cluster of its own."""

    name = "identity"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        return as_abstraction(mdp, None)


@dataclass(frozen=True)
class Random:
    """A random partition into `clusters` clusters; by default as many as the exact abstraction has."""

    clusters: int | None = None

    def __post_init__(self) -> None:
        if self.clusters is not None:
            checks.whole("clusters", self.clusters)

    @property
    def name(self) -> str:
        return "random" if self.clusters is None else f"random:{self.clusters}"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        count = len(refine(mdp)) if self.clusters is None else checks.whole("clusters", self.clusters, 1, mdp.n_states)
        labels = np.concatenate([np.arange(count), rng.integers(count, size=mdp.n_states - count)])
        return Abstraction(rng.permutation(labels))
