"""Observations for deep learning: single and vector, wrapped or not."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import gridabs
from gridabs import AbstractionWrapper, GridAbsError, VectorAbstractionWrapper

MAP = gridabs.load(["S.H", "...", "H.G"], slip=0.2)
LAMPS = gridabs.load("GridAbs-Lamps", size=3, count=2)
CASES = pytest.mark.parametrize(
    ("mdp", "kind"), [(MAP, "image"), (MAP, "one-hot"), (LAMPS, "features"), (LAMPS, "state")], ids=str
)


def test_what_each_kind_shows():
    seen = {}
    for kind in ("features", "one-hot", "image"):
        seen[kind], _ = gym.make("GridAbs", map=["X.H", ".SG"], observation=kind).reset()
    assert (seen["features"].tolist(), seen["features"].dtype) == ([1, 1], np.float32)
    assert seen["one-hot"].tolist() == [1, 0, 0, 0, 0]
    assert np.argwhere(seen["image"].transpose(2, 0, 1)).tolist() == [[0, 0, 0], [1, 1, 2], [2, 0, 2], [3, 1, 1]]


@CASES
def test_gymnasium_accepts_it_and_copies_agree(mdp, kind):
    env = gym.make("GridAbs", map=mdp, observation=kind)
    check_env(env.unwrapped, skip_render_check=True)
    wrapped = AbstractionWrapper(env, "exact")
    again = gym.make(wrapped.spec)
    first, _ = wrapped.reset(seed=0)
    again.reset(seed=0)
    assert first in wrapped.observation_space
    if kind != "state":
        first[...] = 7  # an observation is the caller's own
    results = [each.step(1) for each in (again, copy.deepcopy(wrapped), pickle.loads(pickle.dumps(wrapped)), wrapped)]
    assert all(data_equivalence(result, results[0]) for result in results)
    assert data_equivalence(wrapped.reset(seed=0), again.reset(seed=0))


@CASES
@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_matches_single_ones(mdp, kind, wrapped, mode):
    def single():
        env = gym.make("GridAbs", map=mdp, observation=kind)
        return AbstractionWrapper(env, "exact") if wrapped else env

    envs = gym.make_vec("GridAbs", 3, map=mdp, observation=kind, autoreset_mode=mode)
    pair = (
        (VectorAbstractionWrapper(envs, "exact") if wrapped else envs),
        gym.vector.SyncVectorEnv([single] * 3, autoreset_mode=mode),
    )
    assert pair[0].observation_space == pair[1].observation_space
    assert data_equivalence(*(each.reset(seed=1)[0] for each in pair))
    ended = 0
    for actions in np.random.default_rng(0).integers(4, size=(60, 3)):
        ours, theirs = (each.step(actions) for each in pair)
        assert data_equivalence(ours[:4], theirs[:4])
        for final in zip(ours[4].get("final_obs", ()), theirs[4].get("final_obs", ()), strict=True):
            assert np.array_equal(*final)
        ended += ours[2].sum()
    assert ended


@pytest.mark.parametrize(
    ("mdp", "kind"), [(MAP, "image"), (MAP, "features"), (LAMPS, "features"), (LAMPS, "one-hot")], ids=str
)
def test_members_of_a_cluster_look_the_same_and_clusters_differ(mdp, kind):
    env = AbstractionWrapper(gym.make("GridAbs", map=mdp), "exact", observation=kind)
    live = np.flatnonzero(~mdp.terminal)
    looks = [env.reset(options={"start": state})[0].tobytes() for state in live]
    labels = env.abstraction.labels[live]
    assert len(set(looks)) == len(set(zip(looks, labels, strict=True))) == len(set(labels)) < len(live)


@pytest.mark.parametrize(
    ("mdp", "kind", "message"),
    [
        (LAMPS, "image", "would not tell its states apart"),
        (MAP, "original", "only an explored environment"),
        (MAP, "onehot", "did you mean one-hot"),
        (gridabs.from_arrays([[[1]]], [[0]]), "features", "has no features"),
    ],
    ids=str,
)
def test_a_kind_that_does_not_apply(mdp, kind, message):
    with pytest.raises(GridAbsError, match=message):
        gym.make("GridAbs", map=mdp, observation=kind)
