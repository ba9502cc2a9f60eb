"""Argument checks that end in a clear `InputError`. Each takes the argument's name, and returns its value."""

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

from gridabs._util.arrays import Flags, Numbers
from gridabs.errors import InputError, MissingExtraError, UnknownNameError

T = TypeVar("T")
Name = TypeVar("Name", bound=str)


def whole(name: str, value: object, low: int = 1, high: int = 2**31 - 1) -> int:
    """Return `value` as an int from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise _must(name, f"be a whole number from {low:,} to {high:,}", value)
    return int(value)


def real(name: str, value: object, low: float = 0.0, high: float = 1e100) -> float:
    """Return `value` as a float from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not value <= high or value < low:
        raise _must(name, f"be a number from {low:g} to {high:g}", value)
    return float(value) if value < 1e300 else math.inf  # an int can be too large for a float


def seed(value: object) -> int:
    """Return `value` as a 64-bit seed."""
    return whole("seed", value, 0, 2**64 - 1)


def instance(name: str, value: object, kind: type[T]) -> T:
    """Return `value` if it is a `kind`."""
    if not isinstance(value, kind):
        raise _must(name, f"be of type {kind.__name__}", value)
    return value


def listed(name: str, items: Iterable[T]) -> list[T]:
    """Return `items` as a list. One string is not a list of strings."""
    if isinstance(items, str) or not np.iterable(items):
        raise InputError(f"{name} must be a list, such as [{reprlib.repr(items)}]", subject=name)
    return list(items)


def path(name: str, value: object) -> Path:
    """Return `value` as a path."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise _must(name, "be a path", value)
    return Path(value)


def optional_function(name: str, value: T) -> T:
    """Return `value` if it is callable or None."""
    if value is not None and not callable(value):
        raise _must(name, "be a function", value)
    return value


def numeric(name: str, values: object, *, integers: bool = False) -> Numbers:
    """Return `values` as an array of numbers, without a copy where it already is one."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}", subject=name) from error
    if math.prod(array.shape) and array.dtype.kind not in ("iu" if integers else "biuf"):
        raise _must(name, "hold whole numbers" if integers else "hold numbers", values)
    return array


def mask(name: str, chosen: npt.ArrayLike, size: int) -> Flags:
    """Return a new mask [size] from `chosen`, which is a mask or a list of indices."""
    given = numeric(name, sorted(chosen) if isinstance(chosen, set | frozenset) else chosen)
    if given.dtype == np.bool_:
        if given.shape != (size,):
            raise InputError(f"{name} must have the shape ({size},), not {given.shape}", subject=name)
        return given.astype(np.bool_)
    indices = numeric(name, given, integers=True).astype(np.int64).ravel()
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        message = f"{name} must lie from 0 to {size - 1}, but spans {indices.min()} to {indices.max()}"
        raise InputError(message, subject=name)
    if len(indices) == size > 2 and indices.max() <= 1:
        message = f"{name} looks like a mask of 0 and 1; give it as booleans, or list the indices once each"
        raise InputError(message, subject=name)
    result = np.zeros(size, np.bool_)
    result[indices] = True
    return result


def one_of(kind: str, name: object, known: Iterable[Name]) -> Name:
    """Return `name` if it is among `known`; otherwise the error gives the nearest names."""
    names = list(known)
    if isinstance(name, str):
        for candidate in names:
            if candidate == name:
                return candidate
    raise UnknownNameError(f"unknown {kind} {name!r}; {suggestion(str(name), names)}", subject=str(name))


def suggestion(name: str, known: Iterable[str]) -> str:
    """Point from a misspelt name to the nearest known ones, or to all of them."""
    names = list(known)
    if nearest := difflib.get_close_matches(name, names):
        return f"did you mean {' or '.join(nearest)}?"
    return f"choose from {', '.join(names)}"


def require_extra(extra: str, *modules: str) -> None:
    """Fail with the install command unless all `modules` of an optional extra are present."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(
                f'{module} is not installed; in the gridabs checkout, run: pip install ".[{extra}]"'
            )


def _must(name: str, demand: str, value: object) -> InputError:
    return InputError(f"{name} must {demand}, not {reprlib.repr(value)}", subject=name)
