"""A study, spelt out: every map, provider and planner, and the keys under which their results are stored."""

from dataclasses import dataclass
from typing import Any

from gridabs.errors import LimitError
from gridabs.study.keys import digest
from gridabs.study.maps import Map
from gridabs.study.plugins import Plugin
from gridabs.study.settings import Settings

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
    answers: tuple[Any, ...] = ()  # where the samples are imported instead of drawn

    @classmethod
    def of(cls, map_: Map, provider: Plugin, settings: Settings) -> "Series":
        prompt = provider.prompt(map_.mdp)
        key, seed = (
            digest(settings.seed, map_.key, provider.key, prompt),
            digest(settings.seed, map_.key, provider.seed),
        )
        return cls(map_, provider, settings.samples, key, seed, prompt)


@dataclass(frozen=True, eq=False)
class Sweep:
    """The plays of one planner on one map."""

    map: Map
    planner: Plugin
    episodes: int
    key: str
    seed: str

    @classmethod
    def of(cls, map_: Map, planner: Plugin, settings: Settings) -> "Sweep":
        key = digest(settings.seed, map_.key, planner.key, settings.episodes, map_.max_steps)
        return cls(map_, planner, settings.episodes, key, digest(settings.seed, map_.key, planner.seed))


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Checked settings, ready to run."""

    settings: Settings
    maps: list[Map]
    providers: list[Plugin]
    planners: list[Plugin]
    series: list[Series]  # provider by provider, so that a server seldom has to load another model
    sweeps: list[Sweep]
    imported: bool = False

    @classmethod
    def of(cls, settings: Settings, maps: list[Map], providers: list[Plugin], planners: list[Plugin]) -> "Plan":
        played = len(providers) * (settings.samples if settings.play == "all" else 1) + 3
        if (tasks := len(maps) * (len(providers) * settings.samples + len(planners) * played)) > MAX_TASKS:
            raise LimitError(f"the study has {tasks:,} samples and plays, more than the limit of {MAX_TASKS:,}")
        series = [Series.of(map_, provider, settings) for provider in providers for map_ in maps]
        sweeps = [Sweep.of(map_, planner, settings) for map_ in maps for planner in planners]
        return cls(settings, maps, providers, planners, series, sweeps)

    def __repr__(self) -> str:
        return (
            f"Maps: {len(self.maps):,}. Providers: {len(self.providers):,}. "
            f"Samples: {sum(series.count for series in self.series):,}. Planner settings: {len(self.planners):,}."
        )

    def describe(self) -> dict[str, Any]:
        """What the store keeps of the plan, as JSON-able data with no secret."""
        return {
            "settings": self.settings.public(),
            "episodes": self.settings.episodes,
            "play": self.settings.play,
            "imported": self.imported,
            "maps": [map_.describe() for map_ in self.maps],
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
            "sweeps": [{"map": s.map.label, "planner": s.planner.label, "sweep": s.key} for s in self.sweeps],
            "prompts": {digest(series.prompt): series.prompt for series in self.series if series.prompt},
        }
