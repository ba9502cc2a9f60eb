import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import gridabs
from gridabs import GridAbsError, from_arrays
from gridabs.abstraction import MATCHINGS, refine
from gridabs.envs import random_map


@pytest.mark.parametrize(
    ("source", "options", "clusters", "value"),
    [
        (random_map(3, walls=0), {}, [9, 6, 6], None),
        (random_map(5, walls=0), {}, [25, 15, 15], None),
        (random_map(9, walls=0), {}, [81, 45, 45], None),
        (["S..", "..G"], {}, [6, 6, 4], None),
        ("GridAbs-9x9-none", {}, [52, 52, 50], None),
        ("FrozenLake-v1", {"is_slippery": False}, [12, 12, 12], 0.7737809375),
        ("FrozenLake-v1", {"is_slippery": True}, [12, 12, 12], 0.1804715784),
        ("FrozenLake8x8-v1", {"is_slippery": False}, [54, 54, 54], 0.5133420833),
        ("FrozenLake8x8-v1", {"is_slippery": True}, [54, 54, 54], 0.0482502041),
        ("CliffWalking-v1", {}, [48, 48, 48], -9.7331583344),
        ("Taxi-v4", {}, [497, 497, 465], 1.7299300168),
    ],
)
def test_reference_clusters_and_values(source, options, clusters, value):
    mdp = gridabs.load(source, **options)
    assert [len(refine(mdp, matching=matching)) for matching in MATCHINGS] == clusters
    if value is not None:
        for model in (mdp, gridabs.load(gym.make(source, **options))):
            assert gridabs.solve(model, gamma=0.95).start_value == pytest.approx(value, abs=1e-9)


def test_slip_keeps_the_symmetry():
    assert len(refine(gridabs.load(random_map(5, walls=0), slip=0.2))) == 15


@pytest.mark.parametrize(
    ("name", "goals"), [("FrozenLake-v1", [15]), ("CliffWalking-v1", [47]), ("Taxi-v4", [0, 85, 410, 475])]
)
def test_goals_are_told_from_holes(name, goals):
    assert np.flatnonzero(gridabs.load(name).goal).tolist() == goals


def test_outcomes_that_differ_only_in_reward_stay_apart():
    mdp = gridabs.load("CliffWalking-v1", is_slippery=True)
    assert {reward for _, target, reward in mdp.outcomes(36, 0) if target == 36} == {-1, -100}


class Tabular(gym.Env):
    def __init__(self, table):
        self.P = table
        self.observation_space, self.action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)


def test_a_users_own_table():
    mdp = gridabs.load(Tabular([[[(0.5, 0, 0, False), (0.5, 1, 2, True), (0, 0, 9, True)]], []]), start=0, gamma=1)
    assert gridabs.solve(mdp).start_value == pytest.approx(2)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("Taxi-v4", {"fickle_passenger": True}, "fickle_passenger"),
        ("FrozenLake-v1", {"slip": 0.1}, "slip"),
        ("FrozenLake", {}, "did you mean FrozenLake-v1"),
        ("CartPole-v1", {}, "no transition table"),
        ("missing.txt", {}, "no file"),
        ("x" * 5000, {}, "no file"),
        (gym.wrappers.ClipReward(gym.make("Taxi-v4"), -1, 1), {}, "ClipReward changes"),
        (gridabs.load(["SG"]), {"slip": 0.1}, "option for an MDP"),
        (Tabular([[[(1, 1, 0, True)]]]), {}, "start="),
        (Tabular([[[(1, 1)]]]), {"start": 0}, "must list"),
        (Tabular([[[(1, 2, 0, False)]]]), {"start": 0}, "next_state"),
        (Tabular([[[(0.5, 1, 0, True)]]]), {"start": 0}, "state 0, action 0 has probabilities that sum to 0.5"),
        (Tabular([[[(0.5, 1, 0, True), (0.5, 1, 0, False)]]]), {"start": 0}, "state 1 has no action"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_loaded_is_refused(source, options, message):
    with pytest.raises(GridAbsError, match=message):
        gridabs.load(source, **options)


def random_arrays(n_states=5, n_actions=3):
    """Transitions and their rewards, both [S, A, S]."""
    rng = np.random.default_rng(0)
    chances = rng.random((n_states, n_actions, n_states)) ** 4
    chances[chances < 0.1 * chances.max(axis=2, keepdims=True)] = 0
    return chances / chances.sum(axis=2, keepdims=True), rng.normal(size=chances.shape)


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        lambda table: table.swapaxes(0, 1),
        lambda table: table.swapaxes(0, 1).tolist(),
        lambda table: table.reshape(15, 5),
        lambda table: sparse.coo_array(table.reshape(15, 5)),
        lambda table: [sparse.csr_matrix(matrix) for matrix in table.swapaxes(0, 1)],
    ],
)
def test_arrays_in_every_form(form):
    chances, rewards = random_arrays()
    means = (chances * rewards).sum(axis=2)
    for given, paid in ((form(rewards), rewards), (means, means[..., None]), (means[:, 0], means[:, :1, None])):
        mdp, paid = from_arrays(form(chances), given, gamma=0.5), np.broadcast_to(paid, chances.shape)
        for state, action in np.ndindex(5, 3):
            targets = np.flatnonzero(chances[state, action])
            expected = np.c_[chances[state, action, targets], targets, paid[state, action, targets]]
            np.testing.assert_allclose(mdp.outcomes(state, action), expected)


def test_a_cube_needs_its_axes_named():
    chances, rewards = random_arrays(3, 3)
    with pytest.raises(GridAbsError, match="axes="):
        from_arrays(chances, rewards)
    one = from_arrays(chances, rewards, axes="state, action, next")
    other = from_arrays(chances.swapaxes(0, 1), rewards.swapaxes(0, 1), axes="action, state, next")
    assert one.outcomes(0, 2) == other.outcomes(0, 2) != other.outcomes(2, 0)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0.5, 0, 0, 0, 0], "sum to 0.5"),
        ([0] * 5, "sum to 0"),
        ([np.nan, 1, 0, 0, 0], "NaN"),
        ([2, -1, 0, 0, 0], "probability -1"),
    ],
)
def test_a_bad_row_is_refused_by_name_unless_it_is_unavailable(row, message):
    chances, rewards = random_arrays()
    chances[3, 1] = row
    with pytest.raises(GridAbsError, match=f"state 3, action 1 .*{message}"):
        from_arrays(chances, rewards)
    assert from_arrays(chances, rewards, available=np.arange(15).reshape(5, 3) != 10).actions(3).tolist() == [0, 2]


def test_bad_rewards_and_shapes_are_refused():
    chances, rewards = random_arrays()
    rewards[2, 0] = np.nan
    with pytest.raises(GridAbsError, match="state 2, action 0 has the reward NaN"):
        from_arrays(chances, rewards)
    for arguments in [
        (chances, np.zeros((3, 5))),
        (chances, 1),
        (chances[:, :, :4], rewards),
        ([], []),
        ([sparse.csr_array((0, 0))], []),
        (None, None),
        ("a", 1),
    ]:
        with pytest.raises(GridAbsError, match="must"):
            from_arrays(*arguments)


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"gama": 0.9}, "did you mean gamma"),
        ({"first_pair": [0, 1]}, "unknown option"),
        ({"samples": "9"}, "samples must"),
    ],
)
def test_bad_details_are_refused(details, message):
    with pytest.raises(GridAbsError, match=message):
        from_arrays([[[1]]], [[1]], **details)
    with pytest.raises(GridAbsError, match=message):
        gridabs.MDP.from_outcomes([0], [0], [0], [1], [1], **details)


def test_a_large_sparse_chain_stays_sparse():
    size = 200_000
    mdp = from_arrays([sparse.eye_array(size, k=1)], -np.ones(size), terminal=[size - 1], gamma=1)
    assert mdp.steps_to(mdp.goal)[0] == size - 1
