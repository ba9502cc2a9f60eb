"""What is left to do: the plan, less what the store holds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gridabs.abstraction import Abstraction
from gridabs.errors import Cause
from gridabs.study.choosing import best_sample
from gridabs.study.design.maps import Map
from gridabs.study.design.plans import Plan, Series, Sweep
from gridabs.study.design.plugins import Plugin
from gridabs.study.execution.forecast import forecast
from gridabs.study.execution.tasks import LearnTask, PlayTask, SampleTask, Task
from gridabs.study.keys import grouping_key
from gridabs.study.rows import cause_text
from gridabs.study.store import Store


@dataclass(frozen=True)
class Estimate:
    """The work that a run has before it.

    Attributes:
        samples: The samples to draw.
        llm_calls: Their calls of models, if every first reply is usable.
        plays: The plays at most, since equal partitions are played once.
        episodes: The episodes of those plays.
        llm_planners: The planners that call a model, how often depending on how the episodes go.
        runs: The learners' runs at most.
        most_llm_calls: As `llm_calls`, if every round of feedback is needed too.
        prompt_tokens: A high estimate for the prompts of the `llm_calls`.
        reply_tokens: The most that their answers may take, thinking apart.
        too_long: A sentence for each provider and map whose prompt cannot fit. They make no call.
        unchecked: A sentence for each model whose server could not say what fits.
    """

    samples: int
    llm_calls: int
    plays: int
    episodes: int
    llm_planners: int = 0
    runs: int = 0
    most_llm_calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    too_long: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [
            f"{self.samples:,} samples, with {self.llm_calls:,} LLM calls if every first reply is usable",
            f"at most {self.episodes:,} episodes, in {self.plays:,} plays of one grouping by one planner",
        ]
        if self.most_llm_calls > self.llm_calls:
            lines[0] += f", and up to {self.most_llm_calls:,} with feedback"
        if self.prompt_tokens:
            tokens = f"up to about {self.prompt_tokens:,} tokens of prompts and {self.reply_tokens:,} of answers"
            lines.insert(1, f"{tokens}, besides any thinking")
        if self.runs:
            lines.append(f"at most {self.runs:,} runs of learners")
        if self.llm_planners:
            lines.append("and the calls of the LLM planners, which depend on how the episodes go")
        lines += [f"Cannot fit: {sentence}" for sentence in self.too_long]
        lines += [f"Not checked for fit: {sentence}" for sentence in self.unchecked]
        return "\n".join(lines)


class Backlog:
    """Hands out each missing task once. A series' plays are known when its last sample is in."""

    def __init__(self, plan: Plan, store: Store, *, retry_failed: bool) -> None:
        self._plan = plan
        self._store = store
        self._played = {(row.sweep, row.grouping) for row in store.plays()}
        if retry_failed:
            self._played -= set(store.failed_plays())
        self._sweeps: dict[Map, list[Sweep]] = defaultdict(list)
        for sweep in plan.sweeps + plan.trials:
            self._sweeps[sweep.map].append(sweep)
        self._series: dict[str, list[Series]] = defaultdict(list)  # two names for one map share their samples
        for series in plan.series:
            self._series[series.key].append(series)

        self.samples = list(self._missing_samples(retry_failed))
        self._awaited = dict.fromkeys(self._series, 0)
        for task in self.samples:
            self._awaited[task.series] += 1

        self.plays: list[Task] = []
        for map_ in plan.maps:
            for control in map_.controls().values():
                self.plays += self._missing_plays(map_, grouping_key(map_.key, control), control)
        for key, awaited in self._awaited.items():
            if not awaited:
                self.plays += self._series_plays(key)

    def after(self, sample: SampleTask) -> list[Task]:
        """The plays that `sample`, now in the store, makes known."""
        self._awaited[sample.series] -= 1
        if self._awaited[sample.series]:
            return []
        return list(self._series_plays(sample.series))

    def estimate(self, ask_servers: bool) -> Estimate:
        """The work that is left."""
        settings = self._plan.settings
        awaited = 0
        for series in self._plan.series:
            if self._awaited[series.key]:
                awaited += series.count if settings.play == "all" else 1
        plays = sum(isinstance(task, PlayTask) for task in self.plays) + awaited * len(self._plan.planners)
        trials = sum(isinstance(task, LearnTask) for task in self.plays) + awaited * len(self._plan.learners)
        tasks: dict[str, list[SampleTask]] = defaultdict(list)
        for task in self.samples:
            tasks[task.series].append(task)
        calls = forecast([(series, tasks[key]) for key, (series, *_) in self._series.items()], self._store, ask_servers)
        asking = [planner for planner in self._plan.planners if plays and planner.model is not None]
        return Estimate(
            samples=len(self.samples),
            llm_calls=calls.calls,
            plays=plays,
            episodes=plays * settings.episodes,
            llm_planners=len(asking),
            runs=trials * settings.runs,
            most_llm_calls=calls.most_calls,
            prompt_tokens=calls.prompt_tokens,
            reply_tokens=calls.reply_tokens,
            too_long=tuple(calls.too_long),
            unchecked=tuple(calls.unknown.values()),
        )

    def accepted(self) -> set[Plugin]:
        """The providers and planners of which the store has a result that is no rejection."""
        rejected = cause_text(Cause.REJECTED)
        keys = {row.series for row in self._store.samples() if row.cause != rejected}
        keys |= {row.sweep for row in self._store.plays() if row.cause != rejected}
        providers = {series.provider for series in self._plan.series if series.key in keys}
        return providers | {sweep.planner for sweep in self._plan.sweeps if sweep.key in keys}

    def _missing_samples(self, retry_failed: bool) -> Iterator[SampleTask]:
        tries = self._store.samples()
        latest = {(row.series, row.number): row for row in sorted(tries, key=lambda row: row.retry)}
        most_retries = max((row.retry for row in tries), default=0)
        succeeded = {row.seed: order for order, row in enumerate(tries) if row.grouping is not None}
        for key, (series, *_) in self._series.items():
            for number in range(series.count):
                last = latest.get((key, number))
                if last is None:
                    retry = 0
                elif last.grouping is None and retry_failed and not series.answers:
                    retry = last.retry + 1
                else:
                    continue
                # An LLM's sample that succeeded under other attempts or another timeout is replayed from that very try.
                furthest = max(most_retries, retry) if series.provider.model else retry
                candidates = [SampleTask.of(series, number, later) for later in range(retry, furthest + 1)]
                yield max(candidates, key=lambda task: succeeded.get(task.seed, -1))

    def _series_plays(self, key: str) -> Iterator[Task]:
        successes = self._store.successes(key, self._series[key][0].count)
        groupings = {number: grouping for number, grouping, _ in successes}
        if successes and self._plan.settings.play == "best":
            best = best_sample({number: score for number, _, score in successes}, self._plan.settings.rank_by)
            groupings = {best: groupings[best]}
        for grouping in dict.fromkeys(groupings.values()):
            abstraction = self._store.abstraction(grouping)
            for series in self._series[key]:
                yield from self._missing_plays(series.map, grouping, abstraction)

    def _missing_plays(self, map_: Map, grouping: str, abstraction: Abstraction | None) -> Iterator[Task]:
        for sweep in self._sweeps[map_]:
            if (sweep.key, grouping) in self._played:
                continue
            self._played.add((sweep.key, grouping))
            if sweep.planner.recipe.role == "planner":
                yield PlayTask.of(sweep, grouping, abstraction)
            elif abstraction is not None:  # to a learner, the ground model is the identity
                yield LearnTask.of(sweep, grouping, abstraction)
