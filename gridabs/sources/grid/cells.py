"""What a cell of a map can be, and how many there may be."""

from enum import IntEnum

from gridabs.errors import LimitError

MAX_CELLS = 4096 * 4096
SYMBOLS = b".XGH"  # by Cell


class Cell(IntEnum):
    """What a cell of a `GridMap` holds."""

    FREE = 0
    WALL = 1
    GOAL = 2
    HOLE = 3


def check_size(cells: int) -> None:
    """Refuse a map of too many `cells`."""
    if cells > MAX_CELLS:
        raise LimitError(f"the map is past the limit of {MAX_CELLS:,} cells (4096x4096)")
