"""Reasoning via planning (Hao et al. 2023): tree search in which a language model judges and predicts."""

from gridabs.planners.rap.planners import RAP, ChainOfThought
from gridabs.planners.rap.rewards import Judge, confidence
from gridabs.planners.rap.tasks import MDPTask
from gridabs.planners.rap.tree import Node, Task, Tree, search

__all__ = ["RAP", "ChainOfThought", "Judge", "MDPTask", "Node", "Task", "Tree", "confidence", "search"]
