import random

import numpy as np
import pytest
from scipy import stats

import gridabs
from gridabs import _core
from gridabs.abstraction.options.policies import ARRIVAL_DISCOUNT, option_policies
from gridabs.planners import MCTS, ElasticMCTS, HierarchicalMCTS
from gridabs.planners.mcts import reward_range
from tests import naive
from tests.models import any_model, grid, open_grid, random_grid, random_mdp, random_partition, sailing


def share(mdp, planner, grouping=None, **options):
    return gridabs.play(mdp, planner, grouping, **options).mean / gridabs.solve(mdp).start_value


@pytest.mark.parametrize(
    ("provider", "expected"),
    [(None, (0.24, 0.62, 0.89)), ("identity", (0.42, 0.79, 0.96)), ("exact", (0.40, 0.77, 0.95))],
)
def test_uct_matches_an_independent_implementation(provider, expected):
    mdp = gridabs.load("GridAbs-5x5-perfect")
    grouping = provider and gridabs.abstract(mdp, provider)
    found = [share(mdp, MCTS(budget, 32), grouping, episodes=4000, max_steps=12) for budget in (32, 128, 512)]
    assert found == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("seed", range(10))
def test_root_values_are_distributed_as_in_naive_uct(seed):
    mdp = grid("S.. .H. ..G", slip=0.3 * seed) if seed < 2 else any_model(seed)
    root, planner = int(mdp.start.argmax()), MCTS(40, 5)
    simulator = naive.Simulator(mdp, random.Random(seed))
    ours = [planner.action_values(mdp, root, seed=run) for run in range(1000)]
    theirs = [simulator.uct(root, 40, 5, 1.4, reward_range(mdp), widens=planner.revision(mdp)) for _ in range(200)]
    for action in mdp.actions(root):
        a, b = ([means[action] for means in side] for side in (ours, theirs))
        assert np.mean(a) == pytest.approx(np.mean(b), abs=4 * np.hypot(stats.sem(a), stats.sem(b)) + 1e-9)


@pytest.mark.parametrize("tabulate", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_rollouts_are_distributed_as_random_walks(seed, tabulate):
    mdp = random_grid(seed, slip=0.2 * (seed % 2), step_cost=0.01 * (seed % 3))
    if seed > 4:
        mdp = gridabs.abstraction.quotient(mdp, random_partition(mdp, seed)).mdp
    state = int(np.flatnonzero(mdp.steps_to(mdp.goal) == 1)[0])
    rollouts, simulator = _core.Rollouts(mdp.kernel, 12, tabulate), naive.Simulator(mdp, random.Random(seed))
    assert rollouts.tabulated == tabulate
    walked = [simulator.rollout(state, 9) for _ in range(3000)]
    assert stats.ks_2samp(np.float32(rollouts.sample(state, 9, 20_000, seed)), np.float32(walked)).pvalue > 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_so_are_rollouts_with_varied_rewards(seed):
    gamma, moves = (0.5, 9) if seed < 6 else (1, 40)  # at which the order of a sum does not matter
    mdp = random_mdp(seed, stochastic=seed % 2, all_actions=seed % 3, rewards=(-1, 0.5, 2), gamma=gamma)
    state, simulator = int(mdp.start.argmax()), naive.Simulator(mdp, random.Random(seed))
    walked = [simulator.rollout(state, moves) for _ in range(3000)]
    assert stats.ks_2samp(_core.Rollouts(mdp.kernel, 50).sample(state, moves, 20_000, seed), walked).pvalue > 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_episodes_that_are_played_together_go_as_they_would_alone(seed):
    mdp = random_mdp(seed, stochastic=seed % 2, rewards=(-1, 0.5, 2))
    grouping = random_partition(mdp, seed) if seed % 3 else None
    planner = MCTS(40, depth=[5, 70][seed % 4 // 2])
    assert planner.agents(mdp, None)().lanes > 1
    alone = gridabs.play(mdp, ElasticMCTS(40, planner.depth, until=0), grouping, episodes=37, max_steps=9)
    for workers in (1, 3):
        together = gridabs.play(mdp, planner, grouping, episodes=37, max_steps=9, workers=workers)
        assert (together.returns.tolist(), together.simulations) == (alone.returns.tolist(), alone.simulations)
    assert gridabs.evaluation.trajectory(mdp, planner, grouping, max_steps=9).total == alone.returns[0]


def test_a_move_into_the_goal_is_worth_one():
    assert MCTS().action_values(grid("SG"), 0)[3] == 1


def test_ties_are_drawn_uniformly():
    mdp = grid("X.X .S. X.X X.X X.G")
    first_moves = [gridabs.evaluation.trajectory(mdp, MCTS(8, 1), max_steps=1, seed=s).actions[0] for s in range(800)]
    assert stats.chisquare(np.bincount(first_moves)).pvalue > 1e-3


@pytest.mark.parametrize("seed", range(10))
def test_elastic_without_grouping_is_uct(seed):
    mdp = any_model(seed)
    grouping = random_partition(mdp, seed) if seed % 2 else None
    plain, elastic = (gridabs.play(mdp, p, grouping, episodes=20) for p in (MCTS(200), ElasticMCTS(200, until=0)))
    assert np.array_equal(plain.returns, elastic.returns) and np.array_equal(plain.steps, elastic.steps)


def naive_groups(mdp, nodes):
    """Group (depth, state) nodes, which are in order of creation, as elastic search does."""
    moves, rewards = naive.dense(mdp)
    groups, below = [], []
    for depth in sorted({depth for depth, _ in nodes}, reverse=True):
        classes = below + [[state] for state in range(mdp.n_states) if not any(state in group for group in below)]
        mass = np.stack([moves[:, :, list(set(group))].sum(2) for group in classes], 2)

        def alike(a, b, mass=mass):
            if mdp.terminal[a] or mdp.terminal[b]:
                return mdp.terminal[a] and mdp.terminal[b]
            near = np.allclose(rewards[a], rewards[b], rtol=0, atol=0.55, equal_nan=True)
            return near and np.abs(mass[a] - mass[b]).sum(1).max() <= 0.95

        below = []
        for state in [state for level, state in nodes if level == depth]:
            fitting = [g for g in below if state in g] or [g for g in below if all(alike(state, other) for other in g)]
            fitting[0].append(state) if fitting else below.append([state])
        groups += [[(depth, state) for state in group] for group in below]
    return groups


@pytest.mark.parametrize("seed", range(20))
def test_elastic_groups_match_a_naive_version(seed):
    mdp = random_mdp(seed, all_actions=seed % 2 == 0)
    agent = ElasticMCTS(61, 6, until=60, reward_tolerance=0.55, transition_tolerance=0.95).agents(mdp, None)()
    agent.root_means(int(mdp.start.argmax()), seed)
    nodes = agent.grouped_nodes()
    found = {group: [node for *node, other in nodes if other == group] for *_, group in nodes}
    expected = naive_groups(mdp, [(depth, state) for depth, state, _ in nodes])
    assert sorted(list(map(tuple, group)) for group in found.values()) == sorted(expected)


def test_sharing_statistics_helps():
    mdp = gridabs.load("GridAbs-5x5-perfect")
    assert share(mdp, ElasticMCTS(128), episodes=400) > share(mdp, MCTS(128), episodes=400) + 0.1
    assert share(open_grid(3, slip=0.2), ElasticMCTS(128), episodes=1000) > 0.9


@pytest.mark.parametrize("seed", range(20))
def test_each_template_best_reaches_its_target(seed):
    mdp = any_model(seed)
    options = option_policies(mdp, gridabs.Abstraction(np.random.default_rng(seed).integers(3, size=mdp.n_states)))
    moves, _ = naive.dense(mdp)
    for block in np.unique(options.block[~mdp.terminal]):
        inside = options.block == block
        targets = options.target[options.first_option[block] : options.first_option[block + 1]]
        assert set(targets) == set(options.block[moves[inside].any((0, 1))]) - {block}
        for j, target in enumerate(targets):
            q = np.zeros(moves.shape[:2])
            for _ in range(2500):
                q = moves @ np.where(inside, ARRIVAL_DISCOUNT * q.max(1), options.block == target)
            for state in np.flatnonzero(inside):
                pair = options.pair[options.first_row[state] + j]
                assert (pair < 0) == (q[state].max() == 0)
                assert pair < 0 or q[state, mdp.action[pair]] == pytest.approx(q[state].max())


def test_options_over_rooms_see_further_than_moves():
    mdp = gridabs.load("GridAbs-9x9-perfect")
    rooms = gridabs.Abstraction(mdp.coordinates // 3 @ [3, 1])
    assert share(mdp, HierarchicalMCTS(128), rooms) > 0.6 > 0.1 > share(mdp, MCTS(128))


@pytest.mark.parametrize("planner", [MCTS(2000, 8), ElasticMCTS(2000, 8), HierarchicalMCTS(2000, 8)])
def test_a_large_budget_is_near_optimal_under_slip(planner):
    assert share(open_grid(3, slip=0.2), planner, episodes=1000) > 0.9


def test_options_tell_the_goal_from_a_hole_in_its_cluster():
    mdp = grid("S.... ..... ....H ..... ..H.G")
    assert gridabs.play(mdp, HierarchicalMCTS(), gridabs.abstract(mdp, "exact")).solved.mean() > 0.85


@pytest.mark.parametrize("options", [{}, {"step_cost": 0.05}, {"slip": 0.1}])
@pytest.mark.parametrize("gamma", [0.85, 0.95, 0.99, 1])
def test_options_work_at_every_discount(gamma, options):
    mdp = gridabs.load(gridabs.envs.random_map(9, kind="perfect", seed=0), gamma=gamma, **options)
    played = gridabs.play(mdp, "hierarchical", gridabs.Abstraction(mdp.coordinates // 2 @ [9, 1]), episodes=20)
    assert played.share_solved >= 0.95
    assert played.steps.mean() < 2 * mdp.steps_to(mdp.goal)[0]


def test_exploration_follows_the_spread_of_returns():
    lake = sailing(10)
    assert gridabs.play(lake, MCTS(100, 50), episodes=600, max_steps=50).mean > -55
    assert gridabs.play(lake, MCTS(1000, 50), episodes=300, max_steps=50).mean > -34


@pytest.mark.parametrize(
    ("grid", "cluster"),
    [
        (["S.X.G", ".XX.X", "....X"], lambda row, column: row),
        (gridabs.envs.maze(9, seed=2), lambda row, column: row // 3 * 3 + column // 3),
        (gridabs.envs.random_map(9, kind="perfect", seed=3), lambda row, column: row),
    ],
)
def test_options_lead_through_clusters_that_walls_cut_apart(grid, cluster):
    mdp = gridabs.load(grid, gamma=0.95)
    grouping = gridabs.Abstraction(cluster(*mdp.coordinates.T))
    assert gridabs.play(mdp, "hierarchical", grouping, episodes=20).solved.all()
