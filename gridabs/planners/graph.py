"""Graph search, for which merging states matters."""

from dataclasses import dataclass
from functools import partial

from gridabs import _core
from gridabs._util import checks
from gridabs.abstraction import Abstraction, quotient
from gridabs.mdp import MDP
from gridabs.planners.base import MAX_SIMULATIONS, AgentFactory, CompiledPlanner


@dataclass(frozen=True)
class GraphSearch(CompiledPlanner):
    """Optimistic search with one node an abstract state, kept between the moves of an episode.

    Attributes:
        simulations: For each move. One looks up a state and action that the search has not looked up before.
    """

    simulations: int = 32
    name = "graph"

    def __post_init__(self) -> None:
        checks.whole("simulations", self.simulations, 1, MAX_SIMULATIONS)

    def revision(self, mdp: MDP) -> int:
        return 1 if self._may_batch(mdp) else 0

    def _may_batch(self, mdp: MDP) -> bool:
        """Whether look-ups come in batches once they get slow, which only a large search needs."""
        return self.simulations > 128 and len(mdp.next_state) > 2000

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        merged = None if abstraction is None else quotient(mdp, abstraction)
        return partial(_core.GraphSearch, mdp.kernel, merged, self.simulations, self._may_batch(mdp))
