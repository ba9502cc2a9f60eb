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
    blind = gridabs.solve(MAP.under(np.ones(MAP.n_pairs))).start_value
    kept = [max((value - blind) / (optimum - blind), 0) for value in (played.mean, *interval)]
    assert summary["value_kept"] == pytest.approx(kept[0])
    assert "{:.2f} ({:.2f} to {:.2f})".format(*kept) in str(result)


@pytest.mark.parametrize(
    ("measure", "choose"), [("merit", max), ("value_loss", min), ("similarity", max), ("adjusted_rand", max)]
)
def test_best_by_chooses_the_best(command, measure, choose):
    answers = [[[0, 1, 2, 3, 4, 5, 6], [7]], [[0], [1, 2], [3, 4], [5, 6], [7]], [[0, 1], [2, 3], [4, 5], [6], [7]]]
    values = [getattr(gridabs.score(MAP, clusters), measure) for clusters in answers]
    assert min(values) < max(values)
    with StandIn(*(json.dumps({"rationale": "", "clusters": clusters}) for clusters in answers)) as server:
        done = command(
            "evaluate", MAP.name, "--provider", "llm:stand-in:1b", "--base-url", server.url,
            "--best-of", 3, "--best-by", measure, "--speed-up", "none", "--json",
        )  # fmt: skip
    assert json.loads(done.stdout)["rows"][-1][measure] == choose(values)


def test_the_json_counts_the_simulations():
    summary = gridabs.evaluate(MAP, [], planners=["mcts:7"], episodes=5).to_dict()["rows"][0]["planners"]["mcts:7"]
    assert summary["simulations"] == 7 * gridabs.play(MAP, "mcts:7", episodes=5).steps.sum()


def test_a_return_comes_with_the_share_solved():
    mdp = gridabs.load(MAP.name, step_cost=0.1)
    played = gridabs.play(mdp, wanderer, episodes=50, max_steps=8)
    result = gridabs.evaluate(mdp, [], planners=[wanderer], episodes=50, max_steps=8)
    assert 0 < played.solved.sum() < 25
    assert result.table().rows[0][-1].endswith(f" {2 * played.solved.sum()}% solved")


def test_a_lossless_grouping_is_not_called_exact():
    mdp = gridabs.load("GridAbs-5x5-perfect")
    table = gridabs.evaluate(mdp, [gridabs.Abstraction(mdp.steps_to(mdp.goal))], planners=[]).table()
    row = dict(zip(table.header, table.rows[-1], strict=True))
    assert (row["value kept"], row["exact"]) == ("1.00", "no")


def test_samples_take_consecutive_seeds():
    result = gridabs.evaluate(MAP, ["random"], planners=[], samples=3, seed=40)
    assert [row.abstraction for row in result.rows[2:]] == [
        gridabs.abstract(MAP, "random", seed=s) for s in (40, 41, 42)
    ]
