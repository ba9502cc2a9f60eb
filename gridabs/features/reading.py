"""The features of states that are Python values."""

import dataclasses
import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from gridabs._util.arrays import Numbers
from gridabs.features.table import Features


def features_of(states: Sequence[Any]) -> Features:
    """One feature for each field of named tuples or dataclasses. Any other kind of state is one feature, `state`.

    Whole numbers stay as they are, equally long tuples become vectors, and other values are numbered and named.
    """
    arrays: dict[str, Numbers] = {}
    value_names: dict[str, list[str]] = {}
    for name, column in _columns("", states).items():
        name = name or "state"
        arrays[name], names = _numbered(column)
        if names is not None:
            value_names[name] = names
    return Features(arrays, value_names)


def _columns(name: str, values: Sequence[Any]) -> dict[str, Sequence[Any]]:
    """`values` under `name`; or if they have fields, each of those under its own."""
    first = values[0]
    fields = [field.name for field in dataclasses.fields(first)] if dataclasses.is_dataclass(first) else None
    fields = fields or getattr(first, "_fields", None)
    if not fields or any(type(value) is not type(first) for value in values):
        return {name: values}
    columns: dict[str, Sequence[Any]] = {}
    for field in fields:
        columns |= _columns(f"{name}_{field}" if name else field, [getattr(value, field) for value in values])
    return columns


def _numbered(column: Sequence[Any]) -> tuple[Numbers, list[str] | None]:
    """[n_states] or [n_states, length], and the names of the values unless they are numbers themselves."""
    items = column
    while all(isinstance(item, tuple) and len(item) == len(items[0]) > 0 for item in items):
        items = [part for item in items for part in item]
    shape = (len(column),) if items is column else (len(column), -1)
    distinct = set(items)
    if all(_is_whole(value) and not isinstance(value, enum.Enum) for value in distinct):
        return np.array(items, np.int32).reshape(shape), None
    try:
        ordered = sorted(distinct, key=lambda value: value.value if isinstance(value, enum.Enum) else value)
    except TypeError:
        ordered = sorted(distinct, key=_text)
    if any(isinstance(value, frozenset) for value in ordered):  # whose order is only partial
        ordered.sort(key=_text)
    number = {value: index for index, value in enumerate(ordered)}
    return np.array([number[item] for item in items], np.int32).reshape(shape), list(map(_text, ordered))


def _is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer | np.bool_) and -(2**31) <= int(value) < 2**31


def _text(value: object) -> str:
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, frozenset):
        return f"{{{', '.join(sorted(map(_text, value)))}}}"
    return str(value)
