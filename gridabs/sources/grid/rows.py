"""From the lines of a map to its rows of cells: which blanks are cells, and which are only layout."""

import csv
import re
from collections import Counter
from itertools import pairwise, takewhile
from typing import NamedTuple

from gridabs.errors import InputError
from gridabs.sources.grid.symbols import FORMATS, Format

DELIMITERS = ",;\t"
FILLER = DELIMITERS + ' "'

_WITHOUT_FILLER = str.maketrans("", "", FILLER)


class Line(NamedTuple):
    """A line of the file, counted from 1."""

    number: int
    text: str

    @property
    def marks(self) -> str:
        """The line without its spaces, delimiters and quotes, in upper case."""
        return self.text.translate(_WITHOUT_FILLER).upper()


class Margins(NamedTuple):
    """The blanks that were left out on each side of a map whose free cells are blanks too."""

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0


def knows(name: str, lines: list[Line]) -> bool:
    """Whether the format `name` has every symbol of `lines`."""
    return not any(line.marks.strip(FORMATS[name].symbols) for line in lines)


def read_rows(lines: list[Line], every: list[Line], name: str, blanks_free: bool | None) -> tuple[list[Line], Margins]:
    """Equally long rows of one character a cell.

    Args:
        lines: The lines that hold symbols.
        every: All lines of the file.
        name: The format.
        blanks_free: Whether a blank is a free cell; None if the text has to tell.

    Returns:
        The rows, and their margins.
    """
    form = FORMATS[name]
    delimiter = next((mark for mark in DELIMITERS if any(mark in line.text.strip() for line in lines)), None)
    if blanks_free is None:
        blanks_free = _are_blanks_free(lines, name, delimiter)
    margins = Margins()
    if blanks_free:
        rows, margins = _with_blanks(lines, every, form, delimiter)
    elif delimiter:
        rows = _trimmed([_cells(line, delimiter) for line in lines])
    else:
        rows = [Line(line.number, line.marks) for line in lines]
    _refuse_two_maps(rows, form)

    width = Counter(len(row.text) for row in rows).most_common(1)[0][0]
    stray = re.compile(f"[{FILLER.replace(' ', '') if blanks_free else FILLER}]")
    for row in rows:
        if len(row.text) != width:
            raise InputError(f"the map is ragged: line {row.number} has {len(row.text)} cells, not {width}")
        if found := stray.search(row.text):
            place = f"line {row.number}, column {found.start() + 1}"
            if found[0] == " ":
                raise InputError(f"empty cell at {place}; {_option_for_blanks(lines)} reads it as free")
            raise InputError(f"unknown symbol {found[0]!r} at {place}")
    return rows, margins


def _has(lines: list[Line], symbols: str) -> bool:
    marks = "".join(line.marks for line in lines)
    return any(symbol in marks for symbol in symbols)


def _are_blanks_free(lines: list[Line], name: str, delimiter: str | None) -> bool:
    has_free_symbol = _has(lines, FORMATS[name].free)
    texts = [line.text.strip() for line in lines]
    if delimiter or not any(" " in text for text in texts):
        return name == "hash" or not has_free_symbol
    stand_apart = all(len(word) == 1 for text in texts for word in text.split())
    in_columns = len({re.sub(r"\S", ".", text) for text in texts}) == 1
    if name == "hash":
        unclear = (stand_apart and in_columns) or not any(text[1::2].strip() for text in texts)
    elif has_free_symbol:
        could_be_cells = knows("hash", lines) or (len(set(map(len, texts))) == 1 and not in_columns)
        unclear = could_be_cells and not stand_apart
    else:
        unclear = stand_apart and in_columns
    if unclear:
        raise InputError(
            f"the spaces in this map may be free cells or may only separate cells: pass {_option_for_blanks(lines)} "
            f'for the first or format="{"spaced-hash" if name == "hash" else name}" for the second'
        )
    return name == "hash" or not has_free_symbol


def _option_for_blanks(lines: list[Line]) -> str:
    return 'format="hash"' if knows("hash", lines) else 'legend={" ": "free"}'


def _with_blanks(
    lines: list[Line], every: list[Line], form: Format, delimiter: str | None
) -> tuple[list[Line], Margins]:
    """Rows in which a blank keeps its place."""
    cells = [_cells(line, delimiter) for line in every[lines[0].number - 1 : lines[-1].number]]
    marked = [row.text.upper() for row in cells if row.text.strip()]
    left, right = _extent(marked)
    if _has(lines, form.free) and not any(" " in text[left:right] for text in marked):
        return _trimmed([row for row in cells if row.text.strip()]), Margins()  # it writes its free cells otherwise

    def is_blank_row(line: Line) -> bool:
        return not line.text.strip(" ") and len(line.text) >= right

    def blanks_beyond(edge: str, outwards: list[Line]) -> tuple[list[Line], int]:
        """The rows of blanks beyond an edge, and how many lines of other blanks may have been rows."""
        if not edge[left:right].strip(form.wall):
            return [], 0
        rows = [] if delimiter else list(takewhile(is_blank_row, outwards))
        further = outwards[len(rows) : len(rows) + 1]
        is_doubtful = any(not line.marks and len(_cells(line, delimiter).text) > left for line in further)
        return rows, 1 if is_doubtful else 0

    above, top = blanks_beyond(marked[0], every[: lines[0].number - 1][::-1])
    below, bottom = blanks_beyond(marked[-1], every[lines[-1].number :])
    walled = all(text[left] in form.wall and text.rstrip()[-1] in form.wall for text in marked)
    # Among walled rows, blanks are a row only if they are exactly as wide.
    inside = [
        row for row in cells if row.text.strip() or (is_blank_row(row) and (not walled or len(row.text) == right))
    ]
    rows = [Line(row.number, row.text[left:right]) for row in (*above[::-1], *inside, *below)]
    margins = Margins(top, bottom, left, min(map(len, marked)) - right)
    if not delimiter and "\t" not in marked[0] and any(" " in row.text for row in rows):
        _refuse_single_blank(rows, form, "left", margins.left, 0)
        _refuse_single_blank(rows, form, "right", margins.right, -1)
    return rows, margins


def _refuse_single_blank(rows: list[Line], form: Format, side: str, margin: int, column: int) -> None:
    """Nobody indents by one space, so it may well be a column."""
    if margin == 1 and any(row.text[column].upper() not in form.wall for row in rows):
        raise doubtful_margin(side)


def doubtful_margin(side: str) -> InputError:
    """The error for blanks that may or may not belong to the map."""
    return InputError(
        f"the blanks along the {side} of this map may be free cells or only a margin: "
        "put a . in the outermost of them if they are cells, and otherwise remove them"
    )


def _refuse_two_maps(rows: list[Line], form: Format) -> None:
    """A blank line inside one map, or between all its rows, makes no difference."""
    gaps = [below.number - above.number for above, below in pairwise(rows)]
    widest = max(gaps, default=1)
    if widest == 1:
        return
    cuts = [index for index, gap in enumerate(gaps, 1) if gap == widest]
    parts = [rows[first:end] for first, end in pairwise([0, *cuts, len(rows)])]
    with_goal = [part for part in parts if _has(part, form.goal)]
    is_double_spaced = len(parts) == len(rows)
    if is_double_spaced:
        are_maps = len(with_goal) == len(parts)
    elif sum(1 for part in parts if _has(part, form.start)) > 1:
        are_maps = True
    elif with_goal:
        are_maps = len(with_goal) > 1
    else:
        are_maps = all(len(part) > 1 for part in parts)
    if are_maps:
        raise InputError(
            f"a second map seems to start at line {parts[1][0].number}: give each map a file of its own, "
            "or remove the blank lines if they are one"
        )


def _extent(texts: list[str]) -> tuple[int, int]:
    """The first column that any of `texts` has a symbol in, and the one after the last."""
    return min(len(text) - len(text.lstrip()) for text in texts), max(len(text.rstrip()) for text in texts)


def _trimmed(rows: list[Line]) -> list[Line]:
    left, right = _extent([row.text for row in rows])
    return [Line(row.number, row.text[left:right]) for row in rows]


def _cells(line: Line, delimiter: str | None) -> Line:
    """The line with one character a cell, and a blank for an empty one."""
    if delimiter is None:
        is_quoted = line.text.startswith('"') and line.text.endswith('"')
        return Line(line.number, line.text[1:-1]) if is_quoted else line
    try:
        fields = next(csv.reader([line.text], delimiter=delimiter), [])
    except csv.Error as error:
        raise InputError(f"line {line.number} is no row of a spreadsheet: {error}") from None
    return Line(line.number, "".join([field.strip() or " " for field in fields]))
