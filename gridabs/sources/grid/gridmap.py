"""A grid of cells, and the MDP of walking on it."""

from __future__ import annotations

import math
import os
import reprlib
from dataclasses import dataclass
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
from gridabs.sources.grid.symbols import LegendLike

ACTIONS = ("up", "down", "left", "right")


@dataclass(frozen=True, eq=False, repr=False)
class GridMap:
    """A map.

    Attributes:
        cells: [rows, columns] The `Cell` values: 0 (free), 1 (wall), 2 (goal) and 3 (hole).
        start: The (row, column) at which episodes start, or None if the map does not say.

    Example:
        >>> print(gridabs.GridMap([[0, 1], [0, 2]]).to_text())
        SX
        .G
    """

    cells: Bytes
    start: tuple[int, int] | None = (0, 0)

    def __post_init__(self) -> None:
        cells = checks.numeric("cells", self.cells, integers=True)
        check_size(cells.size)
        if cells.ndim != 2 or not cells.size or cells.min() < 0 or cells.max() > max(Cell):
            raise InputError("cells must be a rectangle of 0 (free), 1 (wall), 2 (goal) and 3 (hole)")
        object.__setattr__(self, "cells", read_only(cells.astype(np.uint8, order="C")))
        if self.start is not None:
            object.__setattr__(self, "start", self._place("start", self.start))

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
        starts = reading.starts
        if len(starts) > 1 and start is None:
            raise InputError(f"the map marks more than one start, at {starts[0]} and {starts[1]}; choose with start=")
        if reading.is_numeric and goal is None and not np.any(cells == Cell.GOAL):
            goal = (cells.shape[0] - 1, cells.shape[1] - 1)
            if cells[-1, -1] == Cell.WALL:
                raise InputError(
                    "a map of numbers runs from corner to corner, but its last cell is a wall; give start= and goal= "
                    "as (row, column) or, if 1 is free, legend={1: 'free', 0: 'wall'}"
                )
        unmarked_start = None if reading.format == "movingai" else (0, 0)
        grid = cls(cells, starts[0] if starts else unmarked_start).moved(start, goal)
        grid._refuse_shortcuts(reading.margins)
        return grid

    def _refuse_shortcuts(self, margins: Margins) -> None:
        """Blank margins are left out, unless that makes the way to a goal longer."""
        top, bottom, left, right = (1 if margin > 0 else 0 for margin in margins)
        if self.start is None or not (top or bottom or left or right):
            return
        padded = GridMap(
            np.pad(self.cells, ((top, bottom), (left, right))), (self.start[0] + top, self.start[1] + left)
        )
        if padded._fewest_moves() < self._fewest_moves():
            raise doubtful_margin(and_list(side for side, margin in margins._asdict().items() if margin > 0))

    def _fewest_moves(self) -> float:
        try:
            mdp = self.to_mdp()
        except InputError:
            return math.inf
        return float(mdp.steps_to(mdp.goal)[0])

    def moved(self, start: npt.ArrayLike | None = None, goal: npt.ArrayLike | None = None) -> GridMap:
        """This map with its start or its goals elsewhere.

        Args:
            start: A (row, column), counted from 0.
            goal: One such cell or a list of them, in place of the marked goals.

        Returns:
            The new map.
        """
        if start is None and goal is None:
            return self
        cells = self.cells.copy()
        if goal is not None:
            cells[cells == Cell.GOAL] = Cell.FREE
            goals = checks.numeric("goal", goal, integers=True)
            for given in goals.tolist() if goals.ndim == 2 else [goal]:
                place = self._place("goal", given)
                if cells[place] == Cell.WALL:
                    raise InputError(f"the goal {place} is a wall")
                cells[place] = Cell.GOAL
        return GridMap(cells, self.start if start is None else self._place("start", start))

    def to_mdp(self, *, slip: float = 0.0, step_cost: float = 0.0, gamma: float = GAMMA, name: str = "map") -> MDP:
        """The MDP of walking on this map.

        Args:
            slip: The total chance of moving to one of the two sides instead.
            step_cost: What is taken off every move.
            gamma: The discount.
            name: What tables and messages call the model.

        Returns:
            The model over the cells that can be reached, numbered breadth first from the start.
        """
        slip = checks.real("slip", slip, 0, 1)
        step_cost = checks.real("step_cost", step_cost)
        if self.start is None:
            raise InputError(f"{name} marks no start or goal; give start= and goal=, each as (row, column)")
        if not np.any(self.cells == Cell.GOAL):
            raise InputError(f"{name} has no goal; mark one with G, or give goal= as (row, column)")
        under = Cell(self.cells[self.start])
        if under != Cell.FREE:
            raise InputError(
                f"the start {self.start} of {name} is a {under.name.lower()}; "
                "mark a free cell with S, or give start= as (row, column)"
            )
        walls = self.cells == Cell.WALL
        coordinates, moves = _core.number_cells(walls, *self.start)
        kind = self.cells[coordinates[:, 0], coordinates[:, 1]]
        goal = kind == Cell.GOAL
        n_states = len(kind)
        start = np.zeros(n_states)
        start[0] = 1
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
        if not goal.any() or (np.any(kind == Cell.HOLE) and mdp.steps_to(goal)[0] < 0):
            raise InputError(f"no goal can be reached from the start of {name}")
        return mdp

    def to_text(self) -> str:
        """The rows, as `from_text` reads them."""
        symbols = np.frombuffer(SYMBOLS, np.uint8)[self.cells]
        if self.start is not None and self.cells[self.start] == Cell.FREE:
            symbols[self.start] = ord("S")
        return b"\n".join(row.tobytes() for row in symbols).decode()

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
        return isinstance(other, GridMap) and self.start == other.start and np.array_equal(self.cells, other.cells)

    def __hash__(self) -> int:
        return hash((self.start, self.cells.tobytes()))

    def __reduce__(self) -> tuple[type[GridMap], tuple[Bytes, tuple[int, int] | None]]:
        return GridMap, (self.cells, self.start)

    def __repr__(self) -> str:
        rows, columns = self.cells.shape
        heading = f"<GridMap {rows}x{columns}>"
        return f"{heading}\n{self.to_text()}" if max(rows, columns) <= 50 else heading

    def _repr_png_(self) -> bytes:
        colours = GROUND[self.cells]
        if self.start is not None:
            colours[self.start] = AGENT
        return png(enlarged(colours, 320))
