"""What is left to do: the plan, less what the store holds."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from gridabs.abstraction import Abstraction
from gridabs.study.design import Plan, Series, Sweep
from gridabs.study.keys import GROUND, grouping_key
from gridabs.study.maps import Map
from gridabs.study.store import Store
from gridabs.study.tasks import Task


@dataclass(frozen=True)
class Estimate:
    """The work that a run has before it."""

    samples: int
    llm_calls: int  # if every first reply is usable
    plays: int  # at most, since equal partitions are played once
    episodes: int
    llm_planners: int = 0  # whose calls depend on how the episodes go

    def __str__(self) -> str:
        return (
            f"{self.samples:,} samples, with {self.llm_calls:,} LLM calls if every first reply is usable\n"
            f"at most {self.episodes:,} episodes, in {self.plays:,} plays of one grouping by one planner"
            + "\nand the calls of the LLM planners, which depend on how the episodes go"
            * bool(self.llm_planners)
        )


def best(scores: Mapping[int, Mapping[str, Any]]) -> int:
    """The number of the first sample with the highest similarity; where that is withheld, the least value loss."""

    def rank(number: int) -> tuple[float, float, int]:
        similarity, loss = scores[number]["similarity"], scores[number]["value_loss"]
        return (
            (-similarity, 0, number) if similarity is not None else (0, float("inf") if loss is None else loss, number)
        )

    return min(scores, key=rank)


class Backlog:
    """Hands out each missing task once. A series' plays are known when its last sample is in."""

    def __init__(self, plan: Plan, store: Store | None, *, retry_failed: bool) -> None:
        self._plan, self._store = plan, store
        self._played = set(self._rows("SELECT sweep, grouping FROM plays" + " WHERE error IS NULL" * retry_failed))
        self._sweeps: dict[Map, list[Sweep]] = defaultdict(list)
        for sweep in plan.sweeps:
            self._sweeps[sweep.map].append(sweep)
        self._series: dict[str, list[Series]] = defaultdict(list)  # two names for one map share their samples
        for series in plan.series:
            self._series[series.key].append(series)

        latest = {
            (series, number): (retry, grouping)
            for series, number, retry, grouping in self._rows(
                "SELECT series, number, retry, grouping FROM samples ORDER BY retry"
            )
        }
        # An LLM's sample that succeeded under other attempts or another timeout is replayed from that very try.
        successes = dict(self._rows("SELECT seed, rowid FROM samples WHERE grouping IS NOT NULL"))
        retries = max((retry for retry, _ in latest.values()), default=0)
        self.samples: list[Task] = []
        self._awaited = dict.fromkeys(self._series, 0)
        for key, (series, *_) in self._series.items():
            for number in range(series.count):
                retry, grouping = latest.get((key, number), (-1, None))
                if grouping is None and (retry < 0 or (retry_failed and not series.answers)):
                    last = max(retries, retry + 1) if series.provider.model else retry + 1
                    tries = [Task.sample(series, number, later) for later in range(retry + 1, last + 1)]
                    self.samples.append(max(tries, key=lambda task: successes.get(task.seed, 0)))
                    self._awaited[key] += 1

        self.plays: list[Task] = []
        for map_ in plan.maps:
            self.plays += self._plays(map_, GROUND, None)
            for control in map_.controls().values():
                self.plays += self._plays(map_, grouping_key(map_.key, control), control)
        for key, awaited in self._awaited.items():
            if not awaited:
                self.plays += self._series_plays(key)

    def after(self, sample: Task) -> list[Task]:
        """The plays that `sample`, now in the store, makes known."""
        key = sample.place["series"]
        self._awaited[key] -= 1
        return [] if self._awaited[key] else list(self._series_plays(key))

    def estimate(self) -> Estimate:
        plays = len(self.plays) + sum(
            len(self._sweeps[series.map]) * (series.count if self._plan.settings.play == "all" else 1)
            for series in self._plan.series
            if self._awaited[series.key]
        )
        calls = sum(task.plugin.model is not None for task in self.samples)
        asking = sum(planner.model is not None for planner in self._plan.planners) if plays else 0
        return Estimate(len(self.samples), calls, plays, plays * self._plan.settings.episodes, asking)

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._store.rows(query, *values) if self._store else []

    def _series_plays(self, key: str) -> Iterator[Task]:
        query = (
            "SELECT number, key, score FROM samples JOIN groupings ON key = grouping WHERE series = ? AND number < ?"
        )
        found = self._rows(query, key, self._series[key][0].count)
        groupings = {number: grouping for number, grouping, _ in found}
        if found and self._plan.settings.play == "best":
            number = best({number: json.loads(score) for number, _, score in found})
            groupings = {number: groupings[number]}
        for grouping in dict.fromkeys(groupings.values()):
            ((labels,),) = self._rows("SELECT labels FROM groupings WHERE key = ?", grouping)
            abstraction = Abstraction(json.loads(labels))
            for series in self._series[key]:
                yield from self._plays(series.map, grouping, abstraction)

    def _plays(self, map_: Map, grouping: str, abstraction: Abstraction | None) -> Iterator[Task]:
        for sweep in self._sweeps[map_]:
            if (sweep.key, grouping) not in self._played:
                self._played.add((sweep.key, grouping))
                yield Task.play(sweep, grouping, abstraction)
