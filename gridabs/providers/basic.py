"""The providers that need no model: exact, identity and random."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gridabs._util import checks
from gridabs.abstraction import MATCHINGS, Abstraction, Matching, as_abstraction, refine
from gridabs.mdp import MDP
from gridabs.plugins import Description, describe_fields


@dataclass(frozen=True)
class BuiltInProvider(ABC):
    """A provider whose fields are all its settings."""

    registered_as: ClassVar[str]

    @property
    def description(self) -> Description:
        """What its results depend on."""
        return describe_fields(self.registered_as, self)

    @abstractmethod
    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        """Group the states of `mdp`, drawing only from `rng`."""


@dataclass(frozen=True)
class Exact(BuiltInProvider):
    """The coarsest exact abstraction.

    Attributes:
        matching: How merged states agree in signatures: `same`, `one-to-one` or `onto`. See `refine`.
    """

    matching: Matching = "one-to-one"
    registered_as = "exact"

    def __post_init__(self) -> None:
        checks.one_of("matching", self.matching, MATCHINGS)

    @property
    def name(self) -> str:
        """What results call it."""
        return "exact" if self.matching == "one-to-one" else f"exact:{self.matching}"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        return refine(mdp, matching=self.matching)


@dataclass(frozen=True)
class Identity(BuiltInProvider):
    """Each state in a cluster of its own."""

    name = "identity"
    registered_as = "identity"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        return as_abstraction(mdp, None)


@dataclass(frozen=True)
class Random(BuiltInProvider):
    """A random partition, which shows what a number of clusters is worth by chance.

    Attributes:
        clusters: How many; by default as many as the exact abstraction has.
    """

    clusters: int | None = None
    registered_as = "random"

    def __post_init__(self) -> None:
        if self.clusters is not None:
            checks.whole("clusters", self.clusters)

    @property
    def name(self) -> str:
        """What results call it."""
        return "random" if self.clusters is None else f"random:{self.clusters}"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        count = len(refine(mdp)) if self.clusters is None else checks.whole("clusters", self.clusters, 1, mdp.n_states)
        labels = np.concatenate([np.arange(count), rng.integers(count, size=mdp.n_states - count)])
        return Abstraction(rng.permutation(labels))
