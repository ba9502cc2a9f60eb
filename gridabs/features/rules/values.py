"""The values of a rule in many states at once. A value has one shape in all states: a number, or a tuple of values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from gridabs._util.arrays import Flags, Numbers

_TYPES = [(np.iinfo(kind).max, kind) for kind in (np.int8, np.int16, np.int32)]


@dataclass(frozen=True, slots=True, eq=False)
class Number:
    """An integer in each state, with bounds that follow from the rule alone. They allow narrow, and so quick, types."""

    array: Numbers  # [n_states], or a scalar if it is the same in all
    lowest: int
    highest: int

    @classmethod
    def of(cls, array: Numbers | int, lowest: int, highest: int) -> "Number":
        """With `array` in the narrowest type that the bounds allow."""
        return cls(np.asarray(array).astype(type_for(lowest, highest), copy=False), lowest, highest)

    @classmethod
    def of_flags(cls, flags: Flags) -> "Number":
        """1 where `flags` are true, and otherwise 0."""
        return cls(np.asarray(flags).view(np.int8), 0, 1)


Value: TypeAlias = "Number | tuple[Value, ...]"


def type_for(*bounds: int) -> type[np.signedinteger]:
    """The narrowest type that holds `bounds` and their negatives."""
    size = max(map(abs, bounds))
    return next((kind for most, kind in _TYPES if size <= most), np.int64)


def leaves(value: Value) -> Iterator[Number]:
    """Its numbers, in the order in which Python compares them."""
    if isinstance(value, Number):
        yield value
    else:
        for item in value:
            yield from leaves(item)


def shape_of(value: Value) -> object:
    """None for a number, and for a tuple the shapes of its items."""
    return None if isinstance(value, Number) else tuple(map(shape_of, value))


def is_true(value: Value) -> Flags:
    """Where Python takes it as true."""
    return np.asarray(value.array != 0 if isinstance(value, Number) else len(value) > 0)


def is_less(one: Value, other: Value) -> Flags:
    """Where `one` sorts before `other`, which has its shape."""
    less = np.asarray(False)
    for own, theirs in reversed(list(zip(leaves(one), leaves(other), strict=True))):
        less = (own.array < theirs.array) | ((own.array == theirs.array) & less)
    return less


def is_equal(one: Value, other: Value) -> Flags:
    """Where they are equal. They have one shape."""
    equal = np.asarray(True)
    for own, theirs in zip(leaves(one), leaves(other), strict=True):
        equal = equal & (own.array == theirs.array)
    return equal


def choose(condition: Flags, yes: Value, no: Value) -> Value:
    """`yes` where the `condition` holds, and elsewhere `no`, which has its shape."""
    if isinstance(yes, Number) and isinstance(no, Number):
        lowest = min(yes.lowest, no.lowest)
        highest = max(yes.highest, no.highest)
        one, other = (own.array.astype(type_for(lowest, highest), copy=False) for own in (yes, no))
        return Number.of(other ^ ((one ^ other) * condition), lowest, highest)  # np.where would branch, and be slow
    assert isinstance(yes, tuple) and isinstance(no, tuple)
    return tuple(choose(condition, *pair) for pair in zip(yes, no, strict=True))


def ordered(one: Value, other: Value) -> tuple[Value, Value]:
    """The lesser and the greater of two values of one shape."""
    if isinstance(one, Number) and isinstance(other, Number):
        kind = type_for(one.lowest, one.highest, other.lowest, other.highest)
        arrays = one.array.astype(kind, copy=False), other.array.astype(kind, copy=False)
        return (
            Number(np.minimum(*arrays), min(one.lowest, other.lowest), min(one.highest, other.highest)),
            Number(np.maximum(*arrays), max(one.lowest, other.lowest), max(one.highest, other.highest)),
        )
    is_swapped = is_less(other, one)
    return choose(is_swapped, other, one), choose(is_swapped, one, other)


def sorting_network(count: int) -> Iterator[tuple[int, int]]:
    """The couples of places to order in turn, so that any `count` items end sorted (Batcher's merge exchange)."""
    top = 1 << max(count - 1, 0).bit_length() >> 1
    stride = top
    while stride:
        limit = top
        side = 0
        distance = stride
        while distance:
            yield from ((place, place + distance) for place in range(count - distance) if place & stride == side)
            distance = limit - stride
            limit >>= 1
            side = stride
        stride >>= 1
