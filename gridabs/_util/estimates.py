"""Means with their uncertainty."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    """A mean, and the ends of Student's 95% interval; None for a single value."""

    mean: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, values: Sequence[float], lowest: float = -math.inf, highest: float = math.inf) -> "Estimate":
        """That of `values`, with its interval kept inside the measure's range."""
        if len(values) == 1:
            return cls(values[0])
        if min(values) == max(values):
            return cls(values[0], values[0], values[0])
        from scipy.special import stdtrit

        scale = max(map(abs, values))  # since the squares of a far goal's tiny returns would underflow
        deviation = float(np.std(np.divide(values, scale), ddof=1)) * scale
        half = float(stdtrit(len(values) - 1, 0.975)) * deviation / math.sqrt(len(values))
        mean = float(np.mean(values))
        return cls(mean, max(mean - half, lowest), min(mean + half, highest))
