"""Means with intervals, the composite score, ANOVA and Tukey's test. Every interval is a 95% one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gridabs._util import checks
from gridabs._util.arrays import Floats, Longs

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
    """A one-way ANOVA. The numbers of the test are NaN where `verdict` says why there is none."""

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
    return pd.DataFrame({measure: mean, f"{measure}_low": mean - half, f"{measure}_high": mean + half})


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


def anova(frame: pd.DataFrame, measure: str, factor: str) -> Anova:
    """Test whether the levels of a factor differ in a measure.

    Args:
        frame: A table, such as `Results.rows`. Rows that lack either column's value are left out.
        measure: A column of numbers.
        factor: The column whose values are the levels.

    Returns:
        The test, as a dictionary. Its `verdict` is the result, or why there is none.
    """
    from statsmodels.regression.linear_model import OLS

    values, codes, levels = _groups(frame, measure, factor)
    obstacle = _obstacle(values, codes)
    test: Anova = {
        "measure": measure,
        "factor": factor,
        "levels": len(levels),
        "rows": len(values),
        "df_between": math.nan,
        "df_within": math.nan,
        "F": math.nan,
        "p": math.nan,
        "eta_squared": math.nan,
        "verdict": obstacle or "",
    }
    if obstacle is None:
        fit = OLS(_standardised(values), np.eye(len(levels))[codes], hasconst=True).fit()
        test["df_between"] = fit.df_model
        test["df_within"] = fit.df_resid
        test["F"] = fit.fvalue
        test["p"] = fit.f_pvalue
        test["eta_squared"] = fit.rsquared
        test["verdict"] = _verdict(fit.f_pvalue)
    return test


def tukey(frame: pd.DataFrame, measure: str, factor: str) -> pd.DataFrame:
    """Tukey's HSD for each pair of levels.

    Args:
        frame: As for `anova`.
        measure: As for `anova`.
        factor: As for `anova`.

    Returns:
        One row a pair, with `second` minus `first`. Without a test, one row whose `verdict` says why.
    """
    from statsmodels.stats.multicomp import pairwise_tukeyhsd

    values, codes, levels = _groups(frame, measure, factor)
    obstacle = _obstacle(values, codes)
    if obstacle is None and len(levels) > MAX_TUKEY_LEVELS:
        obstacle = "too many levels"
    if obstacle is not None:
        return pd.DataFrame([{"verdict": obstacle}], columns=TUKEY_COLUMNS)
    scale = np.abs(values).max()
    test = pairwise_tukeyhsd(values / scale, codes)
    pairs = zip(combinations(levels, 2), test.meandiffs * scale, test.confint * scale, test.pvalues, strict=True)
    found = [(*pair, difference, *interval, p, _verdict(p)) for pair, difference, interval, p in pairs]
    return pd.DataFrame(found, columns=TUKEY_COLUMNS)


def _groups(frame: pd.DataFrame, measure: str, factor: str) -> tuple[Floats, Longs, list[object]]:
    checks.one_of("measure", measure, frame.select_dtypes(["number", "bool", "boolean"]).columns)
    known = frame[frame[measure].notna() & frame[checks.one_of("factor", factor, frame.columns)].notna()]
    codes, levels = pd.factorize(known[factor])
    return known[measure].to_numpy(float), codes, list(levels)


def _obstacle(values: Floats, codes: Longs) -> str | None:
    counts = np.bincount(codes)
    if len(counts) < 2:
        return "one level" if len(counts) else "no data"
    if counts.max() < 2:
        return "too few rows"
    if _constant(values):
        return "no variation"
    if all(_constant(values[codes == code]) for code in range(len(counts))):
        return "no variation within levels"
    return None


def _verdict(p: float) -> str:
    return "differs" if p < 0.05 else "no clear difference"


def _constant(values: Floats) -> bool:
    return bool(np.ptp(values) <= ROUNDING * np.abs(values).max())


def _standardised(values: Floats) -> Floats:
    if _constant(values):
        return np.zeros(len(values))
    scaled = values / np.abs(values).max()  # so that the squares of tiny returns do not underflow
    return np.asarray((scaled - scaled.mean()) / scaled.std())
