"""What a grouping's cluster sizes are worth by chance, and merit, which counts only what is kept beyond that."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gridabs.abstraction import Abstraction
from gridabs.mdp import MDP
from gridabs.solving.kept import ROUNDING

SHUFFLES = 32
MAX_STATES_FOR_ALL = 1000
OUTCOMES_A_STATE = 32  # a model with more counts as one with more states


@dataclass(frozen=True)
class Chance:
    """The means over a grouping's shuffles, which deal its labels out again among the non-terminal states.

    Attributes:
        value_kept: That of the shuffles.
        similarity: Likewise; None where the grouping's own is not given.
        merit: Likewise. It is near 0, unless shuffles are often exact or lossless.
        shuffles: How many there were.
        matches: How many of them keep as much value as the grouping.
    """

    value_kept: float
    similarity: float | None
    merit: float
    shuffles: int
    matches: int


def saved(mdp: MDP, abstraction: Abstraction) -> float:
    """The share of the states that a grouping saves, with all terminal states counted as one."""
    labels = abstraction.labels[~mdp.terminal]
    return 1 - (int(np.count_nonzero(np.bincount(labels))) + 1) / (len(labels) + 1)


def beyond_chance(value_kept: float, chance: float) -> float:
    """The share, from -1 to 1, that `value_kept` has come of the way from `chance` to 1."""
    if chance > 1 - ROUNDING or abs(value_kept - chance) < ROUNDING:
        return 0.0
    return max(-1.0, (value_kept - chance) / (1 - chance))


def shuffles_of(mdp: MDP, abstraction: Abstraction) -> Iterator[Abstraction]:
    """The shuffles that `chance` is the mean of. They follow from the grouping alone."""
    count = SHUFFLES
    if mdp.n_states > MAX_STATES_FOR_ALL:
        size = max(mdp.n_states, len(mdp.next_state) / OUTCOMES_A_STATE)
        count = max(math.floor(SHUFFLES * math.sqrt(MAX_STATES_FOR_ALL / size)), 1)
    rng = generator_for(abstraction)
    for _ in range(count):
        yield shuffled(mdp, abstraction, rng)


def generator_for(abstraction: Abstraction) -> np.random.Generator:
    """One with a seed of the grouping's own, so that no two groupings share the luck of their shuffles."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(abstraction.labels.astype("<i4").data).digest()[:16]))


def shuffled(mdp: MDP, abstraction: Abstraction, rng: np.random.Generator) -> Abstraction:
    """One shuffle."""
    labels = abstraction.labels.copy()
    acting = ~mdp.terminal
    labels[acting] = rng.permutation(labels[acting])
    return Abstraction(labels)
