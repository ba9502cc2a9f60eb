"""Approximate homomorphisms: clusters under the lax bisimulation metric."""

from dataclasses import dataclass

import numpy as np

from gridabs._util import checks
from gridabs.abstraction import Abstraction
from gridabs.abstraction.metric import metric_clusters
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.providers.basic import BuiltInProvider
from gridabs.spec import write_value


@dataclass(frozen=True)
class Metric(BuiltInProvider):
    """Complete linkage under the lax bisimulation metric.

    The result is never finer than the `onto` abstraction, and terminal states stay apart unless `clusters` is 1.

    Attributes:
        epsilon: Merge until a cluster would be wider than this.
        clusters: Or merge until at most this many are left.
    """

    epsilon: float = 0.0
    clusters: int | None = None
    registered_as = "metric"

    def __post_init__(self) -> None:
        checks.real("epsilon", self.epsilon)
        if self.clusters is not None:
            checks.whole("clusters", self.clusters)
            if self.epsilon:
                raise InputError("give either epsilon or clusters, not both")

    @property
    def name(self) -> str:
        """What results call it."""
        return f"metric:{write_value(self.epsilon)}" if self.clusters is None else f"metric:clusters={self.clusters}"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        return metric_clusters(mdp, float(self.epsilon), self.clusters)
