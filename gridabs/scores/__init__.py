"""The measures of one grouping that need no episodes."""

from gridabs.scores.chance import Chance
from gridabs.scores.entropy import compression
from gridabs.scores.explanation import Check, Counterexample, check
from gridabs.scores.fidelity import ValueErrors, value_errors
from gridabs.scores.savings import states_saved
from gridabs.scores.scoring import Score, score
from gridabs.scores.structure import published_similarity, similarity

__all__ = [
    "Chance",
    "Check",
    "Counterexample",
    "Score",
    "ValueErrors",
    "check",
    "compression",
    "published_similarity",
    "score",
    "similarity",
    "states_saved",
    "value_errors",
]
