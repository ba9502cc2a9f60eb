"""Backing off together: all of a process's calls to one server heed what any of them is told."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

RECOVERY = 20  # calls that must succeed in a row before one more may run at once


@dataclass
class Turn:
    """One call's time at the server."""

    had_company: bool = False  # whether another call was under way at any time


class Traffic:
    """The calls that are under way at one server."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._turns: list[Turn] = []
        self._limit = math.inf
        self._successes = 0
        self._resume_at = 0.0

    @contextmanager
    def turn(self) -> Iterator[Turn]:
        """Wait for a place, and for the end of any pause."""
        own = Turn()
        with self._changed:
            self._changed.wait_for(lambda: len(self._turns) < self._limit)
            self._turns.append(own)
            for turn in self._turns if len(self._turns) > 1 else ():
                turn.had_company = True
        try:
            if (pause := self._resume_at - time.monotonic()) > 0:
                time.sleep(pause)
            yield own
        finally:
            with self._changed:
                self._turns = [turn for turn in self._turns if turn is not own]
                self._changed.notify_all()

    def busy(self, seconds: float) -> None:
        """The server has turned down a call that is still in its turn: pause all, and run fewer at once."""
        with self._changed:
            self._resume_at = max(self._resume_at, time.monotonic() + seconds)
            self._limit = max(min(self._limit, len(self._turns)) - 1, 1)
            self._successes = 0

    def served(self) -> None:
        """The server has taken a call."""
        with self._changed:
            self._successes += 1
            if self._successes % RECOVERY == 0:
                self._limit += 1


_traffic: dict[str, Traffic] = {}


def traffic_at(server: str) -> Traffic:
    """The one for `server`."""
    return _traffic.setdefault(server, Traffic())
