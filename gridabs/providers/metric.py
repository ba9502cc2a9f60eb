"""Approximate homomorphisms: clusters under the lax bisimulation metric."""

from dataclasses import dataclass

import numpy as np

from gridabs import checks
from gridabs.abstraction import Abstraction
from gridabs.abstraction.metric import metric_clusters
from gridabs.errors import InputError
from gridabs.mdp import MDP


@dataclass(frozen=True)
class Metric:
    """Merge states until a cluster would be wider than `epsilon`, or until at most `clusters` are left.

    The result is never finer than the `onto` abstraction, and terminal states stay apart unless `clusters` is 1.
    """

    epsilon: float = 0.0
    clusters: int | None = None

    def __post_init__(self) -> None:
        checks.real("epsilon", self.epsilon)
        if self.clusters is not None:
            checks.whole("clusters", self.clusters)
            if self.epsilon:
                raise InputError("give either epsilon or clusters, not both")

    @property
    def name(self) -> str:
        return f"metric:{self.epsilon:g}" if self.clusters is None else f"metric(clusters={self.clusters})"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        return metric_clusters(mdp, float(self.epsilon), self.clusters)
