import signal
import threading

import numpy as np
import pytest
from scipy import stats

import gridabs
from gridabs import GridAbsError, planners
from gridabs.evaluation import move_limit, trajectory
from tests import naive
from tests.models import any_model, corridor, open_grid, random_partition

SEARCHES = ["mcts:40", "elastic:60", "hierarchical:40", "graph:4"]
MAP = gridabs.load("GridAbs-5x5-perfect")


def wanderer(mdp, abstraction, rng):
    return lambda state: rng.choice(mdp.actions(state))


@pytest.mark.parametrize("planner", [*SEARCHES, wanderer])
@pytest.mark.parametrize("seed", range(15))
def test_results_do_not_depend_on_workers(planner, seed):
    mdp = any_model(seed)
    grouping = random_partition(mdp, seed) if seed % 2 else None
    one, three = (gridabs.play(mdp, planner, grouping, episodes=12, seed=seed, workers=n) for n in (1, 3))
    assert np.array_equal(one.returns, three.returns) and one.simulations == three.simulations
    first = trajectory(mdp, planner, grouping, seed=seed)
    assert one.returns[0] == pytest.approx(sum(reward * mdp.gamma**t for t, reward in enumerate(first.rewards)))
    assert (one.steps[0], one.solved[0]) == (len(first.actions), mdp.goal[first.states[-1]])
    for state, action, *result in zip(first.states, first.actions, first.states[1:], first.rewards, strict=False):
        assert tuple(result) in [outcome[1:] for outcome in mdp.outcomes(state, action)]


@pytest.mark.parametrize("seed", range(5))
def test_a_random_policy_earns_its_value(seed):
    mdp = any_model(seed)
    played = gridabs.play(mdp, wanderer, episodes=400, seed=seed)
    expected = mdp.start @ naive.policy_values(mdp, mdp.gamma, mdp.actions)
    assert played.mean == pytest.approx(expected, abs=4 * stats.sem(played.returns) + 0.005)


def test_seeds_intervals_and_counts():
    played = gridabs.play(MAP, planners.MCTS(32), seed=1)
    assert not np.array_equal(played.returns, gridabs.play(MAP, planners.MCTS(32), seed=2).returns)
    assert played.interval == pytest.approx(stats.ttest_1samp(played.returns, 0).confidence_interval())
    assert played.simulations == 32 * played.steps.sum()
    assert played.returns[played.solved] == pytest.approx(0.85 ** (played.steps[played.solved] - 1.0))


@pytest.mark.parametrize("slip", [0, 0.5])
def test_the_default_limit_leaves_room_to_arrive(slip):
    mdp = corridor(500, slip=slip)
    policy = gridabs.solve(mdp).policy
    played = gridabs.play(mdp, lambda *_: policy.__getitem__, episodes=5)
    assert played.solved.all() and played.max_steps == move_limit(mdp) < 2100


def test_a_python_planner_may_give_up_but_not_cheat():
    assert gridabs.play(MAP, lambda *_: lambda state: None, episodes=2).steps.tolist() == [0, 0]
    costly = corridor(5, step_cost=0.5)
    idle, quitting = (gridabs.play(costly, lambda *_, a=a: lambda state: a, episodes=1).mean for a in (0, None))
    assert quitting == pytest.approx(idle) and quitting < gridabs.solve(costly).start_value
    with pytest.raises(GridAbsError, match="illegal action"):
        gridabs.play(MAP, lambda *_: lambda state: 4)


@pytest.mark.parametrize("value", [0, -1, 2.5, True, "8", 10**30])
def test_bad_budgets_are_refused(value):
    for make in (planners.MCTS, planners.GraphSearch, lambda depth: planners.MCTS(depth=depth)):
        with pytest.raises(GridAbsError, match="must be a whole number"):
            make(value)
    for name in ("episodes", "max_steps", "workers"):
        with pytest.raises(GridAbsError, match=f"{name} must be a whole number"):
            gridabs.play(MAP, "mcts", **{name: value})


@pytest.mark.parametrize("planner", SEARCHES)
def test_ctrl_c_stops_every_worker(planner):
    before = threading.active_count()
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        gridabs.play(open_grid(40), planner, episodes=10**6, max_steps=10**6, workers=3)
    timer.join()
    assert threading.active_count() == before
