"""The rows of a comparison: one for each distinct grouping, and one that sums up each provider."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gridabs._util.estimates import Estimate
from gridabs.abstraction import Abstraction
from gridabs.evaluation.jobs import score_once
from gridabs.evaluation.payoff import Payoff
from gridabs.mdp import MDP
from gridabs.planners.playing import Episodes
from gridabs.providers.records import aids_of
from gridabs.scores import Score
from gridabs.scores.ranges import range_of
from gridabs.scores.scoring import flattened
from gridabs.solving.kept import Scale


class ByPlanner(dict[str, Episodes]):
    """Episodes by the planner's name as it was typed. `mcts` also finds the first of `mcts:64` and the like."""

    def __missing__(self, name: str) -> Episodes:
        for typed, episodes in self.items():
            if typed.partition(":")[0] == name:
                return episodes
        raise KeyError(name)


@dataclass(frozen=True)
class Row:
    """One distinct grouping from one provider.

    Attributes:
        provider: The provider's name.
        samples: Equal partitions, each with its own record.
        mdp: The model.
        shown: The measures that the table needs. `score` has all.
        chance_merits: For each sample, the merit that its shuffles have with the same aids.
        episodes: What each planner made of them, by its name.
        speed_up: For each planner or learner, a `SpeedUp`, or an `Untried` with the reason. Both have a `ratio`.
    """

    provider: str
    samples: list[Abstraction]
    mdp: MDP
    shown: Score
    chance_merits: list[float | None] = field(default_factory=list)
    episodes: Mapping[str, Episodes] = field(default_factory=dict)
    speed_up: Mapping[str, Payoff] = field(default_factory=dict)

    @property
    def abstraction(self) -> Abstraction:
        """The first sample."""
        return self.samples[0]

    @cached_property
    def score(self) -> Score:
        """Every measure, worked out on first use."""
        return score_once(self.mdp, self.abstraction)


@dataclass(frozen=True)
class Summary:
    """All samples of one provider. A mean is None if any sample lacks the measure.

    Attributes:
        provider: The provider's name.
        rows: Its distinct groupings.
        failed: Its samples that failed. Each counts as merit 0, and has no other measure.
    """

    provider: str
    rows: list[Row]
    failed: int

    @cached_property
    def by_sample(self) -> list[Row]:
        """The row of each sample that succeeded."""
        return [row for row in self.rows for _ in row.samples]

    @property
    def exact(self) -> int:
        """How many samples are exact."""
        return sum(row.shown.is_exact for row in self.by_sample)

    @property
    def aids(self) -> list[str]:
        """The help that it had, as its records name it."""
        return aids_of(self.rows[0].abstraction.record)

    def measure(self, name: str) -> Estimate | None:
        """The mean of a measure of `Score`, or of a part of `chance`, as in `chance_value_kept`."""
        if name == "chance_merit":
            values = [merit for row in self.rows for merit in row.chance_merits]
        else:
            values = [own[name] for own, row in zip(self._measures, self.rows, strict=True) for _ in row.samples]
        if name in ("merit", "chance_merit"):
            values += [0.0] * self.failed
        known = [value for value in values if value is not None]
        return Estimate.of(known, *range_of(name)) if known and len(known) == len(values) else None

    def ratios(self, agent: str) -> list[float]:
        """The speed-ups of those samples that have one."""
        ratios = [row.speed_up[agent].ratio for row in self.by_sample if agent in row.speed_up]
        return [ratio for ratio in ratios if ratio is not None]

    def speed_up(self, agent: str) -> Estimate | None:
        """The mean of the `ratios`."""
        ratios = self.ratios(agent)
        return Estimate.of(ratios, *range_of("speed_up")) if ratios else None

    def mean_return(self, planner: str) -> Estimate:
        """Its interval is over the samples if they differ, and otherwise over the episodes."""
        if len(self.rows) > 1:
            return Estimate.of([row.episodes[planner].mean for row in self.by_sample])
        played = self.rows[0].episodes[planner]
        return Estimate(played.mean, *(played.interval or ()))

    def return_kept(self, planner: str, scale: Scale) -> Estimate:
        """`mean_return`, as value kept."""
        mean, *ends = (None if own is None else scale.kept(scale.best - own) for own in self.mean_return(planner))
        return Estimate(mean or 0.0, *ends)

    def solved(self, planner: str) -> float:
        """The share of all episodes that ended in a goal."""
        return float(np.mean([row.episodes[planner].share_solved for row in self.by_sample]))

    @cached_property
    def _measures(self) -> list[dict[str, float | None]]:
        return [flattened(row.shown.to_dict()) for row in self.rows]
