"""The features of a model that has only coordinates or facts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gridabs._util.arrays import Flags, Ints, read_only
from gridabs.features.facts import fact_names, holds
from gridabs.features.table import Constants, Features


class FeatureViews(Features):
    """`row` and `column` from coordinates, and 0 or 1 for each fact, such as `on_a_b`. Each is made when it is read."""

    def __init__(self, coordinates: Ints | None, walls: Flags | None, facts: Sequence[Sequence[str]] | None) -> None:
        self.implied = True
        self._names = {}
        self._coordinates = coordinates
        self._walls = walls
        self._facts = facts

    @property
    def constants(self) -> Mapping[str, float]:
        """A map's `rows` and `columns`, and its `size` if they are equal."""
        if self._walls is None:
            return Constants({})
        rows, columns = self._walls.shape
        size = {"size": rows} if rows == columns else {}
        return Constants({"rows": rows, "columns": columns, **size})

    def __getitem__(self, name: str) -> Ints:
        source = self._sources[name]
        if isinstance(source, str):
            return read_only(holds(self._facts or (), source).astype(np.int32))
        return source

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureViews, (self._coordinates, self._walls, self._facts)

    def describe(self, state: int) -> list[str]:
        """The facts that hold in `state`; without facts, its row and column."""
        return super().describe(state) if self._facts is None else list(self._facts[state])

    @cached_property
    def _sources(self) -> dict[str, Ints | str]:
        """By name, an array or a fact."""
        sources: dict[str, Ints | str] = {}
        if self._coordinates is not None:
            sources["row"], sources["column"] = self._coordinates.T
        for fact in fact_names(self._facts or ()):
            name = identifier(fact)
            while name in sources:
                name += "_"
            sources[name] = fact
        return sources


def identifier(text: str) -> str:
    """`(on a b)` as `on_a_b`."""
    name = re.sub(r"\W+", "_", text).strip("_")
    return name if name.isidentifier() else f"_{name}"
