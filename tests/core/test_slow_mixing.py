"""The solver's time and precision do not depend on how quickly a model mixes."""

import numpy as np
import pytest
from scipy import sparse

import gridabs
from gridabs import MDP
from gridabs.errors import LimitError
from gridabs.solving import iteration, linear
from tests import naive
from tests.models import any_model, corridor, open_grid, random_grid, walk

WORK = 5e8  # a second of sweeps, where these would need days


def value(mdp, **options):
    return gridabs.solve(mdp, max_work=WORK, **options).start_value


def uniform(mdp):
    return mdp.under(np.ones(mdp.n_pairs))


def test_the_uniform_policy_on_an_open_map():
    assert value(uniform(open_grid(50, gamma=1, step_cost=0.01))) == pytest.approx(-251.918, abs=5e-4)


@pytest.mark.parametrize("chance", [1e-8, 1e-13, 1e-18])
@pytest.mark.parametrize("reward", [-1, 1])
def test_a_state_that_is_seldom_left(chance, reward):
    mdp = MDP.from_outcomes([0, 0], [0, 0], [0, 1], [1 - chance, chance], [reward] * 2, terminal=[1], gamma=1)
    assert value(mdp) == pytest.approx(reward / chance, rel=1e-12)


def test_a_cycle_that_is_seldom_left_and_the_better_of_two_ways_out():
    rows = [(0, 0, 1, 1), (1, 0, 0, 1 - 1e-8), (1, 0, 2, 1e-8), (1, 1, 0, 1 - 1.01e-8), (1, 1, 2, 1.01e-8)]
    mdp = MDP.from_outcomes(*zip(*rows, strict=True), [-1] * 5, terminal=[2], gamma=1)
    assert value(mdp) == pytest.approx(-2 / 1.01e-8, rel=1e-10)


@pytest.mark.parametrize("size", [1000, 100_000])
@pytest.mark.parametrize("reward", [-1, 1])
def test_a_symmetric_walk(size, reward):
    assert value(walk(size, reward=reward, gamma=1)) == pytest.approx(reward * size * (size - 1), rel=1e-10)


def test_a_walk_with_a_choice_and_a_place_to_rest():
    size = 20_000
    steps = walk(size)
    first = np.arange(size - 1)
    rows = [(first, 0 * first, first, 1 + 0 * first, 0 * first)]
    for action in (1, 2):
        for move in (-1, 1):
            ahead = np.maximum(first + move, 0)
            rows.append(
                (first, action + 0 * first, ahead, 0.5 + 0 * first, np.where(ahead == size - 1, action, 0) - 1e-9)
            )
    mdp = MDP.from_outcomes(*map(np.concatenate, zip(*rows, strict=True)), terminal=steps.terminal, gamma=1)
    assert gridabs.solve(mdp, max_work=10 * WORK).start_value == pytest.approx(2 - 1e-9 * size * (size - 1), rel=1e-9)


def test_an_episode_too_long_for_floats_is_refused():
    with pytest.raises(LimitError, match="too long for floats"):
        gridabs.solve(walk(200, forward=0.25, gamma=1))


def test_far_states_keep_their_digits():
    # Each step away from the goal multiplies the value by the smaller root of the walk's equation.
    values = gridabs.solve(uniform(corridor(3000, gamma=0.99)), max_work=WORK).values
    middle = 4 / 0.99 - 2
    assert values[0] < 1e-250
    assert values[500:2900] / values[501:2901] == pytest.approx((middle - np.sqrt(middle**2 - 4)) / 2, rel=1e-11)


def test_a_wide_model_is_not_factorised(monkeypatch):
    monkeypatch.delattr(linear, "factorise")
    size, rng = 20_000, np.random.default_rng(0)
    moves = [
        sparse.coo_array((np.full(3 * size, 1 / 3), (np.arange(size).repeat(3), rng.integers(size, size=3 * size))))
        for _ in range(2)
    ]
    for matrix in moves:
        matrix.resize((size, size))
    rewards = rng.random((size, 2))
    values = gridabs.solve(gridabs.from_arrays(moves, rewards, gamma=0.99999), max_work=5e9).values
    backed_up = np.max([rewards[:, action] + 0.99999 * (moves[action] @ values) for action in (0, 1)], axis=0)
    assert backed_up == pytest.approx(values, rel=1e-13)


@pytest.fixture
def no_sweeps(monkeypatch):
    monkeypatch.setattr(iteration._Solver, "sweep", lambda self, values, work: False)


@pytest.mark.parametrize("seed", range(40))
def test_policy_iteration_alone_matches_value_iteration(seed, no_sweeps):
    mdp = any_model(seed)
    assert gridabs.solve(mdp, 0.9).values == pytest.approx(naive.q_values(mdp, 0.9).max(1), abs=1e-10)


@pytest.mark.parametrize("seed", range(60))
def test_policy_iteration_alone_matches_sweeps_at_gamma_one(seed, request):
    rng = np.random.default_rng(seed)
    if seed % 2:
        mdp = random_grid(seed, slip=rng.choice([0, 0.2]), step_cost=rng.choice([0, 0.05]), gamma=1)
    else:  # free moves that can go round in circles, costly ones, and an ending that pays or costs
        state, action = np.indices((8, 2)).reshape(2, -1)
        target = np.where(action == 0, state + 1, rng.integers(9, size=16))
        reward = np.where(target == 8, rng.integers(-3, 4, 16), -rng.integers(2, size=16))
        mdp = MDP.from_outcomes(state, action, target, np.ones(16), reward, terminal=[8], gamma=1)
    expected = gridabs.solve(mdp).values
    request.getfixturevalue("no_sweeps")
    assert gridabs.solve(mdp).values == pytest.approx(expected, abs=1e-10)


def test_a_state_that_all_others_return_to():
    size, slip = 100_000, 1e-5
    state = np.arange(size).repeat(2)
    target = np.where(np.arange(2 * size) % 2, 0, state + 1)
    chances = np.tile([1 - slip, slip], size)
    mdp = MDP.from_outcomes(state, 0 * state, target, chances, -np.ones(2 * size), terminal=[size], gamma=1)
    assert value(mdp) == pytest.approx(-((1 - slip) ** -size - 1) / slip, rel=1e-9)


def test_factors_take_over_where_the_krylov_method_fails(monkeypatch):
    monkeypatch.setattr(linear, "_by_krylov", lambda system, residuals: None)
    chances = np.random.default_rng(0).dirichlet(np.ones(150), 150)
    rewards = np.arange(150.0)
    values = gridabs.solve(gridabs.from_arrays([chances], rewards, gamma=0.99999)).values
    assert values == pytest.approx(np.linalg.solve(np.eye(150) - 0.99999 * chances, rewards), rel=1e-9)


@pytest.mark.parametrize("rights", [(0.3, 0.6), (0.6, 0.3)])
def test_a_policy_that_floats_cannot_evaluate_does_not_hide_the_best(rights):
    rows = [
        (state, action, target, chance, -1)
        for state in range(1499)
        for action, right in enumerate(rights)
        for target, chance in ((state + 1, right), (max(state - 1, 0), 1 - right))
    ]
    mdp = gridabs.MDP.from_outcomes(*zip(*rows, strict=True), terminal=[1499], gamma=1)
    assert gridabs.solve(mdp).start_value == pytest.approx(-7485)


def test_a_huge_discounted_chain_is_swept_and_not_factorised(monkeypatch):
    mdp = gridabs.load("GridAbs-Random:size=40", gamma=0.95)
    chain = mdp.under(np.ones(mdp.n_pairs))
    expected = gridabs.solve(chain).values
    monkeypatch.setattr("gridabs.solving.iteration._HUGE_COST", 0)
    monkeypatch.setattr("gridabs.solving.linear.factorise", None)
    assert gridabs.solve(chain).values == pytest.approx(expected, rel=1e-9, abs=0)
