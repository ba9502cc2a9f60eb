"""Monte-Carlo tree search."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

from gridabs import _core
from gridabs._util import checks
from gridabs.abstraction import Abstraction, Grouping, Quotient, as_abstraction, quotient
from gridabs.abstraction.options.policies import option_policies
from gridabs.errors import InputError
from gridabs.mdp import MDP, check_mdp
from gridabs.planners.base import MAX_DEPTH, MAX_SIMULATIONS, AgentFactory, CompiledPlanner


class _SearchArguments(NamedTuple):
    """What the core's `TreeSearch` takes, in its order."""

    ground: _core.Model
    quotient: Quotient | None
    simulations: int
    depth: int
    exploration: float
    rollouts: _core.Rollouts | None


@dataclass(frozen=True)
class TreePlanner(CompiledPlanner):
    """The budget that tree searches share."""

    simulations: int = 128
    depth: int = 32
    c: float = 1.4

    def __post_init__(self) -> None:
        checks.whole("simulations", self.simulations, 1, MAX_SIMULATIONS)
        checks.whole("depth", self.depth, 1, MAX_DEPTH)
        checks.real("c", self.c)

    def _uct_arguments(self, mdp: MDP, abstraction: Abstraction | None) -> _SearchArguments:
        merged = None if abstraction is None else quotient(mdp, abstraction)
        rollouts = _core.Rollouts((mdp if merged is None else merged.mdp).kernel, self.depth)
        return _SearchArguments(mdp.kernel, merged, self.simulations, self.depth, self.c * reward_range(mdp), rollouts)


@dataclass(frozen=True)
class MCTS(TreePlanner):
    """UCT with uniformly random rollouts, on a new tree for each move.

    Attributes:
        simulations: For each move.
        depth: The most moves of one simulation, in the tree and the rollout together.
        c: The exploration constant, which is scaled by the range of the model's rewards.

    Example:
        >>> values = MCTS(simulations=50).action_values(gridabs.load(["SG"]), state=0)
        >>> max(values, key=values.get)  # to the right
        3
    """

    name = "mcts"

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        return partial(_core.TreeSearch, *self._uct_arguments(mdp, abstraction))

    def action_values(self, mdp: MDP, state: int, abstraction: Grouping = None, *, seed: int = 0) -> dict[int, float]:
        """Search once from a state.

        Args:
            mdp: The model.
            state: The root.
            abstraction: The grouping whose quotient is searched; None for the ground model.
            seed: The same seed gives the same values.

        Returns:
            The mean return of each action that was tried.
        """
        if check_mdp(mdp).terminal[checks.whole("state", state, 0, mdp.n_states - 1)]:
            raise InputError(f"state {state} is terminal, so there is nothing to search")
        agent = self.agents(mdp, None if abstraction is None else as_abstraction(mdp, abstraction))()
        return cast(_core.TreeSearch, agent).root_means(state, checks.seed(seed))


@dataclass(frozen=True)
class ElasticMCTS(TreePlanner):
    """UCT that groups like nodes of equal depth, whose members then share visits and values.

    Attributes:
        simulations: As for `MCTS`.
        depth: As for `MCTS`.
        c: As for `MCTS`.
        every: The simulations between two groupings.
        until: The simulations after which the groups dissolve. At 0 it is `MCTS`.
        reward_tolerance: The most by which members' rewards differ, for each action.
        transition_tolerance: The most by which their chances of reaching each group differ in all, for each action.
    """

    every: int = 20
    until: int = 160
    reward_tolerance: float = 0.1
    transition_tolerance: float = 0.3
    name = "elastic"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("every", self.every)
        checks.whole("until", self.until, 0)
        checks.real("reward_tolerance", self.reward_tolerance)
        checks.real("transition_tolerance", self.transition_tolerance)

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        rules = (self.every, self.until, self.reward_tolerance, self.transition_tolerance)
        return partial(_core.ElasticSearch, *rules, *self._uct_arguments(mdp, abstraction))


@dataclass(frozen=True)
class HierarchicalMCTS(TreePlanner):
    """Search over the options that lead from each cluster to its neighbours, simulated in ground states.

    Attributes:
        simulations: As for `MCTS`.
        depth: As for `MCTS`, in ground moves.
        c: As for `MCTS`.
    """

    name = "hierarchical"

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        scale = reward_range(mdp)
        search = _SearchArguments(mdp.kernel, None, self.simulations, self.depth, self.c * scale, None)
        return partial(_core.HierarchicalSearch, option_policies(mdp, abstraction), scale, *search)


def reward_range(mdp: MDP) -> float:
    """The range of the one-step rewards; where all are equal, their size."""
    low, high = mdp.reward_bounds
    return high - low or abs(high) or 1.0
