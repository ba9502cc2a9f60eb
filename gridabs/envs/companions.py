"""The maps and pictures that `gridabs.envs` offers beside its own names."""

from gridabs.abstraction import wrongly_merged
from gridabs.drawing import draw, draw_text
from gridabs.sources import Cell, GridMap, from_arrays, kind_of, load, maze, random_map, rooms
from gridabs.sources.pddl import blocksworld

__all__ = [
    "Cell",
    "GridMap",
    "blocksworld",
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
