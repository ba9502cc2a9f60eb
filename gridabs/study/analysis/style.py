"""What the report's charts have in common: colours, the order of levels, and labels that fit."""

import math
import re
from collections.abc import Iterable
from itertools import cycle
from typing import Any, TypeAlias

import pandas as pd

from gridabs._util.text import printable

Palette: TypeAlias = dict[object, str]

MAX_LEVELS = 30
MAX_LINES = 10
NEUTRAL = "#4a5560"

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names are text, whatever dollar signs they hold
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.edgecolor": "#b8c0c8",
    "legend.frameon": False,
    "svg.hashsalt": "gridabs",
    "svg.fonttype": "none",
    "font.family": "sans-serif",
}
SLANTED: dict[str, Any] = {"rotation": 40, "ha": "right"}

_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7b3294", "#8c6d31", "#b5b800", "#e7298a"),
    *("#003f5c", "#f4a582", "#1b5e20", "#9e0142", "#b39ddb", "#00bcd4", "#4e342e", "#7cb342", "#5c6bc0", "#ffcc00"),
)


def palette(models: Iterable[object]) -> Palette:
    """A colour for each model or provider, which it has in every chart."""
    return dict(zip(dict.fromkeys(models), cycle(_COLOURS)))


def levels_of(values: "pd.Series[Any] | pd.Index[Any]") -> list[Any]:
    """The distinct values, sorted as people would: prompt 2 before prompt 10, and maps by their area."""

    def key(level: object) -> list[Any]:
        if isinstance(level, float):
            return ["", level]
        if re.fullmatch(r"\d+(x\d+| states)", str(level)):
            return ["", math.prod(map(int, re.findall(r"\d+", str(level))))]
        parts = re.split(r"(\d{1,18}(?:\.\d{1,18})?)", str(level))
        return [float(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(values.dropna().unique(), key=key)[:MAX_LEVELS]


def short(name: object, width: int) -> str:
    """`name` on one line of at most `width` characters, without its middle if need be."""
    text = f"{name:g}" if isinstance(name, float) else printable(" ".join(str(name).split()))
    return text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-width // 2 :]}"


def words(column: str) -> str:
    """What an axis calls a column."""
    known = {"gain_kept": "gain, in value kept", "over_chance": "merit above chance"}
    return known.get(column, column.replace("_", " "))
