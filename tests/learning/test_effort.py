"""Effort and speed-up."""

import functools

import numpy as np
import pytest

import gridabs
from gridabs import GridAbsError
from gridabs.evaluation import Effort, SpeedUp

world = functools.cache(gridabs.load)
MAP = "GridAbs-9x9-perfect"


def ratio(name, agent, **settings):
    return gridabs.speed_up(world(name), agent, gridabs.abstract(world(name)), **settings).ratio


@pytest.mark.parametrize(
    ("name", "q_learning", "graph", "runs"),
    [
        (MAP, 2, 1.9, 11),
        ("GridAbs-Random:size=30,kind=perfect", 2, 2, 5),
        ("GridAbs-Random:size=100,kind=perfect", 2, 2, 1),
        ("GridAbs-Lamps", 130, 128, 3),
        ("GridAbs-Robots", 39, 100, 11),
    ],
)
def test_the_speed_up_of_the_exact_abstraction(name, q_learning, graph, runs):
    assert ratio(name, "q-learning", runs=runs) == pytest.approx(q_learning, rel=1 / 3)
    assert ratio(name, "graph", runs=1) == pytest.approx(graph, rel=1 / 3)


@pytest.mark.parametrize(
    ("name", "least", "runs"), [(MAP, 1.5, None), ("GridAbs-SysAdmin:count=10", 4, 3), ("GridAbs-Lamps", 10, 3)]
)
def test_shared_mcts_gains(name, least, runs):
    assert ratio(name, "shared", runs=runs) >= least


def test_effort_is_where_the_curve_first_stays_high():
    needed = gridabs.effort(world(MAP), "q-learning", runs=3).runs
    for run, work in enumerate(needed.astype(int).tolist()):
        kept = [gridabs.learn(world(MAP), steps=int(work * share), runs=3).kept[run, -1] for share in (0.7, 1, 1.19)]
        assert kept == [0, 1, 1]


@pytest.mark.parametrize("planner", ["shared", "graph"])
def test_a_planner_gets_no_credit_for_the_order_of_actions_that_it_cannot_tell_apart(planner):
    mdp = gridabs.load(["G", ".", ".", ".", "S"])
    assert gridabs.effort(mdp, planner, [[0, 1, 2, 3], [4]], cap=1000).work is None


def test_what_does_not_get_there():
    mdp = world(MAP)
    assert gridabs.effort(mdp, "q-learning", cap=100).work is None
    assert gridabs.effort(mdp, "graph", gridabs.abstract(mdp, "random")).work is None
    assert str(gridabs.speed_up(mdp, "q-learning", [range(60)])) == "never gets there"
    bounded = gridabs.speed_up(mdp, "q-learning", gridabs.abstract(mdp), cap=3000)
    assert (bounded.is_lower_bound, bounded.ratio) == (True, 3000 / bounded.grouping.work)
    assert SpeedUp(*[Effort(np.zeros(3), 9, "steps")] * 2).ratio is None
    with pytest.raises(GridAbsError, match="keeps nothing between moves"):
        gridabs.effort(mdp, "mcts")


@pytest.mark.parametrize(("runs", "interval"), [(1, (0, 0)), (5, (0, 4)), (11, (2, 8))])
def test_the_interval_of_the_median(runs, interval):
    assert Effort(np.arange(runs, dtype=float), 99, "steps").interval == interval
