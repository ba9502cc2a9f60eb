from collections.abc import Callable
from typing import Any, final

import numpy as np
import numpy.typing as npt
from typing_extensions import disjoint_base

from gridabs.abstraction import Quotient
from gridabs.abstraction.templates import Templates
from gridabs.mdp import MDP, Flags, Floats, Ints

@final
class Model:
    def __init__(self, mdp: MDP) -> None: ...
    n_states: int
    n_pairs: int
    n_actions: int
    most_pairs: int
    most_outcomes: int
    deterministic: bool
    complete: bool
    expected_reward: Floats
    gamma: float
    likeliest_start: int
    step_rewards: tuple[float, float]
    end_rewards: tuple[float, float]

def group_by(labels: Ints, n_groups: int) -> tuple[Ints, Ints]: ...
def renumber(labels: Ints, bound: int) -> tuple[Ints, int]: ...
def blend(
    model: Model, first_source: Ints, source: Ints, weight: Floats | None, labels: Ints | None
) -> dict[str, Any]: ...
def steps_to(model: Model, targets: Flags, pairs: Flags | None) -> Ints: ...
def number_cells(walls: Flags, start_row: int, start_column: int) -> tuple[Ints, Ints]: ...
def grid_outcomes(moves: Ints, goal: Flags, slip: float, step_cost: float) -> dict[str, Any]: ...

@final
class Refiner:
    def __init__(self, model: Model, labels: Ints, n_blocks: int, matching: int) -> None: ...
    def run(self) -> Ints: ...

def abstract_pairs(model: Model, block: Ints, n_blocks: int) -> tuple[Ints, Ints, Ints, Flags]: ...
def translate_pairs(model: Model, abstract: Ints, leader: Ints, first: Ints) -> tuple[Ints, Ints]: ...
def worst_best_reward(model: Model) -> float: ...
def iterate_values(model: Model, gamma: float, values: Floats, slack: float) -> None: ...
def values_within(model: Model, gamma: float, moves: int) -> Floats: ...
def pair_values(model: Model, gamma: float, values: Floats) -> Floats: ...
def best_pairs(model: Model, q: Floats) -> Flags: ...
def shortest_policy(model: Model, tied: Flags, steps: Ints) -> Ints: ...

@final
class Tables:
    def __init__(self, tables: dict[str, Any]) -> None: ...

def hausdorff(a: Tables, b: Tables, allowance: int) -> float: ...

@disjoint_base
class Agent:
    simulations: int
    cancelled: bool
    def play(
        self,
        seed: int,
        first: int,
        end: int,
        max_steps: int,
        returns: Floats,
        steps: npt.NDArray[np.int64],
        solved: Flags,
        trace: list[tuple[int, int]] | None = None,
    ) -> int: ...

@final
class PythonAgent(Agent):
    def __init__(self, ground: Model, policies: Callable[[int], Callable[[int], tuple[int | None, int]]]) -> None: ...

@final
class Rollouts:
    def __init__(self, model: Model, depth: int, tabulate: bool = True) -> None: ...
    tabulated: bool
    def sample(self, state: int, moves: int, count: int, seed: int) -> list[float]: ...

@disjoint_base
class TreeSearch(Agent):
    def __init__(
        self, ground: Model, quotient: Quotient | None, budget: int, depth: int, c: float, rollouts: Rollouts | None
    ) -> None: ...
    def root_means(self, state: int, seed: int) -> dict[int, float]: ...

@final
class GraphSearch(Agent):
    def __init__(self, ground: Model, quotient: Quotient | None, budget: int) -> None: ...

@final
class ElasticSearch(TreeSearch):
    def __init__(
        self, every: int, until: int, reward_tolerance: float, transition_tolerance: float, *uct: Any
    ) -> None: ...
    def grouped_nodes(self) -> list[tuple[int, int, int]]: ...

@final
class HierarchicalSearch(TreeSearch):
    def __init__(self, templates: Templates, prize: float, *uct: Any) -> None: ...

@final
class BestFirst:
    def __init__(self, model: Model, estimates: Ints | None, greedy: bool) -> None: ...
    expanded: int
    def run(self, start: int, aims: Ints, allowance: int) -> Ints | None: ...

def breadth_first(model: Model, start: int) -> tuple[Ints | None, int]: ...
def unavoidable(model: Model, path: Ints) -> Flags: ...

@final
class PlanFollower(Agent):
    def __init__(self, ground: Model, plan: Callable[[int], tuple[Ints | None, int]]) -> None: ...

@final
class StateSpace:
    def __init__(
        self, operators: list[tuple[list[int], ...]], n_facts: int, max_states: int, max_pairs: int
    ) -> None: ...
    def explore(self, initial: list[int], goal: list[int]) -> tuple[npt.NDArray[np.uint8], Flags, Ints, Ints, Ints]: ...
