"""Means with their uncertainty."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridabs._util.arrays import Floats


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
        half = half_width(values)
        mean = float(np.mean(values))
        return cls(mean, max(mean - half, lowest), min(mean + half, highest))


def deviation_of(values: Sequence[float] | Floats) -> float:
    """The sample standard deviation of two or more `values`."""
    scale = np.abs(values).max() or 1.0  # since the squares of a far goal's tiny returns would underflow
    return float(np.divide(values, scale).std(ddof=1) * scale)


def half_width(values: Sequence[float] | Floats) -> float:
    """That of Student's 95% interval for the mean of two or more `values`."""
    from scipy.special import stdtrit

    return float(stdtrit(len(values) - 1, 0.975)) * deviation_of(values) / math.sqrt(len(values))
