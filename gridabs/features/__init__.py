"""The parts that states are made of."""

from gridabs.features.table import Features

__all__ = ["Features"]
