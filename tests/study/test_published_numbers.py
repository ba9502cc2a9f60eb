"""The numbers in a study's tables, each against one worked out here from the seeds that the tables give."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gridabs
from gridabs import study
from gridabs.study.analysis import charts
from gridabs.study.analysis.sections import Sections
from gridabs.study.choosing import best_sample

EPISODES = 30
MOVES = 7


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    settings = {
        "maps": {"source": ["GridAbs-3x3-perfect", "GridAbs-3x3-partial"], "slip": 0.2},
        "providers": ["random:3", "random:5"],
        "samples": 4,
        "planners": ["mcts:4", "mcts:8"],
        "episodes": EPISODES,
        "max_steps": MOVES,
    }
    folder = tmp_path_factory.mktemp("study")
    study.run(study.plan(settings), folder)
    return study.results(folder)


def test_a_play_summarises_its_episodes(results):
    assert len(results.plays) == 2 * 2 * 5
    for row in results.plays.itertuples():
        mdp = results.mdp(row.map)
        grouping = None if row.agent == "ground" else results.abstraction(row.grouping)
        played = gridabs.play(mdp, row.planner, grouping, episodes=EPISODES, max_steps=MOVES, seed=row.seed)
        assert row.mean_return == played.returns.mean()
        assert row.return_sd == pytest.approx(played.returns.std(ddof=1))
        assert row.mean_steps == played.steps.mean()
        assert row.solved == np.count_nonzero(played.returns) / EPISODES
        assert row.simulations == played.simulations
        assert row.share == pytest.approx(played.mean / gridabs.solve(mdp).start_value)
        blind = max(gridabs.solve(mdp.under((mdp.action == a) | (a == 4))).start_value for a in range(5))
        kept = (played.mean - blind) / (gridabs.solve(mdp).start_value - blind)
        assert row.value_kept == pytest.approx(np.clip(kept, 0, 1))
        half = stats.t.ppf(0.975, EPISODES - 1) * stats.sem(played.returns)
        assert (row.return_low, row.return_high) == pytest.approx((played.mean - half, played.mean + half))
    assert results.plays["mean_steps"].min() < MOVES


def test_the_reports_mean_return_is_over_the_planners_settings(results):
    (section,) = Sections(results).planning()
    for row in section["returns"].to_dict("records"):
        own = results.plays[results.plays["map"] == row["map"]]
        assert row["ground"] == pytest.approx(np.mean(own.query("agent == 'ground'")["value_kept"]))
        assert row["mean of the best samples"] == pytest.approx(np.mean(own.query("agent == 'best'")["value_kept"]))


def test_a_play_that_providers_share_does_not_narrow_a_band(results):
    one = results.plays.head(1)
    _, _, half = charts._curve(pd.concat([one] * 4, ignore_index=True), None)
    assert half == pytest.approx((one["return_high"] - one["mean_return"]).to_numpy())


def test_without_a_similarity_the_least_loss_is_best():
    losses = {0: 0.3, 1: None, 2: 0.1, 3: 0.1}
    scores = {number: {"merit": None, "similarity": None, "value_loss": loss} for number, loss in losses.items()}
    assert best_sample(scores, "merit") == 2


def test_the_summary_counts_only_the_failures_of_this_plan(tmp_path):
    settings = {"maps": "GridAbs-3x3-none", "providers": "random:99", "planners": []}
    counts = [study.run(study.plan(settings | {"samples": n}), tmp_path).failed_samples for n in (3, 2)]
    assert counts == [3, 2]
