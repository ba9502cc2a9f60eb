"""A grid of cells, and the MDP of walking on it."""

from __future__ import annotations

import math
import os
import reprlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Bytes, read_only
from gridabs._util.text import and_list
from gridabs.errors import InputError
from gridabs.mdp import GAMMA, MDP
from gridabs.sources.grid.cells import SYMBOLS, Cell, check_size
from gridabs.sources.grid.colours import AGENT, GROUND, enlarged, png
from gridabs.sources.grid.files import explained, map_text
from gridabs.sources.grid.formats import Reading, read_array, read_text
from gridabs.sources.grid.rows import Margins, doubtful_margin
from gridabs.sources.grid.symbols import LegendLike, symbol_of

ACTIONS = ("up", "down", "left", "right")


@dataclass(frozen=True, eq=False, repr=False)
class GridMap:
    """A map.

    Attributes:
        cells: [rows, columns] The `Cell` values: 0 (free), 1 (wall), 2 (goal) and 3 (hole).
        start: The (row, column) at which episodes start, or None if the map does not say. If it is given a list of
            cells, it is the first of them.
        starts: All the cells at which episodes start, each as often.

    Examples:
        >>> print(gridabs.GridMap([[0, 1], [0, 2]]).to_text())
        SX
        .G
    """

    cells: Bytes
    start: Any = (0, 0)
    starts: tuple[tuple[int, int], ...] = field(init=False)

    def __post_init__(self) -> None:
        cells = checks.numeric("cells", self.cells, integers=True)
        check_size(cells.size)
        if cells.ndim != 2 or not cells.size or cells.min() < 0 or cells.max() > max(Cell):
            raise InputError("cells must be a rectangle of 0 (free), 1 (wall), 2 (goal) and 3 (hole)")
        object.__setattr__(self, "cells", read_only(cells.astype(np.uint8, order="C")))
        starts = () if self.start is None else tuple(dict.fromkeys(self._places("start", self.start)))
        object.__setattr__(self, "starts", starts)
        object.__setattr__(self, "start", starts[0] if starts else None)

    @classmethod
    def of(cls, source: Any, **options: Any) -> GridMap:
        """Read a map from whatever holds one.

        Args:
            source: A `GridMap`, a file, a text, a list of rows or an array.
            **options: Those of `from_text`.

        Returns:
            The map.
        """
        if isinstance(source, GridMap):
            return source.moved(options.get("start"), options.get("goal"))
        if isinstance(source, os.PathLike) or (isinstance(source, str) and "\n" not in source):
            return cls.from_file(source, **options)
        if isinstance(source, str):
            return cls.from_text(source, **options)
        is_listed = isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 1)
        if is_listed and all(isinstance(row, str | bytes) for row in source):
            return cls.from_text("\n".join(map(symbol_of, source)), **options)
        return cls.from_array(source, **options)

    @classmethod
    def from_text(
        cls,
        text: str,
        *,
        format: str | None = None,
        legend: LegendLike | None = None,
        start: npt.ArrayLike | None = None,
        goal: npt.ArrayLike | None = None,
    ) -> GridMap:
        """Read a map from its text.

        Args:
            text: Rows of `.` (free), `X` (wall), `G` (goal), `H` (hole) and `S` (start), or another known format.
            format: Its name, needed only where the text does not settle it.
            legend: What other symbols stand for, such as `{"E": "goal", "+-|": "wall"}`.
            start: As in `moved`.
            goal: As in `moved`.

        Returns:
            The map.
        """
        return cls._from_reading(read_text(checks.instance("text", text, str), format, legend), start, goal)

    @classmethod
    def from_array(
        cls,
        values: npt.ArrayLike,
        *,
        format: str | None = None,
        legend: LegendLike | None = None,
        start: npt.ArrayLike | None = None,
        goal: npt.ArrayLike | None = None,
    ) -> GridMap:
        """Read a map from an array or a list of lists.

        Args:
            values: [rows, columns] Symbols; or 0 (free) and 1 (wall), which run from corner to corner unless told.
            format: As in `from_text`.
            legend: What other numbers or symbols stand for, such as `{2: "goal"}`.
            start: As in `moved`.
            goal: As in `moved`.

        Returns:
            The map.
        """
        return cls._from_reading(read_array(values, format, legend), start, goal)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **options: Any) -> GridMap:
        """Read the map in the file at `path`, with the `options` of `from_text`."""
        text = map_text(path)
        try:
            return cls.from_text(text, **options)
        except InputError as error:
            raise explained(error, path, text) from None

    @classmethod
    def _from_reading(cls, reading: Reading, start: npt.ArrayLike | None, goal: npt.ArrayLike | None) -> GridMap:
        cells = reading.cells
        if reading.is_numeric and goal is None and not np.any(cells == Cell.GOAL):
            goal = (cells.shape[0] - 1, cells.shape[1] - 1)
            if cells[-1, -1] == Cell.WALL:
                raise InputError(
                    "a map of numbers runs from corner to corner, but its last cell is a wall; give start= and goal= "
                    "as (row, column) or, if 1 is free, legend={1: 'free', 0: 'wall'}"
                )
        unmarked_start = None if reading.format == "movingai" else (0, 0)
        grid = cls(cells, reading.starts or unmarked_start).moved(start, goal)
        grid._refuse_shortcuts(reading.margins)
        return grid

    def _refuse_shortcuts(self, margins: Margins) -> None:
        """Blank margins are left out, unless that makes the way to a goal longer."""
        top, bottom, left, right = (1 if margin > 0 else 0 for margin in margins)
        if self.start is None or not (top or bottom or left or right):
            return
        padded = GridMap(np.pad(self.cells, ((top, bottom), (left, right))), np.add(self.starts, (top, left)))
        if padded._fewest_moves() < self._fewest_moves():
            raise doubtful_margin(and_list(side for side, margin in margins._asdict().items() if margin > 0))

    def _fewest_moves(self) -> float:
        try:
            mdp = self.to_mdp()
        except InputError:
            return math.inf
        return float(mdp.steps_to(mdp.goal)[: len(self.starts)].sum())

    def moved(self, start: npt.ArrayLike | None = None, goal: npt.ArrayLike | None = None) -> GridMap:
        """This map with its start or its goals elsewhere.

        Args:
            start: A (row, column), counted from 0, or a list of them, in place of the marked starts.
            goal: Likewise, in place of the marked goals.

        Returns:
            The new map.
        """
        if start is None and goal is None:
            return self
        cells = self.cells.copy()
        if goal is not None:
            cells[cells == Cell.GOAL] = Cell.FREE
            for place in self._places("goal", goal):
                if cells[place] == Cell.WALL:
                    raise InputError(f"the goal {place} is a wall")
                cells[place] = Cell.GOAL
        return GridMap(cells, (self.starts or None) if start is None else start)

    def to_mdp(self, *, slip: float = 0.0, step_cost: float = 0.0, gamma: float = GAMMA, name: str = "map") -> MDP:
        """The MDP of walking on this map.

        Args:
            slip: The total chance of moving to one of the two sides instead.
            step_cost: What is taken off every move.
            gamma: The discount.
            name: What tables and messages call the model.

        Returns:
            The model over the cells that can be reached, numbered breadth first from the starts.
        """
        slip = checks.real("slip", slip, 0, 1)
        step_cost = checks.real("step_cost", step_cost)
        if self.start is None:
            raise InputError(f"{name} marks no start or goal; give start= and goal=, each as (row, column)")
        if not np.any(self.cells == Cell.GOAL):
            raise InputError(f"{name} has no goal; mark one with G, or give goal= as (row, column)")
        for place in self.starts:
            if self.cells[place] != Cell.FREE:
                raise InputError(
                    f"the start {place} of {name} is a {Cell(self.cells[place]).name.lower()}; "
                    "mark a free cell with S, or give start= as (row, column)"
                )
        n_starts = len(self.starts)
        walls = self.cells == Cell.WALL
        coordinates, moves = _core.number_cells(walls, np.array(self.starts, np.int32))
        kind = self.cells[coordinates[:, 0], coordinates[:, 1]]
        goal = kind == Cell.GOAL
        n_states = len(kind)
        start = np.zeros(n_states)
        start[:n_starts] = 1 / n_starts
        mdp = MDP(
            n_actions=4,
            first_pair=read_only(np.arange(0, 4 * n_states + 1, 4, dtype=np.int32)),
            action=read_only(np.tile(np.arange(4, dtype=np.int32), n_states)),
            **_core.grid_outcomes(moves, goal, slip, step_cost),
            terminal=kind != Cell.FREE,
            goal=goal,
            start=read_only(start),
            gamma=gamma,
            name=name,
            action_names=ACTIONS,
            coordinates=read_only(coordinates),
            walls=walls,
        )
        # Numbering walks through holes, which an agent cannot.
        if not goal.any() or n_starts > 1 or np.any(kind == Cell.HOLE):
            steps = mdp.steps_to(goal)[:n_starts]
            if steps.min() < 0:
                raise InputError(f"no goal can be reached from the start {self.starts[steps.argmin()]} of {name}")
        return mdp

    def to_text(self) -> str:
        """The rows, as `from_text` reads them."""
        symbols = np.frombuffer(SYMBOLS, np.uint8)[self.cells]
        for place in self.starts:
            if self.cells[place] == Cell.FREE:
                symbols[place] = ord("S")
        return b"\n".join(row.tobytes() for row in symbols).decode()

    def _places(self, name: str, given: object) -> list[tuple[int, int]]:
        cells = checks.numeric(name, given, integers=True)
        is_list = cells.ndim == 2 and len(cells)
        return [self._place(name, cell) for cell in (cells.tolist() if is_list else [given])]

    def _place(self, name: str, given: object) -> tuple[int, int]:
        pair = checks.numeric(name, given, integers=True)
        if pair.shape != (2,):
            raise InputError(f"{name} must be (row, column), not {reprlib.repr(given)}")
        row, column = pair.tolist()
        rows, columns = self.cells.shape
        if not (0 <= row < rows and 0 <= column < columns):
            raise InputError(f"the {name} {row, column} is outside the map's {rows} rows and {columns} columns")
        return row, column

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GridMap):
            return False
        return set(self.starts) == set(other.starts) and np.array_equal(self.cells, other.cells)

    def __hash__(self) -> int:
        return hash((frozenset(self.starts), self.cells.tobytes()))

    def __reduce__(self) -> tuple[Any, ...]:
        return GridMap, (self.cells, self.starts or None)

    def __repr__(self) -> str:
        rows, columns = self.cells.shape
        heading = f"<GridMap {rows}x{columns}>"
        return f"{heading}\n{self.to_text()}" if max(rows, columns) <= 50 else heading

    def _repr_png_(self) -> bytes:
        colours = GROUND[self.cells]
        for place in self.starts:
            colours[place] = AGENT
        return png(enlarged(colours, 320))
