"""Optimal values and policies, and how many moves an episode gets."""

from gridabs.solving.horizon import move_limit
from gridabs.solving.sure import sure_policy
from gridabs.solving.values import Solution, solve

__all__ = ["Solution", "move_limit", "solve", "sure_policy"]
