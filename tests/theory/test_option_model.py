"""The small model of a grouping's options, and the two wrappers together."""

import gymnasium as gym
import numpy as np
import pytest

import gridabs
from gridabs.abstraction import induced_options, option_model
from tests.models import any_model, random_partition

ROOMS = gridabs.load("GridAbs-Rooms:size=11,room=5,seed=1", slip=0.1, gamma=0.95)
BY_ROOM = gridabs.Abstraction(ROOMS.coordinates // 6 @ [2, 1])


def naive_model(mdp, option):
    """From each state: the option's discounted reward, and its discounted chance of stopping in each state."""
    starts = np.asarray(option.initiation)
    moves, rewards = np.zeros((mdp.n_states,) * 2), np.zeros(mdp.n_states)
    for state in starts:
        for chance, target, reward in mdp.outcomes(state, option.policy[state]):
            moves[state, target] += mdp.gamma * chance
            rewards[state] += chance * reward
    inside = np.isin(np.arange(mdp.n_states), starts)
    visits = np.linalg.inv(np.eye(mdp.n_states) - moves * inside)[starts]
    return visits @ rewards, visits @ (moves * ~inside)


@pytest.mark.parametrize("seed", range(20))
def test_each_action_is_the_mean_of_its_options_model(seed):
    mdp = any_model(seed)
    grouping = random_partition(mdp, seed)
    small = option_model(mdp, grouping)
    options = induced_options(mdp, grouping)
    assert len(options) == small.mdp.n_pairs
    for pair, option in enumerate(options):
        rewards, endings = naive_model(mdp, option)
        chances, targets, _ = zip(*small.mdp.outcomes(small.mdp.pair_state[pair], small.mdp.action[pair]), strict=True)
        found = mdp.gamma * np.bincount(targets, chances, small.mdp.n_states)[:-1]
        assert found == pytest.approx(np.bincount(small.state_of, endings.mean(axis=0)))
        assert small.mdp.expected_reward[pair] == pytest.approx(rewards.mean())
    assert small.value <= gridabs.solve(mdp).start_value + 1e-9


@pytest.mark.parametrize("gamma", [0.85, 1])
def test_with_no_state_merged_it_keeps_all_of_a_deterministic_map(gamma):
    mdp = gridabs.load("GridAbs-9x9-none", gamma=gamma, step_cost=0.01)
    small = option_model(mdp, None)
    assert (small.value_kept, gridabs.solve(small.mdp).start_value) == pytest.approx(
        (1, gridabs.solve(mdp).start_value)
    )


def stacked(options_outside):
    env, options = gym.make("GridAbs", map=ROOMS), induced_options(ROOMS, BY_ROOM)
    if options_outside:
        return gridabs.OptionsWrapper(gridabs.AbstractionWrapper(env, BY_ROOM), options)
    return gridabs.AbstractionWrapper(gridabs.OptionsWrapper(env, options), BY_ROOM)


@pytest.mark.parametrize("options_outside", [False, True])
def test_the_wrappers_stack_and_earn_the_value_that_is_kept(options_outside):
    small = option_model(ROOMS, BY_ROOM)
    chosen = small.mdp.first_pair[:-1] + gridabs.solve(small.mdp).policy
    env = gym.make(stacked(options_outside).spec)
    assert (env.observation_space.n, env.action_space.n) == (4, small.mdp.n_pairs)
    returns = []
    for seed in range(300):
        (cluster, info), total, discount, terminated = env.reset(seed=seed), 0, 1, False
        while not terminated:
            assert cluster == BY_ROOM.labels[info["ground_state"]]
            assert info["action_mask"].tolist() == env.get_wrapper_attr("action_masks")().tolist()
            cluster, reward, terminated, _, info = env.step(chosen[small.state_of[info["ground_state"]]])
            total, discount = total + discount * reward, discount * info["discount"]
        returns.append(total)
    assert np.mean(returns) == pytest.approx(small.value, rel=0.03)
    assert small.value_kept > 0.8
