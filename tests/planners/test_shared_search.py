"""Shared MCTS."""

import dataclasses

import numpy as np
import pytest

import gridabs
from gridabs.planners import SharedMCTS
from gridabs.solving.optimism import optimism_of
from tests import naive_agents
from tests.models import any_model, random_mdp, random_partition


@pytest.mark.parametrize("seed", range(20))
def test_it_takes_the_steps_of_the_naive_version(seed):
    mdp = random_mdp(seed, stochastic=seed % 2)
    mdp = dataclasses.replace(mdp, reward=np.random.default_rng(seed).normal(size=len(mdp.reward)))
    steps, policy = naive_agents.shared_search(mdp, optimism_of(mdp), 25, 6, 2, naive_agents.Stream(seed, 0))
    search = SharedMCTS(depth=6).agents(mdp, None)()
    search.restart(seed, 0)
    done = 0
    for _ in range(25):
        done = search.train(done + 1)
    assert (done, np.flatnonzero(search.policy()).tolist()) == (steps, [pair for pair in policy if pair >= 0])


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("planner", ["shared:4,depth=5", "oga:9,pruning=0.5", "kvda:9,transition_tolerance=1"])
def test_any_grouping_gives_legal_play_and_an_episode_owes_nothing_to_the_last(planner, seed):
    mdp = any_model(seed)
    grouping = random_partition(mdp, seed)
    one, two = (gridabs.play(mdp, planner, grouping, episodes=4, max_steps=9, workers=count) for count in (1, 4))
    assert one.returns.tolist() == two.returns.tolist()
    played = gridabs.evaluation.trajectory(mdp, planner, grouping, max_steps=9)
    assert all(action in mdp.actions(state) for state, action in zip(played.states, played.actions, strict=False))


@pytest.mark.parametrize("options", [{}, {"gamma": 1}, {"gamma": 1, "step_cost": 0.01}])
def test_it_is_optimal_on_the_readmes_map(options):
    mdp = gridabs.load("GridAbs-9x9-perfect", **options)
    assert gridabs.play(mdp, "shared:32", gridabs.abstract(mdp)).mean >= 0.99 * gridabs.solve(mdp).start_value


@pytest.mark.parametrize(
    ("name", "provider", "theirs"),
    [("Sailing", "identity", -34), ("Racetrack", "exact", -8.5), ("SysAdmin:count=10", "exact", 390)],
)
def test_it_beats_the_published_oga_with_a_tenth_of_the_simulations(name, provider, theirs):
    mdp = gridabs.load(f"GridAbs-{name}", gamma=1)
    played = gridabs.play(mdp, "shared:100", gridabs.abstract(mdp, provider), episodes=60, max_steps=50)
    assert played.interval[0] > theirs


def test_it_beats_oga_on_a_large_track():
    mdp = gridabs.load("GridAbs-Racetrack", track=gridabs.envs.rooms(25, room=12, seed=0), gamma=1)
    shared, oga = (gridabs.play(mdp, planner, episodes=20, max_steps=50) for planner in ("shared:100", "oga:100"))
    assert mdp.n_states > 9000
    assert shared.interval[0] > oga.interval[1]
