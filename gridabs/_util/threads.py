"""Running compiled agents side by side."""

import os
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from gridabs._util import checks

MAX_WORKERS = 1024


class Cancellable(Protocol):
    """Work that another thread can end."""

    cancelled: bool


Worker = TypeVar("Worker", bound=Cancellable)


def worker_count(workers: int | None = None) -> int:
    """`workers`, checked; by default the cores that this process may use."""
    if workers is not None:
        return checks.whole("workers", workers, 1, MAX_WORKERS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_all(agents: Sequence[Worker], work: Callable[[Worker], None]) -> None:
    """Run the first agent here, where Ctrl-C arrives, and each other on a thread of its own."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(len(agents)) as pool:
        try:
            others = [pool.submit(work, agent) for agent in agents[1:]]
            work(agents[0])
            for other in others:
                other.result()
        finally:
            for agent in agents:
                agent.cancelled = True
