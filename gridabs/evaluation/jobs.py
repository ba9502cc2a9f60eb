"""The controls, and the jobs that a comparison of providers is made of. `evaluate` and studies both run these."""

import hashlib
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from gridabs.abstraction import Abstraction, as_abstraction, refine
from gridabs.errors import Cause, GridAbsError, LimitError, UnsupportedModelError
from gridabs.evaluation.aids import chance_merit
from gridabs.evaluation.work import Agent, Effort, SpeedUp, effort, speed_up_over
from gridabs.mdp import MDP, once_per_model
from gridabs.planners.base import Planner
from gridabs.planners.playing import Episodes, play
from gridabs.providers.asking import ProviderLike, abstract
from gridabs.scores import Score, score
from gridabs.solving.values import MAX_WORK

MAX_SAMPLES = 100_000
HUGE_STATES = 250_000
HUGE_OUTCOMES = 10_000_000
WORK_IF_HUGE = 2e9  # in place of MAX_WORK, since such a model's transitions are not in the cache


class Control(StrEnum):
    """What a provider's groupings are held against."""

    GROUND = "ground"  # no abstraction at all
    IDENTITY = "identity"  # it merges nothing, but planners fold a state's equivalent actions
    EXACT = "exact"

    def grouping(self, mdp: MDP) -> Abstraction | None:
        """What planners are given under this control."""
        if self is Control.GROUND:
            return None
        return as_abstraction(mdp, None) if self is Control.IDENTITY else refine(mdp)


# The providers that are there to be compared with, and are not themselves under study.
BASELINES = (Control.IDENTITY, Control.EXACT, "random")


class Sample(NamedTuple):
    """A provider's grouping, with its measures."""

    abstraction: Abstraction
    score: Score
    chance_merit: float | None  # what shuffles earn with the same aids


@dataclass(frozen=True)
class SampleJob:
    """Ask a provider for one grouping, and score it."""

    seed: int
    measures: Collection[str] | None = None

    def run(self, mdp: MDP, provider: ProviderLike) -> Sample:
        """Do the job with `provider` on `mdp`."""
        abstraction = abstract(mdp, provider, seed=self.seed)
        measured = score_once(mdp, abstraction, self.measures)
        return Sample(abstraction, measured, chance_merit(mdp, abstraction, measured))

    @staticmethod
    def cause_of(error: GridAbsError) -> Cause:
        """Why the job failed. A provider that names no cause has refused the model."""
        return error.cause or Cause.REFUSED


@dataclass(frozen=True)
class PlayJob:
    """Play one grouping, or the ground model, with one planner."""

    seed: int
    abstraction: Abstraction | None
    episodes: int
    max_steps: int

    def run(self, mdp: MDP, planner: Planner, workers: int, progress: Callable[[int], object] | None) -> Episodes:
        """Do the job with `planner` on `mdp`. `workers` and `progress` are as for `play`."""
        return play(
            mdp,
            planner,
            self.abstraction,
            episodes=self.episodes,
            max_steps=self.max_steps,
            seed=self.seed,
            workers=workers,
            progress=progress,
        )

    @staticmethod
    def cause_of(error: GridAbsError) -> Cause:
        """Why the job failed. A planner that refuses a model is left out on it, so only these two types count so."""
        if isinstance(error, UnsupportedModelError | LimitError):
            return Cause.REFUSED
        return error.cause or Cause.FAILED


@dataclass(frozen=True)
class LearnJob:
    """Measure the speed-up of one grouping for one learner, on one thread."""

    seed: int
    abstraction: Abstraction
    runs: int
    max_steps: int
    sweep: str  # jobs with the same one differ only in their grouping

    def run(self, mdp: MDP, learner: Agent) -> SpeedUp:
        """Do the job with `learner` on `mdp`."""
        settings: dict[str, Any] = {"runs": self.runs, "max_steps": self.max_steps, "seed": self.seed, "workers": 1}
        known = _identity_efforts(mdp)
        if self.sweep not in known:
            known[self.sweep] = effort(mdp, learner, as_abstraction(mdp, None), **settings)
        return speed_up_over(known[self.sweep], mdp, learner, self.abstraction, **settings)


@once_per_model
def _identity_efforts(mdp: MDP) -> dict[str, Effort]:
    return {}


def is_huge(mdp: MDP) -> bool:
    """Whether `evaluate` works out only the measures of its table, and no speed-up."""
    return mdp.n_states > HUGE_STATES or len(mdp.next_state) > HUGE_OUTCOMES


_scoring = threading.Lock()


def score_once(mdp: MDP, abstraction: Abstraction, measures: Collection[str] | None = None) -> Score:
    """`score`, worked out once for each distinct grouping of a model."""
    key = hashlib.sha256(abstraction.labels.data).digest(), None if measures is None else frozenset(measures)
    with _scoring:
        known = _scores(mdp)
        if key not in known:
            max_work = WORK_IF_HUGE if measures is not None and is_huge(mdp) else MAX_WORK
            known[key] = score(mdp, abstraction, measures=measures, max_work=max_work)
        return known[key]


@once_per_model
def _scores(mdp: MDP) -> dict[object, Score]:
    return {}
