import copy
import pickle
import tracemalloc
import weakref

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as vector_wrappers

import gridabs
from gridabs import AbstractionWrapper, GridAbsError, VectorAbstractionWrapper
from tests.models import random_mdp

COUNT = 19  # one whole block of the vectorised range check, and a rest
MODELS = {
    "plain": {"map": "GridAbs-3x3-perfect"},
    "slippery": {"map": ["S.H", "...", "H.G"], "slip": 0.3, "step_cost": 0.1},
    "masked": {"map": random_mdp(3)},
    "many starts": {"map": gridabs.load("Taxi-v4")},
    "starts at its end": {
        "map": gridabs.MDP.from_outcomes([0, 1], [0, 0], [1, 0], [1, 1], [1, 5], terminal=[1], start=[0.5, 0.5])
    },
}


def native(mode=AutoresetMode.NEXT_STEP, **options):
    return gym.make_vec("GridAbs", COUNT, autoreset_mode=mode, max_episode_steps=9, **options)


def synced(mode, wrappers=(), **options):
    return gym.make_vec("GridAbs", COUNT, "sync", {"autoreset_mode": mode}, wrappers, max_episode_steps=9, **options)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = tuple(ours.values()), tuple(theirs[key] for key in ours)
    if isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_same_trajectories(ours, theirs, steps=40, seed=7):
    rng, ended = np.random.default_rng(0), 0
    assert ours.observation_space == theirs.observation_space
    assert_same(ours.reset(seed=seed), theirs.reset(seed=seed))
    for step in range(steps):
        masks = ours.action_masks()
        actions = (masks * rng.random(masks.shape)).argmax(axis=1).astype([np.int32, np.int64, np.uint8][step % 3])
        assert_same(result := ours.step(actions), theirs.step(actions))
        done = result[2] | result[3]
        ended += done.sum()
        mask = done if ours.metadata["autoreset_mode"] == AutoresetMode.DISABLED else (rng.random(COUNT) < 0.02)
        if mask.any():
            again = step if step % 2 else None
            assert_same(*(env.reset(seed=again, options={"reset_mask": mask}) for env in (ours, theirs)))
    assert ended > COUNT


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("model", MODELS)
def test_same_trajectories_as_sync(model, mode):
    ours = native(mode, **MODELS[model])
    assert type(ours) is gridabs.envs.MDPVectorEnv
    assert_same_trajectories(ours, synced(mode, **MODELS[model]))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "inner", [native, synced, lambda mode, **options: gym.vector.VectorWrapper(native(mode, **options))]
)
def test_the_vector_wrapper_matches_wrapping_each(model, mode, inner):
    ours = VectorAbstractionWrapper(inner(mode, **MODELS[model]), "exact:onto")
    assert_same_trajectories(
        ours, synced(mode, [lambda env: AbstractionWrapper(env, ours.abstraction)], **MODELS[model])
    )


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_wrapper_takes_gymnasiums_own(mode):
    def make(*wrappers):
        return gym.make_vec("Taxi-v4", 2, "sync", {"autoreset_mode": mode}, wrappers, max_episode_steps=3)

    ours = VectorAbstractionWrapper(make(), "exact:onto")
    theirs = make(lambda env: AbstractionWrapper(env, ours.abstraction))
    assert_same(ours.reset(seed=1), theirs.reset(seed=1))
    for _ in range(3):
        np.testing.assert_array_equal(masks := ours.action_masks(), theirs.call("action_masks"))
        assert_same(ours.step(masks.argmax(axis=1)), theirs.step(masks.argmax(axis=1)))


def test_the_vector_wrapper_refuses_a_mix_of_maps():
    envs = gym.vector.SyncVectorEnv(
        [lambda rows=rows: gym.make("GridAbs", map=rows) for rows in (["S.G"], ["S", ".", "G"])]
    )
    with pytest.raises(GridAbsError, match="copies of one environment"):
        VectorAbstractionWrapper(envs)


def test_a_list_of_seeds():
    mode, options = AutoresetMode.NEXT_STEP, MODELS["slippery"]
    assert_same_trajectories(native(mode, **options), synced(mode, **options), seed=list(range(90, 90 - COUNT, -1)))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("wrap", [lambda env: env, VectorAbstractionWrapper])
def test_every_episode_of_a_three_step_corridor_has_length_3(mode, wrap):
    if mode == AutoresetMode.SAME_STEP and gym.__version__.startswith("1.3."):
        pytest.skip("Gymnasium 1.3's RecordEpisodeStatistics miscounts under same-step autoreset")
    envs = vector_wrappers.RecordEpisodeStatistics(wrap(native(mode, map=["S..G"])))
    envs.reset()
    for _ in range(12):
        terminated = envs.step(np.full(COUNT, 3))[2]
        if mode == AutoresetMode.DISABLED and terminated.any():
            envs.reset(options={"reset_mask": terminated})
    assert envs.episode_count == COUNT * (3 if mode == AutoresetMode.NEXT_STEP else 4)
    assert set(envs.length_queue) == {3}
    assert set(envs.return_queue) == {1}


@pytest.mark.parametrize("vector", [False, True])
def test_videos_are_recorded(vector, tmp_path):
    import imageio_ffmpeg

    options = {"id": "GridAbs", "map": ["S..G"], "render_mode": "rgb_array"}
    if vector:
        env = vector_wrappers.RecordVideo(VectorAbstractionWrapper(gym.make_vec(num_envs=2, **options)), tmp_path / "v")
    else:
        env = gym.wrappers.RecordVideo(AbstractionWrapper(gym.make(**options)), tmp_path / "v")
    env.reset()
    for _ in range(3):
        env.step([3, 3] if vector else 3)
    env.close()
    (video,) = (tmp_path / "v").glob("*.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(str(video))[0] == 4


@pytest.mark.parametrize(
    "hold", [lambda a: a, lambda a: a[1:], memoryview, np.from_dlpack, lambda a: a.reshape(1, -1)[0, ::2]]
)
@pytest.mark.parametrize("wrap", [lambda env: env, VectorAbstractionWrapper])
def test_returned_arrays_are_never_overwritten(hold, wrap):
    envs, held = wrap(native(**MODELS["slippery"])), []
    envs.reset(seed=0)
    for step, actions in enumerate(np.random.default_rng(0).integers(4, size=(60, COUNT))):
        *arrays, info = envs.step(actions)
        if step % 7 < 3:
            held += [(hold(array), np.array(hold(array))) for array in (*arrays, *info.values())]
    for kept, original in held:
        np.testing.assert_array_equal(kept, original)


@pytest.mark.parametrize(
    "alter",
    [
        lambda a: a.fill(1),
        lambda a: a.setflags(write=False),
        lambda a: a.resize(1, refcheck=False),
        lambda a: a.resize((1, COUNT), refcheck=False),
        weakref.ref,
    ],
)
def test_altering_a_returned_array_does_not_reach_later_ones(alter):
    altered, untouched = (VectorAbstractionWrapper(native(**MODELS["slippery"])) for _ in range(2))
    kept = [alter(altered.reset(seed=0)[0])]
    untouched.reset(seed=0)
    for actions in np.random.default_rng(0).integers(4, size=(30, COUNT)):
        assert_same(result := altered.step(actions), untouched.step(actions))
        arrays = [*result[:4], *result[4].values()]
        assert all(array.flags.writeable and not weakref.getweakrefcount(array) for array in arrays)
        kept += map(alter, arrays)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_stepping_does_not_grow_memory(mode):
    envs, actions = VectorAbstractionWrapper(native(mode, **MODELS["plain"])), [1] * COUNT
    envs.reset()
    tracemalloc.start()
    for _ in range(5000):
        envs.step(actions)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 20_000


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("wrap", [lambda env: env, VectorAbstractionWrapper])
def test_a_copy_has_the_same_future(clone, wrap):
    envs, tape = wrap(native(**MODELS["slippery"])), np.random.default_rng(0).integers(4, size=(40, COUNT))
    envs.reset(seed=1)
    envs.step(tape[0])
    twin = clone(envs)
    for actions in tape:
        assert_same(envs.step(actions), twin.step(actions))
    assert_same(envs.reset(), twin.reset())


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
@pytest.mark.parametrize("at", [0, 15, COUNT - 1])
def test_an_illegal_action_is_refused_before_any_is_played(dtype, at):
    envs, actions = native(**MODELS["plain"]), np.ones(COUNT, dtype)
    envs.reset()
    for actions[at] in (4, -1, np.iinfo(dtype).min, np.iinfo(dtype).max):
        with pytest.raises(GridAbsError, match=f"environment {at} got {actions[at]}"):
            envs.step(actions)
    assert envs.step(np.ones(2 * COUNT, dtype)[::-2])[0].tolist() == [1] * COUNT


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda envs: envs.step(np.zeros(COUNT + 1, int)), "shape"),
        (lambda envs: envs.step(np.zeros((COUNT, 1), int)), "shape"),
        (lambda envs: envs.step(np.zeros(COUNT)), "whole numbers"),
        (lambda envs: envs.step(None), "whole numbers"),
        (lambda envs: envs.step([0] * COUNT), "action 0 is not available"),
        (lambda envs: [envs.step([1] * COUNT) for _ in range(2)], "environment 0 has ended"),
        (lambda envs: envs.reset(seed=-1), "seed must"),
        (lambda envs: envs.reset(seed=[1, 2]), "seed must"),
        (lambda envs: envs.reset(options={"reset_mask": [1] * COUNT}), "booleans"),
    ],
)
@pytest.mark.parametrize("wrap", [lambda env: env, VectorAbstractionWrapper])
def test_misuse_is_refused(use, message, wrap):
    envs = wrap(native("Disabled", map=gridabs.MDP.from_outcomes([0], [1], [1], [1], [0], terminal=[1])))
    with pytest.raises(GridAbsError, match="reset"):
        envs.step([1] * COUNT)
    envs.reset()
    with pytest.raises(GridAbsError, match=message):
        use(envs)


@pytest.mark.parametrize(
    "options",
    [
        {"num_envs": 0},
        {"num_envs": 10**12},
        {"max_episode_steps": 0},
        {"autoreset_mode": "never"},
        {"render_mode": "vr"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(GridAbsError, match=next(iter(options))):
        gym.make_vec("GridAbs-3x3-none", **options)


@pytest.mark.parametrize(
    ("options", "limit"), [({"id": "GridAbs-9x9-perfect"}, 600), ({"id": "GridAbs", "map": ["S.G"]}, 100)]
)
def test_default_time_limit_also_after_making_it_again(options, limit):
    envs = gym.make_vec(gym.make_vec(num_envs=2, **options).spec)
    envs.reset()
    assert next(steps for steps in range(1, 1000) if envs.step([0, 0])[3].all()) == limit
