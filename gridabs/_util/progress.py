"""A progress bar on the terminal, for work that turns out to be long."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float, float], object]
"""Told of the current stage, the work done in it, and its total."""

_current: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a `Progress`. Its bar appears once the work has taken a second. Work inside other work shares its bar."""
    if (outer := _current.get()) is not None:
        yield outer
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
        redirect_stdout=False,
    )
    task = bar.add_task("working", total=None)

    def report(stage: str, done: float, total: float) -> None:
        if stage != bar.tasks[0].description:
            bar.reset(task, description=stage)
        bar.update(task, completed=done, total=total)

    token = _current.set(report)
    delay = threading.Timer(1, bar.start)
    delay.start()
    try:
        yield report
    finally:
        _current.reset(token)
        delay.cancel()
        delay.join()
        if bar.live.is_started:
            bar.stop()
