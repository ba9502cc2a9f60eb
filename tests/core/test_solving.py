import dataclasses

import numpy as np
import pytest

import gridabs
from benchmarks import growth
from gridabs import MDP
from gridabs.errors import LimitError
from gridabs.solving.horizon import optimum_within
from gridabs.solving.values import optimum
from tests import naive
from tests.models import any_model, corridor, grid, open_grid, random_grid


def model(rows, **options):
    return MDP.from_outcomes(*zip(*rows, strict=True), **options)


@pytest.mark.parametrize("gamma", [0, 0.5, 0.9])
@pytest.mark.parametrize("seed", range(40))
def test_values_and_policy_match_value_iteration(seed, gamma):
    mdp = any_model(seed)
    solution, expected = gridabs.solve(mdp, gamma), naive.q_values(mdp, gamma).max(1)
    assert solution.values == pytest.approx(expected, abs=1e-10)
    assert naive.policy_values(mdp, gamma, lambda state: [solution.policy[state]]) == pytest.approx(expected, abs=1e-8)
    assert not solution.blurred.any()
    assert gridabs.solve(mdp, gamma, tolerance=0.01).values == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_the_optimum_within_a_move_limit(seed):
    mdp = any_model(seed)
    assert optimum_within(mdp, 1 + seed) == pytest.approx(mdp.start @ naive.q_values(mdp, mdp.gamma, 1 + seed).max(1))


@pytest.mark.parametrize("step_cost", [0, 0.05])
@pytest.mark.parametrize("seed", range(10))
def test_gamma_one(seed, step_cost):
    mdp = random_grid(seed, slip=0.2 * (seed % 2), step_cost=step_cost)
    solution = gridabs.solve(mdp, 1)
    assert solution.values == pytest.approx(naive.q_values(mdp, 1, 4000).max(1), abs=1e-6)
    followed = naive.policy_values(mdp, 1 - 1e-12, lambda state: [solution.policy[state]])
    assert followed == pytest.approx(solution.values, abs=1e-5)


def test_nothing_accrues_after_the_end():
    assert gridabs.solve(grid("S.G"), gamma=1).start_value == 1


def test_endless_returns_are_refused_and_finite_ones_are_not():
    for reward, word in ((1, "paid"), (-1, "loses")):
        with pytest.raises(gridabs.GridAbsError, match=f"{word}.*gamma must be below 1"):
            gridabs.solve(model([(0, 0, 0, 1, reward)]), 1)
    leaking = model([(0, 0, 1, 1, 1), (1, 0, 0, 0.5, 0), (1, 0, 2, 0.5, 0)], terminal=[2])
    assert gridabs.solve(leaking, 1).start_value == pytest.approx(2)
    resting = model([(0, 0, 1, 1, -1), (1, 0, 1, 1, 0), (1, 1, 2, 1, -5)], terminal=[2])
    assert gridabs.solve(resting, 1).values.tolist() == [-1, 0, 0]


def test_tiny_values_keep_their_precision():
    assert gridabs.solve(corridor(3000)).start_value == pytest.approx(0.85**2998, rel=1e-11, abs=0)
    slippery = gridabs.solve(corridor(3000, slip=0.2)).start_value
    assert slippery == pytest.approx(0.8 / 0.83 * (0.68 / 0.83) ** 2998, rel=1e-10, abs=0)


@pytest.mark.parametrize("options", [{}, {"step_cost": 0.01}, {"slip": 0.2}, {"slip": 0.2, "step_cost": 0.01}])
def test_the_policy_reaches_the_goal_however_far(options):
    solution = gridabs.solve(corridor(20_000, **options))
    assert np.all(solution.policy[:-1] == 3)
    assert solution.blurred[0] and not solution.blurred[-50:].any()


def test_the_policy_takes_a_shortest_way_where_values_are_flat():
    mdp = open_grid(200, step_cost=0.01)
    steps, policy = mdp.steps_to(mdp.goal), gridabs.solve(mdp).policy
    ahead = mdp.next_state.reshape(-1, 4)[np.arange(mdp.n_states), policy]
    assert np.all((steps[ahead] == steps - 1) | mdp.goal)


def test_a_far_reward_needs_no_goal():
    n = 6000
    rows = [(s, a, min(max(s + 2 * a - 1, 0), n - 1), 1, int(s == n - 1 and a == 1)) for s in range(n) for a in (0, 1)]
    assert np.all(gridabs.solve(model(rows)).policy == 1)


@pytest.mark.parametrize("slip", [0, 0.2])
def test_a_far_hole_that_beats_the_goal_is_reached_too(slip):
    mdp = grid(f"S{'.' * 300}G {'X' * 260}H{'X' * 41}", step_cost=0.01, slip=slip)
    solution = gridabs.solve(mdp)
    assert solution.blurred[0] and np.all(solution.policy[:260] == 3)


def test_a_budget_that_has_failed_is_not_spent_again(monkeypatch):
    endless = model([(0, 0, 0, 1, 1)], gamma=1 - 1e-9)
    for _ in range(2):
        with pytest.raises(LimitError, match="max_work"):
            optimum(endless, max_work=1e5)
        monkeypatch.delattr(gridabs.solving.values, "solve", raising=False)


@pytest.mark.parametrize("gamma", [0.5, 0.99, 0.9999])
@pytest.mark.parametrize("kind", ["never ends", "ends", "absorbs"])
def test_a_dense_model_has_the_values_of_its_policys_linear_system(kind, gamma):
    rng = np.random.default_rng(0)
    transitions, rewards = rng.dirichlet([1] * 150, (2, 150)), rng.uniform(-1, 1, (150, 2))
    if kind != "never ends":
        transitions[:, 0], rewards[0] = np.eye(150)[0], 0
    found = gridabs.solve(gridabs.from_arrays(transitions, rewards, gamma=gamma, terminal=[0] * (kind == "ends")))
    chosen = found.policy.clip(0), np.arange(150)
    values = np.linalg.solve(np.eye(150) - gamma * transitions[chosen], rewards.T[chosen])
    assert found.values == pytest.approx(values, rel=1e-9, abs=1e-11)
    assert (rewards.T + gamma * transitions @ values).max(axis=0) == pytest.approx(values, rel=1e-9, abs=1e-11)
    assert kind == "never ends" or found.values[0] == 0


def test_a_wide_model_satisfies_bellmans_equation():
    mdp = dataclasses.replace(growth.sparse(110), gamma=0.99)
    values = gridabs.solve(mdp).values
    ahead = np.add.reduceat(mdp.probability * (mdp.reward + 0.99 * values[mdp.next_state]), mdp.first_outcome[:-1])
    assert np.where(mdp.terminal, 0, ahead.reshape(-1, 4).max(axis=1)) == pytest.approx(values, rel=1e-12)
