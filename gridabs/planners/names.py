"""The planners' names."""

from gridabs.errors import InputError
from gridabs.planners.base import CompiledPlanner, Planner
from gridabs.plugins import Registry
from gridabs.spec import Spec

registry = Registry(
    "planner",
    {
        "shared": "gridabs.planners:SharedMCTS",
        "mcts": "gridabs.planners:MCTS",
        "oga": "gridabs.planners:OGA",
        "kvda": "gridabs.planners:KVDA",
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


def as_planner(planner: Planner | str | Spec) -> Planner:
    """`planner` itself, or the one that it names."""
    found: Planner = create(planner) if isinstance(planner, str | Spec) else planner
    if isinstance(found, type) or not (isinstance(found, CompiledPlanner) or callable(found)):
        raise InputError(f"expected a planner such as planners.MCTS(), or its name, not {planner!r}")
    return found
