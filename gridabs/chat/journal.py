"""A hook that lets an interrupted experiment reuse its finished calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol


class Journal(Protocol):
    """A store of JSON-able replies. A key is a hash of the request, whichever server answers it."""

    def get(self, key: str, /) -> dict[str, Any] | None: ...

    def put(self, key: str, reply: dict[str, Any], /) -> object: ...


class Memory(dict[str, dict[str, Any]]):
    """A journal that lasts as long as the process."""

    def put(self, key: str, reply: dict[str, Any], /) -> None:
        self[key] = reply


current: ContextVar[Journal | None] = ContextVar("journal", default=None)


@contextmanager
def journaling(journal: Journal) -> Iterator[None]:
    """In this block and thread, each finished call goes into `journal`, and none that it holds is made again."""
    token = current.set(journal)
    try:
        yield
    finally:
        current.reset(token)
