"""Means with intervals, the composite score, ANOVA, Tukey's test and Holm's. Every interval is a 95% one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtrit

from gridabs._util import checks
from gridabs._util.arrays import Floats, Longs
from gridabs.scores.ranges import range_of

LEVEL = 0.05
MAX_TUKEY_LEVELS = 30
TUKEY_COLUMNS = ["first", "second", "difference", "low", "high", "p", "verdict"]

# Values closer than this share of their size differ only by rounding.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Mean:
    """An estimate and its standard error."""

    value: float
    error: float

    def minus(self, other: "Mean") -> "Mean":
        """The difference from an independent estimate, or from this very one."""
        if other is self:
            return Mean(self.value - self.value, 0.0)
        return Mean(self.value - other.value, math.hypot(self.error, other.error))

    def interval(self, freedom: float) -> tuple[float, float]:
        """The ends of Student's interval, with that many degrees of `freedom`."""
        half = quantile(freedom) * self.error
        return self.value - half, self.value + half


class Anova(TypedDict):
    """An ANOVA of one factor. The numbers of the test are NaN where `verdict` says why there is none."""

    measure: str
    factor: str
    levels: int
    rows: int
    df_between: float
    df_within: float
    F: float
    p: float
    eta_squared: float
    verdict: str


def quantile(freedom: Any) -> Any:
    """Student's factor from a standard error to half an interval; NaN without a degree of freedom."""
    return stdtrit(np.where(np.asarray(freedom) > 0, freedom, np.nan), 0.975)


def relative_gain(own: Mean, exact: Mean, ground: Mean, freedom: float) -> tuple[float, float, float]:
    """(own - ground) / (exact - ground), and Fieller's interval. NaN unless exact clearly differs from ground."""
    room = exact.minus(ground)
    t = quantile(freedom)
    if not abs(room.value) > max(t * room.error, ROUNDING * abs(exact.value)):
        return math.nan, math.nan, math.nan
    if own is exact:
        return 1.0, 1.0, 1.0
    ratio = (own.value - ground.value) / room.value
    own_var, exact_var, ground_var = ((t * mean.error / room.value) ** 2 for mean in (own, exact, ground))
    # The ends are the r at which (own - ground) - r (exact - ground) is t standard errors from 0.
    a = 1 - exact_var - ground_var
    b = ratio - ground_var
    c = ratio**2 - own_var - ground_var
    root = math.sqrt(max(b * b - a * c, 0))
    return ratio, (b - root) / a, (b + root) / a


def means(frame: pd.DataFrame, by: Sequence[str], measure: str) -> pd.DataFrame:
    """The mean of `measure` in each group, in that column, with Student's interval in `_low` and `_high`."""
    found = frame.groupby(list(by), sort=False)[measure].agg(["mean", "sem", "count"])
    half = quantile(found["count"] - 1) * found["sem"]
    mean = found["mean"]
    low, high = ((mean + side * half).clip(*range_of(measure)) for side in (-1, 1))
    return pd.DataFrame({measure: mean, f"{measure}_low": low, f"{measure}_high": high})


def composite(similarity: "pd.Series[float]", deviation: "pd.Series[float]") -> "pd.Series[float]":
    """z(similarity) - z(deviation) over the rows that have both, by the population standard deviation.

    A measure in which no row differs adds nothing. With fewer than two rows there is no score.
    """
    known = similarity.notna() & deviation.notna()
    scores = pd.Series(np.nan, index=similarity.index)
    if known.sum() > 1:
        good, bad = (_standardised(np.asarray(measure[known], np.float64)) for measure in (similarity, deviation))
        scores[known] = np.subtract(good, bad)
    return scores


def holm(p: "pd.Series[float]") -> "pd.Series[float]":
    """Holm's adjustment over those of `p` that are known."""
    rising = p.dropna().sort_values(kind="stable")
    adjusted: pd.Series[float] = (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p.index)


def anova(frame: pd.DataFrame, measure: str, factor: str, block: str | None = None) -> Anova:
    """Test whether the levels of a factor differ in a measure.

    Args:
        frame: A table, such as `Results.rows`. Rows that lack either column's value are left out.
        measure: A column of numbers.
        factor: The column whose values are the levels.
        block: A column, such as `map`, within whose values the levels are compared. The unit is then a level's mean
            in a block, and blocks that lack a level are left out.

    Returns:
        The test, as a dictionary. Its `verdict` is the result, or why there is none.
    """
    fit = _fit(frame, measure, factor, block)
    test: Anova = {
        "measure": measure,
        "factor": factor,
        "levels": len(fit.levels),
        "rows": int(fit.counts.sum()),
        "df_between": math.nan,
        "df_within": math.nan,
        "F": math.nan,
        "p": math.nan,
        "eta_squared": math.nan,
        "verdict": fit.obstacle or "",
    }
    if fit.obstacle is None:
        between = float(fit.counts @ (fit.means - np.average(fit.means, weights=fit.counts)) ** 2)
        test["df_between"] = len(fit.levels) - 1.0
        test["df_within"] = float(fit.freedom)
        test["F"] = between / test["df_between"] / (fit.residual / fit.freedom)
        test["p"] = float(fdtrc(test["df_between"], fit.freedom, test["F"]))
        test["eta_squared"] = between / (between + fit.residual)
        test["verdict"] = verdict(test["p"])
    return test


def tukey(frame: pd.DataFrame, measure: str, factor: str, block: str | None = None) -> pd.DataFrame:
    """Tukey's HSD for each pair of levels.

    Args:
        frame: As for `anova`.
        measure: As for `anova`.
        factor: As for `anova`.
        block: As for `anova`.

    Returns:
        One row a pair, with `second` minus `first`. Without a test, one row whose `verdict` says why.
    """
    from scipy.stats import studentized_range

    fit = _fit(frame, measure, factor, block)
    count = len(fit.levels)
    if fit.obstacle is not None or count > MAX_TUKEY_LEVELS:
        return pd.DataFrame([{"verdict": fit.obstacle or "too many levels"}], columns=TUKEY_COLUMNS)
    critical = studentized_range.ppf(1 - LEVEL, count, fit.freedom)
    lowest, highest = range_of(measure)
    found = []
    for first, second in combinations(range(count), 2):
        difference = fit.means[second] - fit.means[first]
        error = math.sqrt(fit.residual / fit.freedom / 2 * (1 / fit.counts[first] + 1 / fit.counts[second]))
        p = float(studentized_range.sf(abs(difference) / error, count, fit.freedom))
        ends = (difference + np.array([0, -1, 1]) * critical * error) * fit.unit
        found.append(
            (fit.levels[first], fit.levels[second], *ends.clip(lowest - highest, highest - lowest), p, verdict(p))
        )
    return pd.DataFrame(found, columns=TUKEY_COLUMNS)


class Sampled(NamedTuple):
    """A mean, with its variance and that variance's degrees of freedom."""

    mean: float
    variance: float
    freedom: float


def welch(levels: Sequence[Sampled]) -> float:
    """The p of Welch's ANOVA; NaN unless there are two levels, and one varies."""
    if len(levels) < 2 or not any(level.variance > ROUNDING**2 for level in levels):
        return math.nan
    mean, variance, freedom = np.array(levels).T
    is_fixed = variance <= 1e-6 * variance.max()  # as a provider that always gives one grouping
    weight = 1 / np.maximum(variance, 1e-6 * variance.max())
    share = weight / weight.sum()
    count = len(levels)
    doubt = np.sum((1 - share[~is_fixed]) ** 2 / freedom[~is_fixed]) / (count**2 - 1)
    ratio = weight @ (mean - share @ mean) ** 2 / (count - 1) / (1 + 2 * (count - 2) * doubt)
    return float(fdtrc(count - 1, 1 / (3 * doubt), ratio))


def verdict(p: float) -> str:
    """What a test with that `p` finds."""
    return "differs" if p < LEVEL else "no clear difference"


class _Fit(NamedTuple):
    """The levels' means and what they leave unexplained, in a `unit` in which tiny returns' squares are no 0."""

    levels: list[object]
    counts: Longs
    means: Floats
    residual: float  # the sum of squares
    freedom: int
    unit: float
    obstacle: str | None


def _fit(frame: pd.DataFrame, measure: str, factor: str, block: str | None) -> _Fit:
    checks.one_of("measure", measure, frame.select_dtypes(["number", "bool", "boolean"]).columns)
    known = frame[frame[measure].notna() & frame[checks.one_of("factor", factor, frame.columns)].notna()]
    values = known[measure].to_numpy(float)
    codes, levels = pd.factorize(known[factor])
    blocks = np.zeros(len(values), np.int64)
    if block is not None and len(values):
        own = pd.factorize(known[checks.one_of("block", block, frame.columns)])[0]
        cells = pd.Series(values).groupby([own, codes]).mean().unstack().dropna().to_numpy()
        values = cells.ravel()
        blocks, codes = np.indices(cells.shape).reshape(2, -1)
    counts = np.bincount(codes)
    unit = float(np.abs(values).max(initial=0)) or 1.0
    scaled = values / unit
    level_means = np.bincount(codes, scaled) / counts
    rest = scaled - level_means[codes]
    rest -= (np.bincount(blocks, rest) / np.bincount(blocks))[blocks]
    freedom = len(values) - len(counts) - int(blocks.max(initial=0))

    obstacle = None
    if len(counts) < 2:
        obstacle = "one level" if len(counts) else "no data"
    elif freedom < 1:
        obstacle = "too few rows"
    elif _constant(values):
        obstacle = "no variation"
    elif np.abs(rest).max() <= ROUNDING:
        obstacle = "no variation within levels"
    return _Fit(list(levels), counts, level_means, float(rest @ rest), freedom, unit, obstacle)


def _constant(values: Floats) -> bool:
    return bool(np.ptp(values) <= ROUNDING * np.abs(values).max())


def _standardised(values: Floats) -> Floats:
    if _constant(values):
        return np.zeros(len(values))
    scaled = values / np.abs(values).max()  # so that the squares of tiny returns do not underflow
    return np.asarray((scaled - scaled.mean()) / scaled.std())
