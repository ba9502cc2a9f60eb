"""Scoring groupings, and playing with them."""

from gridabs.evaluation.comparison import Comparison
from gridabs.evaluation.entropy import compression
from gridabs.evaluation.evaluating import evaluate
from gridabs.evaluation.fidelity import ValueErrors, value_errors
from gridabs.evaluation.horizon import move_limit
from gridabs.evaluation.playing import Episodes, Trajectory, play, trajectory
from gridabs.evaluation.savings import states_saved
from gridabs.evaluation.scores import Score, score
from gridabs.evaluation.similarity import published_similarity, similarity
from gridabs.evaluation.tolerances import Tradeoff, tradeoff

__all__ = [
    "Comparison",
    "Episodes",
    "Score",
    "Tradeoff",
    "Trajectory",
    "ValueErrors",
    "compression",
    "evaluate",
    "move_limit",
    "play",
    "published_similarity",
    "score",
    "similarity",
    "states_saved",
    "tradeoff",
    "trajectory",
    "value_errors",
]
