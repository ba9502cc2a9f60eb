import numpy as np
import pytest

import gridabs
from gridabs.evaluation import trajectory
from gridabs.planners import GraphSearch
from tests import naive
from tests.models import NINE, any_model, corridor, grid, random_grid


@pytest.mark.parametrize("name", NINE)
def test_it_is_near_optimal_with_the_exact_abstraction(name):
    mdp = gridabs.load(name)
    played = gridabs.play(mdp, GraphSearch(32), gridabs.abstract(mdp, "exact"))
    assert played.mean >= 0.95 * gridabs.solve(mdp).start_value


def test_merging_states_matters():
    mdp = gridabs.load("GridAbs-9x9-perfect")
    identity, exact = (gridabs.play(mdp, GraphSearch(16), gridabs.abstract(mdp, p)) for p in ("identity", "exact"))
    assert np.all(exact.steps == 16) and identity.interval[1] < 0.9 * exact.mean


@pytest.mark.parametrize("seed", range(60))
def test_with_ample_budget_every_move_is_optimal(seed):
    mdp = any_model(seed)
    q = naive.q_values(mdp, mdp.gamma)
    played = trajectory(mdp, GraphSearch(10_000), gridabs.abstract(mdp, "exact") if seed % 2 else None, seed=seed)
    for state, action in zip(played.states, played.actions, strict=False):
        assert q[state, action] >= q[state].max() - 0.01
    assert 0 < played.simulations <= mdp.n_pairs


@pytest.mark.parametrize("seed", range(20))
def test_it_looks_up_the_nearest_pairs_and_no_others(seed):
    mdp = random_grid(seed)
    way = naive.steps_to_goal(mdp, 0)
    away = np.array([mdp.steps_to([state])[0] for state in range(mdp.n_states)])
    nearer, as_near = (4 * np.sum((away >= 0) & (away < limit) & ~mdp.terminal) for limit in (way - 1, way))
    assert nearer < trajectory(mdp, GraphSearch(10_000), seed=seed).simulations <= as_near


def test_one_look_up_a_move():
    played = gridabs.play(gridabs.load("GridAbs-9x9-none"), GraphSearch(1), episodes=10, max_steps=15)
    assert played.simulations == 150 and not played.solved.any()


@pytest.mark.parametrize("options", [{"step_cost": 0.01}, {"gamma": 1}])
def test_a_far_goal_is_still_found(options):
    assert gridabs.play(corridor(400, **options), GraphSearch(2000), episodes=2).steps.tolist() == [399, 399]


def test_a_hole_that_shares_the_goals_cluster_is_no_goal():
    mdp = grid("SH........ .......... .......... .........G", step_cost=0.01)
    assert gridabs.play(mdp, GraphSearch(), gridabs.abstract(mdp, "exact")).solved.all()


@pytest.mark.parametrize("name", ["Random:size=70", "Maze:size=91", "Rooms:size=40,slip=0.2", "Sailing", "Racetrack"])
def test_a_large_search_that_looks_up_in_batches_is_optimal_too(name):
    mdp = gridabs.load(f"GridAbs-{name}", gamma=0.99)
    best = gridabs.solve(mdp)
    played = trajectory(mdp, GraphSearch(10**6))
    for state, action in zip(played.states, played.actions, strict=False):
        assert best.q[mdp.pair(state, action)] == pytest.approx(best.values[state], rel=2e-3)
    assert played.solved
    assert played.simulations <= mdp.n_pairs
    assert gridabs.play(mdp, GraphSearch(5000), episodes=1, max_steps=1).simulations <= 5000
