"""Comparing the levels of a factor fairly: over the same rows, with the map as the block, and aids apart."""

import math
from collections.abc import Sequence

import pandas as pd

from gridabs.study import statistics
from gridabs.study.analysis.beating import chance_tests

MAP_FACTORS = ("map", "map_size", "abstractability")
MODEL_FACTORS = ("model", "family", "size")
TESTED = ("merit", "gain_kept", "similarity", "composite")
MIN_SAMPLES = 5  # in every row, for their spread to be trusted
_AVERAGED = (
    *("merit", "chance_merit", "over_chance", "value_kept", "chance_value_kept", "reduction"),
    *("best_kept", "deviation_kept", "gain_kept", "gain_over_identity_kept"),
    *("composite", "similarity", "deviation", "gain", "gain_over_identity", "relative_gain"),
)


def same_rows(rows: pd.DataFrame, by: str, measure: str) -> pd.DataFrame:
    """Those rows with a `measure` that have a counterpart at every other level of `by` that has any."""
    known = rows.dropna(subset=[by, measure])
    if by in MAP_FACTORS:
        return _shared(known, by, ["provider"])
    asks = known["prompt"].notna()
    if by != "provider" and asks.any():
        # Models are compared on the prompts that all had, and prompts on the models; unless they share none.
        crossed = _shared(known[asks], by, ["map", "prompt" if by in MODEL_FACTORS else "model"])
        if len(crossed):
            known = known[~asks | known.index.isin(crossed.index)]
    return _shared(known, by, ["map"])


def unit_means(rows: pd.DataFrame, by: str, measure: str) -> pd.DataFrame:
    """A level's mean on each map, over `same_rows`. Rows of one map are no independent evidence."""
    unit = "provider" if by == "map" else "map"
    return same_rows(rows, by, measure).groupby([by, unit], sort=False)[[measure]].mean().reset_index()


def ranking(rows: pd.DataFrame, samples: pd.DataFrame, by: str, rank_by: str) -> pd.DataFrame:
    """As `Results.ranking`."""
    aids = sorted({"", *rows["aid"]})
    parts = [_ranked(rows[rows["aid"] == aid], samples, by, rank_by, aid) for aid in aids]
    before = 0
    for part in parts:
        part["rank"] += before
        before += part["rank"].count()
    frame = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    frame["p"] = _adjusted(frame["p"])
    frame["beats_chance"] = frame["p"] < statistics.LEVEL
    return frame


def anova(rows: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """As `Results.anova`."""
    tests = pd.DataFrame([statistics.anova(*_design(rows, measure, name)) for measure in TESTED for name in factors])
    means = [_by_samples(rows, measure, name) for measure in TESTED for name in factors]
    tests["p_samples"] = [statistics.welch(list(own.values())) for own in means]
    either = pd.Series(map(_either, tests["p"], tests["p_samples"]), dtype=float)
    # Factors that split the rows alike are one test.
    first = tests.reset_index().groupby(["measure", either], dropna=False)["index"].transform("first")
    tests["p_adjusted"] = first.map(_adjusted(either[first.unique()]))
    tests["verdict"] = tests["verdict"].where(either.isna(), tests["p_adjusted"].map(statistics.verdict))
    return tests


def tukey(rows: pd.DataFrame, anovas: pd.DataFrame) -> pd.DataFrame:
    """As `Results.tukey`. A pair differs only if its factor does."""
    parts = []
    for measure, factor, p in zip(anovas["measure"], anovas["factor"], anovas["p_adjusted"], strict=True):
        pairs = statistics.tukey(*_design(rows, measure, factor)).to_dict("records")
        means = _by_samples(rows, measure, factor)
        for pair in pairs:
            if pd.notna(pair["p"]):
                two = [means[pair[side]] for side in ("first", "second") if pair[side] in means]
                pair["p_adjusted"] = max(_either(pair["p"], len(pairs) * statistics.welch(two)), p)
                pair["verdict"] = statistics.verdict(pair["p_adjusted"])
            parts.append({"measure": measure, "factor": factor, **pair})
    frame = pd.DataFrame(parts, columns=["measure", "factor", *statistics.TUKEY_COLUMNS, "p_adjusted"], dtype=object)
    return frame.astype(dict.fromkeys(("difference", "low", "high", "p", "p_adjusted"), float))


def tested_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The unaided rows or, if there are none, those with the commonest aid."""
    if rows.empty:
        return rows
    return rows[rows["aid"] == ("" if (rows["aid"] == "").any() else rows["aid"].mode().iloc[0])]


def _design(rows: pd.DataFrame, measure: str, factor: str) -> tuple[pd.DataFrame, str, str, str | None]:
    """The arguments of a test. A factor of the maps cannot be compared within one."""
    return unit_means(tested_rows(rows), factor, measure), measure, factor, None if factor in MAP_FACTORS else "map"


def _by_samples(rows: pd.DataFrame, measure: str, factor: str) -> dict[object, statistics.Sampled]:
    """Each level's mean merit on these very maps, with the error that comes of drawing only so many samples."""
    if measure != "merit" or factor in MAP_FACTORS:
        return {}
    rows = same_rows(tested_rows(rows), factor, measure)
    count = rows["samples"] + rows["failed"]
    if rows.empty or count.min() < MIN_SAMPLES:
        return {}
    weight = 1 / rows.groupby([factor, "map"])["map"].transform("size") / rows["map"].nunique()
    variance = (weight * rows["merit_sd"]) ** 2 / count
    parts = pd.DataFrame({"mean": weight * rows[measure], "variance": variance, "spread": variance**2 / (count - 1)})
    return {
        level: statistics.Sampled(own["mean"], own["variance"], own["variance"] ** 2 / (own["spread"] or 1))
        for level, own in parts.groupby(rows[factor]).sum().iterrows()
    }


def _either(p: float, other: float) -> float:
    """The p of taking the better of two tests, where both could be made."""
    known = [own for own in (p, other) if pd.notna(own)]
    return min(len(known) * min(known), 1) if known else math.nan


def _ranked(rows: pd.DataFrame, samples: pd.DataFrame, by: str, rank_by: str, aid: str) -> pd.DataFrame:
    """The ranking of `rows`, which all have that `aid`."""
    frame = rows.groupby(by, sort=False).agg(samples=("samples", "sum"), failed=("failed", "sum"))
    counted = same_rows(rows, by, rank_by).groupby(by, sort=False)
    frame.insert(0, "maps", counted["map"].nunique().reindex(frame.index, fill_value=0))
    frame.insert(0, "rows", counted.size().reindex(frame.index, fill_value=0))
    frame.insert(0, "aid", aid)
    for measure in dict.fromkeys([*_AVERAGED, rank_by]):
        frame = frame.join(statistics.means(unit_means(rows, by, measure), [by], measure))
    tested = same_rows(rows, by, "over_chance")[["map", "provider"]]
    frame["p"] = chance_tests(samples.merge(tested), by).reindex(frame.index)

    key = rank_by
    if rank_by == "merit" and aid:  # the aid alone may earn all of the merit
        key = "over_chance"
    if rank_by == "composite" and frame["composite"].isna().all():
        key = "similarity"
    frame = frame.sort_values(key, ascending=False, kind="stable").reset_index()
    frame.insert(0, "rank", frame[key].round(12).rank(method="min", ascending=False).astype("Int64"))
    return frame


def _adjusted(p: "pd.Series[float]") -> "pd.Series[float]":
    """A report has two families of tests, against chance and of factors. Each gets half of the level."""
    return (2 * statistics.holm(p.astype(float))).clip(upper=1)


def _shared(rows: pd.DataFrame, by: str, keys: list[str]) -> pd.DataFrame:
    return rows[rows.groupby(keys)[by].transform("nunique") == rows[by].nunique()]
