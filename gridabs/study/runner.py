"""Running a plan to its end, from wherever its store has got to."""

import logging
import platform
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import gridabs
from gridabs import checks
from gridabs.errors import GridAbsError, ServerError
from gridabs.evaluation.evaluating import Progress
from gridabs.evaluation.playing import MAX_WORKERS, all_cores
from gridabs.privacy import redact
from gridabs.study.backlog import Backlog, Estimate
from gridabs.study.design import Plan
from gridabs.study.maps import pack
from gridabs.study.plugins import server_of
from gridabs.study.pools import Pool, Threads
from gridabs.study.store import FILE, Store, StoreError, now, to_json
from gridabs.study.tasks import Outcome, Row, Task, scored

log = logging.getLogger("gridabs.study")

# Results that are quick to make again share a commit, at most this much later.
COMMIT_SECONDS = 0.5
# A server counts as down when this many tasks in a row fail for one of these causes.
MAX_FAULTS_IN_A_ROW = 5
_SERVER_CAUSES = ("timeout", "busy", "disconnected", "server error")
# They overlap. Progress shows the first that has work left, as each has a pace of its own.
_STAGES = ("asking models", "sampling", "playing")


@dataclass(frozen=True)
class Summary:
    """What a run did, and how many of the study's results are failures, this run's or not."""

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


def estimate(plan: Plan, out: str | Path | None = None, *, retry_failed: bool = False) -> Estimate:
    """The work that `run` would do. Nothing is written, and no server is asked."""
    folder = None if out is None else checks.path("out", out)
    with Store(folder) if folder is not None and (folder / FILE).is_file() else nullcontext() as store:
        return Backlog(checks.instance("plan", plan, Plan), store, retry_failed=retry_failed).estimate()


def run(
    plan: Plan,
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    retry_failed: bool = False,
    progress: Progress | None = None,
) -> Summary:
    """Do what the folder `out` lacks of `plan`, on `workers` threads or on the Dask cluster at `scheduler`."""
    checks.instance("plan", plan, Plan)
    checks.optional_function("progress", progress)
    workers = all_cores() if workers is None else checks.whole("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None:
        checks.require_extra("cluster", "distributed")
    with Store(checks.path("out", out), write=True) as store:
        _begin(plan, store)
        backlog = Backlog(plan, store, retry_failed=retry_failed)
        try:
            with closing(_pool(plan, store, workers, scheduler)) as pool:
                done = _Dispatcher(store, backlog, pool).finish(progress or (lambda stage, done, total: None))
        except BaseException:
            with suppress(StoreError):
                store.commit()
            raise
        store.commit()
        return Summary(done["samples"], done["plays"], *_failures(plan, store))


class _Dispatcher:
    """Keeps every lane full, and writes what comes back."""

    def __init__(self, store: Store, backlog: Backlog, pool: Pool) -> None:
        self.store, self.backlog, self.pool = store, backlog, pool
        self.waiting: dict[tuple[str, ...], deque[Task]] = defaultdict(deque)  # by the lanes that can take them
        self.busy: Counter[str] = Counter()
        self.down: set[tuple[str, str | None]] = set()  # a server, and the model that it failed to serve
        self.faults: Counter[tuple[str, str | None]] = Counter()  # in a row, by the same pairs
        self.running: set[int] = set()  # seeds; a task waits for another with its seed, to reuse the replies
        self.total: dict[str, float] = defaultdict(float)
        self.spent: dict[str, float] = defaultdict(float)
        self.left: Counter[str] = Counter()
        self.done: Counter[str] = Counter()
        self.committed_at = time.monotonic()
        self._enqueue(backlog.samples + backlog.plays)

    def finish(self, progress: Progress) -> Counter[str]:
        while self.left.total():
            self._fill_lanes()
            stage = next(stage for stage in _STAGES if self.left[stage])
            progress(stage, self.spent[stage], self.total[stage])
            if finished := self.pool.wait(COMMIT_SECONDS):
                self._receive(*finished)
            if time.monotonic() > self.committed_at + COMMIT_SECONDS:
                self.store.commit()
                self.committed_at = time.monotonic()
        return self.done

    def _enqueue(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            self.waiting[task.plugin.lanes].append(task)
            self.left[_stage(task)] += 1
            self.total[_stage(task)] += task.cost

    def _fill_lanes(self) -> None:
        for tasks in self.waiting.values():
            while tasks and tasks[0].seed not in self.running:
                free = [lane for lane in self._up(tasks[0]) if self.busy[lane] < self.pool.capacity(lane)]
                if not free:
                    break
                lane = min(free, key=self.busy.__getitem__)
                self.busy[lane] += 1
                self.running.add(tasks[0].seed)
                self.pool.submit(tasks.popleft(), lane)

    def _up(self, task: Task) -> list[str]:
        lanes = [lane for lane in task.plugin.lanes if (lane, task.plugin.model) not in self.down]
        if not lanes:
            raise ServerError(f"no server is left for {task.plugin.model}; the same command resumes the study")
        return lanes

    def _receive(self, task: Task, lane: str, outcome: Outcome) -> None:
        self.busy[lane] -= 1
        self.running.remove(task.seed)
        if task.plugin.model and isinstance(outcome, dict):
            outcome = self._breakdown(task, lane, outcome["samples" if task.is_sample else "plays"]) or outcome
        if isinstance(outcome, ServerError):
            self._fail_over(task, lane, outcome)
            return
        if isinstance(outcome, GridAbsError):
            raise outcome
        for table, row in outcome.items():
            self.store.add(table, row)
        if task.plugin.precious:
            self.store.commit()
        self.left[_stage(task)] -= 1
        self.done["samples" if task.is_sample else "plays"] += 1
        self.spent[_stage(task)] += task.cost
        if task.is_sample:
            self._enqueue(self.backlog.after(task))

    def _breakdown(self, task: Task, lane: str, row: Row) -> ServerError | None:
        """Count the server's faults, and give the error if `row` holds one too many."""
        pair = lane, task.plugin.model
        self.faults[pair] = self.faults[pair] + 1 if row.get("cause") in _SERVER_CAUSES else 0
        if self.faults[pair] < MAX_FAULTS_IN_A_ROW:
            return None
        return ServerError(
            f"{redact(lane, key='base_url')} seems to be down, after {self.faults[pair]} failures in a row "
            f"(--retry-failed redoes the earlier ones): {row['error']}"
        )

    def _fail_over(self, task: Task, lane: str, error: ServerError) -> None:
        known = (lane, task.plugin.model) in self.down
        self.down.add((lane, task.plugin.model))
        if all((other, task.plugin.model) in self.down for other in task.plugin.lanes):
            raise ServerError(f"{str(error).rstrip('.')}. The study has stopped; the same command resumes it.")
        if not known:
            log.warning("%s. The other servers take its calls.", str(error).rstrip("."))
        self.waiting[task.plugin.lanes].appendleft(task)


def _stage(task: Task) -> str:
    return _STAGES[0 if task.plugin.model else 1 if task.is_sample else 2]


def _pool(plan: Plan, store: Store, workers: int, scheduler: str | None) -> Pool:
    models = {map_.key: map_.mdp for map_ in plan.maps}
    slots: Counter[str] = Counter()
    for plugin in plan.providers + plan.planners:
        slots |= Counter(filter(server_of, plugin.lanes))
    if scheduler is None:
        return Threads(store, models, slots, workers)
    from gridabs.study.cluster import Cluster

    return Cluster(store, models, slots, scheduler)


def _begin(plan: Plan, store: Store) -> None:
    """Make `plan` the one that reports show, with all that they need of its maps."""
    for map_ in plan.maps:
        if not store.rows("SELECT 1 FROM maps WHERE key = ?", map_.key):
            store.add("maps", {"key": map_.key, "arrays": pack(map_.mdp)})
            for control in map_.controls().values():
                store.add("groupings", scored(map_.key, map_.mdp, control))
    versions = {"gridabs": gridabs.__version__, "python": platform.python_version(), "system": platform.platform()}
    versions |= {name: metadata.version(name) for name in ("numpy", "scipy", "gymnasium", "langchain-ollama")}
    store.add("runs", {"started_at": now(), "plan": to_json(plan.describe()), "versions": to_json(versions)})
    store.commit()


def _failures(plan: Plan, store: Store) -> tuple[int, int]:
    counts, sweeps = {series.key: series.count for series in plan.series}, {sweep.key for sweep in plan.sweeps}
    samples = store.rows("SELECT series, number FROM samples GROUP BY series, number HAVING count(grouping) = 0")
    plays = store.rows("SELECT sweep FROM plays WHERE error IS NOT NULL")
    return sum(number < counts.get(key, 0) for key, number in samples), sum(key in sweeps for (key,) in plays)
