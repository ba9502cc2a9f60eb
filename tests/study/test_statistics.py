import math
import statistics as plain

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gridabs import study
from gridabs.study.statistics import Mean, Sampled, anova, composite, holm, means, relative_gain, tukey, welch
from tests.study.support import run


def table(**groups):
    return pd.DataFrame([(name, float(y)) for name, ys in groups.items() for y in ys], columns=["level", "y"])


# The means are 2, 3 and 7. The sums of squares are 42 between the levels and 6 within them.
SMALL = table(a=[1, 2, 3], b=[2, 3, 4], c=[6, 7, 8])


def range_tail(q):
    """P(studentised range > q) for 3 means and 6 degrees of freedom, from the defining integral."""
    z, s = np.linspace(-9, 9, 901)[:, None], np.linspace(0, 5, 1001)
    below = 3 * (stats.norm.pdf(z) * (stats.norm.cdf(z + q * s) - stats.norm.cdf(z)) ** 2).sum(0) * 0.02
    return 1 - (below * 27 * s**5 * np.exp(-3 * s**2)).sum() * 0.005


def test_composite_on_a_small_table():
    # The population standard deviations are 0.2 and 1, so the z-scores are -1 -1 1 1 and 1 -1 1 -1.
    similarity, deviation = pd.Series([0.2, 0.2, 0.6, 0.6, 0.9]), pd.Series([3, 1, 3, 1, math.nan])
    expected = pytest.approx([-2, 0, 0, 2, math.nan], nan_ok=True)
    assert composite(similarity, deviation).tolist() == expected
    assert composite(similarity, deviation * 1e-200).tolist() == expected
    assert composite(pd.Series([0.1 + 0.2, 0.3]), pd.Series([1.0, 2.0])).tolist() == pytest.approx([1, -1])
    assert composite(pd.Series([0.5]), pd.Series([1.0])).isna().all()


def test_anova_on_a_small_table():
    test = anova(SMALL, "y", "level")
    assert [test[name] for name in ("df_between", "df_within", "F", "eta_squared")] == pytest.approx(
        [2, 6, 21, 42 / 48]
    )
    assert test["p"] == pytest.approx((1 + 2 * 21 / 6) ** -3)  # the F distribution's tail, with 2 on top
    assert test["verdict"] == "differs"


def test_tukey_on_a_small_table():
    test = tukey(SMALL, "y", "level")
    half = 4.339 / math.sqrt(3)  # from a table of the studentised range
    assert test[["first", "second"]].to_numpy().tolist() == [["a", "b"], ["a", "c"], ["b", "c"]]
    assert test["difference"].tolist() == pytest.approx([1, 5, 4])
    assert test["low"].tolist() == pytest.approx([1 - half, 5 - half, 4 - half], abs=1e-3)
    assert test["high"].tolist() == pytest.approx([1 + half, 5 + half, 4 + half], abs=1e-3)
    assert test["p"].tolist() == pytest.approx([range_tail(gap * math.sqrt(3)) for gap in (1, 5, 4)], rel=1e-4)
    assert test["verdict"].tolist() == ["no clear difference", "differs", "differs"]


def test_unequal_groups_in_any_order_agree_with_scipy():
    groups = {"z": [3, 9, 4, 4, 7], "a": [8, 12], "m": [1, 2, 2]}
    frame, theirs = table(**groups), stats.tukey_hsd(*groups.values())
    assert anova(frame, "y", "level")["p"] == pytest.approx(stats.f_oneway(*groups.values()).pvalue)
    test, pairs = tukey(frame, "y", "level"), ([1, 2, 2], [0, 0, 1])
    assert test["p"].tolist() == pytest.approx(theirs.pvalue[pairs].tolist())
    assert test["low"].tolist() == pytest.approx(theirs.confidence_interval().low[pairs].tolist())


@pytest.mark.parametrize(
    ("frame", "word"),
    [
        (table(a=[math.nan]), "no data"),
        (table(a=[1, 2]), "one level"),
        (table(a=[1], b=[2]), "too few rows"),
        (table(a=[0.3, 0.1 + 0.2], b=[0.3, 0.3]), "no variation"),
        (table(a=[1, 1], b=[2, 2]), "no variation within levels"),
    ],
)
def test_a_word_stands_in_for_a_test_without_support(frame, word):
    for test in (anova(frame, "y", "level"), *tukey(frame, "y", "level").to_dict("records")):
        assert test["verdict"] == word
        assert math.isnan(test["p"])


def test_means_have_students_interval():
    found = means(table(a=[1, 2, 3], b=[5]), ["level"], "y")
    assert found.loc["a"].tolist() == pytest.approx([2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5], abs=1e-4)
    assert found.loc["b"].isna().tolist() == [False, True, True]


def test_the_interval_of_relative_gain_covers_the_truth():
    draws = np.random.default_rng(0).normal([0.5, 0.8, 0.2], [0.05, 0.04, 0.08], (4000, 3))
    found = np.array([relative_gain(Mean(a, 0.05), Mean(b, 0.04), Mean(c, 0.08), 1e6) for a, b, c in draws])
    assert np.mean((found[:, 1] < 0.5) & (found[:, 2] > 0.5)) == pytest.approx(0.95, abs=0.012)
    assert np.isnan(relative_gain(Mean(0.5, 0.05), Mean(0.25, 0.04), Mean(0.2, 0.08), 99)).all()


def test_rows_and_rankings_follow_from_the_samples_and_plays(tmp_path):
    maps = ["GridAbs-5x5-perfect", "GridAbs-5x5-partial"]
    chosen = [{"name": "mcts", "simulations": [32, 64]}, {"name": "graph", "simulations": 2}]
    providers = {"name": "random", "clusters": [4, 9, 14]}
    run(tmp_path, maps=maps, providers=providers, planners=chosen, episodes=150, max_steps=12)
    results = study.results(tmp_path / "out")
    samples, plays, rows = (frame.to_dict("records") for frame in (results.samples, results.plays, results.rows))

    def sweep(row, agent, column="mean_return", kinds=("mcts", "graph")):
        own = [play for play in plays if (play["map"], play["agent"]) == (row["map"], agent) and play["kind"] in kinds]
        return [play[column] for play in own if agent != "best" or play["provider"] == row["provider"]]

    def z(values):
        return [(value - plain.mean(values)) / plain.pstdev(values) for value in values]

    scores, deviations = [], []
    for row, graph_row in zip(rows, results.rows_for("graph").to_dict("records"), strict=True):
        own = [s["similarity"] for s in samples if (s["map"], s["provider"]) == (row["map"], row["provider"])]
        best, ground, exact = (plain.mean(sweep(row, agent)) for agent in ("best", "ground", "exact"))
        scores.append(plain.mean(own))
        deviations.append(exact - best)
        assert (row["gain"], row["relative_gain"]) == pytest.approx((best - ground, (best - ground) / (exact - ground)))
        variance = sum(sd**2 for agent in ("best", "ground") for sd in sweep(row, agent, "return_sd")) / 150 / 9
        assert row["gain_high"] - row["gain"] == pytest.approx(stats.t.ppf(0.975, 149) * math.sqrt(variance))
        assert [graph_row["best_return"]] == sweep(row, "best", kinds=["graph"])
    expected = [a - b for a, b in zip(z(scores), z(deviations), strict=True)]
    assert results.rows["composite"].tolist() == pytest.approx(expected)
    by_provider = sorted((plain.mean(expected[first : first + 2]) for first in (0, 2, 4)), reverse=True)
    assert results.ranking("provider", rank_by="composite")["composite"].tolist() == pytest.approx(by_provider)
    test = results.anova.set_index(["measure", "factor"]).loc["composite", "model"]
    cells = np.reshape(expected, (3, 2))
    rest = cells - cells.mean(0) - cells.mean(1, keepdims=True) + cells.mean()
    assert test["F"] == pytest.approx(2 * cells.mean(1).var(ddof=1) / ((rest**2).sum() / 2))


def test_a_block_makes_the_test_of_two_levels_a_paired_one():
    first = np.random.default_rng(0).normal(size=9)
    second = first + np.random.default_rng(1).normal(0.1, 0.05, size=9)
    frame = table(a=first, b=second).assign(map=[*range(9)] * 2)
    paired = stats.ttest_rel(second, first)
    assert anova(frame, "y", "level")["p"] > 0.5
    assert anova(frame, "y", "level", "map")["p"] == pytest.approx(paired.pvalue)
    test = tukey(frame, "y", "level", "map").iloc[0]
    assert (test["low"], test["high"]) == pytest.approx(tuple(paired.confidence_interval()), rel=1e-5)
    lacking = anova(frame.drop(index=17), "y", "level", "map")
    assert lacking["p"] == pytest.approx(stats.ttest_rel(second[:8], first[:8]).pvalue)


def test_welchs_test_of_two_levels_is_his_t_test():
    groups = [[3, 9, 4, 4, 7], [8, 12, 30]]
    levels = [Sampled(np.mean(own), stats.sem(own) ** 2, len(own) - 1) for own in groups]
    assert welch(levels) == pytest.approx(stats.ttest_ind(*groups, equal_var=False).pvalue)
    assert welch([levels[0], Sampled(1, 0, 0)]) == pytest.approx(stats.ttest_1samp(groups[0], 1).pvalue, rel=1e-3)


def test_holms_adjustment():
    adjusted = holm(pd.Series([0.04, math.nan, 0.01, 0.03, 0.6]))
    assert adjusted.tolist() == pytest.approx([0.09, math.nan, 0.04, 0.09, 0.6], nan_ok=True)


def test_an_interval_stays_inside_its_measures_range():
    frame = pd.DataFrame({"level": "a", "value_kept": [0.0, 1.0, 1.0]})
    assert means(frame, ["level"], "value_kept").loc["a"].tolist() == pytest.approx([2 / 3, 0, 1])
