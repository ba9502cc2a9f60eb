import copy
import pickle
import warnings
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import gridabs
from gridabs import AbstractionWrapper, GridAbsError
from tests.envs.driving import rollout
from tests.models import NINE, any_model, random_mdp


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in NINE),
        ("GridAbs", {"map": ["S.H", "..G"], "slip": 0.2}),
        ("GridAbs", {"map": "Taxi-v4"}),
    ],
)
def test_made_and_checked_without_a_warning(name, options, wrapped):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        env = gym.make(name, **options)
        warnings.filterwarnings("ignore", ".*different from the unwrapped version")  # said of every wrapper
        check_env(AbstractionWrapper(env, "exact") if wrapped else env.unwrapped)


def steps_until_truncated(env, most=2000):
    env.reset()
    return next((steps for steps in range(1, most) if env.step(0)[3]), None)


@pytest.mark.parametrize("name", NINE)
def test_default_time_limit_follows_the_states(name):
    limit = max(100, 10 * gridabs.load(name).n_states)
    for env in (gym.make(name), gym.make("GridAbs", map=name)):
        assert steps_until_truncated(env) == env.spec.max_episode_steps == limit


@pytest.mark.parametrize(("given", "expected"), [(7, 7), (1500, 1500), (-1, None)])
@pytest.mark.parametrize("options", [{"id": NINE[0]}, {"id": "GridAbs", "map": NINE[0]}])
def test_a_given_time_limit_replaces_the_default(options, given, expected):
    env = gym.make(**options, max_episode_steps=given)
    assert steps_until_truncated(env) == expected
    if expected:
        assert steps_until_truncated(gym.make(env.spec)) == expected


def test_rewards_and_endings():
    env = gym.make("GridAbs", map=["S.G", "H.."], step_cost=0.25)
    env.reset()
    assert [env.step(action)[1:3] for action in (0, 3, 3)] == [(-0.25, False), (-0.25, False), (0.75, True)]
    env.reset()
    assert env.step(1)[1:3] == (-0.25, True)


@pytest.mark.parametrize("seed", range(10))
def test_outcomes_come_as_often_as_the_model_says(seed):
    mdp = any_model(seed)
    env, draws = gym.make("GridAbs", map=mdp), 3000
    state, _ = env.reset(seed=seed)
    action = mdp.actions(state)[-1]
    seen = Counter(env.reset() and env.step(action)[:2] for _ in range(draws))
    expected = {(target, reward): chance for chance, target, reward in mdp.outcomes(state, action)}
    assert {outcome: count / draws for outcome, count in seen.items()} == pytest.approx(expected, abs=0.04)


def test_starts_are_drawn_from_the_distribution():
    env = gym.make("GridAbs", map="Taxi-v4")
    env.reset(seed=0)
    assert {env.reset()[0] for _ in range(5000)} == set(np.flatnonzero(env.unwrapped.mdp.start))


@pytest.mark.parametrize("action", [4, 99, -1, 2**70, 1.0, "up", None, np.array([1, 2])])
@pytest.mark.parametrize("wrap", [lambda env: env, AbstractionWrapper])
def test_an_illegal_action_is_refused_and_changes_nothing(action, wrap):
    env = wrap(gym.make("GridAbs-3x3-perfect"))
    env.reset()
    with pytest.raises(GridAbsError, match="from 0 to 3"):
        env.step(action)
    assert env.step(np.int8(1))[0] == 1


@pytest.mark.parametrize("seed", range(5))
def test_masks_name_the_available_actions(seed):
    mdp = random_mdp(seed)
    env = gym.make("GridAbs", map=mdp)
    for state, *_, info in rollout(env, seed, 100):
        assert info["action_mask"].dtype == np.int8
        assert np.flatnonzero(info["action_mask"]).tolist() == mdp.actions(state).tolist()


def test_an_action_that_the_state_lacks_is_refused():
    env = gym.make("GridAbs", map=gridabs.MDP.from_outcomes([0], [1], [1], [1], [0], terminal=[1]))
    env.reset()
    with pytest.raises(GridAbsError, match=r"action 0 is not available in state 0, which has \[1\]"):
        env.step(0)
    assert env.step(1)[2]


@pytest.mark.parametrize(
    "use", [lambda env: env.step(0), lambda env: env.get_wrapper_attr("action_masks")(), lambda env: env.render()]
)
@pytest.mark.parametrize("wrap", [lambda env: env, AbstractionWrapper])
def test_use_before_reset_is_refused(use, wrap):
    with pytest.raises(GridAbsError, match="reset"):
        use(wrap(gym.make(NINE[0], render_mode="ansi")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say which map"),
        ({"map": "GridAbs-9x9-prefect"}, "did you mean GridAbs-9x9-perfect"),
        ({"map": ["S..", ".G"]}, "ragged: line 2"),
        ({"map": ["S.."]}, "no goal"),
        ({"map": ["SXG"]}, "no goal can be reached"),
        ({"map": ["SHG"]}, "no goal can be reached"),
        ({"map": ["SG"], "slipp": 0.1}, "did you mean slip"),
        ({"map": ["SG"], "slip": 2}, "slip must be"),
        ({"map": 3}, "cannot load 3"),
    ],
)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_errors_come_through_gymnasium(make, options, message):
    with pytest.raises(GridAbsError, match=message):
        make("GridAbs", **options)


def test_gymnasium_suggests_our_ids():
    with pytest.raises(gym.error.NameNotFound, match="GridAbs-9x9-perfect"):
        gym.make("GridAbs-9x9-prefect")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("wrap", [lambda env: env, AbstractionWrapper])
def test_a_copy_has_the_same_future(clone, wrap):
    env = wrap(gym.make("GridAbs-5x5-perfect", slip=0.4))
    rollout(env, 3, 17)
    twin = clone(env)
    assert rollout(twin, None, 500) == rollout(env, None, 500)


@pytest.mark.parametrize("wrap", [lambda env: env, AbstractionWrapper])
def test_the_seed_alone_settles_the_trajectory(wrap):
    env = wrap(gym.make("GridAbs-5x5-perfect", slip=0.4))
    assert rollout(env, 42, 300) == rollout(env, 42, 300) != rollout(env, 43, 300)


def test_unseeded_environments_differ_unless_given_equal_generators():
    def run(generator=None):
        env = gym.make("GridAbs-5x5-perfect", slip=0.4)
        if generator:
            env.np_random = generator
        env.reset()
        return rollout(env, None, 300)

    assert run() != run()
    assert run(np.random.default_rng(1)) == run(np.random.default_rng(1))


def test_nothing_accrues_after_the_end():
    env = gym.make("GridAbs", map=["S.G"], gamma=1)
    assert gridabs.solve(gridabs.load(env)).start_value == 1
    env.reset()
    assert [env.step(action)[:3] for action in (3, 3, 3, 2)] == [
        (1, 0, False),
        (2, 1, True),
        (2, 0, True),
        (2, 0, True),
    ]


def test_one_search_finds_the_move_that_is_worth_1():
    mdp = gridabs.load(["SG"])
    result = gridabs.play(mdp, gridabs.planners.MCTS(simulations=32), None, episodes=20, max_steps=1)
    assert result.returns.tolist() == [1] * 20


def test_render_modes(capsys):
    def frame(mode, source=("S.X", "H.G"), name="GridAbs"):
        env = gym.make(name, map=source, render_mode=mode)
        env.reset()
        env.step(3)
        return env.render()

    assert frame("ansi") == ". @ X\nH . G\n"
    assert frame("human") is None
    assert capsys.readouterr().out.startswith("@ . X\nH . G\n\n. @ X\n")
    before, after = frame("rgb_array_list")
    assert after.dtype == np.uint8
    assert after.shape == (128, 192, 3)
    assert after[32, 96].tolist() == before[32, 32].tolist() != after[32, 32].tolist()


def test_a_model_with_facts_renders_them():
    mdp = gridabs.MDP.from_outcomes([0], [0], [1], [1], [1], terminal=[1], facts=[["(held a)"], ["(on a b)"]])
    env = gym.make("GridAbs", map=mdp, render_mode="ansi")
    env.reset()
    env.step(0)
    assert env.render() == "state 1 (goal)\n  (on a b)\n"


def test_the_core_is_built_with_headers_that_serve_numpy_1_and_2():
    """What is built with NumPy 2's headers looks for the C API in both places. With NumPy 1's, it fails under 2."""
    binary = Path(gridabs._core.__file__).read_bytes()
    assert b"numpy._core._multiarray_umath" in binary
    assert b"numpy.core._multiarray_umath" in binary


def test_a_spec_keeps_having_no_limit():
    env = gym.make("GridAbs", map=NINE[0], max_episode_steps=-1)
    for spec in (env.spec, gym.envs.registration.EnvSpec.from_json(env.spec.to_json())):
        assert steps_until_truncated(gym.make(spec)) is None


@pytest.mark.parametrize(
    ("own", "given", "expected"), [(500, None, 500), (500, 700, 700), (500, -1, None), (None, None, 100)]
)
def test_a_users_id_around_ours_has_its_own_limit(own, given, expected, monkeypatch):
    spec = gym.envs.registration.EnvSpec("Mine-v0", lambda: gym.make("GridAbs", map=NINE[0]), max_episode_steps=own)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    env = gym.make(spec.id, max_episode_steps=given)
    assert env.spec.max_episode_steps == steps_until_truncated(env) == expected


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_vector_environments_get_the_default_limit(mode):
    envs = gym.make_vec("GridAbs", 2, mode, map=NINE[0])
    for made in (envs, gym.make_vec(envs.spec)):
        made.reset(seed=0)
        assert [made.step([0, 0])[3][0] for _ in range(100)].index(True) == 99


def test_reset_takes_a_start_and_no_unknown_option():
    env, envs = gym.make("GridAbs-5x5-none"), gym.make_vec("GridAbs-5x5-none", 2)
    cells = env.unwrapped.mdp.coordinates
    assert cells[env.reset(options={"start": (2, 2)})[0]].tolist() == [2, 2]
    assert cells[envs.reset(options={"start": (2, 2)})[0]].tolist() == [[2, 2]] * 2
    assert (env.reset(options={"start": 3})[0], env.reset()[0]) == (3, 0)
    for options, message in (
        ({"start": (2, 2), "typo": 1}, "typo"),
        ({"start": (1, 1)}, "not a cell"),
        ({"start": (4, 4)}, "terminal"),
        ({"start": 99}, "start must"),
    ):
        for each in (env, envs):
            with pytest.raises(gridabs.GridAbsError, match=message):
                each.reset(options=options)
