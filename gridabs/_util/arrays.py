"""The types of arrays, and consecutive runs within them."""

from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import numpy.typing as npt

Ints: TypeAlias = npt.NDArray[np.int32]
Longs: TypeAlias = npt.NDArray[np.int64]
Floats: TypeAlias = npt.NDArray[np.float64]
Flags: TypeAlias = npt.NDArray[np.bool_]
Bytes: TypeAlias = npt.NDArray[np.uint8]
Words: TypeAlias = npt.NDArray[np.uint64]
Numbers: TypeAlias = npt.NDArray[Any]
"""An array of booleans, integers or floats of any width."""

Array = TypeVar("Array", bound=Numbers)


def read_only(array: Array) -> Array:
    """Return `array`, after which neither it nor the array that it is a view of can be written to."""
    array.flags.writeable = False
    if isinstance(array.base, np.ndarray):
        read_only(array.base)
    return array


def is_frozen(array: Numbers) -> bool:
    """Whether `array` is read-only, and so is the array that owns its memory."""
    if array.flags.writeable:
        return False
    return array.flags.owndata or (isinstance(array.base, np.ndarray) and is_frozen(array.base))


def offsets(counts: Numbers) -> Ints:
    """[n + 1] Where each of n consecutive runs with the lengths `counts` starts, and where the last ends."""
    first = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=first[1:])
    return first


def owners(first: Ints) -> Ints:
    """The run that each item lies in, given the `offsets` of the runs."""
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), first[1:] - first[:-1])


def distinct(values: Array) -> Array:
    """As `np.unique` of a flat array, whose hashing is far slower than this where there are many."""
    ordered = np.sort(values)
    is_new = np.ones(len(ordered), np.bool_)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return cast(Array, ordered[is_new])
