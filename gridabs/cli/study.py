"""`gridabs study`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridabs.errors import InputError

if TYPE_CHECKING:
    from gridabs.study import Plan

LOG_SECONDS = 60

study = typer.Typer(no_args_is_help=True, help="Run a whole study, and report on it.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder for the results. The same command resumes.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only print the calls, tokens and episodes that are left.")]
Workers = Annotated[int | None, typer.Option(help="Threads that play; all cores unless given.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")]


@study.command()
def run(
    settings: Annotated[
        Path, typer.Argument(metavar="SETTINGS", help="A study's YAML file, or the thesis's config.yml.")
    ],
    out: Out = None,
    dry_run: DryRun = False,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Try failed samples and plays again.")] = False,
    model: Annotated[
        list[str] | None, typer.Option(help="Ask this model instead of the file's. Repeat it for more.")
    ] = None,
    server: Annotated[
        list[str] | None,
        typer.Option(
            "--server", "--base-url", metavar="URL", help="Call this server instead. Repeat it to share the calls."
        ),
    ] = None,
    concurrency: Annotated[
        int | None, typer.Option(help="Calls at once to each server, instead of the file's.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run what is left of the study that SETTINGS describes."""
    from gridabs.study import plan

    planned = plan(settings, models=model, servers=server, concurrency=concurrency)
    _carry_out(planned, out, dry_run, workers, scheduler, retry_failed)


@study.command("import")
def import_(
    thesis: Annotated[
        Path, typer.Argument(metavar="THESIS_DIR", help="The thesis's repository, or its outputs folder.")
    ],
    out: Out = None,
    dry_run: DryRun = False,
    episodes: Annotated[int | None, typer.Option(help="Episodes for each play, instead of the thesis's.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Score and play the thesis's published answers, which needs no model."""
    from gridabs.study import plan_import

    _carry_out(plan_import(thesis, episodes=episodes), out, dry_run, workers, scheduler, retry_failed=False)


@study.command()
def report(
    folder: Folder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it; DIR/report.html unless given.")
    ] = None,
) -> None:
    """Write the study's report as one HTML file."""
    from gridabs import study

    print(study.report(folder, out))


@study.command()
def export(
    folder: Folder, out: Annotated[Path, typer.Option(metavar="CSV_DIR", help="The folder for the files.")]
) -> None:
    """Write the study's tables as CSV files."""
    from gridabs import study

    results = study.results(folder)
    print(*results.export(out), sep="\n")
    if any(results.missing()):
        print("The study is unfinished, so these tables are partial.", file=sys.stderr)


def _carry_out(
    plan: "Plan", out: Path | None, dry_run: bool, workers: int | None, scheduler: str | None, retry_failed: bool
) -> None:
    from gridabs import study

    if dry_run:
        print(f"{plan}\nLeft to run:\n{study.estimate(plan, out, retry_failed=retry_failed, ask_servers=True)}")
        return
    if out is None:
        raise InputError("name a folder for the results with --out DIR, or ask for a --dry-run")
    try:
        with _progress() as progress:
            summary = study.run(
                plan, out, workers=workers, scheduler=scheduler, retry_failed=retry_failed, progress=progress
            )
    except KeyboardInterrupt:
        print("Stopped. The same command resumes the study.", file=sys.stderr)
        raise typer.Exit(130) from None
    print(summary)
    if (summary.failed_samples or summary.failed_plays) and not plan.imported:
        print("--retry-failed tries them again.")
    print(f"Next: gridabs study report {out}")


@contextmanager
def _progress() -> Iterator[Callable[[str, float, float], None]]:
    """Show the time left: as a bar on a terminal, and as a line a minute in a job's log.

    The pace is taken over the whole stage. Rich's own looks back 30 s, which one reply can outlast.
    """
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[text]}"))
    starts: dict[str, tuple[float, float]] = {}
    due = time.monotonic() + (0 if console.is_terminal else 5)

    def show(stage: str, done: float, total: float) -> None:
        nonlocal due
        now = time.monotonic()
        since, before = starts.setdefault(stage, (now, done))
        if now < due:
            return
        if done > before:
            left = timedelta(seconds=round((now - since) * (total - done) / (done - before)))
            text = f"{done / total:.0%}, {left} left"
        else:
            text = f"{done / total:.0%}, waiting for the first result"
        due = now + (0.1 if console.is_terminal else LOG_SECONDS)
        bar.update(task, description=stage, completed=done, total=total, text=text)
        if not console.is_terminal:
            print(f"{stage}: {text}", file=sys.stderr, flush=True)

    bar = Progress(*columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=False)
    task = bar.add_task("starting", total=None, text="")
    with bar if console.is_terminal else nullcontext():
        yield show
