"""The compiled learners."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from gridabs import _core
from gridabs._util import checks
from gridabs.learners.experience import Experience
from gridabs.plugins import Description, describe_fields
from gridabs.solving.optimism import optimism_of

RANDOM_SAMPLES = 10  # of a pair, before R-max trusts its estimate where moves are random


@dataclass(frozen=True)
class CompiledLearner(ABC):
    """A learner that runs inside the core, and so on several threads. Its fields are all its settings."""

    name: ClassVar[str] = "compiled"

    @property
    def description(self) -> Description:
        """What its results depend on."""
        return describe_fields(self.name, self)

    @abstractmethod
    def agent(self, experience: Experience) -> _core.Learner:
        """One that serves one thread, for any number of runs in `experience`."""


@dataclass(frozen=True)
class TemporalLearner(CompiledLearner):
    """What Q-learning and SARSA share."""

    epsilon: float = 0.1
    rate: float = 0.5
    halving: float | None = None
    initial: float | None = None
    on_policy: ClassVar[bool] = False

    def __post_init__(self) -> None:
        checks.real("epsilon", self.epsilon, 0, 1)
        checks.real("rate", self.rate, 0, 1)
        if self.halving is not None:
            checks.real("halving", self.halving, 1, math.inf)
        if self.initial is not None:
            checks.real("initial", self.initial, -1e100)

    def agent(self, experience: Experience) -> _core.TemporalLearner:
        optimism = optimism_of(experience.mdp)
        if self.initial is not None:
            optimism = optimism._replace(highest=self.initial)
        halving = self.halving
        if halving is None:
            is_noisy = self.on_policy or not experience.mdp.deterministic
            halving = 5 / max(1 - optimism.gamma, 0.01) if is_noisy else math.inf
        return _core.TemporalLearner(experience, optimism, self.epsilon, self.rate, halving, self.on_policy)


@dataclass(frozen=True)
class QLearning(TemporalLearner):
    """Tabular Q-learning. Each run breaks the ties between untried actions in a random order of its own.

    Attributes:
        epsilon: The chance of a uniformly random action.
        rate: The learning rate at a pair's first visit.
        halving: After `n` updates that raised a pair's value, its rate is `rate * halving / (halving + n)`. By default
            it stays as it is on a deterministic model, and otherwise `halving` is 5 / (1 - gamma), up to 500.
        initial: The value that every pair starts at; by default the most that a return can be.
    """

    name = "q-learning"


@dataclass(frozen=True)
class SARSA(TemporalLearner):
    """SARSA, which learns the values of its own exploring policy.

    Attributes:
        epsilon: As for `QLearning`.
        rate: As for `QLearning`.
        halving: As for `QLearning`, but by default the rate falls on every model, since exploring is random too.
        initial: As for `QLearning`.
    """

    name = "sarsa"
    on_policy = True


@dataclass(frozen=True)
class RMax(CompiledLearner):
    """R-max: it estimates a model of the clusters, in which all that it has not tried enough is worth the most.

    Attributes:
        samples: The tries after which a pair is known; by default 1 on a deterministic model, and otherwise 10.
        backups: The clusters whose values are renewed after each step, backwards from what has changed.
    """

    samples: int | None = None
    backups: int = 16
    name = "r-max"

    def __post_init__(self) -> None:
        if self.samples is not None:
            checks.whole("samples", self.samples)
        checks.whole("backups", self.backups, 0, 2**16)

    def agent(self, experience: Experience) -> _core.RMaxLearner:
        samples = self.samples or (1 if experience.mdp.deterministic else RANDOM_SAMPLES)
        return _core.RMaxLearner(experience, optimism_of(experience.mdp), samples, self.backups)
