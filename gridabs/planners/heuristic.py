"""A* and greedy best-first search: the fewest moves to a goal in a deterministic model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, get_args

import numpy as np

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Ints, Longs
from gridabs.abstraction import Abstraction, Grouping, as_abstraction, quotient
from gridabs.errors import InputError, UnsupportedModelError
from gridabs.features.facts import count_unmet
from gridabs.mdp import MDP, check_mdp
from gridabs.planners.base import AgentFactory, CompiledPlanner

Heuristic = Literal["auto", "abstraction", "manhattan", "goal_count", "blind"]

INFORMED_EXPANSIONS = 5_000  # the least that `auto` allows a heuristic before breadth-first search takes over


@dataclass(frozen=True, eq=False)
class Plan:
    """A path to a goal. Its `len` is the number of moves.

    Attributes:
        states: [moves + 1] From the start to the goal.
        actions: [moves] The action of each move.
        expanded: The states whose successors the search generated.
    """

    states: Ints
    actions: Ints
    expanded: int

    def __len__(self) -> int:
        return len(self.actions)


@dataclass(frozen=True)
class AStar(CompiledPlanner):
    """Finds a shortest plan, whatever the heuristic. In `play`, each state expanded counts as a simulation.

    Attributes:
        heuristic: `abstraction`, `manhattan`, `goal_count`, `blind` or `auto`, which is the first of these that
            applies. Under `auto`, the second and third get 5,000 states or 1% of the model, whichever is more, and
            then breadth-first search takes over, which is far quicker a state.
        landmarks: Whether to search from one landmark to the next.

    Example:
        >>> plan = AStar().search(gridabs.load(["S.X", "X.G"]))
        >>> plan.actions.tolist()  # right, down, right
        [3, 1, 3]
    """

    heuristic: Heuristic = "auto"
    landmarks: bool = False
    name: ClassVar[str] = "astar"
    work_unit: ClassVar[str] = "states expanded"
    _greedy: ClassVar[bool] = False

    def __post_init__(self) -> None:
        checks.one_of("heuristic", self.heuristic, get_args(Heuristic))
        checks.instance("landmarks", self.landmarks, bool)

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
            raise InputError(f"no goal can be reached from state {start} of {mdp.name}")
        return Plan(_states_along(mdp, start, pairs), mdp.action[pairs], expanded)

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        return partial(_core.PlanFollower, mdp.kernel, self._finder(mdp, abstraction))

    def _finder(self, mdp: MDP, abstraction: Abstraction | None) -> Callable[[int], tuple[Ints | None, int]]:
        """A function from a start to the pairs of a plan, or None, and the number of states expanded."""
        advice = "use graph or mcts"
        if not check_mdp(mdp).deterministic:
            raise UnsupportedModelError(f"{self.name} needs a deterministic model, and {mdp.name} is not; {advice}")
        goals = np.flatnonzero(mdp.goal).astype(np.int32)
        if not len(goals):
            raise UnsupportedModelError(f"{self.name} needs a goal, and {mdp.name} has none; {advice}")
        heuristic = _chosen(mdp, self.heuristic, abstraction)
        if heuristic == "blind":
            return partial(_core.breadth_first, mdp.kernel)
        estimates = _estimates(mdp, heuristic, abstraction, goals)
        may_give_up = self.heuristic == "auto" and abstraction is None and not (self._greedy or self.landmarks)
        allowance = max(INFORMED_EXPANSIONS, mdp.n_states // 100) if may_give_up else 2**62

        def find(start: int) -> tuple[Ints | None, int]:
            aims = goals[:1]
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
    """Greedy best-first search: it follows the heuristic alone, so its plans may be longer than need be.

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
    path = AStar().search(mdp, start=start).states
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


def _chosen(mdp: MDP, heuristic: str, abstraction: Abstraction | None) -> str:
    needs = {
        "abstraction": ("an abstraction", abstraction is not None),
        "manhattan": ("coordinates, or the features row and column", _is_placed(mdp)),
        "goal_count": ("facts and goal facts", mdp.facts is not None and mdp.goal_facts is not None),
        "blind": ("nothing", True),
    }
    if heuristic == "auto":
        return next(name for name, (_, met) in needs.items() if met)
    need, met = needs[heuristic]
    if not met:
        raise UnsupportedModelError(f"the {heuristic} heuristic needs {need}, which this search does not have")
    return heuristic


def _is_placed(mdp: MDP) -> bool:
    return mdp.coordinates is not None or (mdp.facts is None and mdp.features.places is not None)


def _estimates(mdp: MDP, heuristic: str, abstraction: Abstraction | None, goals: Ints) -> Ints | None:
    """A consistent lower bound on each state's moves to a goal; None leaves the Manhattan distance to the kernel."""
    if heuristic == "abstraction":
        merged = quotient(mdp, abstraction)
        return merged.mdp.steps_to(merged.mdp.goal)[merged.state_of]
    if heuristic == "goal_count":
        return _in_moves(mdp, np.where(mdp.goal, 0, count_unmet(mdp.facts or (), mdp.goal_facts or ())))
    if len(goals) == 1 and mdp.coordinates is not None:
        return None
    from scipy.spatial import KDTree

    places = np.reshape(mdp.features.places if mdp.coordinates is None else mdp.coordinates, (mdp.n_states, -1))  # type: ignore[arg-type]
    return _in_moves(mdp, np.asarray(KDTree(places[goals]).query(places, p=1)[0], np.int64))


def _in_moves(mdp: MDP, distance: Longs) -> Ints:
    """Divide a distance by the most that one move can take off it, so that it never overestimates."""
    stride = int((distance[mdp.pair_state] - distance[mdp.next_state]).max(initial=1))
    return np.minimum((distance + stride - 1) // stride, mdp.n_states).astype(np.int32)
