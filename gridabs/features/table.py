"""The table of a model's features."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Ints, is_frozen, read_only
from gridabs.errors import InputError, LimitError

MAX_ENTRIES = 2**29  # of the matrix of all features


class Features(Mapping[str, Ints]):
    """Named parts of every state: each a read-only array of integers, [n_states] or [n_states, length].

    Args:
        arrays: From each name, an identifier, to whole numbers; or to text, which is numbered in sorted order.
        value_names: For any feature, what its values 0, 1, 2, ... are called.
        implied: Whether they follow from the rest of the model, so that a study need not tell models apart by them.

    Examples:
        >>> features = Features({"row": [0, 1], "lamp": [[0, 0], [1, 0]], "door": ["shut", "open"]})
        >>> features["door"].tolist(), features.describe(1)
        ([1, 0], ['row 1', 'lamp (1, 0)', 'door open'])
    """

    def __init__(
        self,
        arrays: Mapping[str, npt.ArrayLike],
        value_names: Mapping[str, Sequence[str]] | None = None,
        *,
        implied: bool = False,
    ) -> None:
        if not isinstance(arrays, Mapping) or not isinstance(value_names, Mapping | None):
            raise InputError("features must be a mapping from names to arrays", subject="features")
        self.implied = implied
        self._names = {name: tuple(map(str, checks.listed(name, own))) for name, own in (value_names or {}).items()}
        self._arrays = {check_name(name): self._read(name, values) for name, values in arrays.items()}
        if len({len(array) for array in self._arrays.values()}) > 1:
            raise InputError("features must all have one entry for each state", subject="features")

    @property
    def value_names(self) -> Mapping[str, tuple[str, ...]]:
        """For the features whose values have names: the name of 0, of 1, and so on."""
        return MappingProxyType(self._names)

    @property
    def constants(self) -> Mapping[str, float]:
        """The constants of a model that gives none of its own."""
        return Constants({})

    def __getitem__(self, name: str) -> Ints:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping) or list(self) != list(other):
            return False
        return all(np.array_equal(array, other[name]) for name, array in self.items())

    def __repr__(self) -> str:
        shapes = [name if array.ndim == 1 else f"{name}[{array.shape[1]}]" for name, array in self.items()]
        return f"<features: {', '.join(shapes) or 'none'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._restored, (self._arrays, self._names, self.implied)

    def describe(self, state: int) -> list[str]:
        """Each feature of `state` in words, such as `row 2`."""
        return [f"{name} {self.text(name, array[state].tolist())}" for name, array in self.items()]

    def text(self, name: str, value: int | list[int]) -> str:
        """A `value` of the feature `name`, in words where it has them."""
        if isinstance(value, list):
            return f"({', '.join(self.text(name, item) for item in value)})"
        names = self.value_names.get(name)
        return str(value) if names is None else names[value]

    def matrix(self) -> Ints:
        """[n_states, columns] All features side by side, in order. A vector takes a column for each item."""
        if not self:
            raise InputError("the model has no features; give it some with features=")
        if len(self) * len(next(iter(self.values()))) > MAX_ENTRIES:
            raise LimitError(f"the features have more than the limit of {MAX_ENTRIES:,} entries")
        return np.column_stack(list(self.values()))

    def columns(self) -> list[str]:
        """The name of each column of `matrix`, such as `lamp[2]`."""
        names = []
        for name, array in self.items():
            names += [name] if array.ndim == 1 else [f"{name}[{index}]" for index in range(array.shape[1])]
        return names

    @cached_property
    def places(self) -> Ints | None:
        """[n_states, bodies, 2] The cell of each body, if there are features `row` and `column`."""
        if "row" not in self or "column" not in self or self["row"].shape != self["column"].shape:
            return None
        if {"row", "column"} & self.value_names.keys():
            return None
        return read_only(np.stack([self["row"], self["column"]], axis=-1).reshape(len(self["row"]), -1, 2))

    @classmethod
    def _restored(cls, arrays: dict[str, Ints], names: dict[str, tuple[str, ...]], implied: bool) -> Self:
        return cls(arrays, names, implied=implied)

    def _read(self, name: str, values: npt.ArrayLike) -> Ints:
        try:
            given = np.asarray(values)
        except ValueError:
            raise InputError(f"the feature {name} must be equally long in every state") from None
        if given.dtype.kind in "UO":
            texts, codes = np.unique(given.astype(str), return_inverse=True)
            self._names[name] = tuple(texts.tolist())
            given = codes.reshape(given.shape)
        if given.ndim not in (1, 2) or given.dtype.kind not in "biuf" or not given.size:
            raise InputError(f"the feature {name} must have the shape [n_states] or [n_states, length]")
        with np.errstate(invalid="ignore"):
            array = given.astype(np.int32, copy=not is_frozen(given))
        if given.dtype != np.int32 and not np.array_equal(array, given):
            raise InputError(f"the feature {name} must hold whole numbers that fit in 32 bits, or text")
        if name in self._names and not 0 <= array.min() <= array.max() < len(self._names[name]):
            raise InputError(f"the feature {name} has values with no name")
        return read_only(array)


class Constants(Mapping[str, float]):
    """Plain numbers by name, which cannot be changed."""

    def __init__(self, values: Mapping[str, float]) -> None:
        if not isinstance(values, Mapping):
            raise InputError("constants must be a mapping from names to numbers", subject="constants")
        self._values = {check_name(name): _plain(name, value) for name, value in values.items()}

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


def check_name(name: object) -> str:
    """Return `name` if an expression could refer to it."""
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(f"a feature or a constant needs a name of letters, digits and _, not {name!r}")
    return name


def _plain(name: str, value: object) -> float:
    return int(value) if isinstance(value, numbers.Integral) else checks.real(name, value, -1e100)
