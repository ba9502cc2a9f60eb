"""OGA and KVDA."""

import dataclasses
import functools
import itertools

import numpy as np
import pytest

import gridabs
from gridabs import _core
from gridabs.planners import KVDA, OGA
from tests import naive_agents
from tests.models import random_mdp

world = functools.cache(gridabs.load)


def nodes(mdp, planner, seed):
    """Of one search from the start, with walked rollouts."""
    *arguments, _, rules = planner.agents(mdp, None).args
    search = _core.ClassSearch(*arguments, _core.Rollouts(mdp.kernel, planner.depth, False), rules)
    return search.nodes_after(int(mdp.start.argmax()), seed)


def numbered(groups):
    groups = list(groups)
    return [groups.index(group) for group in groups]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    "planner",
    [
        OGA(80, 4),
        OGA(80, 4, recency=1, pruning=0.6),
        OGA(80, 4, reward_tolerance=0.7, transition_tolerance=0.45),
        KVDA(80, 4),
        KVDA(80, 4, transition_tolerance=0.45),
    ],
    ids=str,
)
def test_the_graph_is_that_of_the_naive_version(planner, seed):
    mdp = random_mdp(seed, stochastic=seed % 2, rewards=(-0.71, 0.13, 1.0))
    states, pairs = nodes(mdp, planner, seed)
    naive = naive_agents.ClassSearch(mdp, planner, naive_agents.Stream(seed, 0))
    naive_pairs = [pair for node in naive.states.values() for pair in node.pairs]
    assert [state[:2] for state in states] == list(naive.states)
    assert numbered(state[2] for state in states) == numbered(node.group for node in naive.states.values())
    assert numbered(pair[2] for pair in pairs) == numbered(pair.group for pair in naive_pairs)
    expected = [(pair.pair, pair.offset, len(pair.returns), np.mean(naive.samples(pair))) for pair in naive_pairs]
    assert np.array(pairs)[:, [0, 3, 4, 5]] == pytest.approx(np.array(expected))


def test_kvda_merges_more_and_its_offsets_are_the_true_differences():
    lattice = gridabs.load("GridAbs-Robots:size=3,count=2", gamma=0.9)
    rng = np.random.default_rng(0)
    mdp = dataclasses.replace(lattice, reward=rng.random(lattice.n_actions)[lattice.action] + lattice.pair_state % 3)
    merges = []
    for planner in (OGA(20_000, 3, c=50), KVDA(20_000, 3, c=50)):
        states, pairs = nodes(mdp, planner, 0)
        merges.append(sum(len(kind) - len({node[2] for node in kind}) for kind in (states, pairs)))
    assert merges[1] > merges[0] + 20
    solutions = [gridabs.solve(mdp, horizon=3 - depth) for depth in range(3)]
    for kind, table in ((states, "values"), (pairs, "q")):
        inner = [node for node in kind if node[1] < 3]
        alike = [(one, other) for one, other in itertools.combinations(inner, 2) if one[2] == other[2]]
        assert any(abs(one[3] - other[3]) > 0.5 for one, other in alike)
        for one, other in alike:
            values = getattr(solutions[one[1]], table)
            assert values[one[0]] - values[other[0]] == pytest.approx(one[3] - other[3])


@pytest.mark.parametrize(
    ("name", "returns", "error"),
    [("Sailing", (-50, -39, -34), 4), ("Racetrack", (-11.4, -9, -8.5), 0.3), ("SysAdmin:count=10", (327, 375, 390), 4)],
)
def test_oga_earns_what_its_authors_program_does(name, returns, error):
    """`error` is the standard error of their figures."""
    for simulations, theirs in zip((100, 500, 1000), returns, strict=True):
        episodes = 16 if "SysAdmin" in name else 100
        played = gridabs.play(world(f"GridAbs-{name}", gamma=1), OGA(simulations), episodes=episodes, max_steps=50)
        assert played.mean == pytest.approx(theirs, abs=2.5 * np.hypot(error, played.deviation / episodes**0.5))


def test_plain_mcts_sails():
    assert gridabs.play(world("GridAbs-Sailing", gamma=1), "mcts:100,depth=50", episodes=2000, max_steps=50).mean > -55


@pytest.mark.parametrize("planner", ["shared:8", "oga:20", "kvda:20", "mcts:20"])
def test_threads_change_nothing_where_moves_have_many_outcomes(planner):
    mdp = world("GridAbs-SysAdmin:count=6")
    one, two = (gridabs.play(mdp, planner, episodes=6, max_steps=10, workers=workers).returns for workers in (1, 2))
    assert one.tolist() == two.tolist()


def test_many_outcomes_are_drawn_with_their_probabilities():
    chances = np.random.default_rng(0).dirichlet(np.full(40, 0.5))
    rows = [(0, 0, 1 + index, chance, index) for index, chance in enumerate(chances)] + [(0, 1, 1, 1, 40)]
    mdp = gridabs.MDP.from_outcomes(*zip(*rows, strict=True), terminal=range(1, 41))
    drawn = np.bincount(np.int64(_core.Rollouts(mdp.kernel, 1).sample(0, 1, 200_000, 0)), minlength=41) / 200_000
    assert drawn == pytest.approx([*chances / 2, 0.5], abs=0.003)
    assert gridabs.planners.MCTS(40_000, c=100).action_values(mdp, 0)[0] == pytest.approx(
        mdp.expected_reward[0], abs=0.3
    )
