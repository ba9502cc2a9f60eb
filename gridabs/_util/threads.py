"""Running work side by side."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from typing import Protocol, TypeVar

from gridabs._util import checks

T = TypeVar("T")

MAX_WORKERS = 1024
MAX_CONCURRENCY = 256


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


def checked_concurrency(concurrency: int | None) -> int | None:
    """Return `concurrency` if it is None, or a number of calls that may run at once."""
    return None if concurrency is None else checks.whole("concurrency", concurrency, 1, MAX_CONCURRENCY)


def in_order(job: Callable[[int], T], count: int, threads: int) -> Iterator[T]:
    """`job(0)`, `job(1)` and so on. The threads are daemons, so that Ctrl-C does not wait for a reply."""
    from concurrent.futures import Future

    if threads == 1:
        yield from map(job, range(count))
        return
    futures: list[Future[T]] = [Future() for _ in range(count)]
    waiting = iter(list(enumerate(futures)))  # shared, so that each thread takes the next

    def serve() -> None:
        for number, future in waiting:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job(number))
                except BaseException as error:
                    future.set_exception(error)

    try:
        for _ in range(min(threads, count)):
            threading.Thread(target=copy_context().run, args=(serve,), daemon=True).start()
        for future in futures:
            yield future.result()
    finally:
        for future in futures:
            future.cancel()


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
