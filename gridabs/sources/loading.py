"""One way in for every source of an MDP."""

import dataclasses
import os
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

from gridabs._util import checks
from gridabs.errors import InputError, UnknownNameError
from gridabs.mdp import MDP
from gridabs.sources.grid.catalog import LAYOUTS, layout_text
from gridabs.sources.grid.gridmap import GridMap
from gridabs.sources.gym_envs import Options, allow, from_env, from_id, is_id, renamed
from gridabs.sources.ids import GENERATORS, WORLDS, load_generated, load_world
from gridabs.sources.pddl import load_pddl
from gridabs.spec import Spec

_READING_OPTIONS = ("format", "legend", "start", "goal")
_MAP_OPTIONS = (*_READING_OPTIONS, "slip", "step_cost", "gamma", "name")


class Loader(NamedTuple):
    """One kind of source. Both functions take the source and its options."""

    accepts: Callable[[Any, Options], bool]
    load: Callable[[Any, Options], MDP]


def load(source: object, **options: Any) -> MDP:
    """Make an MDP.

    | `source` | Options, besides `gamma` and `name` |
    |---|---|
    | One of the nine maps' ids, or a `GridMap` | `slip`, `step_cost`, `start`, `goal` |
    | A map's file, rows or array | those, and `format` and `legend` |
    | `GridAbs-Random`, `GridAbs-Maze` or `GridAbs-Rooms` | a map's, `size`, and the generator's own |
    | A world, such as `GridAbs-Robots` | its own, and `key` as for `explore` |
    | A Gymnasium environment with a table `P` | `start` and `goal`, as states |
    | One without | `key`, from it to what identifies its state; `seed`, `samples`, `max_states`, `progress` |
    | The id of either, also as `module:id` | those, and the environment's own, such as `is_slippery` |
    | A PDDL problem | `domain`, `step_cost` |
    | A gridabs environment, or an `MDP` | |

    Args:
        source: One of the above. Options may follow an id or a file's name, as in `"maze.txt:slip=0.1"`.
        **options: Those of that kind of source.

    Returns:
        The model.

    Examples:
        >>> gridabs.load("GridAbs-3x3-perfect", slip=0.2)
        <GridAbs-3x3-perfect: 8 states, 4 actions, gamma 0.85>
        >>> gridabs.load("GridAbs-Robots:size=4,count=3").features
        <features: row[3], column[3]>
    """
    for loader in LOADERS:
        if loader.accepts(source, options):
            return loader.load(source, options)
    if not isinstance(source, str):
        kinds = "an id, a file, a map's rows or array, an environment or an MDP"
        raise InputError(f"cannot load {reprlib.repr(source)}: give {kinds}")
    tabular = [spec.id for spec in gym.registry.values() if "toy_text" in str(spec.entry_point)]
    hint = checks.suggestion(source, [*LAYOUTS, *WORLDS, *GENERATORS, *tabular])
    raise UnknownNameError(f"unknown map {source!r}: it is no file and no id; {hint}", subject=source)


def is_file(name: str | os.PathLike[str]) -> bool:
    """Whether there is something to read under `name`. A pipe counts."""
    try:
        return Path(name).exists() and not Path(name).is_dir()
    except OSError:
        return False


def _is_name(source: object) -> bool:
    return isinstance(source, str) and "\n" not in source


def _is_path(source: object) -> bool:
    return isinstance(source, os.PathLike) and isinstance(os.fspath(source), str)


def _has_typed_options(source: Any, options: Options) -> bool:
    return _is_name(source) and "=" in source and not is_file(source) and bool(Spec.parse(source).options)


def _is_pddl(source: Any, options: Options) -> bool:
    if not (isinstance(source, str) or _is_path(source)):
        return False
    return "domain" in options or os.fspath(source).lower().endswith(".pddl")


def _is_drawn(source: object, options: Options) -> bool:
    """Whether `source` is a map itself, and not the name of one."""
    if isinstance(source, str):
        return "\n" in source
    return isinstance(source, GridMap | list | tuple) or hasattr(source, "__array__")


def _from_typed(text: str, options: Options) -> MDP:
    spec = Spec.parse(text).with_options(options)
    mdp = load(spec.head, **spec.options)
    if "name" in spec.options or spec.head in (*WORLDS, *GENERATORS):  # which name their options themselves
        return mdp
    return dataclasses.replace(mdp, name=text)


def _from_map(source: object, options: Options) -> MDP:
    allow(options, "a map", _MAP_OPTIONS)
    reading = {name: value for name, value in options.items() if name in _READING_OPTIONS}
    dynamics = {name: value for name, value in options.items() if name not in reading}
    return GridMap.of(source, **reading).to_mdp(**dynamics)


def _from_catalog(name: str, options: Options) -> MDP:
    return _from_map(layout_text(name), {"name": name, **options})


def _from_file(path: str | os.PathLike[str], options: Options) -> MDP:
    return _from_map(Path(path), {"name": os.fspath(path), **options})


# The first that accepts a source loads it.
LOADERS = (
    Loader(lambda source, _: isinstance(source, MDP), renamed),
    Loader(lambda source, _: isinstance(source, gym.Env | gym.vector.VectorEnv), from_env),
    Loader(_has_typed_options, _from_typed),
    Loader(_is_pddl, lambda source, options: load_pddl(source, **options)),
    Loader(_is_drawn, _from_map),
    Loader(lambda source, _: _is_name(source) and source in LAYOUTS, _from_catalog),
    Loader(lambda source, _: _is_name(source) and source in WORLDS, load_world),
    Loader(lambda source, _: _is_name(source) and source in GENERATORS, load_generated),
    Loader(lambda source, _: _is_path(source) or (_is_name(source) and is_file(source)), _from_file),
    Loader(lambda source, _: _is_name(source) and is_id(source), from_id),
)
