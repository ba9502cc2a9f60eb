import json

import numpy as np
import pytest
from scipy import stats

import gridabs
from gridabs.errors import ProviderError
from gridabs.evaluation import jobs
from gridabs.evaluation.payoff import Untried
from gridabs.planners import MCTS
from gridabs.solving.horizon import optimum_within
from tests import naive
from tests.models import corridor, open_grid

MAP = gridabs.load("GridAbs-5x5-perfect")


def test_rows_are_the_controls_then_the_providers():
    result = gridabs.evaluate(MAP, ["exact", "identity", "random", [range(20)]], planners=["mcts:9"], seed=3)
    assert [row.provider for row in result.rows] == ["ground", "identity", "exact", "random", "given"]
    for name, grouping in (("ground", None), ("random", gridabs.abstract(MAP, "random", seed=3))):
        expected = gridabs.play(MAP, MCTS(9), grouping, seed=3).returns
        assert np.array_equal(result[name].episodes["mcts:9"].returns, expected)
        assert result[name].episodes["mcts"] is result[name].episodes["mcts:9"]
    table = result.table()
    assert table.header[-1] == "mcts:9"
    speed_ups = [gridabs.speed_up(MAP, agent, gridabs.abstract(MAP), seed=3) for agent in ("shared", "q-learning")]
    assert table.rows[2][:7] == ["exact", "11", "1.00", "0.45", "yes", *map(str, speed_ups)]


@pytest.mark.parametrize(
    "name",
    [
        *(f"GridAbs-Random:size={size},kind=perfect,slip={slip}" for size in (9, 30) for slip in (0, 0.2)),
        "GridAbs-Random:size=100,kind=perfect,slip=0.2",
        *("GridAbs-Lamps:size=5,count=3", "GridAbs-Robots:size=3", "GridAbs-SysAdmin:count=5", "GridAbs-Racetrack"),
    ],
)
def test_the_default_table_tells_exact_from_random(name):
    result = gridabs.evaluate(gridabs.load(name))
    exact, random = result.to_dict()["rows"][2:]
    assert (exact["value_kept"], exact["merit"]) == (1, exact["saved"])
    assert exact["merit"] > random["merit"] + 0.2
    assert exact["speed_up"]["q-learning"] > max(1.3, random["speed_up"]["q-learning"] or 0)
    assert exact["speed_up"]["shared"] > (random["speed_up"]["shared"] or 0)
    assert "less work" in result.verdicts()["exact"]


@pytest.mark.parametrize("name", ["GridAbs-3x3-none", "FrozenLake-v1", "Taxi-v4"])
def test_it_says_when_nothing_merges(name):
    assert "nothing merges" in gridabs.evaluate(gridabs.load(name), ["exact"]).verdicts()["exact"]
    assert "nothing merges" not in str(gridabs.evaluate(MAP, ["exact", "random:20"], planners=[]))


def test_samples_make_one_line_with_their_mean_and_interval():
    result = gridabs.evaluate(MAP, ["random:17"], samples=9, measures=["similarity", "policy-kept"], planners=[])
    scores = [gridabs.score(MAP, gridabs.abstract(MAP, "random:17", seed=seed)) for seed in range(9)]
    line = result.to_frame().set_index("provider").loc["random:17"]
    for name in ("merit", "value_kept", "similarity", "policy_kept"):
        values = [getattr(score, name) for score in scores]
        high = np.mean(values) + stats.t.ppf(0.975, 8) * stats.sem(values)
        assert (line[name], line[f"{name}_high"]) == pytest.approx((np.mean(values), min(high, 1)))
    assert [row[0] for row in result.table().rows] == ["identity", "random:17 (x9)"]
    assert result.table().header[-2:] == ["similarity", "policy kept"]
    with pytest.raises(gridabs.GridAbsError, match="did you mean similarity"):
        gridabs.evaluate(MAP, measures=["similar"])


def test_a_repaired_single_cluster_is_not_credited():
    verdicts = gridabs.evaluate(MAP, ["repaired:random:1"], planners=[]).verdicts()
    assert "with which chance has the merit 0.45" in verdicts["repaired:random:1"]


def test_where_moves_cost_returns_are_held_against_the_optimum_within_the_limit():
    mdp = open_grid(3, slip=0.2, step_cost=0.1)
    result = gridabs.evaluate(mdp, ["exact"], planners=["graph"], speed_ups=[], max_steps=5)
    assert result.scale.best == result.optimum.value == pytest.approx(naive.q_values(mdp, 0.85, 5)[0].max())
    assert result.to_dict()["rows"][0]["planners"]["graph"]["share"] is None


def test_a_failed_sample_is_noted_and_loses_no_other():
    def flaky(mdp, rng):
        return [range(mdp.n_states - 1)] if rng.random() < 0.5 else gridabs.abstract(mdp)

    result = gridabs.evaluate(MAP, [flaky], samples=12, planners=[])
    assert len(result["flaky"].samples) + len(result.failures) == 12 > len(result.failures) > 0
    assert "missing: 19" in str(result)
    assert result.to_frame()["merit"].iloc[-1] == pytest.approx(0.45 * len(result["flaky"].samples) / 12)
    with pytest.raises(ProviderError, match="missing"):
        gridabs.evaluate(MAP, [lambda mdp, rng: [[0]]], samples=2)


def test_on_a_huge_model_it_works_out_only_the_table(monkeypatch):
    monkeypatch.setattr(jobs, "HUGE_STATES", 10)
    result = gridabs.evaluate(gridabs.load(MAP.name))
    row = result.to_dict()["rows"][-1]
    assert (row["value_kept"], row["similarity"], row["speed_up"]["shared"]) == (0, None, None)
    assert "gridabs.speed_up measures them" in str(result)
    assert result["random"].score.similarity > 0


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
    assert "best play earns only 0.000" in str(gridabs.evaluate(MAP, [], planners=["graph"], speed_ups=[], max_steps=7))


def test_returns_that_hide_the_goal_come_with_the_share_solved():
    text = str(gridabs.evaluate(corridor(200, step_cost=0.01), [], planners=["mcts", "graph"], episodes=2))
    assert " 0% solved" in text and "100% solved" in text and "too far for returns" in text


@pytest.mark.parametrize(
    "record",
    [
        {"rule": "row", "checked": True},
        {"rounds": [1], "repairs": 3},
        {"aids": "a hint"},
        {"aids": ["feedback", "best of 3"], "rounds": 2, "candidates": 3},
    ],
)
def test_a_record_may_mean_something_else_by_our_names(record):
    def own(mdp, rng):
        return gridabs.Abstraction(gridabs.abstract(mdp).labels, record)

    result = gridabs.evaluate(MAP, [own, gridabs.providers.Repaired(own)], planners=[])
    assert "is exact" in result.verdicts()["own"]
    assert all(len(aid) > 1 for aid in result["repaired:own"].abstraction.record["aids"])


def test_a_lossy_first_sample_does_not_hide_the_others_speed_ups():
    def lumped_first(mdp, rng):
        return answers.pop(0)

    answers = [[range(MAP.n_states)], gridabs.abstract(MAP)]
    result = gridabs.evaluate(MAP, [lumped_first], samples=2, speed_ups=["graph"])
    result["lumped_first"].speed_up["graph"] = Untried("it keeps too little", is_lossy=True)
    assert "a good policy is found by graph search in 1 of 2" in result.verdicts()["lumped_first"]
