"""What `evaluate` returns: providers side by side."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from gridabs.abstraction import Abstraction
from gridabs.errors import GridAbsError
from gridabs.evaluation.horizon import Optimum
from gridabs.evaluation.playing import Episodes
from gridabs.evaluation.scores import Score
from gridabs.evaluation.table import Table, Tabular, number
from gridabs.mdp import MDP


@dataclass(frozen=True)
class Row:
    """One distinct grouping from one provider."""

    provider: str
    samples: list[Abstraction]  # equal partitions, each with its own record
    score: Score
    episodes: Mapping[str, Episodes]  # by planner

    @property
    def abstraction(self) -> Abstraction:
        return self.samples[0]


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """The rows of `evaluate`. It prints as a table, and `comparison["exact"]` is that provider's first row."""

    mdp: MDP
    planners: Mapping[str, str]  # each column's name, and its settings
    episodes: int
    max_steps: int
    seed: int
    optimum: Optimum
    rows: list[Row] = field(default_factory=list)
    failures: list[tuple[str, GridAbsError]] = field(default_factory=list)  # provider, and why a sample failed
    remarks: list[str] = field(default_factory=list)

    def __getitem__(self, provider: str) -> Row:
        return {row.provider: row for row in reversed(self.rows)}[provider]

    def notes(self) -> list[str]:
        notes = []
        if any(row.episodes for row in self.rows):
            unit = "as a share of the optimum," if self.optimum.shares else "raw; within that limit the optimum is"
            notes.append(
                f"Planners show the mean return of {self.episodes:,} episodes of at most {self.max_steps:,} moves, "
                f"± its 95% interval, {unit} {number(self.optimum.value)}."
            )
            notes += [f"{name}: {settings}" for name, settings in self.planners.items() if settings != name]
        for row in self.rows:
            if row.provider.startswith("random") and row.score.reduction == 0:
                notes.append(f"{row.provider} has as many clusters as there are states, so it is the identity.")
            notes += [f"{row.provider}: {note}" for note in row.score.notes() if note.split()[0] in _COLUMNS]
        notes += [f"A sample of {provider} failed: {error}" for provider, error in self.failures]
        return list(dict.fromkeys(notes + self.remarks))

    def table(self) -> Table:
        header = ["provider", *(name.replace("_", " ") for name in _COLUMNS), "exact", *self.planners]
        rows = [
            [
                row.provider + f" (x{len(row.samples)})" * (len(row.samples) > 1),
                *(number(getattr(row.score, name)) for name in _COLUMNS),
                "yes" if row.score.is_exact else "no",
                *(self._cell(row.episodes.get(planner)) for planner in self.planners),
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
        return {
            "map": self.mdp.name,
            "states": self.mdp.n_states,
            "gamma": self.mdp.gamma,
            **{name: getattr(self, name) for name in ("planners", "episodes", "max_steps", "seed")},
            "optimum": asdict(self.optimum),
            "rows": rows,
            "failures": [{"provider": name, "error": str(e), "record": e.record} for name, e in self.failures],
            "notes": self.notes(),
        }

    def _share(self, value: float) -> float | None:
        return value / self.optimum.value if self.optimum.shares and self.optimum.value else None

    def _summary(self, played: Episodes) -> dict[str, Any]:
        interval = played.interval
        return {
            "mean_return": played.mean,
            "interval": interval,
            "share": self._share(played.mean),
            "share_interval": list(map(self._share, interval)) if interval and self.optimum.shares else None,
            "solved": float(played.solved.mean()),
            "simulations": played.simulations,
        }

    def _cell(self, played: Episodes | None) -> str:
        if played is None:
            return "-"
        values = [played.mean, *([played.interval[1] - played.mean] if played.interval else [])]
        shown = [self._share(value) or 0.0 for value in values] if self.optimum.shares else values
        if self.optimum.shares:
            return " ± ".join(f"{value:.3f}" for value in shown)
        # A raw return can look alike whether or not the goal is reached.
        return " ± ".join(map(number, shown)) + f" ({played.solved.mean():.0%} solved)" * bool(self.mdp.goal.any())


_COLUMNS = ("clusters", "similarity", "value_loss")
