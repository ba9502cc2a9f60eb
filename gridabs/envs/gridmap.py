"""A grid of cells, and the MDP of walking on it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import numpy.typing as npt

from gridabs import _core, checks
from gridabs.errors import InputError
from gridabs.mdp import GAMMA, MDP

ACTIONS = ("up", "down", "left", "right")


class Cell(IntEnum):
    FREE = 0
    WALL = 1
    GOAL = 2
    HOLE = 3


@dataclass(frozen=True, eq=False)
class GridMap:
    """A rectangle of `Cell` values, and the (row, column) at which episodes start."""

    cells: npt.NDArray[np.uint8]
    start: tuple[int, int] = (0, 0)

    @classmethod
    def from_text(cls, text: str) -> GridMap:
        """Read rows of `.` (free), `X` (wall), `G` (goal), `H` (hole) and `S` (start)."""
        rows = [line.replace(" ", "") for line in text.split("\n") if line.strip()]
        if len(set(map(len, rows))) != 1:
            raise InputError("the map's rows must be equally long")
        symbols = np.array([list(row) for row in rows])
        cells = np.select([symbols == "X", symbols == "G", symbols == "H"], [Cell.WALL, Cell.GOAL, Cell.HOLE])
        row, column = divmod(int(np.argmax(symbols == "S")), len(rows[0]))
        return cls(cells.astype(np.uint8), (row, column))

    def to_mdp(self, *, slip: float = 0.0, step_cost: float = 0.0, gamma: float = GAMMA, name: str = "map") -> MDP:
        """The MDP over the cells that can be reached, numbered breadth first from the start."""
        slip, step_cost = checks.real("slip", slip, 0, 1), checks.real("step_cost", step_cost)
        walls = self.cells == Cell.WALL
        coordinates, moves = _core.number_cells(walls, *self.start)
        kind = self.cells[coordinates[:, 0], coordinates[:, 1]]
        goal, n_states = kind == Cell.GOAL, len(kind)
        start = np.zeros(n_states)
        start[0] = 1
        mdp = MDP(
            n_actions=4,
            first_pair=np.arange(0, 4 * n_states + 1, 4, dtype=np.int32),
            action=np.tile(np.arange(4, dtype=np.int32), n_states),
            **_core.grid_outcomes(moves, goal, slip, step_cost),
            terminal=kind != Cell.FREE,
            goal=goal,
            start=start,
            gamma=gamma,
            name=name,
            action_names=ACTIONS,
            coordinates=coordinates,
            walls=walls,
        )
        # Numbering walks through holes, which an agent cannot.
        if not goal.any() or (np.any(kind == Cell.HOLE) and mdp.steps_to(goal)[0] < 0):
            raise InputError(f"no goal can be reached from the start of {name}")
        return mdp
