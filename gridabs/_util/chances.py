"""Probabilities as people type them."""

import numpy as np

from gridabs._util.arrays import Floats, Numbers

_NOISE = 1e-6  # what a model's own check lets pass


def without_rounding(chances: Floats, distribution: Numbers) -> Floats:
    """[n] `chances`, scaled to sum to 1 in each `distribution` [n] that misses 1 only by having been rounded.

    That is by what single precision loses, or by half a unit of the last of three or more decimals for each chance.
    """
    totals = np.bincount(distribution, chances)
    misses = np.abs(totals - 1)
    if not np.any((misses > _NOISE / 2) & (misses < 0.01)):
        return chances
    counts = np.bincount(distribution, chances != 0)
    rounded = misses < 1e-5
    for decimals in range(3, 8):
        has_more = np.abs(np.nan_to_num(chances).clip(0, 1).round(decimals) - chances) > 1e-7 * chances
        rounded |= (np.bincount(distribution, has_more) == 0) & (misses < counts * 0.499 * 10.0**-decimals)
    rounded &= (misses > 0.99 * _NOISE) & (misses < 0.01)
    return np.asarray(chances / np.where(rounded, totals, 1)[distribution])
