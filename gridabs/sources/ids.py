"""The worlds and the generated maps, by their ids."""

import inspect
from collections.abc import Callable
from typing import Any

from gridabs._util import checks
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.sources import worlds
from gridabs.sources.grid.generators import maze, random_map, rooms
from gridabs.sources.grid.gridmap import GridMap
from gridabs.spec import Spec

WORLDS: dict[str, Callable[..., worlds.World]] = {
    "GridAbs-Lamps": worlds.lamps,
    "GridAbs-Robots": worlds.robots,
    "GridAbs-SysAdmin": worlds.sysadmin,
    "GridAbs-Sailing": worlds.sailing,
    "GridAbs-Racetrack": worlds.racetrack,
}
GENERATORS: dict[str, Callable[..., GridMap]] = {
    "GridAbs-Random": random_map,
    "GridAbs-Maze": maze,
    "GridAbs-Rooms": rooms,
}
DEFAULT_SIZE = 11


def load_world(name: str, options: dict[str, Any]) -> MDP:
    """The model of one of the `WORLDS`."""
    own, others = _split(name, options, WORLDS[name], ("gamma", "name", "key"))
    return WORLDS[name](**own).to_mdp(**others)


def load_generated(name: str, options: dict[str, Any]) -> MDP:
    """The model of a map from one of the `GENERATORS`. `size` stands for both `rows` and `columns`."""
    own, others = _split(
        name, options, GENERATORS[name], ("size", "start", "goal", "slip", "step_cost", "gamma", "name")
    )
    if "size" in others and own.keys() & {"rows", "columns"}:
        raise InputError(f"give {name} either a size or its rows and columns", subject="size")
    own.setdefault("rows", checks.whole("size", others.pop("size", DEFAULT_SIZE)))
    grid = GENERATORS[name](**own).moved(others.pop("start", None), others.pop("goal", None))
    return grid.to_mdp(**others)


def _split(
    name: str, options: dict[str, Any], function: Callable[..., object], further: tuple[str, ...]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that `function` takes, and the `further` ones, with a name that shows which model it is."""
    parameters = inspect.signature(function).parameters
    for option in options:
        checks.one_of(f"option of {name}", option, [*parameters, *further])
    own = {option: value for option, value in options.items() if option in parameters}
    others = {option: value for option, value in options.items() if option not in parameters}
    shown = {option: value for option, value in options.items() if option not in ("gamma", "key", "track")}
    others.setdefault("name", str(Spec(name, shown)))
    return own, others
