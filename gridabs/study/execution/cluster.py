"""Running tasks on a Dask cluster. The workers never open the store: their replies come here to be written."""

# mypy: allow-untyped-calls

import contextlib
import queue
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import distributed

from gridabs._util.secrets import redact
from gridabs._version import __version__
from gridabs.errors import GridAbsError, Record, StoreError
from gridabs.mdp import MDP
from gridabs.study.design.dependence import key_of
from gridabs.study.design.plugins import INTERPRETER, server_of
from gridabs.study.design.recipes import Recipe, refresh
from gridabs.study.execution.pools import Finished, Pool
from gridabs.study.execution.tasks import Journal, Outcome, SampleTask, Task
from gridabs.study.keys import digest
from gridabs.study.packing import pack, unpack
from gridabs.study.store import Store

_interpreter = threading.Lock()  # a user's code need not be thread-safe


class Cluster(Pool):
    """The workers of the Dask scheduler at `address`."""

    def __init__(self, store: Store, models: Mapping[str, MDP], slots: Mapping[str, int], address: str) -> None:
        super().__init__(store, models, slots)
        self._address = redact(address)
        # The same for each run on this store, so that it finds the replies that came after the last run had ended.
        self._topic = "gridabs-" + digest(str(store.path.resolve()), store.runs()[0]["started_at"])
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()  # replies, and futures that are done
        self._running: dict[Any, tuple[Task, str]] = {}
        self._models: dict[str, Any] = {}
        self._journalled: set[str] = set()
        self._threads = 0
        self._counted_at = -float("inf")
        with self._talking():
            self._client = distributed.Client(address, set_as_default=False)
            self._client.subscribe_topic(self._topic, lambda event: self._events.put(event[1]))

    def capacity(self, lane: str) -> int:
        if lane in self.slots:
            return self.slots[lane]
        if time.monotonic() > self._counted_at + 5:  # workers come and go with the cluster's jobs
            with self._talking():
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return max(64, 4 * self._threads)

    def submit(self, task: Task, lane: str) -> None:
        with self._talking():
            if task.map_key not in self._models:
                # A task instead of scattered data, so that Dask can make it again when its worker dies.
                self._models[task.map_key] = self._client.submit(unpack, pack(self.models[task.map_key]))
            future = self._client.submit(
                _run,
                _Envelope(task, lane, self.store.replies_with_seed(task.seed), self._topic),
                self._models[task.map_key],
                key=f"gridabs-{uuid.uuid4().hex}",
                priority=1 if isinstance(task, SampleTask) else 0,
            )
        self._running[future] = task, lane
        future.add_done_callback(self._events.put)

    def wait(self, seconds: float) -> Finished | None:
        try:
            event = self._events.get(timeout=seconds)
        except queue.Empty:
            return None
        if not isinstance(event, distributed.Future):
            self._keep(*event)
            return None
        with self._talking():
            try:
                outcome = event.result(timeout=1)
            except TimeoutError:
                if event.done():  # slow to arrive
                    self._events.put(event)
                else:  # lost with its worker, and being done again
                    event.add_done_callback(self._events.put)
                return None
            task, lane = self._running.pop(event)
            if task.key in self._journalled:
                self._journalled.remove(task.key)
                self._client.set_metadata([self._topic, task.key], {})
        return Finished(task, lane, outcome)

    def close(self) -> None:
        try:
            while not self._events.empty():
                if not isinstance(event := self._events.get(), distributed.Future):
                    self._keep(*event)
        finally:
            self._client.close()

    def _keep(self, task: str, seed: int, request: str, reply: str) -> None:
        self.store.add_reply(task, seed, request, reply)
        self._journalled.add(task)

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except GridAbsError:
            raise
        except Exception as error:
            problem = redact(f"{type(error).__name__}: {error}")
            raise GridAbsError(f"the Dask cluster at {self._address} failed ({problem}); no result is lost") from None


class _Envelope:
    """A task on its way to a worker. It is no dataclass, which Dask would take apart and log."""

    def __init__(self, task: Task, lane: str, replies: dict[str, str], topic: str) -> None:
        self.task = task
        self.lane = lane
        self.replies = replies
        self.topic = topic
        self.version = __version__


class _Relay(Journal):
    """Leaves each reply with the scheduler too, where the task finds it if it has to start again."""

    def __init__(self, envelope: _Envelope) -> None:
        super().__init__(dict(envelope.replies), self._send)
        self._topic = envelope.topic
        self._task = envelope.task

    def get(self, key: str) -> Record | None:
        if key not in self.known:
            with self._relaying() as client:
                if reply := client.get_metadata([self._topic, self._task.key, key], None):
                    self.known[key] = reply
        return super().get(key)

    def _send(self, request: str, reply: str) -> None:
        with self._relaying() as client:
            client.set_metadata([self._topic, self._task.key, request], reply)
            client.log_event(self._topic, [self._task.key, self._task.seed, request, reply])

    @contextlib.contextmanager
    def _relaying(self) -> Iterator[distributed.Client]:
        try:
            yield distributed.get_client()
        except Exception as error:  # which must not be recorded as the provider's failure
            raise StoreError(f"a worker cannot reach the scheduler: {error}") from error


def _run(envelope: _Envelope, mdp: MDP) -> Outcome:
    if envelope.version != __version__:
        return GridAbsError(f"a worker has gridabs {__version__}, but this run has {envelope.version}")
    with _interpreter if envelope.lane == INTERPRETER else contextlib.nullcontext():
        plugin = envelope.task.plugin
        try:
            if plugin.key and not plugin.recipe.innermost.built_in and _own_key(plugin.recipe) != plugin.key:
                return GridAbsError(f"a worker has other code or settings for {plugin.label} than this run has")
        except GridAbsError as error:
            return error
        return envelope.task.perform(mdp, server_of(envelope.lane), _Relay(envelope))


@lru_cache(maxsize=256)
def _own_key(recipe: Recipe) -> str:
    """A worker outlives runs, and so may hold a module as it was before an edit."""
    refresh(recipe)
    return key_of(recipe, None)
