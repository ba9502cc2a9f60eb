"""Maps, and the Gymnasium environments and wrappers."""

from gridabs.envs.arrays import from_arrays
from gridabs.envs.cells import Cell
from gridabs.envs.drawing import draw, draw_text, wrongly_merged
from gridabs.envs.generators import kind_of, maze, random_map, rooms
from gridabs.envs.gridmap import GridMap
from gridabs.envs.loading import load
from gridabs.envs.options import OptionsWrapper
from gridabs.envs.single import MDPEnv
from gridabs.envs.vector import MDPVectorEnv
from gridabs.envs.wrappers import AbstractionWrapper, VectorAbstractionWrapper

__all__ = [
    "AbstractionWrapper",
    "Cell",
    "GridMap",
    "MDPEnv",
    "MDPVectorEnv",
    "OptionsWrapper",
    "VectorAbstractionWrapper",
    "draw",
    "draw_text",
    "from_arrays",
    "kind_of",
    "load",
    "maze",
    "random_map",
    "rooms",
    "wrongly_merged",
]
