"""Running a plan to its end, from wherever its store has got to."""

import platform
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from gridabs._util import checks
from gridabs._util.json_data import to_json
from gridabs._util.progress import Progress
from gridabs._util.threads import worker_count
from gridabs._version import __version__
from gridabs.errors import StoreError
from gridabs.evaluation.jobs import score_once
from gridabs.study.design.plans import Plan
from gridabs.study.design.plugins import DEFAULT_SERVER
from gridabs.study.execution.backlog import Backlog, Estimate
from gridabs.study.execution.dispatcher import Dispatcher
from gridabs.study.execution.pools import Pool, Threads
from gridabs.study.execution.tasks import grouping_row
from gridabs.study.migration import upgrade
from gridabs.study.packing import pack
from gridabs.study.rows import MapRow, RunRow, now
from gridabs.study.store import FILE, Store


@dataclass(frozen=True)
class Summary:
    """What a run did.

    Attributes:
        samples: The samples that it drew.
        plays: The plays that it made.
        failed_samples: The study's samples that are failures, from this run or an earlier one.
        failed_plays: Likewise, its plays.
    """

    samples: int
    plays: int
    failed_samples: int
    failed_plays: int

    def __str__(self) -> str:
        text = f"Ran {self.samples:,} samples and {self.plays:,} plays; the study is complete."
        if self.failed_samples or self.failed_plays:
            text += f" It holds {self.failed_samples:,} failed samples and {self.failed_plays:,} failed plays;"
            text += " `gridabs study report` shows their causes."
        return text


def estimate(
    plan: Plan, out: str | Path | None = None, *, retry_failed: bool = False, ask_servers: bool = False
) -> Estimate:
    """Count the work that `run` would do. Nothing is written, and no model is called.

    Args:
        plan: As for `run`.
        out: The study's folder, if it has one.
        retry_failed: As for `run`.
        ask_servers: Whether to ask servers for their models' context windows, to see which prompts cannot fit.

    Returns:
        The samples, calls, tokens, plays and episodes that are left.
    """
    checks.instance("plan", plan, Plan)
    folder = None if out is None else checks.path("out", out)
    has_store = folder is not None and (folder / FILE).is_file()
    with Store(folder if has_store else None) as store:
        upgrade(store)
        return Backlog(plan, store, retry_failed=retry_failed).estimate(ask_servers)


def run(
    plan: Plan,
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    retry_failed: bool = False,
    progress: Progress | None = None,
) -> Summary:
    """Do what a study's folder lacks of a plan.

    Args:
        plan: What `plan` or `plan_import` made of the settings.
        out: The folder, which is made if there is none.
        workers: The threads that play; all cores unless given.
        scheduler: The address of a Dask cluster to run on instead.
        retry_failed: Whether to try failed samples and plays again.
        progress: Called with the stage, the work done in it, and its total.

    Returns:
        What was done, and how many results are failures.
    """
    checks.instance("plan", plan, Plan)
    checks.optional_function("progress", progress)
    workers = worker_count(workers)
    if scheduler is not None:
        checks.require_extra("cluster", "distributed")
    with Store(checks.path("out", out), write=True) as store:
        store.check_pages()
        upgrade(store)
        _begin(plan, store)
        backlog = Backlog(plan, store, retry_failed=retry_failed)
        try:
            with closing(_pool(plan, store, workers, scheduler)) as pool:
                dispatcher = Dispatcher(store, backlog, pool)
                dispatcher.finish(progress)
        except BaseException:
            with suppress(StoreError):
                store.commit()
            raise
        store.commit()
        return Summary(dispatcher.samples_done, dispatcher.plays_done, *_count_failures(plan, store))


def _pool(plan: Plan, store: Store, workers: int, scheduler: str | None) -> Pool:
    models = {map_.key: map_.mdp for map_ in plan.maps}
    slots: Counter[str] = Counter()  # a server that is listed twice takes two calls at once
    for plugin in plan.providers + plan.planners:
        # On a cluster, each worker has a default Ollama of its own.
        if plugin.has_servers and (scheduler is None or plugin.lanes != (DEFAULT_SERVER,)):
            slots |= Counter(plugin.lanes * plugin.concurrency)
    if scheduler is None:
        return Threads(store, models, slots, workers)
    from gridabs.study.execution.cluster import Cluster

    return Cluster(store, models, slots, scheduler)


def _begin(plan: Plan, store: Store) -> None:
    """Make `plan` the one that reports show, with all that they need of its maps."""
    for map_ in plan.maps:
        if store.has_map(map_.key):
            continue
        store.add(MapRow(map_.key, pack(map_.mdp)))
        for control in map_.controls().values():
            if control is not None:
                store.add(grouping_row(map_.key, control, score_once(map_.mdp, control)))
    versions = {"gridabs": __version__, "python": platform.python_version(), "system": platform.platform()}
    versions |= {name: metadata.version(name) for name in ("numpy", "scipy", "gymnasium", "langchain-ollama")}
    store.add(RunRow(now(), to_json(plan.record()), to_json(versions)))
    store.commit()


def _count_failures(plan: Plan, store: Store) -> tuple[int, int]:
    """The failed samples and the failed plays. The store may also hold those of earlier plans."""
    counts = {series.key: series.count for series in plan.series}
    sweeps = {sweep.key for sweep in plan.sweeps + plan.trials}
    samples = [number for series, number in store.failed_samples() if number < counts.get(series, 0)]
    plays = [grouping for sweep, grouping in store.failed_plays() if sweep in sweeps]
    return len(samples), len(plays)
