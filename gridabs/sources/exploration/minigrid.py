"""Reading a MiniGrid level. The package itself is imported only by whoever has made one."""

import sys
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gridabs._util.arrays import Ints
from gridabs.features.reading import features_of
from gridabs.features.table import Features
from gridabs.sources.exploration.reader import Reader

_FIXED = frozenset(("wall", "floor", "goal", "lava"))
_DIRECTIONS = ("right", "down", "left", "up")
_DOOR_STATES = ("open", "closed", "locked")
_ACTIONS = ("turn left", "turn right", "forward", "pick up", "drop", "toggle", "done")


class Thing(NamedTuple):
    """An object on the grid that can change."""

    name: str  # such as yellow_key
    cell: int  # in reading order
    state: int  # of a door
    contents: str | None


class Situation(NamedTuple):
    """All that can change in a level."""

    row: int
    column: int
    direction: int
    carrying: str
    things: tuple[Thing, ...]


def is_minigrid(env: object) -> bool:
    """Whether `env` is one of MiniGrid's environments."""
    module = sys.modules.get("minigrid.minigrid_env")
    return module is not None and isinstance(env, module.MiniGridEnv)


class MiniGridReader(Reader):
    """Reads the agent and the objects, unless the user has a key of their own."""

    has_levels = True

    def key(self, env: Any) -> Hashable:
        if self._key is not None:
            return super().key(env)
        things = [
            Thing(_name(thing), cell, thing.encode()[2], thing.contains and _name(thing.contains))
            for cell, thing in enumerate(env.grid.grid)
            if thing is not None and thing.type not in _FIXED
        ]
        column, row = env.agent_pos
        carrying = "nothing" if env.carrying is None else _name(env.carrying)
        return Situation(int(row), int(column), int(env.agent_dir), carrying, tuple(things))

    def step(self, env: Any, action: int) -> tuple[Any, float, bool]:
        # The reward falls with the count of steps, which would keep equal states apart. At step 0 it is 1.
        env.step_count = -1
        return super().step(env, action)

    def is_fixed(self, part: object) -> bool:
        return type(part).__module__ == "minigrid.core.world_object" and getattr(part, "type", None) in _FIXED

    def details(self, keys: Sequence[Any], first: Any) -> dict[str, Any]:
        walls = np.array([thing is not None and thing.type == "wall" for thing in first.grid.grid])
        return {
            "features": _features(keys, first.width) if self._key is None else features_of(keys),
            "constants": {"rows": first.height, "columns": first.width},
            "walls": walls.reshape(first.height, first.width),
            "action_names": _ACTIONS[: self.n_actions] if self.n_actions <= len(_ACTIONS) else None,
            "description": f"An agent on a grid acts on the cell that it faces. Its mission: {first.mission}.",
        }


def _name(thing: Any) -> str:
    return f"{thing.color}_{thing.type}"


def _features(situations: Sequence[Situation], width: int) -> Features:
    """Besides the agent's: the state of each door, and the cell of each other object, or -1 if it is on none."""
    rows, columns, directions, carried, things = zip(*situations, strict=True)
    arrays: dict[str, Any] = {"row": rows, "column": columns, "direction": directions, "carrying": carried}
    value_names: dict[str, Sequence[str]] = {"direction": _DIRECTIONS}
    most: Counter[str] = Counter()
    for present in set(things):
        most |= Counter(thing.name for thing in present)
    found = {name: np.full((len(situations), count), -1, np.int32) for name, count in sorted(most.items())}
    for state, present in enumerate(things):
        seen: dict[str, int] = defaultdict(int)
        for thing in present:
            found[thing.name][state, seen[thing.name]] = thing.state if thing.name.endswith("_door") else thing.cell
            seen[thing.name] += 1
    for name, values in found.items():
        single: Ints = values[:, 0] if values.shape[1] == 1 else values
        if name.endswith("_door"):
            arrays[name] = single
            value_names[name] = _DOOR_STATES
        else:
            arrays[f"{name}_row"] = single // width
            arrays[f"{name}_column"] = np.where(single < 0, -1, single % width)
    return Features(arrays, value_names)
