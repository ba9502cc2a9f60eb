"""Whether groupings have more merit than their own shuffles. docs/reference/studies.md gives the reasons."""

import math

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gridabs.study.statistics import ROUNDING

STAKE = 0.9  # the share of the evidence so far that rides on each map. With all of it, one map could undo the rest


def chance_tests(samples: pd.DataFrame, by: str) -> "pd.Series[float]":
    """For each level of `by`, the one-sided p of the better of two tests, doubled; NaN if it never merged."""
    found = {}
    for level, own in samples.groupby(by, sort=False):
        # Where nothing was merged, a shuffle changes nothing, so such a map is no evidence either way.
        own = own[own.groupby("map")["saved"].transform("max") > 0]
        if len(own) and own["over_chance"].abs().max() > ROUNDING:
            is_ahead = own.groupby("map")["over_chance"].mean().sum() > 0
            found[level] = min(1, 2 * _paired(own), 2 * _against_shuffles(own)) if is_ahead else 1
    return pd.Series(found, dtype=float)


def _paired(samples: pd.DataFrame) -> float:
    """Student's test over the maps or, on one map, over the distinct groupings."""
    samples = samples.assign(grouping=samples["grouping"].fillna("failed"))
    units = samples.groupby("map" if samples["map"].nunique() > 1 else "grouping")
    differences = units["over_chance"].mean().to_numpy(float)
    count = len(differences)
    if count < 2:
        return 1.0
    # Where chance nearly always wins, a few units can agree by luck. So they vary at least as much as shuffles can.
    chance = samples["chance_value_kept"].fillna(0).clip(upper=0.5)
    variance = samples["saved"].fillna(0) ** 2 * chance / (1 - chance)
    repeats = samples.groupby(["map", "grouping"])["map"].transform("size")
    by_luck = float((variance * repeats / units["map"].transform("size") ** 2).sum()) / count
    spread = max(differences.var(ddof=1), by_luck)
    if math.sqrt(spread) <= ROUNDING:
        return float(0.5**count)  # the sign test
    return float(stdtr(count - 1, -differences.mean() / math.sqrt(spread / count)))


def _against_shuffles(samples: pd.DataFrame) -> float:
    """Markov's bound. By chance, a grouping's value kept over the mean of it and its shuffles is 1 on average."""
    kept = samples["value_kept"]
    shuffles = samples["chance_shuffles"]
    pooled = (kept + shuffles * samples["chance_value_kept"]) / (shuffles + 1)
    ratios = (kept / pooled).where((samples["aid"] == "") & (pooled > 0), 1.0)
    evidence = np.log(1 - STAKE + STAKE * ratios.groupby(samples["map"]).mean().to_numpy(float)).sum()
    return math.exp(-max(evidence, 0))
