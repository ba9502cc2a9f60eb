"""Models from logged steps."""

import gymnasium as gym
import numpy as np
import pytest

import gridabs
from gridabs import GridAbsError, from_transitions
from gridabs.abstraction import ground_policy

MAP = gridabs.load("GridAbs-9x9-perfect", slip=0.2)
EXACT = gridabs.abstract(MAP)


def random_log(env, steps, seed):
    state, info = env.reset(seed=seed)
    log = []
    for action in np.random.default_rng(seed).integers(4, size=steps):
        before = info.get("ground_state", state)
        state, reward, terminated, truncated, info = env.step(action)
        log.append((before, action, reward, info.get("ground_state", state), terminated))
        if terminated or truncated:
            state, info = env.reset()
    return np.array(log).T


def share(actions):
    """Of the optimum, playing uniformly where there is no action."""
    chosen = actions[MAP.pair_state]
    return gridabs.solve(MAP.under((MAP.action == chosen) | (chosen < 0))).start_value / gridabs.solve(MAP).start_value


@pytest.mark.parametrize("wrapped", [False, True])
def test_pooling_gives_a_better_offline_policy(wrapped):
    plain, pooled = [], []
    for seed in range(20):
        env = gym.make("GridAbs", map=MAP)
        log = random_log(env, 4000, seed)
        plain.append(share(gridabs.solve(from_transitions(*log, n_states=60)).policy))
        if wrapped:
            model = from_transitions(*random_log(gridabs.AbstractionWrapper(env, EXACT), 4000, seed), EXACT)
        else:
            model = from_transitions(*log, EXACT, ground=MAP)
        pooled.append(share(ground_policy(MAP, EXACT, gridabs.solve(model).policy)))
    assert np.mean(pooled) > np.mean(plain) + 0.01
    assert np.median(pooled) > 0.95


def test_frequencies_means_and_untried_actions():
    model = from_transitions([0, 0, 0, 1], [2, 2, 2, 0], [1, 2, 5, 1], [1, 1, 0, 2], [False, False, False, True])
    assert sorted(model.outcomes(0, 2)) == [(1 / 3, 0, 5), (2 / 3, 1, 1.5)]
    assert (model.actions(0).tolist(), model.goal.tolist(), model.estimated) == ([2], [False, False, True], True)


def test_an_unknown_state_is_no_way_out_of_costs():
    model = from_transitions([0, 0, 1], [0, 1, 0], [-1, -1, -1], [3, 1, 2], [False, False, True])
    assert (gridabs.solve(model).policy[0], model.goal.nonzero()[0].tolist()) == (1, [2])


def test_a_cluster_with_an_ending_among_its_members():
    model = from_transitions([0, 1], [0, 0], [0, 1], [1, 2], [False, True], [[0], [1, 2]])
    assert (model.terminal.tolist(), gridabs.solve(model).start_value) == ([False, False, True], 0.85)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state": []}, "at least one step"),
        ({"reward": [0]}, "each of the 2 steps"),
        ({"reward": [0, np.nan]}, "finite number in step 1"),
        ({"action": [0, 0.5]}, "not 0.5 in step 1"),
        ({"next_state": [1, 60], "abstraction": EXACT}, "below 60"),
        ({"terminated": [0, 2]}, "terminated must be"),
    ],
)
def test_a_bad_log(change, message):
    log = {"state": [0, 1], "action": [0, 0], "reward": [0, 1], "next_state": [1, 2], "terminated": [0, 1]}
    with pytest.raises(GridAbsError, match=message):
        from_transitions(**log | change)


def test_a_costly_ending_is_no_goal_though_it_enters_the_same_state():
    model = from_transitions([0, 0, 0], [0, 1, 2], [-1, -1, -100], [0, 0, 0], [False, True, True])
    assert [model.goal[model.outcomes(0, action)[0][1]] for action in (1, 2)] == [True, False]
