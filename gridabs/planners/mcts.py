"""Monte-Carlo tree search."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from gridabs import _core
from gridabs._util import checks
from gridabs.abstraction import Abstraction, Grouping, Quotient, as_abstraction, quotient
from gridabs.abstraction.options.parts import split_by_exits
from gridabs.abstraction.options.policies import option_policies
from gridabs.errors import InputError
from gridabs.mdp import MDP, check_mdp
from gridabs.planners.base import MAX_DEPTH, MAX_SIMULATIONS, AgentFactory, CompiledPlanner

# An option discounts at least this much, or dawdling would cost it less than the noise of its estimates.
MAX_OPTION_GAMMA = 0.8
MAX_INTERLEAVED = 2**14  # simulations; several larger trees would not fit in the cache


class _SearchArguments(NamedTuple):
    """What the core's `TreeSearch` takes, in its order."""

    ground: _core.Model
    quotient: Quotient | None
    simulations: int
    depth: int
    exploration: float
    widening_rate: float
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

    def revision(self, mdp: MDP) -> int:
        return 1 if self._widening_rate(mdp) else 0

    def _uct_arguments(self, mdp: MDP, abstraction: Abstraction | None) -> _SearchArguments:
        merged = None if abstraction is None else quotient(mdp, abstraction)
        rollouts = _core.Rollouts((mdp if merged is None else merged.mdp).kernel, self.depth)
        return self._arguments(mdp, merged, rollouts)

    def _arguments(self, mdp: MDP, merged: Quotient | None, rollouts: _core.Rollouts | None) -> _SearchArguments:
        exploration = self.c * reward_range(mdp)
        rate = self._widening_rate(mdp)
        return _SearchArguments(mdp.kernel, merged, self.simulations, self.depth, exploration, rate, rollouts)

    def _widening_rate(self, mdp: MDP) -> float:
        """0 unless the rewards along the way can add up to more than the range of a single move's."""
        lowest, highest = mdp.kernel.step_rewards
        moves = self.depth if mdp.gamma == 1 else (1 - mdp.gamma**self.depth) / (1 - mdp.gamma)
        if max(-lowest, highest, 0) * moves <= reward_range(mdp):
            return 0.0
        return 1 / reward_range(mdp)


@dataclass(frozen=True)
class MCTS(TreePlanner):
    """UCT with uniformly random rollouts, on a new tree for each move.

    Attributes:
        simulations: For each move.
        depth: The most moves of one simulation, in the tree and the rollout together.
        c: The exploration constant. It is scaled by the range of the model's rewards or, where they add up along
            the way, by the standard deviation of the returns that the search has seen, if that is more.

    Examples:
        >>> values = MCTS(simulations=50).action_values(gridabs.load(["SG"]), state=0)
        >>> max(values, key=values.get)  # to the right
        3
    """

    name = "mcts"

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        arguments = self._uct_arguments(mdp, abstraction)
        walks = arguments.rollouts is not None and arguments.rollouts.walks is not None
        is_interleaved = walks and self.simulations <= MAX_INTERLEAVED
        return partial(_core.InterleavedSearch if is_interleaved else _core.TreeSearch, *arguments)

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
        arguments = self._uct_arguments(mdp, None if abstraction is None else as_abstraction(mdp, abstraction))
        return _core.TreeSearch(*arguments).root_means(state, checks.seed(seed))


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

    def revision(self, mdp: MDP) -> int:
        return 1

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        option_gamma = min(mdp.gamma, MAX_OPTION_GAMMA)
        # Leaving by the wrong border is no way out of the costs, and arriving is worth more than any of them.
        for_straying = min(mdp.kernel.step_rewards[0], 0.0) / (1 - option_gamma)
        for_arriving = reward_range(mdp) / (1 - option_gamma)
        blocks = None if abstraction is None else split_by_exits(mdp, abstraction)
        rules = (option_policies(mdp, blocks), for_arriving, for_straying, option_gamma)
        return partial(_core.HierarchicalSearch, *rules, *self._arguments(mdp, None, None))


def reward_range(mdp: MDP) -> float:
    """The range of the one-step rewards; where all are equal, their size."""
    low, high = mdp.reward_bounds
    return high - low or abs(high) or 1.0
