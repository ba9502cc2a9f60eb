"""Argument checks that end in a clear `InputError`."""

import difflib
import importlib.util
import math
import numbers
import os
import reprlib
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from gridabs.errors import GridAbsError, InputError

T = TypeVar("T")


def whole(name: str, value: object, low: int = 1, high: int = 2**31 - 1) -> int:
    """Return `value` as an int from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {reprlib.repr(value)}")
    return int(value)


def real(name: str, value: object, low: float = 0.0, high: float = 1e100) -> float:
    """Return `value` as a float from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not (value <= high and not value < low):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {reprlib.repr(value)}")
    return float(value) if value < 1e300 else math.inf


def seed(value: object) -> int:
    """Return `value` as a 64-bit seed."""
    return whole("seed", value, 0, 2**64 - 1)


def instance(name: str, value: object, kind: type[T]) -> T:
    """Return `value` if it is a `kind`."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be of type {kind.__name__}, not {reprlib.repr(value)}")
    return value


def listed(name: str, items: Iterable[T]) -> list[T]:
    """Return `items` as a list. One string is not a list of strings."""
    if isinstance(items, str) or not np.iterable(items):
        raise InputError(f"{name} must be a list, such as [{reprlib.repr(items)}]")
    return list(items)


def path(name: str, value: object) -> Path:
    """Return `value` as a path."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{name} must be a path, not {reprlib.repr(value)}")
    return Path(value)


def optional_function(name: str, value: T) -> T:
    """Return `value` if it is callable or None."""
    if value is not None and not callable(value):
        raise InputError(f"{name} must be a function, not {reprlib.repr(value)}")
    return value


def numeric(name: str, values: object, *, integers: bool = False) -> npt.NDArray[np.generic]:
    """Return `values` as an array of numbers, without a copy where it already is one."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    if math.prod(array.shape) and array.dtype.kind not in ("iu" if integers else "biuf"):
        raise InputError(f"{name} must hold {'whole ' * integers}numbers, not {reprlib.repr(values)}")
    return array


def one_of(kind: str, name: object, known: Iterable[str]) -> str:
    """Return `name` if it is among `known`; otherwise the error gives the nearest names."""
    names = list(known)
    if isinstance(name, str) and name in names:
        return name
    raise InputError(f"unknown {kind} {name!r}; {suggestion(str(name), names)}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Point from a misspelt name to the nearest known ones, or to all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(name, names)
    return f"did you mean {' or '.join(nearest)}?" if nearest else f"choose from {', '.join(names)}"


def require_extra(extra: str, *modules: str) -> None:
    """Fail with the install command unless all `modules` of an optional extra are present."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise GridAbsError(f'{module} is not installed; in the gridabs checkout, run: pip install ".[{extra}]"')
