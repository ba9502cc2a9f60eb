"""Keeping every lane full, and writing what comes back."""

import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from gridabs._util.progress import Progress
from gridabs._util.secrets import redact
from gridabs.errors import Cause, GridAbsError, ServerError
from gridabs.study.design.plugins import Plugin, server_of
from gridabs.study.execution.backlog import Backlog
from gridabs.study.execution.pools import Pool
from gridabs.study.execution.tasks import Outcome, Result, SampleTask, Task
from gridabs.study.rows import cause_text
from gridabs.study.store import Store

log = logging.getLogger("gridabs.study")

# Results that are quick to make again share a commit, at most this much later.
COMMIT_SECONDS = 0.5
# A server counts as down when this many tasks in a row fail for one of these causes.
MAX_FAULTS_IN_A_ROW = 5
_SERVER_CAUSES = [cause_text(cause) for cause in (Cause.TIMEOUT, Cause.BUSY, Cause.DISCONNECTED, Cause.SERVER_ERROR)]

# The stages overlap. Progress shows the first that has work left, as each has a pace of its own.
_ASKING = "asking models"
_SAMPLING = "sampling"
_PLAYING = "playing"


class _Service(NamedTuple):
    """A model on a server. One can be down while the server serves others."""

    lane: str
    model: str | None


class Dispatcher:
    """Works a backlog off through a pool, into a store."""

    def __init__(self, store: Store, backlog: Backlog, pool: Pool) -> None:
        self.samples_done = 0
        self.plays_done = 0
        self._store = store
        self._backlog = backlog
        self._pool = pool
        self._waiting: dict[tuple[str, ...], deque[Task]] = defaultdict(deque)  # by `_places`
        self._busy: Counter[str] = Counter()  # by lane
        self._running: set[int] = set()  # seeds; a task waits for another with its seed, to reuse the replies
        self._down: set[_Service] = set()
        self._faults_in_a_row: Counter[_Service] = Counter()
        self._accepted = backlog.accepted()
        self._held: dict[Plugin, list[tuple[Task, Result]]] = defaultdict(list)
        self._given: Counter[Plugin] = Counter()  # tasks so far
        # By stage.
        self._tasks_left: Counter[str] = Counter()
        self._total_cost: dict[str, float] = defaultdict(float)
        self._spent_cost: dict[str, float] = defaultdict(float)
        self._enqueue([*backlog.samples, *backlog.plays])

    def finish(self, progress: Progress | None) -> None:
        """Run until no task is left."""
        committed_at = time.monotonic()
        while self._tasks_left.total():
            self._fill_lanes()
            if progress is not None:
                stage = next(stage for stage in (_ASKING, _SAMPLING, _PLAYING) if self._tasks_left[stage])
                progress(stage, self._spent_cost[stage], self._total_cost[stage])
            if finished := self._pool.wait(COMMIT_SECONDS):
                self._receive(*finished)
            if time.monotonic() > committed_at + COMMIT_SECONDS:
                self._store.commit()
                committed_at = time.monotonic()

    def _enqueue(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            self._waiting[_places(task)].append(task)
            self._given[task.plugin] += 1
            self._tasks_left[_stage(task)] += 1
            self._total_cost[_stage(task)] += task.cost

    def _fill_lanes(self) -> None:
        for tasks in self._waiting.values():
            while tasks and tasks[0].seed not in self._running:
                lanes = self._lanes_up(tasks[0])
                if not lanes:
                    model = tasks[0].plugin.model
                    raise ServerError(f"no server is left for {model}; the same command resumes the study")
                free = [lane for lane in lanes if self._busy[lane] < self._room(tasks[0], lane)]
                if not free:
                    break
                lane = min(free, key=self._busy.__getitem__)
                self._busy[lane] += 1
                self._running.add(tasks[0].seed)
                self._pool.submit(tasks.popleft(), lane)

    def _room(self, task: Task, lane: str) -> int:
        """Plug-ins that share a server may differ in how many calls at once they allow."""
        return _places(task).count(lane) if lane in self._pool.slots else self._pool.capacity(lane)

    def _lanes_up(self, task: Task) -> list[str]:
        return [lane for lane in task.plugin.lanes if (lane, task.plugin.model) not in self._down]

    def _receive(self, task: Task, lane: str, outcome: Outcome) -> None:
        self._busy[lane] -= 1
        self._running.remove(task.seed)
        if task.plugin.model and isinstance(outcome, Result):
            outcome = self._count_faults(task, lane, outcome)
        if isinstance(outcome, ServerError):
            self._fail_over(task, lane, outcome)
        elif isinstance(outcome, GridAbsError):
            raise outcome
        elif task.plugin in self._accepted or not task.plugin.model:
            self._write(task, outcome)
        else:
            self._hold(task, outcome)

    def _hold(self, task: Task, result: Result) -> None:
        """Rejections are no results until the server has shown that it takes some call of this plug-in."""
        held = self._held[task.plugin]
        held.append((task, result))
        if result.row.cause != cause_text(Cause.REJECTED):
            self._accepted.add(task.plugin)
            for one in self._held.pop(task.plugin):
                self._write(*one)
        elif len(held) == min(MAX_FAULTS_IN_A_ROW, self._given[task.plugin]):
            raise ServerError(
                f"the server rejects every call of {task.plugin.label}: {result.row.error}. "
                "The study has stopped; the same command resumes it."
            )

    def _write(self, task: Task, result: Result) -> None:
        for row in result.supporting:
            self._store.add(row)
        self._store.add(result.row)
        if task.plugin.commit_each:
            self._store.commit()
        self._tasks_left[_stage(task)] -= 1
        self._spent_cost[_stage(task)] += task.cost
        if isinstance(task, SampleTask):
            self.samples_done += 1
            self._enqueue(self._backlog.after(task))
        else:
            self.plays_done += 1

    def _count_faults(self, task: Task, lane: str, result: Result) -> Outcome:
        """`result`, or an error in its place if it holds one fault of the server too many."""
        service = _Service(lane, task.plugin.model)
        if result.row.cause in _SERVER_CAUSES:
            self._faults_in_a_row[service] += 1
        else:
            self._faults_in_a_row[service] = 0
        if self._faults_in_a_row[service] < MAX_FAULTS_IN_A_ROW:
            return result
        server = redact(lane, key="base_url") if server_of(lane) else f"the server of {task.plugin.model}"
        return ServerError(
            f"{server} seems to be down, after {self._faults_in_a_row[service]} failures in a row "
            f"(--retry-failed redoes the earlier ones): {result.row.error}"
        )

    def _fail_over(self, task: Task, lane: str, error: ServerError) -> None:
        service = _Service(lane, task.plugin.model)
        is_news = service not in self._down
        self._down.add(service)
        if not self._lanes_up(task):
            raise ServerError(f"{str(error).rstrip('.')}. The study has stopped; the same command resumes it.")
        if is_news:
            log.warning("%s. The other servers take its calls.", str(error).rstrip("."))
        self._waiting[_places(task)].appendleft(task)


def _places(task: Task) -> tuple[str, ...]:
    """The lanes that can take `task`, each once for every call that it may make there at once."""
    return task.plugin.lanes * task.plugin.concurrency


def _stage(task: Task) -> str:
    if task.plugin.model:
        return _ASKING
    return _SAMPLING if isinstance(task, SampleTask) else _PLAYING
