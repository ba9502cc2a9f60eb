"""The numbers that `evaluate` prints, each against one worked out here from the episodes themselves."""

import json

import numpy as np
import pytest
from scipy import stats

import gridabs
from tests.llm.standin import StandIn

MAP = gridabs.load("GridAbs-3x3-perfect")


def wanderer(mdp, abstraction, rng):
    return lambda state: rng.choice(mdp.actions(state))


def test_a_python_planner_draws_from_the_seed_and_the_episode():
    def steps(seed):
        return gridabs.play(MAP, wanderer, episodes=20, seed=seed).steps.tolist()

    assert steps(1) == steps(1)
    assert steps(1) != steps(2)
    assert len(set(steps(1))) > 1


def test_the_json_summarises_the_episodes():
    result = gridabs.evaluate(MAP, [], planners=[wanderer], episodes=40, max_steps=8, seed=5)
    played = gridabs.play(MAP, wanderer, episodes=40, max_steps=8, seed=5)
    summary = json.loads(json.dumps(result.to_dict()))["rows"][0]["planners"]["wanderer"]
    interval = stats.t.interval(0.95, 39, played.returns.mean(), stats.sem(played.returns))
    optimum = 0.85**3
    assert 0 < summary["solved"] == np.count_nonzero(played.returns) / 40 < 0.5
    assert summary["mean_return"] == played.returns.mean()
    assert summary["interval"] == pytest.approx(interval)
    assert summary["share"] == pytest.approx(played.returns.mean() / optimum)
    assert summary["share_interval"] == pytest.approx(np.divide(interval, optimum))
    assert f"{summary['share']:.3f} ± {(interval[1] - interval[0]) / 2 / optimum:.3f}" in str(result)


@pytest.mark.parametrize(("measure", "choose"), [("value_loss", min), ("similarity", max), ("adjusted_rand", max)])
def test_best_by_chooses_the_best(command, measure, choose):
    answers = [[[0, 1, 2, 3, 4, 5, 6], [7]], [[0], [1, 2], [3, 4], [5, 6], [7]], [[0, 1], [2, 3], [4, 5], [6], [7]]]
    values = [getattr(gridabs.score(MAP, clusters), measure) for clusters in answers]
    assert min(values) < max(values)
    with StandIn(*(json.dumps({"rationale": "", "clusters": clusters}) for clusters in answers)) as server:
        done = command(
            "evaluate", MAP.name, "--provider", "llm:stand-in:1b", "--base-url", server.url,
            "--best-of", 3, "--best-by", measure, "--episodes", 1, "--json",
        )  # fmt: skip
    assert json.loads(done.stdout)["rows"][-1][measure] == choose(values)
