import json

import numpy as np
import pytest

import gridabs
from gridabs.errors import ProviderError
from gridabs.planners import MCTS
from gridabs.solving.horizon import optimum_within
from tests import naive
from tests.models import corridor, open_grid

MAP = gridabs.load("GridAbs-5x5-perfect")


def test_rows_are_the_controls_then_the_providers():
    result = gridabs.evaluate(MAP, ["exact", "identity", "random", [range(20)]], seed=3)
    assert [row.provider for row in result.rows] == ["ground", "identity", "exact", "random", "given"]
    for name, grouping in (("ground", None), ("random", gridabs.abstract(MAP, "random", seed=3))):
        assert np.array_equal(
            result[name].episodes["mcts"].returns, gridabs.play(MAP, MCTS(), grouping, seed=3).returns
        )
    (line,) = (line.split() for line in str(result).splitlines() if line.startswith("exact "))
    assert line[1:5] == ["11", "1.000", "0.000", "yes"] and line[-3:] == ["1.000", "±", "0.000"]
    assert float(line[5]) == pytest.approx(result["exact"].episodes["mcts"].mean / 0.85**7, abs=5e-4)


def test_it_says_when_random_is_the_identity():
    assert "so it is the identity" in str(gridabs.evaluate(gridabs.load("GridAbs-3x3-none")))
    assert "so it is the identity" not in str(gridabs.evaluate(MAP))


def test_negative_rewards_are_shown_raw_beside_the_optimum_within_the_limit():
    mdp = open_grid(3, slip=0.2, step_cost=0.1)
    result = gridabs.evaluate(mdp, ["exact"], max_steps=5)
    assert not result.optimum.shares and "raw" in str(result)
    assert result.optimum.value == pytest.approx(naive.q_values(mdp, 0.85, 5)[0].max())
    assert result.to_dict()["rows"][0]["planners"]["mcts"]["share"] is None


def test_a_failed_sample_is_noted_and_loses_no_other():
    def flaky(mdp, rng):
        return [range(mdp.n_states - (rng.random() < 0.5))]

    result = gridabs.evaluate(MAP, [flaky], samples=12, planners=[])
    assert len(result["flaky"].samples) + len(result.failures) == 12 > len(result.failures) > 0
    assert "missing: 19" in str(result)
    with pytest.raises(ProviderError, match="missing"):
        gridabs.evaluate(MAP, [lambda mdp, rng: [[0]]], samples=2)


def test_slow_planning_is_left_out_unless_asked_for():
    mdp = open_grid(150, slip=0.2)
    result = gridabs.evaluate(mdp, ["exact"])
    assert "Planning is left out" in str(result) and result["exact"].score.value_loss == 0
    assert gridabs.evaluate(mdp, ["exact"], planners=["mcts:2"], episodes=2)["exact"].episodes["mcts"].simulations


def test_names_stay_text_in_html():
    def provider(mdp, rng):
        return [range(mdp.n_states)]

    provider.name = "<b>mine</b>"
    assert "&lt;b&gt;mine" in gridabs.evaluate(MAP, [provider], planners=[])._repr_html_()


def test_the_command_prints_the_same_table_and_json(command):
    expected = gridabs.evaluate(MAP)
    assert command("evaluate", MAP.name).stdout == f"{expected}\n"
    assert json.loads(command("evaluate", MAP.name, "--json").stdout) == json.loads(json.dumps(expected.to_dict()))


def test_the_command_finds_a_module_in_the_working_folder(command, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import gridabs\ndef lump(mdp, rng):\n    print('thinking')\n"
        "    return gridabs.Abstraction(0 * mdp.goal, {'far': mdp.coordinates.max()})\n"
    )
    (tmp_path / "map.txt").write_text("S..\n..G\n")
    finished = command("evaluate", "map.txt", "--provider", "mine:lump", "--slip", "0.1", "--json")
    row = json.loads(finished.stdout)["rows"][2]
    assert (row["provider"], row["clusters"], row["records"]) == ("mine:lump", 1, [{"far": 2}])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["GridAbs-9x9-prefect"], "GridAbs-9x9-perfect"),
        ([MAP.name, "--provider", "exat"], "did you mean exact"),
        ([MAP.name, "--planner", "mcts:0"], "simulations must be"),
        ([MAP.name, "--episodes", "-1"], "episodes must be"),
        ([MAP.name, "--start", "top"], "ROW,COLUMN"),
    ],
)
def test_errors_are_one_line(command, arguments, message):
    finished = command("evaluate", *arguments)
    assert finished.returncode == 1 and not finished.stdout
    assert message in finished.stderr and finished.stderr.count("\n") == 1


def chain(length, chance, **options):
    """One action, which advances with `chance` and pays on reaching the last state."""
    rows = [
        (s, 0, t, p, t == length - 1)
        for s in range(length)
        for t, p in ((s, 1 - chance), (min(s + 1, length - 1), chance))
    ]
    return gridabs.MDP.from_outcomes(*zip(*rows, strict=True), **options)


@pytest.mark.parametrize(
    "mdp",
    [
        chain(4, 0.01, terminal=[3], gamma=1),
        chain(60, 1),
        chain(20, 0.05, terminal=[19], gamma=0.95),
        corridor(30, slip=1, gamma=1),
    ],
)
def test_the_default_limit_does_not_hold_back_the_best_play(mdp):
    assert optimum_within(mdp, gridabs.evaluation.move_limit(mdp)) >= 0.999 * gridabs.solve(mdp).start_value


def test_a_limit_that_does_is_noted():
    assert "best play earns only 0.000" in str(gridabs.evaluate(MAP, [], max_steps=7))


def test_returns_that_hide_the_goal_come_with_the_share_solved():
    text = str(gridabs.evaluate(corridor(200, step_cost=0.01), [], episodes=2))
    assert "(0% solved)" in text and "(100% solved)" in text and "too far for returns" in text
