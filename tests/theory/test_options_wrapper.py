import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

import gridabs
from gridabs import OptionsWrapper
from gridabs.abstraction import Option, induced_options, solve_options
from gridabs.errors import InputError, LimitError
from tests.models import any_model, corridor
from tests.theory import naive
from tests.theory.test_options import LEFT, RIGHT, random_option

DASH = Option(range(3), [RIGHT] * 4, name="dash")


def wandering(**options):
    env = gym.make("GridAbs-5x5-perfect", slip=0.2)
    return OptionsWrapper(env, [Option(range(20), np.ones((20, 4)), stop=0.3)] * 2, **options)


def test_a_step_runs_an_option_to_its_end():
    env = OptionsWrapper(gym.make("GridAbs", map=corridor(4, step_cost=0.1)), [DASH, Option([1], [LEFT] * 4)])
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 0]
    state, reward, terminated, truncated, info = env.step(np.array(0))
    assert (state, terminated, truncated, info["duration"]) == (3, True, False, 3)
    assert reward == pytest.approx(-0.1 - 0.085 + 0.9 * 0.85**2)
    assert (info["discount"], info["undiscounted_reward"]) == pytest.approx((0.85**3, 0.7))
    assert info["action_mask"].dtype == np.int8
    with pytest.raises(InputError, match="call reset"):
        env.step(0)


@pytest.mark.parametrize("seed", range(15))
def test_playing_the_solution_earns_its_value(seed):
    mdp, rng = any_model(seed), np.random.default_rng(seed)
    options = [Option(~mdp.terminal, naive.uniform(mdp), 0.5), random_option(mdp, rng), random_option(mdp, rng)]
    ground_actions = seed % 3 == 0
    solution = solve_options(mdp, options, ground_actions=ground_actions)
    env = OptionsWrapper(gym.make("GridAbs", map=mdp), options, ground_actions=ground_actions)
    returns = np.zeros(400)
    for episode in range(len(returns)):
        (state, info), discount, over = env.reset(seed=episode), 1.0, False
        while not over and discount > 1e-4:
            assert info["action_mask"][solution.policy[state]]
            state, reward, over, _, info = env.step(solution.policy[state])
            returns[episode] += discount * reward
            discount *= info["discount"]
    assert abs(returns.mean() - solution.start_value) < 4.5 * returns.std() / 20 + 2e-3


def test_it_wraps_gymnasiums_own_tables():
    env = gym.make("Taxi-v4")
    mdp = gridabs.load(env)
    env = OptionsWrapper(env, [Option(~mdp.terminal, gridabs.solve(mdp).policy)])
    state, _ = env.reset(seed=1)
    _, reward, terminated, _, _ = env.step(0)
    assert terminated
    assert reward == pytest.approx(gridabs.solve(mdp).values[state])


def test_masks_show_ground_actions_where_they_are_offered():
    masks = {}
    for ground_actions in (True, "fallback"):
        env = OptionsWrapper(
            gym.make("GridAbs", map=corridor(4)), [Option([0], {0: RIGHT})], ground_actions=ground_actions
        )
        masks[ground_actions] = [env.reset()[1]["action_mask"].tolist(), env.step(0)[4]["action_mask"].tolist()]
        assert env.step(1 + RIGHT)[0] == 2
    assert masks == {True: [[1] * 5, [0, 1, 1, 1, 1]], "fallback": [[1, 0, 0, 0, 0], [0, 1, 1, 1, 1]]}


def test_a_nearly_greedy_policy_plays_its_likely_action():
    env = OptionsWrapper(gym.make("GridAbs", map=corridor(4)), [Option(range(3), [[1e-30, 0, 0, 1]] * 4)])
    env.reset(seed=0)
    assert env.step(0)[4]["duration"] == 3


def test_the_time_limit_cuts_an_option_short():
    env = OptionsWrapper(gym.make("GridAbs", map=corridor(4), max_episode_steps=2), [DASH])
    env.reset()
    state, _, terminated, truncated, info = env.step(0)
    assert (state, terminated, truncated, info["duration"]) == (2, False, True, 2)


def test_an_option_that_does_not_stop_is_reported():
    env = gym.make("GridAbs", map=corridor(4))
    with pytest.raises(InputError, match="never stop"):
        OptionsWrapper(env, [Option([0], [LEFT] * 4)])
    slow = OptionsWrapper(env, [Option([0], [LEFT] * 4, stop=1e-300)], max_duration=50)
    slow.reset()
    with pytest.raises(LimitError, match="after 50 moves"):
        slow.step(0)


def test_wrong_choices_are_refused():
    env = OptionsWrapper(gym.make("GridAbs", map=corridor(4)), [Option([0], {0: RIGHT}), Option([2], {2: RIGHT})])
    with pytest.raises(InputError, match="call reset"):
        env.step(0)
    env.reset()
    for action, message in ((1, "not available in state 0"), (2, "from 0 to 1"), (-1, "from 0 to 1"), (0.0, "whole")):
        with pytest.raises(InputError, match=message):
            env.step(action)
    env.step(0)
    with pytest.raises(InputError, match="no option can start in state 1"):
        env.step(0)


def test_wrappers_that_would_misread_each_other_are_refused():
    def make():
        return gym.make("GridAbs", map=corridor(4))

    with pytest.raises(InputError, match="ground states"):
        OptionsWrapper(gym.Wrapper(gridabs.envs.AbstractionWrapper(make(), "identity")), [DASH])
    with pytest.raises(InputError, match="OptionsWrapper changes"):
        gridabs.envs.AbstractionWrapper(gym.Wrapper(OptionsWrapper(make(), [DASH] * 4)))
    with pytest.raises(InputError, match="no options"):
        OptionsWrapper(make(), induced_options(corridor(4), None)[:0])


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_passes_gymnasiums_check():
    check_env(wandering(ground_actions=True), skip_render_check=True)


def test_seeds_copies_and_specs_repeat_a_run():
    def run(env):
        return [(step[0], step[4]["duration"]) for step in map(env.step, [0, 1, 0])]

    env = wandering()
    rebuilt = gym.make(EnvSpec.from_json(env.spec.to_json()))
    env.reset(seed=3)
    rebuilt.reset(seed=3)
    others = [rebuilt, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert [run(other) for other in others] == [run(env)] * 3
