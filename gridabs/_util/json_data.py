"""JSON-able data."""

import json
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

Json: TypeAlias = "bool | int | float | str | Sequence[Json] | Mapping[str, Json] | None"


def plain(value: object) -> object:
    """What JSON can hold of a value that it does not know, such as one in a provider's record."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return repr(value)


def to_json(value: object) -> str:
    """Any value as compact JSON."""
    return json.dumps(value, default=plain, separators=(",", ":"), skipkeys=True)
