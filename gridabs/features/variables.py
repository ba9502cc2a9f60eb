"""The variables of a planning problem as its features."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from keyword import iskeyword
from typing import Any

from gridabs._util.arrays import Ints, read_only
from gridabs.features.facts import Facts, Field
from gridabs.features.table import Features
from gridabs.features.views import identifier


class Variables(Features):
    """One of a single fact is 0 or 1, and any other's values are named by its facts. Each is made when it is read."""

    def __init__(self, facts: Facts) -> None:
        self.implied = True
        self._facts = facts
        self._fields: dict[str, Field] = {}
        self._names = {}
        for field, own in facts.variables.items():
            name = _name([fact[1:-1].split() for fact in own if fact])
            while name in self._fields or iskeyword(name):
                name += "_"
            self._fields[name] = field
            if not self._is_flag(field):
                self._names[name] = tuple(fact or "none" for fact in own)

    def __getitem__(self, name: str) -> Ints:
        field = self._fields[name]
        values = self._facts.values(field)
        return read_only(1 - values if self._is_flag(field) else values)

    def __contains__(self, name: object) -> bool:
        return name in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return Variables, (self._facts,)

    def describe(self, state: int) -> list[str]:
        """The facts that hold in `state`."""
        return list(self._facts[state])

    def _is_flag(self, field: Field) -> bool:
        return list(self._facts.variables[field][1:]) == [None]


def _name(facts: list[list[str]]) -> str:
    """What most of the `facts` share: `at_truck` for where a truck is, and `on_what_a` for what is on a."""
    predicate, count = Counter(fact[0] for fact in facts).most_common(1)[0]
    if count == 1 and len(facts) > 1:
        shared = [word for word in facts[0][1:] if all(word in fact[1:] for fact in facts)]
        return identifier(" ".join([" or ".join(fact[0] for fact in facts[:3]), *shared]))
    columns = list(zip(*(fact for fact in facts if fact[0] == predicate), strict=True))
    while len(set(columns[-1])) > 1:
        columns.pop()
    return identifier(" ".join(column[0] if len(set(column)) == 1 else "what" for column in columns))
