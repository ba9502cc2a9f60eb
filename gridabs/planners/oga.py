"""Searches that find an abstraction of their own graph as they go."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

from gridabs import _core
from gridabs._util import checks
from gridabs.abstraction import Abstraction, quotient
from gridabs.mdp import MDP
from gridabs.planners.base import MAX_DEPTH, MAX_SIMULATIONS, AgentFactory, CompiledPlanner


class ClassRules(NamedTuple):
    """When the core's `ClassSearch` puts nodes into one class."""

    with_offsets: bool
    recency: int
    reward_tolerance: float
    transition_tolerance: float
    pruning: float
    reward_size: float


@dataclass(frozen=True)
class ClassPlanner(CompiledPlanner):
    """What OGA and KVDA share."""

    simulations: int = 100
    depth: int = 50
    c: float = 2.0
    recency: int = 3
    transition_tolerance: float = 0.0
    pruning: float = 0.0
    with_offsets: ClassVar[bool] = False

    def __post_init__(self) -> None:
        checks.whole("simulations", self.simulations, 1, MAX_SIMULATIONS)
        checks.whole("depth", self.depth, 1, MAX_DEPTH)
        checks.real("c", self.c)
        checks.whole("recency", self.recency)
        checks.real("transition_tolerance", self.transition_tolerance)
        checks.real("pruning", self.pruning, 0, 1)

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        merged = None if abstraction is None else quotient(mdp, abstraction)
        rollouts = _core.Rollouts((mdp if merged is None else merged.mdp).kernel, self.depth)
        reward_size = max(map(abs, mdp.reward_bounds)) or 1.0
        tolerances = self._reward_tolerance(), self.transition_tolerance
        rules = ClassRules(self.with_offsets, self.recency, *tolerances, self.pruning, reward_size)
        return partial(_core.ClassSearch, mdp.kernel, merged, self.simulations, self.depth, self.c, rollouts, rules)

    def _reward_tolerance(self) -> float:
        return 0.0


@dataclass(frozen=True)
class OGA(ClassPlanner):
    """OGA-UCT: a new graph of states by depth for each move, in which like pairs share their statistics.

    Attributes:
        simulations: For each move.
        depth: The most moves of one simulation; fewer if the episode has fewer left.
        c: The exploration constant, in standard deviations of all pairs' mean returns.
        recency: The visits after which a pair is classified again.
        transition_tolerance: The most by which like pairs' chances of reaching each class differ in all.
        pruning: Successors less likely than this share of the likeliest are left out of that comparison.
        reward_tolerance: The most by which like pairs' rewards differ.
    """

    reward_tolerance: float = 0.0
    name = "oga"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.real("reward_tolerance", self.reward_tolerance)

    def _reward_tolerance(self) -> float:
        return self.reward_tolerance


@dataclass(frozen=True)
class KVDA(ClassPlanner):
    """KVDA-UCT: as `OGA`, but it also groups nodes whose values differ by a known amount, so rewards need not agree.

    Attributes:
        simulations: As for `OGA`.
        depth: As for `OGA`.
        c: As for `OGA`.
        recency: As for `OGA`.
        transition_tolerance: As for `OGA`.
        pruning: As for `OGA`.
    """

    name = "kvda"
    with_offsets = True
