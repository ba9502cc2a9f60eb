"""Reading maps as people write and save them, and from arrays."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Bytes
from gridabs.errors import InputError
from gridabs.sources.grid.cells import MAX_CELLS, Cell, check_size
from gridabs.sources.grid.rows import FILLER, Line, Margins, knows, read_rows
from gridabs.sources.grid.symbols import (
    COMMON_FORMATS,
    FORMATS,
    MARKS,
    LegendLike,
    read_legend,
    symbol_of,
    unknown_symbol,
)

MAX_TITLE = 2000  # characters that a title may add to a map of the largest size

_HEADER_LINE = re.compile(r"\W*(type|height|width|map)\b\W*(\w*)\W*", re.IGNORECASE)
_ONLY_NUMBERS = re.compile(r'[\d.eE+\-\s,;"\[\]]*')
_NUMBER = re.compile(r"-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")


class Reading(NamedTuple):
    """What a map's text or array says."""

    cells: Bytes
    starts: list[tuple[int, int]]
    format: str
    is_numeric: bool
    margins: Margins


def read_text(text: str, format: str | None, legend: LegendLike | None) -> Reading:
    """Read `text` in one of the `FORMATS`: by default the one that its symbols or its header point to."""
    marks = read_legend(legend)
    if any(mark in text for mark in MARKS):
        raise InputError("this is not text, so it is no map")
    text = text.removeprefix("\ufeff").replace("\xa0", " ").replace("\ufe0f", "")
    if len(text) > MAX_CELLS:
        check_size(len(text) - sum(map(text.count, FILLER + "\r\n")) - MAX_TITLE)
    is_numeric = _ONLY_NUMBERS.fullmatch(text) is not None and re.search(r"\d", text) is not None
    if is_numeric and "." not in marks:
        text = _one_symbol_a_number(text, marks)
    return _read(text, format, marks, is_numeric)


def read_array(values: object, format: str | None, legend: LegendLike | None) -> Reading:
    """Read `values` [rows, columns], each a number or a symbol. Here a blank is always a cell."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("the map is ragged: its rows must be equally long") from None
    if array.ndim != 2 or not array.size:
        advice = "; gridabs.from_arrays takes transitions" if array.ndim == 3 else ""
        raise InputError(f"a map must have rows and columns, not the shape {array.shape}{advice}")
    check_size(array.size)
    if array.dtype == object:
        array = np.vectorize(symbol_of, [str])(array)
    marks = {"": MARKS.free, " ": MARKS.free} | read_legend(legend)
    distinct, first, index = np.unique(array, return_index=True, return_inverse=True)
    symbols = [symbol_of(value) for value in (distinct if array.dtype.kind == "f" else distinct.tolist())]
    known = "".join(form.symbols for form in FORMATS.values())
    for symbol, at in zip(symbols, first.tolist(), strict=True):
        if symbol not in marks and not (symbol.isprintable() and len(symbol) == 1 and symbol.upper() in known):
            raise unknown_symbol(symbol, "row {}, column {}".format(*divmod(at, array.shape[1])))
    codes = np.array([ord(marks.get(symbol, symbol)) for symbol in symbols], np.uint8)[index].reshape(array.shape)
    text = b"\n".join(row.tobytes() for row in codes).decode()
    return _read(text, format, read_legend(legend), is_numeric=all(map(_NUMBER.fullmatch, symbols)))


def _read(text: str, format: str | None, marks: dict[str, str], is_numeric: bool) -> Reading:
    if format is not None:
        checks.one_of("format", format, FORMATS)
    every = [Line(*numbered) for numbered in enumerate(text.splitlines(), 1)]
    declared, n_header_lines = _read_header(every)
    blanks_free = marks.get(" ") == MARKS.free
    replacing = {ord(symbol): mark for symbol, mark in marks.items() if len(symbol) == 1}
    if blanks_free:
        del replacing[ord(" ")]  # or the indentation would be cells
    if replacing:
        every = [Line(line.number, line.text.translate(replacing)) for line in every]
    # Excel may name its delimiter.
    lines = [line for line in every[n_header_lines:] if line.text.strip(FILLER) not in ("", "sep=")]
    if not lines:
        raise InputError("the map is empty")

    settled = format or ("movingai" if declared else None)
    candidates = [settled] if settled else COMMON_FORMATS if marks else FORMATS
    if not declared:
        lines = _without_title(lines, candidates)
    name = _likeliest_format(lines, candidates)
    _refuse_unknown_symbols(lines, name)
    if name == "movingai" and not settled and any("S" in line.marks or "G" in line.marks for line in lines):
        raise InputError(
            'the symbols are those of MovingAI, where S and G are free cells: pass format="movingai" with start= and '
            "goal=, or, if they mark the start and the goal, name the walls with legend="
        )
    blanks_free |= settled == "hash"
    rows, margins = read_rows(lines, every, name, blanks_free if settled or blanks_free else None)
    shape = len(rows), len(rows[0].text)
    check_size(shape[0] * shape[1])
    if declared and declared != shape:
        raise InputError(
            f"the header says {declared[0]} rows of {declared[1]}, but the map has {shape[0]} of {shape[1]}"
        )

    form = FORMATS[name]
    codes = np.frombuffer("".join(row.text for row in rows).upper().encode(), np.uint8)
    kinds = np.zeros(128, np.uint8)
    for cell in Cell:
        kinds[list(form[cell].encode())] = cell
    starts = np.flatnonzero((codes == ord(form.start[0])) | (codes == ord(MARKS.start))).tolist()
    places = [divmod(at, shape[1]) for at in starts]
    return Reading(kinds[codes].reshape(shape), places, name, is_numeric or name == "binary", margins)


def _one_symbol_a_number(text: str, marks: dict[str, str]) -> str:
    """Text as NumPy, JSON or a spreadsheet writes an array, with a digit or a legend's mark for each number."""
    text = re.sub(r"\]\s*,?\s*\[", "\n", text).replace("[", "").replace("]", "")
    if not re.search("[.eE]", text) and all(len(symbol) == 1 for symbol in marks):
        return text

    def symbol(number: re.Match[str]) -> str:
        own = symbol_of(float(number[0]))
        return marks.get(own, own if len(own) == 1 else number[0])

    is_separated = any(re.search(r"[\d.][ ,;\t]", line.strip()) for line in text.splitlines())
    return _NUMBER.sub(symbol, text) if is_separated else text


def _read_header(every: list[Line]) -> tuple[tuple[int, int] | None, int]:
    """The (height, width) in a MovingAI header, if there is one, and the number of its last line."""
    fields: dict[str, str] = {}
    for line in [line for line in every[:100] if line.text.strip(FILLER)][:10]:
        if found := _HEADER_LINE.fullmatch(line.text.strip(FILLER)[:80]):
            fields[found[1].lower()] = found[2]
            if found[1].lower() == "map" and fields.keys() & {"type", "height", "width"}:
                if not all(fields.get(side, "").isdecimal() for side in ("height", "width")):
                    raise InputError(f"the header that ends on line {line.number} needs a height and a width")
                height = int(fields["height"])
                width = int(fields["width"])
                check_size(height * width)
                return (height, width), line.number
    return None, 0


def _without_title(lines: list[Line], candidates: Collection[str]) -> list[Line]:
    """Drop what stands above a blank line, unless it could be rows of the map, even mistyped ones."""
    gap = next((at for at in range(1, len(lines)) if lines[at].number > lines[at - 1].number + 1), 0)
    if not gap:
        return lines
    above = lines[:gap]
    below = lines[gap:]
    if knows(_likeliest_format(lines, candidates), [above[0], *below]):
        return lines
    name = _likeliest_format(below, candidates)
    row = below[0]

    def resembles_row(line: Line) -> bool:
        known = sum(map(line.marks.count, FORMATS[name].symbols)) / len(line.marks)
        misfit = min(abs(len(line.marks) - len(row.marks)), abs(len(line.text.strip()) - len(row.text.strip())))
        return known > 0.75 or (known > 0.5 and misfit == 1) or (known >= 0.5 and misfit == 0)

    return lines if knows(name, above[:1]) or any(map(resembles_row, above)) else below


def _likeliest_format(lines: list[Line], candidates: Collection[str]) -> str:
    marks = "".join(line.marks for line in lines)
    counts = {symbol: marks.count(symbol) for symbol in {*"".join(FORMATS[name].symbols for name in candidates)}}
    return max(candidates, key=lambda name: sum(counts[symbol] for symbol in FORMATS[name].symbols))


def _refuse_unknown_symbols(lines: list[Line], name: str) -> None:
    symbols = FORMATS[name].symbols
    unknown = re.compile(f"[^{re.escape(symbols + symbols.lower() + FILLER)}]")
    for line in lines:
        if found := unknown.search(line.text):
            error = unknown_symbol(found[0], f"line {line.number}, column {found.start() + 1}")
            if line.number == 1 and found[0].isalnum():
                raise error.reworded(f"{error}; a title needs a blank line below it")
            raise error
