"""What `evaluate` returns: providers side by side."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict

from gridabs._util.tables import Table, Tabular, number
from gridabs.abstraction import Abstraction
from gridabs.errors import GridAbsError
from gridabs.mdp import MDP
from gridabs.planners.playing import Episodes
from gridabs.scores import Score
from gridabs.solving.horizon import Optimum

_MEASURES = ("clusters", "similarity", "value_loss")  # those that the table shows


class PlannerSummary(TypedDict):
    """One planner's episodes with one grouping, as `to_dict` gives them."""

    mean_return: float
    interval: tuple[float, float] | None
    share: float | None  # of the optimum
    share_interval: list[float | None] | None
    solved: float  # the share of the episodes
    simulations: int


@dataclass(frozen=True)
class Row:
    """One distinct grouping from one provider.

    Attributes:
        provider: The provider's name.
        samples: Equal partitions, each with its own record.
        score: Their measures.
        episodes: What each planner made of them, by its name.
        remarks: What a reader should know about this row.
    """

    provider: str
    samples: list[Abstraction]
    score: Score
    episodes: Mapping[str, Episodes] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def abstraction(self) -> Abstraction:
        """The first sample."""
        return self.samples[0]


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """The rows of `evaluate`. It prints as a table, and `comparison["exact"]` is that provider's first row.

    Attributes:
        mdp: The model.
        planners: Each column's name, and its settings.
        episodes: For each row and planner.
        max_steps: The move limit.
        seed: The seed.
        optimum: What returns are measured against.
        rows: The controls, and then each provider's distinct samples.
        failures: The provider's name and the error, for each sample that failed.
        remarks: What a reader should know about the whole.
    """

    mdp: MDP
    planners: Mapping[str, str]
    episodes: int
    max_steps: int
    seed: int
    optimum: Optimum
    rows: list[Row] = field(default_factory=list)
    failures: list[tuple[str, GridAbsError]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __getitem__(self, provider: str) -> Row:
        for row in self.rows:
            if row.provider == provider:
                return row
        raise KeyError(provider)

    def notes(self) -> list[str]:
        """The sentences below the table."""
        notes = [f"The model was {caveat}." for caveat in self.mdp.caveats]
        if any(row.episodes for row in self.rows):
            unit = "as a share of the optimum," if self.optimum.shares else "raw; within that limit the optimum is"
            notes.append(
                f"Planners show the mean return of {self.episodes:,} episodes of at most {self.max_steps:,} moves, "
                f"± its 95% interval, {unit} {number(self.optimum.value)}."
            )
            notes += [f"{name}: {settings}" for name, settings in self.planners.items() if settings != name]
        for row in self.rows:
            notes += row.remarks
            notes += [f"{row.provider}: {note}" for note in row.score.notes(_MEASURES)]
        notes += [f"A sample of {provider} failed: {error}" for provider, error in self.failures]
        return list(dict.fromkeys(notes + self.remarks))

    def table(self) -> Table:
        """The main measures and each planner's return, for each row."""
        header = ["provider", *(name.replace("_", " ") for name in _MEASURES), "exact", *self.planners]
        rows = [
            [
                row.provider if len(row.samples) == 1 else f"{row.provider} (x{len(row.samples)})",
                *(number(getattr(row.score, name)) for name in _MEASURES),
                "yes" if row.score.is_exact else "no",
                *(self._cell(row.episodes[planner]) for planner in self.planners),
            ]
            for row in self.rows
        ]
        return Table(repr(self.mdp).strip("<>"), header, rows, self.notes())

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON-able data."""
        rows = [
            {
                "provider": row.provider,
                **row.score.to_dict(),
                "planners": {name: self._summary(played) for name, played in row.episodes.items()},
                "labels": row.abstraction.labels.tolist(),
                "records": [sample.record for sample in row.samples],
            }
            for row in self.rows
        ]
        failures = [{"provider": name, "error": str(error), "record": error.record} for name, error in self.failures]
        return {
            "map": self.mdp.name,
            "states": self.mdp.n_states,
            "gamma": self.mdp.gamma,
            "planners": self.planners,
            "episodes": self.episodes,
            "max_steps": self.max_steps,
            "seed": self.seed,
            "optimum": asdict(self.optimum),
            "rows": rows,
            "failures": failures,
            "notes": self.notes(),
        }

    def _summary(self, played: Episodes) -> PlannerSummary:
        interval = played.interval
        share = self.optimum.share
        return PlannerSummary(
            mean_return=played.mean,
            interval=interval,
            share=share(played.mean),
            share_interval=[share(end) for end in interval] if interval and self.optimum.shares else None,
            solved=played.share_solved,
            simulations=played.simulations,
        )

    def _cell(self, played: Episodes) -> str:
        """The mean return, ± half its interval if it has one."""
        values = [played.mean]
        if played.interval is not None:
            values.append(played.interval[1] - played.mean)
        if self.optimum.shares:
            return " ± ".join(f"{self.optimum.share(value):.3f}" for value in values)
        text = " ± ".join(map(number, values))
        if self.mdp.goal.any():  # a raw return can look alike whether or not the goal is reached
            text += f" ({played.share_solved:.0%} solved)"
        return text
