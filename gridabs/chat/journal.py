"""A hook that lets an interrupted experiment reuse its finished calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from gridabs.errors import Record


class Journal(Protocol):
    """A store of JSON-able replies. A key is a hash of the request, whichever server answers it."""

    def get(self, key: str, /) -> Record | None:
        """The reply under `key`, or None."""

    def put(self, key: str, reply: Record, /) -> object:
        """Keep `reply` under `key`."""


class Memory(dict[str, Record]):
    """A journal that lasts as long as the process."""

    def put(self, key: str, reply: Record, /) -> None:
        """Keep `reply` under `key`."""
        self[key] = reply


current: ContextVar[Journal | None] = ContextVar("journal", default=None)


@contextmanager
def journaling(journal: Journal) -> Iterator[None]:
    """Keep each finished call, and make none again that is kept.

    Args:
        journal: Where the replies go.

    Yields:
        Nothing. It holds in this block and thread.
    """
    token = current.set(journal)
    try:
        yield
    finally:
        current.reset(token)
