"""Whatever makes an MDP: maps, arrays, Gymnasium's tables and PDDL problems."""

from gridabs.sources.arrays import from_arrays
from gridabs.sources.grid.cells import Cell
from gridabs.sources.grid.generators import kind_of, maze, random_map, rooms
from gridabs.sources.grid.gridmap import GridMap
from gridabs.sources.loading import load

__all__ = ["Cell", "GridMap", "from_arrays", "kind_of", "load", "maze", "random_map", "rooms"]
