"""Every error that a user can cause."""

from collections.abc import Mapping
from typing import Any


class GridAbsError(Exception):
    """The base of all gridabs errors. `record` holds what is known of the failed work, as JSON-able data."""

    def __init__(self, message: str, record: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.record = record


class InputError(GridAbsError, ValueError):
    """An argument or a file is wrong."""


class LimitError(InputError):
    """The work is past a stated limit of size or of floating-point precision."""


class ProviderError(GridAbsError, ValueError):
    """A provider failed, or returned something that is not a partition. Another sample may succeed."""


class ServerError(GridAbsError):
    """A model server is down or lacks the model, so no further call can succeed."""
