"""What the symbols of a map stand for: in the known formats, and by a user's legend."""

import numbers
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from gridabs._util import checks
from gridabs.errors import InputError

LegendLike: TypeAlias = Mapping[Any, Any]
"""From symbols or numbers to `free`, `wall`, `goal`, `hole` or `start`; or the other way round."""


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


# A legend's symbols are replaced by these, which no text holds and every format knows.
MARKS = Format("\1", "\2", "\3", "\4", "\5")


def _with_marks(*symbols: str) -> Format:
    return Format(*(own + mark for own, mark in zip(symbols, MARKS, strict=True)))


# A file has the first format that knows the most of its symbols.
FORMATS = {
    "thesis": _with_marks(".", "X", "G", "H", "S"),
    "frozenlake": _with_marks("F", "", "G", "H", "S"),
    "simple_rl": _with_marks("-", "W", "G", "L", "A"),
    "hash": _with_marks(". ", "#", "G", "", "S"),
    "spaced-hash": _with_marks(".", "#", "G", "", "S"),
    "movingai": _with_marks(".GS", "@OTW", "", "", ""),
    "binary": _with_marks("0", "1", "G", "", "S"),
}
# Beside a legend, the others' symbols could mean anything: a `-` is more often a wall than free.
COMMON_FORMATS = ("thesis", "frozenlake", "hash", "binary")


def read_legend(legend: LegendLike | None) -> dict[str, str]:
    """The mark for each symbol or number of `legend`. A letter that it gives in one case only counts in both."""
    if legend is None:
        return {}
    if not isinstance(legend, Mapping):
        raise InputError(f'legend must be a mapping, such as {{"E": "goal"}}, not {legend!r}', subject="legend")
    marks: dict[str, str] = {}
    for key, value in legend.items():
        meaning, given = (key, value) if key in Format._fields else (value, key)
        mark = getattr(MARKS, checks.one_of("meaning in the legend:", meaning, Format._fields))
        for symbol in _listed_symbols(given):
            if marks.setdefault(symbol, mark) != mark:
                raise InputError(f"the legend gives {symbol!r} two meanings", subject="legend")
    return {symbol.swapcase(): mark for symbol, mark in marks.items()} | marks


def symbol_of(value: object) -> str:
    """What a legend calls the value of a cell."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, numbers.Real) and float(value).is_integer():
        return str(int(float(value)))
    return str(value)


def unknown_symbol(symbol: str, place: str) -> InputError:
    """The error for a symbol that nothing explains."""
    return InputError(
        f"unknown symbol {symbol!r} at {place}; say what it stands for with legend=, as in "
        f"legend={{{symbol!r}: 'wall'}}, or free, start, goal or hole"
    )


def _listed_symbols(given: object) -> list[str]:
    if isinstance(given, list | tuple | set):
        return [symbol for item in given for symbol in _listed_symbols(item)]
    text = symbol_of(given).replace("\ufe0f", "")  # which only asks for an emoji's colours
    is_number = isinstance(given, numbers.Real) or re.fullmatch(r"-?[1-9]\d*|-?\d+\.\d+", text)
    return [text] if is_number else list(text)
