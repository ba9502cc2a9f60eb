"""The controls, and the jobs that a comparison of providers is made of. `evaluate` and studies both run these."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from gridabs.abstraction import Abstraction, as_abstraction, refine
from gridabs.errors import Cause, GridAbsError, LimitError, UnsupportedModelError
from gridabs.mdp import MDP, once_per_model
from gridabs.planners.base import Planner
from gridabs.planners.playing import Episodes, play
from gridabs.providers.asking import ProviderLike, abstract
from gridabs.scores import Score, score

MAX_SAMPLES = 100_000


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


@dataclass(frozen=True)
class SampleJob:
    """Ask a provider for one grouping, and score it."""

    seed: int

    def run(self, mdp: MDP, provider: ProviderLike) -> Sample:
        """Do the job with `provider` on `mdp`."""
        abstraction = abstract(mdp, provider, seed=self.seed)
        return Sample(abstraction, score_once(mdp, abstraction))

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


_scoring = threading.Lock()


def score_once(mdp: MDP, abstraction: Abstraction) -> Score:
    """`score`, worked out once for each distinct grouping of a model."""
    key = hashlib.sha256(abstraction.labels.tobytes()).digest()
    with _scoring:
        known = _scores(mdp)
        if key not in known:
            known[key] = score(mdp, abstraction)
        return known[key]


@once_per_model
def _scores(mdp: MDP) -> dict[bytes, Score]:
    return {}
