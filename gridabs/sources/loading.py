"""One way in for every source of an MDP."""

import dataclasses
import os
import reprlib
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.secrets import hide
from gridabs.errors import InputError, UnknownNameError
from gridabs.mdp import MDP
from gridabs.sources.grid.catalog import LAYOUTS, layout_text
from gridabs.sources.grid.gridmap import GridMap
from gridabs.sources.grid.symbols import symbol_of
from gridabs.sources.gym_tables import from_table
from gridabs.sources.pddl import load_pddl
from gridabs.spec import Spec

AnyEnv: TypeAlias = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]
Options: TypeAlias = dict[str, Any]

_READING_OPTIONS = ("format", "legend", "start", "goal")
_MAP_OPTIONS = (*_READING_OPTIONS, "slip", "step_cost", "gamma", "name")
_TABLE_OPTIONS = ("gamma", "name", "start", "goal")
# These change what an agent sees, does or earns, which the table beneath them does not show.
_ALTERING_WRAPPERS = (
    gym.ObservationWrapper,
    gym.ActionWrapper,
    gym.RewardWrapper,
    gym.vector.VectorObservationWrapper,
    gym.vector.VectorActionWrapper,
    gym.vector.VectorRewardWrapper,
)


class Loader(NamedTuple):
    """One kind of source. Both functions take the source and its options."""

    accepts: Callable[[Any, Options], bool]
    load: Callable[[Any, Options], MDP]


def load(source: object, **options: Any) -> MDP:
    """Make an MDP.

    | `source` | Options, besides `gamma` and `name` |
    |---|---|
    | A `GridAbs-` id or a `GridMap` | `slip`, `step_cost`, `start`, `goal` |
    | A map's file, rows or array | those, and `format` and `legend` |
    | A Gymnasium environment with a table `P` | `start` and `goal`, as states |
    | The id of one | those, and the environment's own, such as `is_slippery` |
    | A PDDL problem | `domain`, `step_cost` |
    | A gridabs environment, or an `MDP` | |

    Args:
        source: One of the above. Options may follow an id or a file's name, as in `"maze.txt:slip=0.1"`.
        **options: Those of that kind of source.

    Returns:
        The model.

    Example:
        >>> gridabs.load("GridAbs-3x3-perfect", slip=0.2)
        <GridAbs-3x3-perfect: 8 states, 4 actions, gamma 0.85>
        >>> gridabs.load("FrozenLake-v1:is_slippery=false").deterministic
        True
    """
    for loader in LOADERS:
        if loader.accepts(source, options):
            return loader.load(source, options)
    if not isinstance(source, str):
        kinds = "an id, a file, a map's rows or array, an environment or an MDP"
        raise InputError(f"cannot load {reprlib.repr(source)}: give {kinds}")
    tabular = [spec.id for spec in gym.registry.values() if "toy_text" in str(spec.entry_point)]
    ids = [*LAYOUTS, *(known for known in tabular if not known.startswith("Blackjack"))]
    hint = checks.suggestion(source, ids)
    raise UnknownNameError(f"unknown map {source!r}: it is no file and no id; {hint}", subject=source)


def layers(env: AnyEnv) -> Iterator[AnyEnv]:
    """`env` and everything that it wraps, outermost first."""
    yield env
    while isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        env = env.env
        yield env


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


def _is_rows(source: object, options: Options) -> bool:
    if isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 1):
        return all(isinstance(row, str | bytes) for row in source)
    return isinstance(source, str) and "\n" in source


def _is_array(source: object, options: Options) -> bool:
    return isinstance(source, list | tuple) or hasattr(source, "__array__")


def _from_typed(text: str, options: Options) -> MDP:
    spec = Spec.parse(text).with_options(options)
    mdp = load(spec.head, **spec.options)
    return mdp if "name" in spec.options else dataclasses.replace(mdp, name=text)


def _from_mdp(mdp: MDP, options: Options) -> MDP:
    _allow(options, "an MDP", ("gamma", "name"))
    return dataclasses.replace(mdp, **options) if options else mdp


def _from_grid(grid: GridMap, options: Options) -> MDP:
    reading, dynamics = _map_options(options)
    return grid.moved(reading.get("start"), reading.get("goal")).to_mdp(**dynamics)


def _from_rows(rows: str | list[str], options: Options) -> MDP:
    reading, dynamics = _map_options(options)
    text = rows if isinstance(rows, str) else "\n".join(map(symbol_of, rows))
    return GridMap.from_text(text, **reading).to_mdp(**dynamics)


def _from_array(values: npt.ArrayLike, options: Options) -> MDP:
    reading, dynamics = _map_options(options)
    return GridMap.from_array(values, **reading).to_mdp(**dynamics)


def _from_catalog(name: str, options: Options) -> MDP:
    return _from_rows(layout_text(name), {"name": name, **options})


def _from_file(path: str | os.PathLike[str], options: Options) -> MDP:
    reading, dynamics = _map_options({"name": os.fspath(path), **options})
    return GridMap.from_file(os.fspath(path), **reading).to_mdp(**dynamics)


def _from_id(name: str, options: Options) -> MDP:
    ours, theirs = _split(options, _TABLE_OPTIONS)
    try:
        env = gym.make(name, **theirs)
    except (gym.error.Error, ImportError, KeyError, TypeError) as error:
        raise InputError(hide(f"cannot make {name}: {error}", theirs)) from None
    with closing(env):
        return _from_env(env, ours)


def _from_env(env: AnyEnv, options: Options) -> MDP:
    *wrappers, inner = layers(env)
    for wrapper in wrappers:
        if isinstance(wrapper, _ALTERING_WRAPPERS):
            raise InputError(
                f"{type(wrapper).__name__} changes the environment in a way that its model does not show; "
                "use the environment beneath it"
            )
    model = getattr(inner, "mdp", None)
    if isinstance(model, MDP):
        return _from_mdp(model, options)
    if isinstance(inner, gym.Env):
        _allow(options, "an environment", _TABLE_OPTIONS)
        return from_table(inner, **options)
    members = getattr(inner, "envs", None) or (make() for make in getattr(inner, "env_fns", ()))
    models = (_from_env(member, options) for member in members)
    first = next(models, None)
    if first is None or not all(_same_dynamics(first, other) for other in models):
        raise InputError(f"{inner} must hold copies of one environment with a known model")
    return first


def _same_dynamics(one: MDP, other: MDP) -> bool:
    names = ("first_pair", "action", "first_outcome", "next_state", "probability", "reward", "terminal")
    return all(getattr(one, name).tobytes() == getattr(other, name).tobytes() for name in names)


def _allow(options: Options, source: str, names: tuple[str, ...]) -> None:
    for option in options:
        checks.one_of(f"option for {source}:", option, names)


def _split(options: Options, names: tuple[str, ...]) -> tuple[Options, Options]:
    """The options that have one of the `names`, and the others."""
    named = {name: value for name, value in options.items() if name in names}
    others = {name: value for name, value in options.items() if name not in names}
    return named, others


def _map_options(options: Options) -> tuple[Options, Options]:
    """The options for reading a map, and those for making its MDP."""
    _allow(options, "a map", _MAP_OPTIONS)
    return _split(options, _READING_OPTIONS)


# The first that accepts a source loads it.
LOADERS = (
    Loader(lambda source, _: isinstance(source, MDP), _from_mdp),
    Loader(lambda source, _: isinstance(source, GridMap), _from_grid),
    Loader(lambda source, _: isinstance(source, gym.Env | gym.vector.VectorEnv), _from_env),
    Loader(_has_typed_options, _from_typed),
    Loader(_is_pddl, lambda source, options: load_pddl(source, **options)),
    Loader(_is_rows, _from_rows),
    Loader(_is_array, _from_array),
    Loader(lambda source, _: _is_name(source) and source in LAYOUTS, _from_catalog),
    Loader(lambda source, _: _is_path(source) or (_is_name(source) and is_file(source)), _from_file),
    Loader(lambda source, _: _is_name(source) and source in gym.registry, _from_id),
)
