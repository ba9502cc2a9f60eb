"""A study, spelt out: every map, provider and planner, and the keys under which their results are stored."""

from dataclasses import dataclass

from gridabs.errors import LimitError, Record
from gridabs.evaluation.jobs import Control
from gridabs.study.choosing import choosing_measure
from gridabs.study.design.maps import Map
from gridabs.study.design.plugins import Plugin
from gridabs.study.design.settings import Settings
from gridabs.study.keys import digest
from gridabs.study.rows import PlanRecord

MAX_TASKS = 2_000_000


@dataclass(frozen=True, eq=False)
class Series:
    """The samples of one provider on one map."""

    map: Map
    provider: Plugin
    count: int
    key: str
    seed: str
    prompt: str | None = None
    answers: tuple[Record, ...] = ()  # where the samples are imported instead of drawn

    @classmethod
    def of(cls, map_: Map, provider: Plugin, settings: Settings) -> "Series":
        """The series of `provider` on `map_`."""
        prompt = provider.prompt(map_.mdp)
        key = digest(settings.seed, map_.key, provider.key, prompt)
        seed = digest(settings.seed, map_.key, provider.seed)
        return cls(map_, provider, settings.samples, key, seed, prompt)


@dataclass(frozen=True, eq=False)
class Sweep:
    """The plays of one planner on one map; or the trials of one learner, whose runs then count as `episodes`."""

    map: Map
    planner: Plugin
    episodes: int
    key: str
    seed: str

    @classmethod
    def of(cls, map_: Map, planner: Plugin, settings: Settings) -> "Sweep":
        """The sweep of `planner` on `map_`."""
        episodes = settings.episodes if planner.recipe.role == "planner" else settings.runs
        key = digest(settings.seed, map_.key, planner.key, episodes, map_.max_steps)
        if revision := planner.revision(map_.mdp):
            key = digest(key, revision)
        seed = digest(settings.seed, map_.key, planner.seed)
        return cls(map_, planner, episodes, key, seed)


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Checked settings, ready to run. `plan` and `plan_import` make one.

    Attributes:
        settings: The settings, with their defaults.
        maps: Every map that they sweep.
        providers: Every provider.
        planners: Every planner.
        series: The samples of each provider on each map.
        sweeps: The plays of each planner on each map.
        learners: Every learner.
        trials: The runs of each learner on each map.
        imported: Whether the samples are published answers.
    """

    settings: Settings
    maps: list[Map]
    providers: list[Plugin]
    planners: list[Plugin]
    series: list[Series]  # provider by provider, so that a server seldom has to load another model
    sweeps: list[Sweep]
    learners: list[Plugin]
    trials: list[Sweep]
    imported: bool = False

    @classmethod
    def of(
        cls,
        settings: Settings,
        maps: list[Map],
        providers: list[Plugin],
        planners: list[Plugin],
        learners: list[Plugin],
    ) -> "Plan":
        """The plan that tries all `providers`, `planners` and `learners` on all `maps`."""
        played = len(Control) + len(providers) * (settings.samples if settings.play == "all" else 1)
        tasks = len(maps) * (len(providers) * settings.samples + len(planners + learners) * played)
        if tasks > MAX_TASKS:
            raise LimitError(f"the study has {tasks:,} samples and plays, more than the limit of {MAX_TASKS:,}")
        series = [Series.of(map_, provider, settings) for provider in providers for map_ in maps]
        sweeps = [Sweep.of(map_, planner, settings) for map_ in maps for planner in planners]
        trials = [Sweep.of(map_, learner, settings) for map_ in maps for learner in learners]
        return cls(settings, maps, providers, planners, series, sweeps, learners, trials)

    def __repr__(self) -> str:
        text = (
            f"Maps: {len(self.maps):,}. Providers: {len(self.providers):,}. "
            f"Samples: {sum(series.count for series in self.series):,}. Planner settings: {len(self.planners):,}."
        )
        return f"{text} Learner settings: {len(self.learners):,}." if self.learners else text

    def record(self) -> PlanRecord:
        """What the store keeps of the plan, as JSON-able data with no secret."""
        return {
            "settings": self.settings.public(),
            "episodes": self.settings.episodes,
            "play": self.settings.play,
            "rank_by": self.settings.rank_by,
            "chosen_by": choosing_measure(self.settings.rank_by),
            "imported": self.imported,
            "maps": [map_.record() for map_ in self.maps],
            "providers": [{"provider": plugin.label, **plugin.factors} for plugin in self.providers],
            "planners": [{"planner": plugin.label, **plugin.factors} for plugin in self.planners],
            "series": [
                {
                    "map": series.map.label,
                    "provider": series.provider.label,
                    "series": series.key,
                    "count": series.count,
                    "prompt": series.prompt and digest(series.prompt),
                }
                for series in self.series
            ],
            "sweeps": [
                {"map": sweep.map.label, "planner": sweep.planner.label, "sweep": sweep.key} for sweep in self.sweeps
            ],
            "learners": [{"learner": plugin.label, **plugin.factors} for plugin in self.learners],
            "trials": [{"map": own.map.label, "learner": own.planner.label, "sweep": own.key} for own in self.trials],
            "prompts": {digest(series.prompt): series.prompt for series in self.series if series.prompt},
        }
