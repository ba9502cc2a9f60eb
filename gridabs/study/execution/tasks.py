"""The kinds of work, as they run on a thread or on a cluster's worker."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self, TypeAlias

from gridabs._util.json_data import to_json
from gridabs._util.text import printable
from gridabs.abstraction import Abstraction
from gridabs.chat.journal import journaling
from gridabs.errors import Cause, GridAbsError, Record, ServerError, StoreError
from gridabs.evaluation.jobs import LearnJob, PlayJob, SampleJob
from gridabs.mdp import MDP
from gridabs.providers.records import aids_of
from gridabs.scores import Score
from gridabs.study.design.plans import Series, Sweep
from gridabs.study.design.plugins import Plugin
from gridabs.study.design.recipes import make
from gridabs.study.keys import grouping_key, seed_from, task_key
from gridabs.study.rows import GroupingRow, PlayRow, ReplyRow, SampleRow, cause_text, now

EpisodeProgress: TypeAlias = Callable[[int], object] | None


class Journal:
    """The replies that a task need not ask for again, and the way to the store for those that it uses.

    Args:
        known: Replies as JSON, by request.
        keep: Stores a request and its reply under the task.
    """

    def __init__(self, known: dict[str, str], keep: Callable[[str, str], None]) -> None:
        self.known = known
        self._keep = keep
        self._kept: set[str] = set()

    def get(self, key: str) -> Record | None:
        """The reply under `key`, or None."""
        if key not in self.known:
            return None
        if key not in self._kept:
            self._keep(key, self.known[key])
            self._kept.add(key)
        reply: Record = json.loads(self.known[key])
        return reply

    def put(self, key: str, reply: Record) -> None:
        """Keep `reply` under `key`."""
        self.known[key] = to_json(reply)
        self.get(key)


class Result(NamedTuple):
    """The rows that a task adds to the store."""

    row: SampleRow | PlayRow  # which marks the task as done
    supporting: tuple[GroupingRow | ReplyRow, ...] = ()


Outcome: TypeAlias = Result | GridAbsError
"""A failed sample or play is a result too. An error ends the run, unless another server can take the task."""


@dataclass(frozen=True, slots=True, repr=False)
class Task(ABC):
    """All that a worker needs, apart from the map. It has no repr, since Dask would log the plug-in's password."""

    plugin: Plugin
    map_key: str
    seed: int

    @property
    @abstractmethod
    def key(self) -> str:
        """What its replies are filed under."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """A guess at the work in simulations, which weighs tasks in the estimate of the time left."""

    def perform(self, mdp: MDP, server: str | None, journal: Journal, progress: EpisodeProgress = None) -> Outcome:
        """Do the task, and never raise."""
        started = time.perf_counter()
        made = None
        try:
            made = make(self.plugin.recipe, server)
            with journaling(journal):
                row, supporting = self._attempt(mdp, made, progress)
        except ServerError as error:
            return ServerError(self._safe(str(error), made))
        except GridAbsError as error:
            return GridAbsError(self._safe(str(error), made))
        except BaseException as error:
            return GridAbsError(self._safe(f"{self.plugin.label} raised {type(error).__name__}: {error}", made))
        return Result(row._replace(work_seconds=time.perf_counter() - started, finished_at=now()), supporting)

    @abstractmethod
    def _attempt(self, mdp: MDP, made: Any, progress: EpisodeProgress) -> Result:
        """The rows without their times. `made` is the provider or the planner."""

    def _safe(self, message: str, made: object) -> str:
        return printable(self.plugin.recipe.hide(message, made))

    def _message(self, error: GridAbsError, made: object) -> str:
        """Without the server's address, which differs between equal runs."""
        message = str(error)
        if error.server is not None:
            message = message.replace(f" at {error.server}", "")
        return self._safe(message, made)


@dataclass(frozen=True, slots=True, repr=False)
class SampleTask(Task):
    """One try at one sample."""

    series: str
    number: int
    retry: int
    answer: Record | None  # if the sample is imported

    @classmethod
    def of(cls, series: Series, number: int, retry: int) -> Self:
        """A retry draws anew, since the same seed would fail in the same way."""
        seed = seed_from(series.seed, number, retry)
        answer = series.answers[number] if series.answers else None
        return cls(series.provider, series.map.key, seed, series.key, number, retry, answer)

    @property
    def key(self) -> str:
        """What its replies are filed under."""
        return task_key(self.series, self.number, self.retry)

    @property
    def cost(self) -> float:
        """That of one move."""
        return self.plugin.cost

    def _attempt(self, mdp: MDP, made: Any, progress: EpisodeProgress) -> Result:
        row = SampleRow(self.series, self.number, self.retry, self.seed)
        replies: tuple[ReplyRow, ...] = ()
        if self.answer is not None:
            made = partial(made, answer=self.answer)
            replies = (ReplyRow(self.key, self.seed, "", now(), to_json({"reply": self.answer["reply"]})),)
        try:
            abstraction, score, chance_merit = SampleJob(self.seed).run(mdp, made)
        except (ServerError, StoreError):
            raise
        except GridAbsError as error:
            cause = _cause(error, SampleJob.cause_of(error))
            row = self._with_record(row, error.record, made)
            return Result(row._replace(cause=cause, error=self._message(error, made)), replies)
        grouping = grouping_row(self.map_key, abstraction, score)
        row = self._with_record(row, abstraction.record, made)
        return Result(row._replace(grouping=grouping.key, chance_merit=chance_merit), (*replies, grouping))

    def _with_record(self, row: SampleRow, record: Record | None, made: object) -> SampleRow:
        """Secrets are hidden after objects have become text, since their repr may show one."""
        hidden = self.plugin.recipe.hide(json.loads(to_json(record)), made)
        return row._replace(record=to_json(hidden), aid=printable(", ".join(aids_of(hidden))))


@dataclass(frozen=True, slots=True, repr=False)
class SweepTask(Task):
    """What one planner or learner makes of one grouping."""

    sweep: str
    grouping: str

    @property
    def key(self) -> str:
        """What its replies are filed under."""
        return task_key(self.sweep, self.grouping)

    def _attempt(self, mdp: MDP, made: Any, progress: EpisodeProgress) -> Result:
        row = PlayRow(self.sweep, self.grouping, self.seed)
        try:
            return Result(self._filled(row, mdp, made, progress))
        except (ServerError, StoreError):
            raise
        except GridAbsError as error:
            cause = _cause(error, PlayJob.cause_of(error))
            return Result(row._replace(cause=cause, error=self._message(error, made)))

    @abstractmethod
    def _filled(self, row: PlayRow, mdp: MDP, made: Any, progress: EpisodeProgress) -> PlayRow:
        """`row`, with the results."""


@dataclass(frozen=True, slots=True, repr=False)
class PlayTask(SweepTask):
    """The episodes of one planner under one grouping."""

    job: PlayJob

    @classmethod
    def of(cls, sweep: Sweep, grouping: str, abstraction: Abstraction | None) -> Self:
        """The play in `sweep` of `abstraction`, whose key is `grouping`."""
        seed = seed_from(sweep.seed, grouping)
        job = PlayJob(seed, abstraction, sweep.episodes, sweep.map.max_steps)
        return cls(sweep.planner, sweep.map.key, seed, sweep.key, grouping, job)

    @property
    def cost(self) -> float:
        """That of all the moves that its episodes may take."""
        return self.job.episodes * self.job.max_steps * self.plugin.cost

    def _filled(self, row: PlayRow, mdp: MDP, made: Any, progress: EpisodeProgress) -> PlayRow:
        episodes = self.job.run(mdp, made, workers=1, progress=progress)
        return row._replace(
            mean_return=episodes.mean,
            return_sd=episodes.deviation,
            mean_steps=float(episodes.steps.mean()),
            solved=episodes.share_solved,
            simulations=int(episodes.simulations),
            unanswered=episodes.unanswered,
        )


@dataclass(frozen=True, slots=True, repr=False)
class LearnTask(SweepTask):
    """The runs of one learner under one grouping."""

    job: LearnJob

    @classmethod
    def of(cls, sweep: Sweep, grouping: str, abstraction: Abstraction) -> Self:
        """All of a sweep's runs start from one seed, so that they share the identity's effort."""
        job = LearnJob(seed_from(sweep.seed), abstraction, sweep.episodes, sweep.map.max_steps, sweep.key)
        return cls(sweep.planner, sweep.map.key, seed_from(sweep.seed, grouping), sweep.key, grouping, job)

    @property
    def cost(self) -> float:
        """A guess: a hundred episodes a cluster."""
        return self.job.runs * len(self.job.abstraction) * 100 * self.job.max_steps

    def _filled(self, row: PlayRow, mdp: MDP, made: Any, progress: EpisodeProgress) -> PlayRow:
        return row._replace(seed=self.job.seed, effort=to_json(self.job.run(mdp, made).to_dict()))


def grouping_row(map_key: str, abstraction: Abstraction, score: Score) -> GroupingRow:
    """The row of `abstraction` in the table of groupings."""
    return GroupingRow(grouping_key(map_key, abstraction), to_json(score.to_dict()), to_json(abstraction.labels))


def _cause(error: GridAbsError, cause: Cause) -> str:
    """A few words that failures of one kind share. A user's plug-in may give its own in the error's record."""
    if cause is Cause.RAISED:
        return f"raised {type(error.__cause__).__name__}"
    own = (error.record or {}).get("cause")
    if own and error.cause is None:
        return printable(cause_text(str(own)))
    return cause_text(cause)
