"""A* and greedy best-first search: the fewest moves to a goal in a deterministic model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal, get_args

import numpy as np
import numpy.typing as npt

from gridabs import _core, checks
from gridabs.abstraction import Abstraction, Grouping, as_abstraction, quotient
from gridabs.errors import InputError
from gridabs.facts import count_unmet
from gridabs.mdp import MDP, Ints, check_mdp
from gridabs.planners.base import AgentFactory, CompiledPlanner

Heuristic = Literal["auto", "abstraction", "manhattan", "goal_count", "blind"]

PATIENCE = 5_000


@dataclass(frozen=True, eq=False)
class Plan:
    """A path to a goal."""

    states: Ints  # one more than the actions
    actions: Ints
    expanded: int  # states whose successors the search generated

    def __len__(self) -> int:
        return len(self.actions)


@dataclass(frozen=True)
class AStar(CompiledPlanner):
    """Finds a shortest plan, whatever the heuristic. In `play`, each state expanded counts as a simulation.

    `auto` is the distance in the abstraction's quotient if there is one. Otherwise it is `manhattan` or `goal_count`
    for 5,000 states or 1% of the model, whichever is more, and then `blind`: breadth-first search, which is far
    quicker a state. With `landmarks`, it searches from one landmark to the next.
    """

    heuristic: Heuristic = "auto"
    landmarks: bool = False
    name: ClassVar[str] = "astar"
    _greedy: ClassVar[bool] = False

    def __post_init__(self) -> None:
        checks.one_of("heuristic", self.heuristic, get_args(Heuristic))
        checks.instance("landmarks", self.landmarks, bool)

    def search(self, mdp: MDP, abstraction: Grouping = None, *, start: int | None = None) -> Plan:
        """Plan from `start`, by default the model's likeliest start."""
        find = self._finder(mdp, None if abstraction is None else as_abstraction(mdp, abstraction))
        start = mdp.kernel.likeliest_start if start is None else checks.whole("start", start, 0, mdp.n_states - 1)
        pairs, expanded = find(start)
        if pairs is None:
            raise InputError(f"no goal can be reached from state {start} of {mdp.name}")
        return Plan(_states_along(mdp, start, pairs), mdp.action[pairs], expanded)

    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        return partial(_core.PlanFollower, mdp.kernel, self._finder(mdp, abstraction))

    def _finder(self, mdp: MDP, abstraction: Abstraction | None) -> Callable[[int], tuple[Ints | None, int]]:
        if not check_mdp(mdp).deterministic:
            raise InputError(f"{self.name} needs a deterministic model, and {mdp.name} is not; use graph or mcts")
        goals = np.flatnonzero(mdp.goal).astype(np.int32)
        if not len(goals):
            raise InputError(f"{self.name} needs a goal, and {mdp.name} has none; use graph or mcts")
        heuristic = _chosen(mdp, self.heuristic, abstraction)
        if heuristic == "blind":
            return partial(_core.breadth_first, mdp.kernel)
        estimates = _estimates(mdp, heuristic, abstraction, goals)
        may_give_up = self.heuristic == "auto" and abstraction is None and not (self._greedy or self.landmarks)
        allowance = max(PATIENCE, mdp.n_states // 100) if may_give_up else 2**62

        def find(start: int) -> tuple[Ints | None, int]:
            aims = goals[:1]
            if self.landmarks and (pairs := _core.breadth_first(mdp.kernel, start)[0]) is not None:
                path = _states_along(mdp, start, pairs)
                aims = np.append(path[:-1][_core.unavoidable(mdp.kernel, path)[:-1]], aims)
            search = _core.BestFirst(mdp.kernel, estimates, self._greedy)
            pairs, expanded = search.run(start, aims, allowance), 0
            if search.expanded == allowance:
                pairs, expanded = _core.breadth_first(mdp.kernel, start)
            return pairs, search.expanded + expanded

        return find


@dataclass(frozen=True)
class Greedy(AStar):
    """Greedy best-first search: it follows the heuristic alone, so its plans may be longer than need be."""

    name: ClassVar[str] = "greedy"
    _greedy: ClassVar[bool] = True


def landmarks(mdp: MDP, start: int | None = None) -> list[int]:
    """The states that every path from `start` to a goal passes, in order, its ends included."""
    path = AStar().search(mdp, start=start).states
    return list(path[_core.unavoidable(mdp.kernel, path)].tolist())


def _states_along(mdp: MDP, start: int, pairs: Ints) -> Ints:
    return np.append(np.int32(start), mdp.next_state[pairs])


def _chosen(mdp: MDP, heuristic: str, abstraction: Abstraction | None) -> str:
    needs = {
        "abstraction": ("an abstraction", abstraction is not None),
        "manhattan": ("coordinates", mdp.coordinates is not None),
        "goal_count": ("facts and goal facts", mdp.facts is not None and mdp.goal_facts is not None),
        "blind": ("nothing", True),
    }
    if heuristic == "auto":
        return next(name for name, (_, met) in needs.items() if met)
    if not needs[heuristic][1]:
        raise InputError(f"the {heuristic} heuristic needs {needs[heuristic][0]}, which this search does not have")
    return heuristic


def _estimates(mdp: MDP, heuristic: str, abstraction: Abstraction | None, goals: Ints) -> Ints | None:
    """A consistent lower bound on each state's moves to a goal; None leaves the Manhattan distance to the kernel."""
    if heuristic == "abstraction":
        merged = quotient(mdp, abstraction)
        return merged.mdp.steps_to(merged.mdp.goal)[merged.state_of]
    if heuristic == "goal_count":
        return _in_moves(mdp, np.where(mdp.goal, 0, count_unmet(mdp.facts or (), mdp.goal_facts or ())))
    if len(goals) == 1:
        return None
    from scipy.spatial import KDTree

    places = np.asarray(mdp.coordinates)
    return _in_moves(mdp, np.asarray(KDTree(places[goals]).query(places, p=1)[0], np.int64))


def _in_moves(mdp: MDP, distance: npt.NDArray[np.int64]) -> Ints:
    """Divide a distance by the most that one move can take off it, so that it never overestimates."""
    stride = int((distance[mdp.pair_state] - distance[mdp.next_state]).max(initial=1))
    return np.minimum(-(-distance // stride), mdp.n_states).astype(np.int32)
