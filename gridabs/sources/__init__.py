"""Whatever makes an MDP: maps, worlds, arrays, step functions, Gymnasium's environments and PDDL problems."""

from gridabs.sources import worlds
from gridabs.sources.arrays import from_arrays
from gridabs.sources.exploration.functions import beliefs, explore
from gridabs.sources.grid.cells import Cell
from gridabs.sources.grid.generators import kind_of, maze, random_map, rooms
from gridabs.sources.grid.gridmap import GridMap
from gridabs.sources.loading import load
from gridabs.sources.logs import from_transitions

__all__ = [
    "Cell",
    "GridMap",
    "beliefs",
    "explore",
    "from_arrays",
    "from_transitions",
    "kind_of",
    "load",
    "maze",
    "random_map",
    "rooms",
    "worlds",
]
