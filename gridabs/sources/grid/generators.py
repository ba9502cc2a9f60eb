"""Seeded maps. Each starts at the top left, has a goal at the bottom right, and can be solved."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Flags, Numbers
from gridabs.errors import InputError
from gridabs.mdp import MDP, check_mdp
from gridabs.sources.grid.cells import Cell, check_size
from gridabs.sources.grid.gridmap import GridMap

if TYPE_CHECKING:
    from gridabs.abstraction import Abstraction

Kind: TypeAlias = Literal["none", "partial", "perfect"]
KINDS: tuple[Kind, ...] = get_args(Kind)


def kind_of(mdp: MDP) -> Kind:
    """How much of a model the exact abstraction saves.

    Args:
        mdp: The model.

    Returns:
        `none` if it merges nothing, `partial` if it saves under a quarter of the states, and otherwise `perfect`.
    """
    saved = check_mdp(mdp).n_states - len(_exact(mdp))
    if saved == 0:
        return "none"
    return "partial" if 4 * saved < mdp.n_states else "perfect"


def random_map(
    rows: int, columns: int | None = None, *, kind: Kind | None = None, walls: float = 0.2, seed: int = 0
) -> GridMap:
    """A map with walls at random, apart from one random shortest way to the goal.

    Args:
        rows: The height.
        columns: The width; by default the same.
        kind: What `kind_of` is to say of the map. `none` adds walls until nothing merges. `perfect` mirrors the map:
            a square about its diagonal, any other about its long axis, which gives a second goal.
        walls: Each cell's chance of being a wall.
        seed: The same seed gives the same map.

    Returns:
        The map.

    Examples:
        >>> kind_of(gridabs.load(random_map(12, kind="perfect")))
        'perfect'
    """
    shape = _shape(rows, columns)
    rng = np.random.default_rng(checks.seed(seed))
    walls = checks.real("walls", walls, 0, 1)
    if kind is not None:
        checks.one_of("kind", kind, KINDS)
    attempts = min(max(4_000_000 // (shape[0] * shape[1]), 4), 2000)
    for _ in range(attempts):
        way = _staircase(shape, rng)
        cells = _with_goal((rng.random(shape, np.float32) < walls) & ~way)
        if kind is None:
            return GridMap(cells)
        if kind == "none":
            return _without_merges(cells, way)
        if kind == "perfect":
            cells = _mirrored(cells, way)
        grid = GridMap(cells)
        if kind_of(grid.to_mdp()) == kind:
            return grid
    raise InputError(
        f"none of {attempts} maps of {shape[0]}x{shape[1]} with walls={walls:g} was {kind}; change the size or walls"
    )


def maze(rows: int, columns: int | None = None, *, seed: int = 0) -> GridMap:
    """A maze with exactly one way between any two cells: a minimum spanning tree under random weights.

    Args:
        rows: The height.
        columns: The width; by default the same.
        seed: The same seed gives the same map.

    Returns:
        The map.
    """
    from scipy.sparse import coo_array, csgraph

    shape = _shape(rows, columns)
    rng = np.random.default_rng(checks.seed(seed))
    walls = np.ones(shape, np.bool_)
    junctions = walls[::2, ::2]
    junctions[:] = False
    number = np.arange(junctions.size, dtype=np.int32).reshape(junctions.shape)
    one = np.concatenate([number[:-1].ravel(), number[:, :-1].ravel()])
    other = np.concatenate([number[1:].ravel(), number[:, 1:].ravel()])
    edges = coo_array((rng.permutation(len(one)) + 1.0, (one, other)), shape=(number.size, number.size))
    tree = np.array(csgraph.minimum_spanning_tree(edges.tocsr()).nonzero())
    across = (shape[1] + 1) // 2
    # Junctions lie on every second cell, so the cell between two is at the sum of their places.
    walls[(tree // across).sum(axis=0), (tree % across).sum(axis=0)] = False
    walls[-1, (shape[1] - 1) // 2 * 2 :] = False  # an even size leaves the corner outside the junctions
    return GridMap(_with_goal(walls))


def rooms(rows: int, columns: int | None = None, *, room: int = 5, seed: int = 0) -> GridMap:
    """Square rooms, with a door at a random place in every wall between two. 11x11 has four.

    Args:
        rows: The height.
        columns: The width; by default the same.
        room: The cells along a room's side.
        seed: The same seed gives the same map.

    Returns:
        The map.
    """
    shape = _shape(rows, columns)
    rng = np.random.default_rng(checks.seed(seed))
    pitch = checks.whole("room", room) + 1
    walls = np.zeros(shape, np.bool_)
    lines: list[npt.NDArray[np.intp]] = [np.arange(room, length - 1, pitch) for length in shape]
    walls[lines[0]] = True
    walls[:, lines[1]] = True
    # The horizontal walls get their doors, then the vertical ones: one between each two walls that cross them.
    for side, (own, crossing) in ((walls, lines), (walls.T, lines[::-1])):
        low = np.append(0, crossing + 1)
        high = np.append(crossing, side.shape[1])
        side[own[:, None], rng.integers(low, high, (len(own), len(low)))] = False
    return GridMap(_with_goal(walls))


def _shape(rows: int, columns: int | None) -> tuple[int, int]:
    rows = checks.whole("rows", rows)
    columns = rows if columns is None else checks.whole("columns", columns)
    check_size(rows * columns)
    if rows * columns < 2:
        raise InputError("a map needs at least two cells: a start and a goal")
    return rows, columns


def _with_goal(walls: Flags) -> npt.NDArray[np.uint8]:
    cells = walls.astype(np.uint8)
    cells[-1, -1] = Cell.GOAL
    return cells


def _staircase(shape: tuple[int, int], rng: np.random.Generator) -> Flags:
    """The cells of a random shortest way from corner to corner."""
    down = rng.permutation(np.arange(sum(shape) - 2) < shape[0] - 1)
    way = np.zeros(shape, np.bool_)
    way[0, 0] = True
    way[down.cumsum(), (~down).cumsum()] = True
    return way


def _mirrored(cells: npt.NDArray[np.uint8], way: Flags) -> npt.NDArray[np.uint8]:
    rows, columns = cells.shape

    def mirror(array: Numbers) -> Numbers:
        if rows == columns:
            return array.T
        return np.flipud(array) if rows < columns else np.fliplr(array)

    order = np.arange(cells.size, dtype=np.int32).reshape(cells.shape)
    cells = np.where(order >= mirror(order), cells, mirror(cells))
    cells[(way | mirror(way)) & (cells == Cell.WALL)] = Cell.FREE
    return cells


def _exact(mdp: MDP) -> Abstraction:
    from gridabs.abstraction import refine  # not at the top, as registering the ids imports this module

    return refine(mdp)


def _without_merges(cells: npt.NDArray[np.uint8], way: Flags) -> GridMap:
    """Wall up one cell of every merged cluster until none is left. No two cells of a shortest way ever merge."""
    while len(exact := _exact(mdp := GridMap(cells).to_mdp())) < mdp.n_states:
        assert mdp.coordinates is not None
        labels = exact.labels
        spare = np.flatnonzero((np.bincount(labels) > 1)[labels] & ~way[*mdp.coordinates.T])
        _, first_of_cluster = np.unique(labels[spare], return_index=True)
        cells[*mdp.coordinates[spare[first_of_cluster]].T] = Cell.WALL
    return GridMap(cells)
