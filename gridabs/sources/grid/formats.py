"""Reading maps as people write and save them."""

import csv
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs.errors import InputError
from gridabs.sources.grid.cells import MAX_CELLS, Cell, check_size


class Format(NamedTuple):
    """The symbols of each `Cell`, in its order, and of the start. Case is ignored."""

    free: str
    wall: str
    goal: str
    hole: str
    start: str

    @property
    def symbols(self) -> str:
        """All of them."""
        return "".join(self)


# A file has the first format that knows all its symbols.
FORMATS = {
    "thesis": Format(".", "X", "G", "H", "S"),
    "frozenlake": Format("F", "", "G", "H", "S"),
    "simple_rl": Format("-", "W", "G", "L", "A"),
    "hash": Format(". ", "#", "G", "", "S"),
    "spaced-hash": Format(".", "#", "G", "", "S"),
    "movingai": Format(".GS", "@OTW", "", "", ""),
}
DELIMITERS = ",;\t"
FILLER = DELIMITERS + ' "'
MAX_TITLE = 2000  # characters that a title may add to a map of the largest size

_WITHOUT_FILLER = str.maketrans("", "", FILLER)
_HEADER_LINE = re.compile(r"\W*(type|height|width|map)\b\W*(\w*)\W*", re.IGNORECASE)


class Line(NamedTuple):
    """A line of the file, counted from 1."""

    number: int
    text: str

    @property
    def marks(self) -> str:
        """The line without its spaces, delimiters and quotes, in upper case."""
        return self.text.translate(_WITHOUT_FILLER).upper()


class Reading(NamedTuple):
    """What a map's text says."""

    cells: npt.NDArray[np.uint8]
    starts: list[tuple[int, int]]  # the first two that are marked
    format: str


def read_map(text: str, format: str | None = None) -> Reading:
    """Read `text` in one of the `FORMATS`: by default the one that its symbols or its header point to."""
    if format is not None:
        checks.one_of("format", format, FORMATS)
    text = text.removeprefix("\ufeff").replace("\xa0", " ")
    if len(text) > MAX_CELLS:
        check_size(len(text) - sum(map(text.count, FILLER + "\r\n")) - MAX_TITLE)
    every = [Line(*numbered) for numbered in enumerate(text.splitlines(), 1)]
    lines = [line for line in every if line.text.strip(FILLER) not in ("", "sep=")]  # Excel may name its delimiter
    declared, lines = _split_header(lines)
    if not lines:
        raise InputError("the map is empty")
    if not declared:
        lines = _without_title(lines, format)

    settled = format or ("movingai" if declared else None)
    name = settled or _likeliest_format(lines)
    _refuse_unknown_symbols(lines, name)
    rows = _rows(lines, every, name, guessed=settled is None)
    height = len(rows)
    width = len(rows[0].text)
    check_size(height * width)
    if declared and declared != (height, width):
        raise InputError(f"the header says {declared[0]} rows of {declared[1]}, but the map has {height} of {width}")

    symbols = "".join(row.text for row in rows).upper().encode()
    kinds = np.zeros(128, np.uint8)
    for cell in Cell:
        kinds[list(FORMATS[name][cell].encode())] = cell
    codes = np.frombuffer(symbols, np.uint8)
    starts = np.flatnonzero(codes == ord(FORMATS[name].start or "\0"))[:2].tolist()
    return Reading(kinds[codes].reshape(height, width), [divmod(at, width) for at in starts], name)


def _split_header(lines: list[Line]) -> tuple[tuple[int, int] | None, list[Line]]:
    """The (height, width) in a MovingAI header, if there is one, and the lines below it."""
    fields: dict[str, str] = {}
    for index, line in enumerate(lines[:10]):
        if found := _HEADER_LINE.fullmatch(line.text.strip(FILLER)[:80]):
            fields[found[1].lower()] = found[2]
            if found[1].lower() == "map" and fields.keys() & {"type", "height", "width"}:
                if not all(fields.get(side, "").isdecimal() for side in ("height", "width")):
                    raise InputError(f"the header that ends on line {line.number} needs a height and a width")
                height = int(fields["height"])
                width = int(fields["width"])
                check_size(height * width)
                return (height, width), lines[index + 1 :]
    return None, lines


def _without_title(lines: list[Line], format: str | None) -> list[Line]:
    """Drop what stands above a blank line, unless it could be rows of the map, even mistyped ones."""
    gap = next((at for at in range(1, len(lines)) if lines[at].number > lines[at - 1].number + 1), 0)
    if not gap:
        return lines
    above = lines[:gap]
    below = lines[gap:]
    if _knows(format or _likeliest_format(lines), [above[0], *below]):
        return lines
    symbols = FORMATS[format or _likeliest_format(below)].symbols
    row = below[0]

    def resembles_row(line: Line) -> bool:
        known = sum(map(line.marks.count, symbols)) / len(line.marks)
        misfit = min(abs(len(line.marks) - len(row.marks)), abs(len(line.text.strip()) - len(row.text.strip())))
        return known > 0.75 or (known > 0.5 and misfit == 1) or (known >= 0.5 and misfit == 0)

    return lines if _knows(format or _likeliest_format(below), above[:1]) or any(map(resembles_row, above)) else below


def _knows(name: str, lines: list[Line]) -> bool:
    return not any(line.marks.strip(FORMATS[name].symbols) for line in lines)


def _likeliest_format(lines: list[Line]) -> str:
    marks = "".join(line.marks for line in lines)
    counts = {symbol: marks.count(symbol) for symbol in {*"".join(form.symbols for form in FORMATS.values())}}
    return max(FORMATS, key=lambda name: sum(counts[symbol] for symbol in FORMATS[name].symbols))


def _refuse_unknown_symbols(lines: list[Line], name: str) -> None:
    symbols = FORMATS[name].symbols
    unknown = re.compile(f"[^{re.escape(symbols + symbols.lower() + FILLER)}]")
    for line in lines:
        if found := unknown.search(line.text):
            message = (
                f"unknown symbol {found[0]!r} at line {line.number}, column {found.start() + 1}; "
                f"the {name} format has {' '.join(symbols.replace(' ', ''))}"
            )
            if line.number == 1 and found[0].isalnum():
                message += ", and a title needs a blank line below it"
            raise InputError(message)


def _rows(lines: list[Line], every: list[Line], name: str, guessed: bool) -> list[Line]:
    """Equally long rows of one character a cell."""
    delimiter = next((mark for mark in DELIMITERS if any(mark in line.text.strip() for line in lines)), None)
    if guessed:
        _refuse_ambiguity(lines, name, delimiter)
    if name == "hash":
        rows = _aligned(every[lines[0].number - 1 : lines[-1].number], delimiter)
    elif delimiter:
        rows = _aligned(lines, delimiter)
    else:
        rows = [Line(line.number, line.marks) for line in lines]

    width = Counter(len(row.text) for row in rows).most_common(1)[0][0]
    stray = re.compile(f"[{FILLER.replace(' ', '') if name == 'hash' else FILLER}]")
    for row in rows:
        if len(row.text) != width:
            raise InputError(f"the map is ragged: line {row.number} has {len(row.text)} cells, not {width}")
        if found := stray.search(row.text):
            what = "empty cell" if found[0] == " " else f"unknown symbol {found[0]!r}"
            hint = '; format="hash" reads it as free' if found[0] == " " and _knows("hash", lines) else ""
            raise InputError(f"{what} at line {row.number}, column {found.start() + 1}{hint}")
    return rows


def _refuse_ambiguity(lines: list[Line], name: str, delimiter: str | None) -> None:
    if name == "movingai" and any("S" in line.marks or "G" in line.marks for line in lines):
        raise InputError(
            'the symbols are those of MovingAI, where S and G are free cells: pass format="movingai" with start= and '
            "goal=, or, if they mark the start and the goal, write walls as X"
        )
    texts = [line.text.strip() for line in lines]
    if delimiter or not any(" " in text for text in texts):
        return
    if name == "hash":
        unclear = not any(text[1::2].strip() for text in texts)
        other = "spaced-hash"
    else:
        spaced = any("." in text for text in texts) and all(len(word) == 1 for text in texts for word in text.split())
        unclear = _knows("hash", lines) and not spaced
        other = "thesis"
    if unclear:
        raise InputError(
            f'the spaces in this map may be free cells or may only separate cells: pass format="hash" for the first '
            f'or format="{other}" for the second'
        )


def _aligned(lines: list[Line], delimiter: str | None) -> list[Line]:
    """Rows in which a blank keeps its place, without the blank margins that all of them share."""
    rows = [Line(line.number, _joined(line, delimiter) if delimiter else _unquoted(line.text)) for line in lines]
    marked = [row.text for row in rows if row.text.strip()]
    left = min(len(text) - len(text.lstrip()) for text in marked)
    right = max(len(text.rstrip()) for text in marked)
    # A blank line is a row of free cells only if it is as wide as one, in a map that writes free cells so.
    walled = all(text[left] == text.rstrip()[-1] == "#" for text in marked)
    blank_rows = not walled and any(" " in text[left:right] for text in marked)
    kept = [row for row in rows if row.text.strip() or (blank_rows and len(row.text) >= right)]
    return [Line(row.number, row.text[left:right]) for row in kept]


def _unquoted(text: str) -> str:
    return text[1:-1] if text.startswith('"') and text.endswith('"') else text


def _joined(line: Line, delimiter: str) -> str:
    try:
        return "".join([field.strip() or " " for field in next(csv.reader([line.text], delimiter=delimiter), [])])
    except csv.Error as error:
        raise InputError(f"line {line.number} is no row of a spreadsheet: {error}") from None
