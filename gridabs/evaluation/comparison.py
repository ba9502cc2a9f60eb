"""What `evaluate` returns: providers side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from gridabs._util import checks
from gridabs._util.estimates import Estimate
from gridabs._util.tables import Table, Tabular, number
from gridabs._util.text import share_text
from gridabs.errors import GridAbsError
from gridabs.evaluation import wording
from gridabs.evaluation.jobs import Control, is_huge
from gridabs.evaluation.payoff import Untried
from gridabs.evaluation.rows import Row, Summary
from gridabs.evaluation.work import GOOD, PATIENCE, SpeedUp
from gridabs.mdp import MDP
from gridabs.planners.playing import Episodes
from gridabs.solving.horizon import Optimum
from gridabs.solving.kept import Scale

if TYPE_CHECKING:
    import pandas as pd

MAIN_MEASURES = ("clusters", "value_kept", "merit")
CONTROLS = (Control.GROUND, Control.IDENTITY)  # the exact abstraction is a default provider, which users can leave out


class PlannerSummary(TypedDict):
    """One planner's episodes with one grouping, as `to_dict` gives them."""

    mean_return: float
    interval: tuple[float, float] | None
    value_kept: float | None
    share: float | None  # of the optimum
    share_interval: list[float | None] | None
    solved: float  # the share of the episodes
    simulations: int
    unanswered: float | None


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """The result of `evaluate`. It prints as a table, and `comparison["exact"]` is that provider's first row.

    Attributes:
        mdp: The model.
        planners: Each named planner's settings, by its name.
        episodes: For each row and planner.
        max_steps: The move limit.
        seed: The seed.
        optimum: The best return.
        scale: What turns a return into value kept; None if nothing can.
        measures: The further ones that the table shows.
        agents: The planners and learners that have a speed-up.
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
    scale: Scale | None
    measures: Sequence[str]
    agents: Sequence[str]
    rows: list[Row] = field(default_factory=list)
    failures: list[tuple[str, GridAbsError]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __getitem__(self, provider: str) -> Row:
        for row in self.rows:
            if row.provider == provider:
                return row
        raise KeyError(provider)

    def summaries(self) -> list[Summary]:
        """One for each line of the table. `ground` differs from `identity` only for a named planner."""
        rows: dict[str, list[Row]] = {}
        for row in self.rows:
            if self.planners or row.provider != Control.GROUND:
                rows.setdefault(row.provider, []).append(row)
        failed = [provider for provider, _ in self.failures]
        return [Summary(provider, own, failed.count(provider)) for provider, own in rows.items()]

    def verdicts(self) -> dict[str, str]:
        """A plain sentence for each provider."""
        asked = [summary for summary in self.summaries() if summary.provider not in CONTROLS]
        return {summary.provider: wording.sentence(self.mdp, summary) for summary in asked}

    def notes(self) -> list[str]:
        """What the columns mean, and whatever is missing from them."""
        notes = [f"The model was {caveat}." for caveat in self.mdp.caveats]
        notes += self._key()
        notes += [f"{name}: {settings}" for name, settings in self.planners.items() if settings != name]
        shown = {*MAIN_MEASURES, *("chance" if name.startswith("chance") else name for name in self.measures)}
        for row in self.rows:
            notes += [note[0].upper() + note[1:].replace("_", " ", 1) + "." for note in row.shown.notes(shown)]
            for planner, played in row.episodes.items():
                if played.unanswered:
                    notes.append(
                        f"With {row.provider}, {played.unanswered:.0%} of {planner}'s questions had no answer."
                    )
            untried = [own for own in row.speed_up.values() if isinstance(own, Untried)]
            notes += [f"{'Too lossy' if own.is_lossy else 'Speed-ups are left out'}: {own.reason}." for own in untried]
            stuck = [own for own in row.speed_up.values() if isinstance(own, SpeedUp) and own.identity.work is None]
            notes += [f"The identity was given up after {own.identity.cap:,} {own.identity.unit}." for own in stuck]
        notes += [f"A sample of {provider} failed: {error}" for provider, error in self.failures]
        return list(dict.fromkeys(notes + self.remarks))

    def table(self) -> Table:
        """One line for each provider, then the `verdicts` and the `notes`."""
        header = ["provider", *(name.replace("_", " ") for name in MAIN_MEASURES), "exact"]
        header += [f"{wording.title_of(agent)} speed-up" for agent in self.agents]
        header += [*(name.replace("_", " ") for name in self.measures), *self.planners]
        lines = []
        for summary in self.summaries():
            count = len(summary.by_sample) + summary.failed
            lines.append([
                summary.provider if count == 1 else f"{summary.provider} (x{count})",
                *(wording.measure_cell(summary, name) for name in MAIN_MEASURES),
                wording.exact_cell(summary),
                *(wording.speed_up_cell(summary, agent) for agent in self.agents),
                *(wording.measure_cell(summary, name) for name in self.measures),
                *(self._return_cell(summary, planner) for planner in self.planners),
            ])  # fmt: skip
        return Table(repr(self.mdp).strip("<>"), header, lines, self.notes(), list(self.verdicts().values()))

    def to_frame(self) -> pd.DataFrame:
        """The table's numbers, one row a provider. A mean has its interval in `_low` and `_high`."""
        checks.require_extra("study", "pandas")
        import pandas as pd

        frame = pd.DataFrame([self._numbers(summary) for summary in self.summaries()])
        return frame.astype(dict.fromkeys(frame.columns[frame.isna().all()], float))

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON-able data. On a huge model, measures that the table does not show are withheld."""
        rows = [
            {
                "provider": row.provider,
                **(row.shown if is_huge(self.mdp) else row.score).to_dict(),
                "speed_up": {agent: own.ratio if (own := row.speed_up.get(agent)) else None for agent in self.agents},
                "efforts": {agent: own.to_dict() for agent, own in row.speed_up.items()},
                "planners": {name: self._played(played) for name, played in row.episodes.items()},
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
            "providers": [self._numbers(summary) for summary in self.summaries()],
            "verdicts": self.verdicts(),
            "failures": failures,
            "notes": self.notes(),
        }

    def _key(self) -> list[str]:
        key = [
            "Value kept: 1 if planning with the clusters is optimal, 0 if it is no better than acting blindly.",
            "Merit: the share of the states saved, as far as more value is kept than by shuffled clusters.",
        ]
        payoffs = [own for row in self.rows for own in row.speed_up.values() if isinstance(own, SpeedUp)]
        if payoffs:
            key.append(f"Speed-up: how many times less work than the identity it takes to keep {GOOD} of the value.")
        if any(own.grouping.work is None and own.identity.work for own in payoffs):
            key.append(f"Never gets there: not within {PATIENCE} times the identity's work.")
        if self.planners:
            unit = "as value kept" if self.scale else f"where the optimum is {number(self.optimum.value)}"
            key.append(
                f"Planners: the mean return of {self.episodes:,} episodes of at most {self.max_steps:,} moves, {unit}. "
                "Ground plans with no abstraction; identity folds a state's equal actions."
            )
        if self.planners or len(self.rows) > len({row.provider for row in self.rows}) or self.failures:
            key.append("Brackets hold 95% intervals." + (" A failed sample has merit 0." if self.failures else ""))
        return key

    def _numbers(self, summary: Summary) -> dict[str, Any]:
        estimates = {name: summary.measure(name) for name in (*MAIN_MEASURES, *self.measures)}
        estimates |= {f"speed_up {agent}": summary.speed_up(agent) for agent in self.agents}
        shares = {}
        for planner in self.planners:
            estimates[f"return {planner}"] = summary.mean_return(planner)
            estimates[f"value_kept {planner}"] = self.scale and summary.return_kept(planner, self.scale)
            shares[f"solved {planner}"] = summary.solved(planner)
        numbers: dict[str, Any] = {"provider": summary.provider, "samples": len(summary.by_sample)}
        numbers |= {"failed": summary.failed, "exact_share": summary.exact / len(summary.by_sample)}
        for name, estimate in estimates.items():
            ends = estimate or [None] * len(Estimate._fields)
            numbers |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
        return numbers | shares

    def _played(self, played: Episodes) -> PlannerSummary:
        interval = played.interval
        share = self.optimum.share
        return PlannerSummary(
            mean_return=played.mean,
            interval=interval,
            value_kept=self.scale.kept(self.scale.best - played.mean) if self.scale else None,
            share=share(played.mean),
            share_interval=[share(end) for end in interval] if interval and self.optimum.shares else None,
            solved=played.share_solved,
            simulations=played.simulations,
            unanswered=played.unanswered,
        )

    def _return_cell(self, summary: Summary, planner: str) -> str:
        if self.scale is None:
            text = wording.cell(summary.mean_return(planner), number)
        else:
            text = wording.cell(summary.return_kept(planner, self.scale), share_text)
        return f"{text}, {summary.solved(planner):.0%} solved" if self.mdp.goal.any() else text
