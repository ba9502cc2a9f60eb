"""The Gymnasium environments and wrappers, beside the maps and pictures that are used with them."""

from gridabs.abstraction import wrongly_merged
from gridabs.drawing import draw, draw_text
from gridabs.envs import pddl
from gridabs.envs.options import OptionsWrapper
from gridabs.envs.single import MDPEnv
from gridabs.envs.vector import MDPVectorEnv
from gridabs.envs.wrappers import AbstractionWrapper, VectorAbstractionWrapper
from gridabs.sources import Cell, GridMap, from_arrays, kind_of, load, maze, random_map, rooms
from gridabs.sources.pddl import blocksworld

__all__ = [
    "AbstractionWrapper",
    "Cell",
    "GridMap",
    "MDPEnv",
    "MDPVectorEnv",
    "OptionsWrapper",
    "VectorAbstractionWrapper",
    "blocksworld",
    "draw",
    "draw_text",
    "from_arrays",
    "kind_of",
    "load",
    "maze",
    "pddl",
    "random_map",
    "rooms",
    "wrongly_merged",
]
