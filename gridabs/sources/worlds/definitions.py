"""The built-in worlds. Each steps many states at once: see `World` for the shapes."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Numbers
from gridabs.errors import InputError
from gridabs.sources.grid.cells import Cell
from gridabs.sources.grid.gridmap import ACTIONS, GridMap
from gridabs.sources.worlds.stepping import Outcomes
from gridabs.sources.worlds.world import World

DOWN = (-1, 1, 0, 0)  # by action on a map
RIGHT = (0, 0, -1, 1)
MAX_SIZE = 4096
MAX_COUNT = 64


class Lamps(NamedTuple):
    """A state of `lamps`."""

    row: Any
    column: Any
    lamp: Any


def lamps(size: int = 9, count: int = 6) -> World:
    """An open map, and lamps that switch at random and matter to nothing.

    Args:
        size: The cells along a side.
        count: The number of lamps.

    Returns:
        The world.
    """
    size = checks.whole("size", size, 2, MAX_SIZE)
    count = checks.whole("count", count, 1, MAX_COUNT)

    def step(state: Lamps, action: int) -> Outcomes:
        row = np.clip(state.row + DOWN[action], 0, size - 1)
        column = np.clip(state.column + RIGHT[action], 0, size - 1)
        switched = state.lamp ^ np.eye(count, dtype=np.int32)  # one outcome for each lamp
        arrives = (row == size - 1) & (column == size - 1)
        return 1 / count, Lamps(row, column, switched), np.where(arrives, 1, 0), arrives

    return World(
        [Lamps(0, 0, (0,) * count)],
        step,
        ACTIONS,
        constants={"size": size, "count": count},
        description="An agent walks on an open square map, and is paid 1 for reaching the bottom right. After each "
        "move one lamp, drawn uniformly, is switched.",
        walls=np.zeros((size, size), np.bool_),
        n_states=size**2 * 2**count,
    )


class Robots(NamedTuple):
    """A state of `robots`."""

    row: Any
    column: Any


def robots(size: int = 4, count: int = 3) -> World:
    """Robots on an open map, which all have to reach its far corner.

    Args:
        size: The cells along a side.
        count: The number of robots.

    Returns:
        The world. Action `4 * j + m` makes move `m` with robot `j`.
    """
    size = checks.whole("size", size, 2, MAX_SIZE)
    count = checks.whole("count", count, 1, MAX_COUNT)

    def step(state: Robots, action: int) -> Outcomes:
        robot, move = divmod(action, 4)
        moving = np.arange(count) == robot
        row = np.clip(np.where(moving, state.row + DOWN[move], state.row), 0, size - 1)
        column = np.clip(np.where(moving, state.column + RIGHT[move], state.column), 0, size - 1)
        arrives = np.all((row == size - 1) & (column == size - 1), axis=-1)
        return 1, Robots(row, column), np.where(arrives, 1, 0), arrives

    return World(
        [Robots((0,) * count, (0,) * count)],
        step,
        [f"robot {robot} {move}" for robot in range(count) for move in ACTIONS],
        constants={"size": size, "count": count},
        description="Robots start top left on an open square map, and may share cells. An action moves one of them. "
        "The episode ends, paying 1, when all are bottom right.",
        walls=np.zeros((size, size), np.bool_),
        n_states=size ** (2 * count),
    )


class Machines(NamedTuple):
    """A state of `sysadmin`."""

    up: Any


def sysadmin(count: int = 8, layout: str = "hub") -> World:
    """A network of machines that fail (Guestrin et al. 2003, as in the planning competition of 2011).

    Args:
        count: The number of machines.
        layout: `hub`, in which machine 0 neighbours all others, or `ring`.

    Returns:
        The world. Action `j` reboots machine `j`, and the last waits.
    """
    count = checks.whole("count", count, 2, 16)
    machine = np.arange(count)
    if checks.one_of("layout", layout, ("hub", "ring")) == "hub":
        linked = (machine[:, None] == 0) != (machine == 0)
    else:
        linked = np.isin((machine[:, None] - machine) % count, (1, count - 1))
    every_pattern = np.array(list(itertools.product((0, 1), repeat=count)))

    def step(state: Machines, action: int) -> Outcomes:
        stays_up = 0.45 + 0.5 * (1 + state.up @ linked) / (1 + linked.sum(axis=0))
        is_up = np.where(machine == action, 1, np.where(state.up, stays_up, 0.05))
        chances = np.ones((len(is_up), 1))
        for own in is_up[:, 0].T:  # the machines are independent
            chances = (chances[:, :, None] * np.stack([1 - own, own], axis=1)[:, None]).reshape(len(own), -1)
        return chances, Machines(every_pattern), state.up.sum(axis=-1) - (0.75 if action < count else 0), False

    return World(
        [Machines((1,) * count)],
        step,
        [*(f"reboot {index}" for index in range(count)), "wait"],
        constants={"count": count},
        description=f"Machines are linked in a {layout}. Each move pays the number that are up, less 0.75 for a "
        "reboot, which brings a machine up. Any other stays up more surely the more of its neighbours are, and seldom "
        "recovers.",
        n_states=2**count,
    )


class Boat(NamedTuple):
    """A state of `sailing`."""

    row: Any
    column: Any
    wind: Any


HEADINGS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
HEADING_NAMES = ("east", "south-east", "south", "south-west", "west", "north-west", "north", "north-east")
# By wind, the chances that it shifts by -1, 0 and 1.
SHIFTS = np.array([(0.3, 0.4, 0.3), *[(0.4, 0.3, 0.3)] * 3, (0.4, 0.2, 0.4), *[(0.3, 0.3, 0.4)] * 3])


def sailing(size: int = 10) -> World:
    """Crossing a lake under a wind that shifts (Vanderbei 1996).

    Args:
        size: The cells along a side.

    Returns:
        The world. A boat cannot sail into the wind or off the lake.
    """
    size = checks.whole("size", size, 2, MAX_SIZE)

    def step(state: Boat, action: int) -> Outcomes:
        row = state.row + HEADINGS[action][0]
        column = state.column + HEADINGS[action][1]
        angle = np.minimum((action - state.wind) % 8, (state.wind - action) % 8)
        possible = (angle < 4) & (np.minimum(row, column) >= 0) & (np.maximum(row, column) < size)
        chances = np.where(possible, SHIFTS[state.wind[:, 0]], 0)
        arrives = (row == size - 1) & (column == size - 1)
        return chances, Boat(row, column, (state.wind + np.array([-1, 0, 1])) % 8), -1 - angle, arrives

    return World(
        [Boat(0, 0, 0)],
        step,
        HEADING_NAMES,
        constants={"size": size},
        description="A boat crosses a square lake to the bottom right. The wind blows towards one of eight headings, "
        "numbered as the actions, and may shift by one. A move costs 1, and 1 more for each eighth of a turn off "
        "the wind.",
        walls=np.zeros((size, size), np.bool_),
        n_states=8 * size**2,
    )


class Car(NamedTuple):
    """A state of `racetrack`. Its velocity is `u` rows and `v` columns a move."""

    row: Any
    column: Any
    u: Any
    v: Any


_HALF_TRACK = (
    "XXXXXX....XXXXXX",
    "XXXX........XXXX",
    "XXX...XXXX...XXX",
    "XX...XXXXXX...XX",
    "XX...XXXXXX...XX",
    "X...XXXXXXXX...X",
    "S...XXXXXXXX...G",
)
ACCELERATIONS = tuple(itertools.product((-1, 0, 1), repeat=2))


def racetrack(track: object = (*_HALF_TRACK, *reversed(_HALF_TRACK)), failure: float = 0.0) -> World:
    """Driving to a goal by changing the velocity (Barto, Bradtke and Singh 1995).

    Args:
        track: A map with any number of starts and goals: a `GridMap`, a file, or its text or rows.
        failure: The chance that an action leaves the velocity as it is.

    Returns:
        The world.
    """
    grid = GridMap.of(track)
    grid.to_mdp(name="the track")  # which checks that every start leads to a goal
    if np.any(grid.cells == Cell.HOLE):
        raise InputError("a track can have no holes", subject="track")
    failure = checks.real("failure", failure, 0, 1)
    cells = np.pad(grid.cells, 1, constant_values=Cell.WALL)

    def step(car: Car, action: int) -> Outcomes:
        u = car.u + np.array([ACCELERATIONS[action][0], 0])  # as asked for, and after a failure
        v = car.v + np.array([ACCELERATIONS[action][1], 0])
        length = np.where(u != 0, np.abs(u), np.abs(v))
        row, column = np.broadcast_arrays(car.row, car.column, u)[:2]
        stopped = np.zeros(u.shape, np.bool_)
        for passed in range(1, length.max() + 1):
            ahead = [at + _nearest(passed * speed, length) for at, speed in ((car.row, u), (car.column, v))]
            cell = cells[np.clip(ahead[0] + 1, 0, len(cells) - 1), np.clip(ahead[1] + 1, 0, cells.shape[1] - 1)]
            going = ~stopped & (passed <= length)
            row, column = np.where(going & (cell != Cell.WALL), ahead, (row, column))
            stopped |= going & (cell != Cell.FREE)
        after = Car(row, column, np.where(stopped, 0, u), np.where(stopped, 0, v))
        return np.array([1 - failure, failure]), after, -1, grid.cells[row, column] == Cell.GOAL

    return World(
        [Car(row, column, 0, 0) for row, column in grid.starts],
        step,
        [f"accelerate {u:+} {v:+}" for u, v in ACCELERATIONS],
        constants={"rows": grid.cells.shape[0], "columns": grid.cells.shape[1]},
        description="A car moves u rows and v columns at a time, and an action adds -1, 0 or 1 to each. At a wall it "
        "comes to rest. Every move costs 1 until it passes a goal.",
        walls=grid.cells == Cell.WALL,
    )


def _nearest(numerator: Numbers, denominator: Numbers) -> Numbers:
    """The whole number nearest to the fraction, with halves rounded up."""
    return np.asarray((2 * numerator + denominator) // np.maximum(2 * denominator, 1))
