"""Where tasks run. A lane is a resource that tasks queue for: the cores, the interpreter, or a model server."""

import queue
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from gridabs.mdp import MDP
from gridabs.study.design.plugins import CORES, INTERPRETER, server_of
from gridabs.study.execution.tasks import Journal, Outcome, Task
from gridabs.study.store import Store

# A play is cut into batches, between which it can be stopped, only if it is long enough to repay that.
_LONG_PLAY_COST = 10**7


class Finished(NamedTuple):
    """A task that has ended."""

    task: Task
    lane: str
    outcome: Outcome


class Pool(ABC):
    """Runs tasks.

    Args:
        store: Where their replies go.
        models: The maps, by key.
        slots: The calls that each named server takes at once.
    """

    def __init__(self, store: Store, models: Mapping[str, MDP], slots: Mapping[str, int]) -> None:
        self.store = store
        self.models = models
        self.slots = slots

    @abstractmethod
    def capacity(self, lane: str) -> int:
        """How many tasks `lane` should hold at once."""

    @abstractmethod
    def submit(self, task: Task, lane: str) -> None:
        """Start `task` in `lane`."""

    @abstractmethod
    def wait(self, seconds: float) -> Finished | None:
        """The next task to end, if one does in time."""

    @abstractmethod
    def close(self) -> None:
        """Give up on unfinished tasks, without waiting for them."""


class Threads(Pool):
    """Threads of this process. They are daemons, so that Ctrl-C does not wait for a reply."""

    def __init__(self, store: Store, models: Mapping[str, MDP], slots: Mapping[str, int], workers: int) -> None:
        super().__init__(store, models, slots)
        self._workers = workers
        self._waiting: dict[str, queue.SimpleQueue[tuple[Task, dict[str, str]] | None]] = {}
        self._threads: Counter[str] = Counter()
        self._finished: queue.SimpleQueue[Finished] = queue.SimpleQueue()
        self._closed = False

    def capacity(self, lane: str) -> int:
        # The cores get a stock of tasks, so that they do not idle while the store commits.
        return 16 * self._workers if lane == CORES else self.slots.get(lane, 1)

    def submit(self, task: Task, lane: str) -> None:
        waiting = self._waiting.setdefault(lane, queue.SimpleQueue())
        replies = {} if lane == CORES else self.store.replies_with_seed(task.seed)
        waiting.put((task, replies))
        if self._threads[lane] < (self._workers if lane == CORES else self.capacity(lane)):
            self._threads[lane] += 1
            threading.Thread(target=self._serve, args=(lane,), daemon=True).start()

    def wait(self, seconds: float) -> Finished | None:
        try:
            return self._finished.get(timeout=seconds)
        except queue.Empty:
            return None

    def close(self) -> None:
        self._closed = True
        for lane in self._threads.elements():
            self._waiting[lane].put(None)

    def _serve(self, lane: str) -> None:
        while (item := self._waiting[lane].get()) and not self._closed:
            task, replies = item
            journal = Journal(replies, partial(self.store.add_reply, task.key, task.seed))
            check = self._stop_if_closed if lane == INTERPRETER or task.cost > _LONG_PLAY_COST else None
            outcome = task.perform(self.models[task.map_key], server_of(lane), journal, check)
            self._finished.put(Finished(task, lane, outcome))

    def _stop_if_closed(self, episodes: int) -> None:
        if self._closed:
            raise InterruptedError
