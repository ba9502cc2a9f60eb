"""Learners, which see only what `AbstractionWrapper` shows. Your own is a callable that returns a `LearningAgent`."""

from gridabs.learners.curves import Curves, learn
from gridabs.learners.names import create
from gridabs.learners.own import LearningAgent
from gridabs.learners.tabular import SARSA, QLearning, RMax

__all__ = ["SARSA", "Curves", "LearningAgent", "QLearning", "RMax", "create", "learn"]
