"""Planners. Your own is any callable `(mdp, abstraction, rng)` that returns a function from state to action."""

from typing import TYPE_CHECKING

from gridabs.planners.base import Planner, Policy
from gridabs.planners.graph import GraphSearch
from gridabs.planners.heuristic import AStar, Greedy, Plan, landmarks
from gridabs.planners.mcts import MCTS, ElasticMCTS, HierarchicalMCTS
from gridabs.plugins import Registry, on_first_use

if TYPE_CHECKING:
    from gridabs.planners.rap import RAP, ChainOfThought

__all__ = [
    "MCTS",
    "RAP",
    "AStar",
    "ChainOfThought",
    "ElasticMCTS",
    "GraphSearch",
    "Greedy",
    "HierarchicalMCTS",
    "Plan",
    "Planner",
    "Policy",
    "create",
    "landmarks",
]

registry = Registry(
    "planner",
    {
        "mcts": "gridabs.planners:MCTS",
        "graph": "gridabs.planners:GraphSearch",
        "elastic": "gridabs.planners:ElasticMCTS",
        "hierarchical": "gridabs.planners:HierarchicalMCTS",
        "astar": "gridabs.planners:AStar",
        "greedy": "gridabs.planners:Greedy",
        "rap": "gridabs.planners:RAP",
        "cot": "gridabs.planners:ChainOfThought",
    },
)
create = registry.create

if not TYPE_CHECKING:  # this keeps LangChain out until it is needed
    __getattr__ = on_first_use(__name__, rap="rap", RAP="rap:RAP", ChainOfThought="rap:ChainOfThought")
