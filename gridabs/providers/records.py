"""Reading the entries that our providers put in a record. A user's provider may mean something else by their names."""

from collections.abc import Mapping
from typing import Any, TypedDict


class Checked(TypedDict):
    """A model on which a rule was checked, state by state."""

    map: str
    states: int
    exact: bool


def list_in(record: object, name: str) -> list[Any]:
    """The entry `name` if it is a list, and otherwise an empty one."""
    entry = record.get(name) if isinstance(record, Mapping) else None
    return entry if isinstance(entry, list) else []


def aids_of(record: object) -> list[str]:
    """The aids that a provider had, innermost first."""
    return [str(aid) for aid in list_in(record, "aids")]


def repairs_of(record: object) -> dict[str, int]:
    """How many of the states in a model's answer were unknown, repeated and forgotten."""
    repairs = record.get("repairs") if isinstance(record, Mapping) else None
    if isinstance(repairs, dict) and all(isinstance(count, int) for count in repairs.values()):
        return repairs
    return {}


def checked_of(record: object) -> list[Checked]:
    """The models on which a transferred rule was checked."""
    entries = list_in(record, "checked")
    if all(isinstance(entry, dict) and entry.keys() == Checked.__required_keys__ for entry in entries):
        return entries
    return []
