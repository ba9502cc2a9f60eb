"""A* and greedy best-first search: the cheapest way to a goal in a deterministic model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, TypeAlias

import numpy as np

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Floats, Ints
from gridabs.abstraction import Abstraction, Grouping, as_abstraction
from gridabs.errors import InputError, UnsupportedModelError
from gridabs.mdp import MDP, check_mdp
from gridabs.planners import heuristics
from gridabs.planners.base import AgentFactory, CompiledPlanner
from gridabs.plugins import Description, name_of

# From a start to the pairs of a plan, or None, and the number of states expanded.
_Finder: TypeAlias = Callable[[int], tuple[Ints | None, int]]

INFORMED_EXPANSIONS = 5_000  # the least that `auto` allows a heuristic before breadth-first search takes over


@dataclass(frozen=True, eq=False)
class Plan:
    """A path to a goal. Its `len` is the number of moves.

    Attributes:
        states: [moves + 1] From the start to the goal.
        actions: [moves] The action of each move.
        expanded: The states whose successors the search generated.
        cost: The sum of its moves' costs; in a model without costs, the number of moves.
    """

    states: Ints
    actions: Ints
    expanded: int
    cost: float

    def __len__(self) -> int:
        return len(self.actions)


@dataclass(frozen=True)
class AStar(CompiledPlanner):
    """Finds a cheapest plan, or without `mdp.cost` a shortest. In `play`, each state expanded counts as a simulation.

    Attributes:
        heuristic: `abstraction`, `manhattan`, `goal_count`, `blind` or `auto`, which is the first of these that
            applies. Under `auto` and without costs, the second and third get 5,000 states or 1% of the model,
            whichever is more, and then breadth-first search takes over, which is far quicker a state. Your own is an
            array [n_states] or a function of a state's number; the plan is the cheapest if it is never too high.
        landmarks: Whether to search from one landmark to the next.

    Examples:
        >>> plan = AStar().search(gridabs.load(["S.X", "X.G"]))
        >>> plan.actions.tolist()  # right, down, right
        [3, 1, 3]
    """

    heuristic: heuristics.Heuristic = "auto"
    landmarks: bool = False
    name: ClassVar[str] = "astar"
    work_unit: ClassVar[str] = "states expanded"
    _greedy: ClassVar[bool] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "heuristic", heuristics.checked_heuristic(self.heuristic))
        if checks.instance("landmarks", self.landmarks, bool) and not isinstance(self.heuristic, str):
            raise InputError("landmarks need a built-in heuristic, since those are known to be consistent")

    @property
    def description(self) -> Description:
        """What its results depend on. A function's repr would differ from one process to the next."""
        if not callable(self.heuristic):
            return super().description
        return Description([self.name, {"heuristic": name_of(self.heuristic), "landmarks": self.landmarks}])

    def search(self, mdp: MDP, abstraction: Grouping = None, *, start: int | None = None) -> Plan:
        """Find a path to a goal.

        Args:
            mdp: A deterministic model with a goal.
            abstraction: A grouping to use as the heuristic.
            start: The first state; by default the model's likeliest start.

        Returns:
            The plan.
        """
        find = self._finder(mdp, None if abstraction is None else as_abstraction(mdp, abstraction))
        start = mdp.kernel.likeliest_start if start is None else checks.whole("start", start, 0, mdp.n_states - 1)
        pairs, expanded = find(start)
        if pairs is None:
            if not isinstance(self.heuristic, str) and mdp.steps_to(mdp.goal)[start] >= 0:
                raise InputError(
                    f"a goal can be reached from state {start}, but the heuristic is infinite on every way"
                )
            raise InputError(f"{mdp.name} is unsolvable: no goal can be reached from state {start}")
        cost = len(pairs) if mdp.cost is None else mdp.cost[pairs].sum()
        return Plan(_states_along(mdp, start, pairs), mdp.action[pairs], expanded, float(cost))

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        return partial(_core.PlanFollower, mdp.kernel, self._finder(mdp, abstraction))

    def _finder(self, mdp: MDP, abstraction: Abstraction | None) -> _Finder:
        advice = "use graph or mcts"
        if not check_mdp(mdp).deterministic:
            raise UnsupportedModelError(f"{self.name} needs a deterministic model, and {mdp.name} is not; {advice}")
        if not mdp.goal.any():
            if mdp.facts is not None:
                raise UnsupportedModelError(f"{mdp.name} is unsolvable: no goal can be reached")
            raise UnsupportedModelError(f"{self.name} needs a goal, and {mdp.name} has none; {advice}")
        own = self.heuristic
        if callable(own):
            return self._by_cost(mdp, None, partial(heuristics.ask, own))
        if not isinstance(own, str):
            if np.shape(own) != (mdp.n_states,):
                raise InputError(f"the heuristic must have a number for each of the {mdp.n_states:,} states")
            return self._by_cost(mdp, np.asarray(own))
        name = heuristics.chosen(mdp, own, abstraction)
        if mdp.cost is None or self._greedy:
            return self._by_moves(mdp, name, abstraction)
        return self._by_cost(mdp, heuristics.in_costs(mdp, mdp.cost, name, abstraction))

    def _by_cost(self, mdp: MDP, estimates: Floats | None, estimate: Callable[[int], float] | None = None) -> _Finder:
        def find(start: int) -> tuple[Ints | None, int]:
            waypoints = _waypoints(mdp, start) if self.landmarks else np.empty(0, np.int32)
            return _core.cheapest_first(mdp.kernel, mdp.cost, estimates, estimate, self._greedy, start, waypoints)

        return find

    def _by_moves(self, mdp: MDP, name: str, abstraction: Abstraction | None) -> _Finder:
        if name == "blind":
            return partial(_core.breadth_first, mdp.kernel)
        estimates = heuristics.in_moves(mdp, name, abstraction)
        may_give_up = self.heuristic == "auto" and abstraction is None and not (self._greedy or self.landmarks)
        allowance = max(INFORMED_EXPANSIONS, mdp.n_states // 100) if may_give_up else 2**62

        def find(start: int) -> tuple[Ints | None, int]:
            aims = np.array([mdp.goal.argmax()], np.int32)
            if self.landmarks:
                aims = np.append(_waypoints(mdp, start), aims)
            search = _core.BestFirst(mdp.kernel, estimates, self._greedy)
            pairs = search.run(start, aims, allowance)
            if search.expanded < allowance:
                return pairs, search.expanded
            pairs, expanded = _core.breadth_first(mdp.kernel, start)
            return pairs, search.expanded + expanded

        return find


@dataclass(frozen=True)
class Greedy(AStar):
    """Greedy best-first search: it follows the heuristic alone, so its plans may cost more than need be.

    Attributes:
        heuristic: As for `AStar`.
        landmarks: As for `AStar`.
    """

    name: ClassVar[str] = "greedy"
    _greedy: ClassVar[bool] = True


def landmarks(mdp: MDP, start: int | None = None) -> list[int]:
    """The states that every path to a goal passes.

    Args:
        mdp: A deterministic model with a goal.
        start: The first state; by default the model's likeliest start.

    Returns:
        Those states in order, the path's ends included.
    """
    path = AStar().search(mdp, start=start).states  # any path without repeats will do
    return list(path[_core.unavoidable(mdp.kernel, path)].tolist())


def _waypoints(mdp: MDP, start: int) -> Ints:
    """The landmarks before the goal; none if there is no way to one."""
    pairs, _ = _core.breadth_first(mdp.kernel, start)
    if pairs is None:
        return np.empty(0, np.int32)
    path = _states_along(mdp, start, pairs)
    return path[:-1][_core.unavoidable(mdp.kernel, path)[:-1]]


def _states_along(mdp: MDP, start: int, pairs: Ints) -> Ints:
    return np.append(np.int32(start), mdp.next_state[pairs])
