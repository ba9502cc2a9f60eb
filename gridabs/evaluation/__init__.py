"""Comparing providers, beside the scores and the playing that it rests on."""

from gridabs.evaluation.comparison import Comparison
from gridabs.evaluation.evaluating import evaluate
from gridabs.evaluation.explaining import Explanation, explain
from gridabs.evaluation.tolerances import Tradeoff, tradeoff
from gridabs.evaluation.work import Effort, SpeedUp, effort, speed_up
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
    "Effort",
    "Episodes",
    "Explanation",
    "Score",
    "SpeedUp",
    "Tradeoff",
    "Trajectory",
    "ValueErrors",
    "compression",
    "effort",
    "evaluate",
    "explain",
    "move_limit",
    "play",
    "published_similarity",
    "score",
    "similarity",
    "speed_up",
    "states_saved",
    "tradeoff",
    "trajectory",
    "value_errors",
]
