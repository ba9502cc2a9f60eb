"""Planners. Your own is any callable `(mdp, abstraction, rng)` that returns a function from state to action."""

import pkgutil
from typing import TYPE_CHECKING, Any

from gridabs.planners.base import Planner, Policy
from gridabs.planners.graph import GraphSearch
from gridabs.planners.heuristic import AStar, Greedy, Plan, landmarks
from gridabs.planners.mcts import MCTS, ElasticMCTS, HierarchicalMCTS
from gridabs.plugins import Registry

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


def __getattr__(name: str) -> Any:
    # Imported on first use, which keeps LangChain out of `import gridabs`.
    if name not in ("RAP", "ChainOfThought"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.rap:{name}")
