"""Scoring groupings, and playing with them."""

from gridabs.evaluation.comparison import Comparison
from gridabs.evaluation.evaluating import evaluate
from gridabs.evaluation.playing import Episodes, Trajectory, move_limit, play, trajectory
from gridabs.evaluation.scores import Score, score
from gridabs.evaluation.similarity import published_similarity, similarity

__all__ = [
    "Comparison",
    "Episodes",
    "Score",
    "Trajectory",
    "evaluate",
    "move_limit",
    "play",
    "published_similarity",
    "score",
    "similarity",
    "trajectory",
]
