"""Reading the translator's output: variables with finitely many values, and operators over them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from gridabs.errors import LimitError

MAX_OPERATORS = 300_000

Assignment: TypeAlias = tuple[int, int]  # a variable and a value
Condition: TypeAlias = tuple[Assignment, ...]


class Variable(NamedTuple):
    """At most one of its facts is true."""

    facts: list[str | None]  # by value; None for the value under which none is
    layer: int  # in which it is derived, or -1
    initial: int  # of a derived one, the value that it has unless a rule applies


class Effect(NamedTuple):
    """An assignment under a condition: part of an operator, or a rule for a derived variable."""

    condition: Condition
    variable: int
    value: int


class Operator(NamedTuple):
    """A ground action. One with a disjunction in its precondition becomes several."""

    name: str
    arguments: list[str]
    precondition: Condition
    effects: list[Effect]


class Translation(NamedTuple):
    """All that the translator found, but for its goal and its mutexes."""

    variables: list[Variable]
    operators: list[Operator]
    rules: list[Effect]


def read(text: str) -> Translation:
    """The contents of a file in version 3 of the translator's format."""
    variables = []
    initial = next(_sections(text, "state"))
    for (_, layer, _, *values), value in zip(_sections(text, "variable"), initial, strict=True):
        variables.append(Variable([_fact(value) for value in values], int(layer), int(value)))
    if text.count("\nbegin_operator\n") > MAX_OPERATORS:
        raise LimitError(f"the problem has more than {MAX_OPERATORS:,} ground actions, which is the limit")
    rules = []
    for _, *conditions, head in _sections(text, "rule"):
        variable, _, derived = map(int, head.split())
        rules.append(Effect(tuple(map(_assignment, conditions)), variable, derived))
    return Translation(variables, list(map(_operator, _sections(text, "operator"))), rules)


def _sections(text: str, kind: str) -> Iterator[list[str]]:
    for rest in text.split(f"\nbegin_{kind}\n")[1:]:
        yield rest[: rest.index(f"\nend_{kind}")].split("\n")


def _fact(value: str) -> str | None:
    """`Atom on(a, b)` as `(on a b)`."""
    if not value.startswith("Atom "):
        return None
    predicate, _, arguments = value.removeprefix("Atom ")[:-1].partition("(")
    return f"({' '.join([predicate, *filter(None, arguments.split(', '))])})"


def _operator(lines: list[str]) -> Operator:
    name, *arguments = lines[0].split()
    end = 2 + int(lines[1])
    changes = list(map(_change, lines[end + 1 : -1]))
    precondition = (*map(_assignment, lines[2:end]), *{before for before, _ in changes if before[1] >= 0})
    return Operator(name, arguments, precondition, [effect for _, effect in changes])


# Operators have most of their lines in common, so these two are cached.
@lru_cache(maxsize=2**16)
def _assignment(line: str) -> Assignment:
    variable, value = line.split()
    return int(variable), int(value)


@lru_cache(maxsize=2**16)
def _change(line: str) -> tuple[Assignment, Effect]:
    """The value that a variable must have before, or -1 for any; and the effect on it."""
    _, *condition, variable, before, after = map(int, line.split())
    return (variable, before), Effect(tuple(zip(condition[::2], condition[1::2], strict=True)), variable, after)
