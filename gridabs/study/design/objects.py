"""Settings that are given in Python, as a file would have them. A study must be able to store and resume them."""

import inspect
import os
import sys
from collections.abc import Mapping

import numpy as np

from gridabs.errors import InputError, LimitError
from gridabs.learners.tabular import CompiledLearner
from gridabs.mdp import MDP
from gridabs.planners.base import CompiledPlanner
from gridabs.sources.grid.gridmap import GridMap

MAX_DEPTH = 64


def as_written(value: object, depth: int = 0) -> object:
    """`value` with text in place of paths, maps and functions, and lists in place of tuples and arrays."""
    if depth > MAX_DEPTH:
        raise LimitError(f"the settings are nested more than {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        return {key: as_written(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_written(item, depth + 1) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, GridMap):
        return _text_of(value)
    if isinstance(value, MDP):
        raise InputError(
            f"a study names its maps, so that it can be resumed; in place of {value!r}, give the id, the file or the "
            'GridMap that it was loaded from, with any options, as in {"source": "maze.txt", "slip": 0.1}'
        )
    if callable(value) or isinstance(value, CompiledPlanner | CompiledLearner):
        return _name_of(value)
    return value


def _text_of(grid: GridMap) -> str:
    if grid.start is None:
        raise InputError("a GridMap in a study needs a start; give it one with moved(start=...)")
    return grid.to_text() + "\n"  # which tells even a single row from a file's name


def _name_of(plugin: object) -> str:
    if inspect.isfunction(plugin) or inspect.isclass(plugin):
        module = plugin.__module__
        name = plugin.__name__
        if getattr(sys.modules.get(module), name, None) is plugin and not module.startswith("gridabs."):
            return f"{module}:{name}"
    raise InputError(
        f"a study names its providers and planners, so that it can be resumed; in place of this {type(plugin).__name__}"
        ', give a name with its options, such as "mcts:64", or put it in a module and give "my_module:its_name"'
    )
