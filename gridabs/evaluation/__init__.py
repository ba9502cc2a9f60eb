"""Comparing providers, beside the scores and the playing that it rests on."""

from gridabs.evaluation.comparison import Comparison
from gridabs.evaluation.evaluating import evaluate
from gridabs.evaluation.tolerances import Tradeoff, tradeoff
from gridabs.planners.playing import Episodes, Trajectory, play, trajectory
from gridabs.scores import (
    Score,
    ValueErrors,
    compression,
    published_similarity,
    score,
    similarity,
    states_saved,
    value_errors,
)
from gridabs.solving import move_limit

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
