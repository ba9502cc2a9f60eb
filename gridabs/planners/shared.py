"""Monte-Carlo search that keeps its statistics by cluster."""

from dataclasses import dataclass
from functools import partial

from gridabs import _core
from gridabs._util import checks
from gridabs.abstraction import Abstraction, quotient
from gridabs.mdp import MDP
from gridabs.planners.base import MAX_DEPTH, MAX_SIMULATIONS, AgentFactory, CompiledPlanner
from gridabs.solving.optimism import optimism_of


@dataclass(frozen=True)
class SharedMCTS(CompiledPlanner):
    """MCTS with one node a cluster, kept between the moves of an episode, and optimism in place of rollouts.

    Attributes:
        simulations: For each move.
        depth: The most moves of one simulation.
        c: The exploration constant for actions with several outcomes, in standard deviations of all values.

    Examples:
        >>> mdp = gridabs.load("GridAbs-9x9-perfect")
        >>> gridabs.play(mdp, SharedMCTS(32), gridabs.abstract(mdp, "exact"), episodes=10)
        <10 episodes: mean return 0.08735, 100% solved>
    """

    simulations: int = 32
    depth: int = 100
    c: float = 2.0
    name = "shared"

    def __post_init__(self) -> None:
        checks.whole("simulations", self.simulations, 1, MAX_SIMULATIONS)
        checks.whole("depth", self.depth, 1, MAX_DEPTH)
        checks.real("c", self.c)

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        merged = None if abstraction is None else quotient(mdp, abstraction)
        return partial(_core.SharedSearch, mdp.kernel, merged, self.simulations, self.depth, self.c, optimism_of(mdp))
