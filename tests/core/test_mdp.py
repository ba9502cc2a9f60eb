import copy
import dataclasses
import pickle

import numpy as np
import pytest

import gridabs
from gridabs import MDP, GridAbsError
from tests import naive
from tests.models import any_model, grid


def two_states(**changes):
    columns = {"state": [0, 0], "action": [0, 0], "next_state": [0, 1], "probability": [0.5, 0.5], "reward": [0, 1]}
    return MDP.from_outcomes(**{**columns, "terminal": [1], **changes})


def test_outcomes_are_merged_only_when_their_rewards_agree():
    rows = [(0, 2, 1, 0.25, 1), (0, 2, 1, 0.25, 1), (0, 2, 1, 0.5, -3), (0, 2, 0, 0, 9), (0, 0, 0, 1, 0)]
    mdp = MDP.from_outcomes(*zip(*rows, strict=True), terminal=[1])
    assert mdp.actions(0).tolist() == [0, 2]
    assert mdp.outcomes(0, 2) == [(0.5, 1, -3), (0.5, 1, 1)]
    assert mdp.expected_reward.tolist() == [0, -1]
    assert mdp.reward_bounds == (-3, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"probability": [0.5, 0.4]}, "state 0, action 0 has probabilities that sum to 0.9"),
        ({"probability": [0, 0]}, "sum to 0,"),
        ({"probability": [1.5, -0.5]}, "probability -0.5"),
        ({"probability": [np.nan, 1]}, "probability NaN"),
        ({"reward": [0, np.inf]}, "reward inf"),
        ({"terminal": []}, "state 1 has no action"),
        ({"terminal": [7]}, "terminal must lie from 0 to 1"),
        ({"next_state": [0, -1]}, "next_state"),
        ({"next_state": [0, 1.0]}, "whole numbers"),
        ({"next_state": [0, 2**30]}, "limit"),
        ({"action": [0]}, "equally long"),
        ({"start": [0.5, 0.6]}, "start"),
        ({"start": 2}, "start"),
        ({"gamma": 1.5}, "gamma"),
        ({"gamma": np.nan}, "gamma"),
    ],
)
def test_bad_models_are_refused_by_name(changes, message):
    with pytest.raises(GridAbsError, match=message):
        two_states(**changes)


@pytest.mark.parametrize("name", ["first_pair", "action", "first_outcome", "next_state"])
@pytest.mark.parametrize("value", [-1, 99, 2**32 + 1])
def test_raw_arrays_are_checked_before_a_kernel_sees_them(name, value):
    mdp = two_states()
    broken = getattr(mdp, name).astype(np.int64)
    broken[-1] = value
    with pytest.raises(GridAbsError):
        dataclasses.replace(mdp, **{name: broken})


def test_it_is_frozen_and_survives_pickling():
    mdp = grid("S.. .XG", slip=0.2)
    for twin in (pickle.loads(pickle.dumps(mdp)), copy.deepcopy(mdp)):
        assert np.array_equal(gridabs.solve(twin).values, gridabs.solve(mdp).values)
        with pytest.raises(ValueError, match="read-only"):
            twin.next_state[0] = 99


@pytest.mark.parametrize("seed", range(20))
def test_steps_to_matches_breadth_first_search(seed):
    mdp = any_model(seed)
    expected = [naive.steps_to_goal(mdp, state) for state in range(mdp.n_states)]
    assert mdp.steps_to(mdp.goal).tolist() == [-1 if steps is None else steps for steps in expected]


@pytest.mark.parametrize("seed", range(20))
def test_a_policys_chain_has_its_values(seed):
    mdp = any_model(seed)
    expected = naive.policy_values(mdp, mdp.gamma, mdp.actions)
    assert gridabs.solve(mdp.under(np.ones(mdp.n_pairs))).values == pytest.approx(expected, abs=1e-10)
