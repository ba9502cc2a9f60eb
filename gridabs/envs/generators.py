"""Seeded maps. Each starts at the top left, has a goal at the bottom right, and can be solved."""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args

import numpy as np
import numpy.typing as npt

from gridabs import checks
from gridabs.abstraction import refine
from gridabs.envs.cells import Cell, check_size
from gridabs.envs.gridmap import GridMap
from gridabs.errors import InputError
from gridabs.mdp import MDP, Flags, check_mdp

Kind: TypeAlias = Literal["none", "partial", "perfect"]
KINDS: tuple[Kind, ...] = get_args(Kind)


def kind_of(mdp: MDP) -> Kind:
    """`none` if the exact abstraction merges nothing, `partial` if it saves under a quarter of the states."""
    saved = check_mdp(mdp).n_states - len(refine(mdp))
    return "none" if not saved else "partial" if 4 * saved < mdp.n_states else "perfect"


def random_map(
    rows: int, columns: int | None = None, *, kind: Kind | None = None, walls: float = 0.2, seed: int = 0
) -> GridMap:
    """A map on which each cell off one random shortest way to the goal is a wall with the chance `walls`.

    With a `kind`, the map's exact abstraction is checked to be of that kind. `none` adds walls until nothing merges.
    `perfect` mirrors the map: a square about its diagonal, any other about its long axis, which gives a second goal.
    """
    shape, rng = _shape(rows, columns), np.random.default_rng(checks.seed(seed))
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
        if kind_of((grid := GridMap(cells)).to_mdp()) == kind:
            return grid
    raise InputError(
        f"none of {attempts} maps of {shape[0]}x{shape[1]} with walls={walls:g} was {kind}; change the size or walls"
    )


def maze(rows: int, columns: int | None = None, *, seed: int = 0) -> GridMap:
    """A maze with exactly one way between any two cells: a minimum spanning tree under random weights."""
    from scipy.sparse import coo_array, csgraph

    shape, rng = _shape(rows, columns), np.random.default_rng(checks.seed(seed))
    walls = np.ones(shape, np.bool_)
    junctions = walls[::2, ::2]
    junctions[:] = False
    number = np.arange(junctions.size, dtype=np.int32).reshape(junctions.shape)
    one = np.concatenate([number[:-1].ravel(), number[:, :-1].ravel()])
    other = np.concatenate([number[1:].ravel(), number[:, 1:].ravel()])
    edges = coo_array((rng.permutation(len(one)) + 1.0, (one, other)), shape=(number.size, number.size))
    tree = np.array(csgraph.minimum_spanning_tree(edges.tocsr()).nonzero())
    across = (shape[1] + 1) // 2
    walls[(tree // across).sum(axis=0), (tree % across).sum(axis=0)] = False
    walls[-1, (shape[1] - 1) // 2 * 2 :] = False  # an even size leaves the corner outside the junctions
    return GridMap(_with_goal(walls))


def rooms(rows: int, columns: int | None = None, *, room: int = 5, seed: int = 0) -> GridMap:
    """Rooms of `room` cells a side, with a door at a random place in every wall between two. 11x11 has four."""
    shape, rng = _shape(rows, columns), np.random.default_rng(checks.seed(seed))
    pitch = checks.whole("room", room) + 1
    walls = np.zeros(shape, np.bool_)
    lines: list[npt.NDArray[np.intp]] = [np.arange(room, length - 1, pitch) for length in shape]
    walls[lines[0]] = walls[:, lines[1]] = True
    for side, (own, crossing) in ((walls, lines), (walls.T, lines[::-1])):
        low, high = np.append(0, crossing + 1), np.append(crossing, side.shape[1])
        side[own[:, None], rng.integers(low, high, (len(own), len(low)))] = False
    return GridMap(_with_goal(walls))


def _shape(rows: int, columns: int | None) -> tuple[int, int]:
    rows, columns = checks.whole("rows", rows), checks.whole("columns", rows if columns is None else columns)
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
    way[0, 0] = way[down.cumsum(), (~down).cumsum()] = True
    return way


def _mirrored(cells: npt.NDArray[np.uint8], way: Flags) -> npt.NDArray[np.uint8]:
    rows, columns = cells.shape
    mirror = np.transpose if rows == columns else np.flipud if rows < columns else np.fliplr
    order = np.arange(cells.size, dtype=np.int32).reshape(cells.shape)
    cells = np.where(order >= mirror(order), cells, mirror(cells))
    cells[(way | mirror(way)) & (cells == Cell.WALL)] = Cell.FREE
    return cells


def _without_merges(cells: npt.NDArray[np.uint8], way: Flags) -> GridMap:
    """Wall up one cell of every merged cluster until none is left. No two cells of a shortest way ever merge."""
    while kind_of(mdp := GridMap(cells).to_mdp()) != "none":
        assert mdp.coordinates is not None
        labels = refine(mdp).labels
        spare = np.flatnonzero((np.bincount(labels) > 1)[labels] & ~way[*mdp.coordinates.T])
        cells[*mdp.coordinates[spare[np.unique(labels[spare], return_index=True)[1]]].T] = Cell.WALL
    return GridMap(cells)
