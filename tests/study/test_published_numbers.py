"""The numbers in a study's tables, each against one worked out here from the seeds that the tables give."""

import numpy as np
import pytest
from scipy import stats

import gridabs
from gridabs import study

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
        half = stats.t.ppf(0.975, EPISODES - 1) * stats.sem(played.returns)
        assert (row.return_low, row.return_high) == pytest.approx((played.mean - half, played.mean + half))
    assert results.plays["mean_steps"].min() < MOVES
