"""Every source that has parts gives them as features."""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

import gridabs
from gridabs import GridAbsError, planners
from gridabs.envs import blocksworld
from gridabs.features import Features
from gridabs.providers.llm import Prompt
from gridabs.study.packing import fingerprint

CHAIN = ([[[0, 1, 0], [0, 0, 1], [0, 0, 1]]], [[0], [1], [0]])


@pytest.mark.parametrize("name", ["GridAbs-5x5-none", "FrozenLake-v1", "CliffWalking-v1"])
def test_a_map_has_rows_and_columns(name):
    mdp = gridabs.load(name)
    assert mdp.features == {"row": mdp.coordinates[:, 0], "column": mdp.coordinates[:, 1]}
    assert (mdp.constants["rows"], mdp.constants["columns"]) == mdp.walls.shape
    with pytest.raises(ValueError, match="read-only"):
        mdp.features["row"][0] = 1
    moved = dataclasses.replace(mdp, coordinates=mdp.coordinates + 1, walls=np.pad(mdp.walls, 1))
    assert (moved.features["row"].min(), moved.constants["rows"]) == (1, mdp.constants["rows"] + 2)


def test_taxi_has_its_four_parts_and_the_key_that_it_had_without():
    env = gym.make("Taxi-v4").unwrapped
    mdp = gridabs.load(env)
    assert mdp.features.matrix().tolist() == [list(env.decode(state)) for state in range(500)]
    assert "row 0, column 0, passenger in the taxi, destination red" in Prompt(0).render(mdp)
    assert fingerprint(mdp) == "727bc68fbfb3dbc48ef74b91"


def test_a_problem_has_a_feature_for_each_variable():
    mdp = blocksworld.generate(3)
    assert mdp.features["clear_a"].tolist() == ["(clear a)" in facts for facts in mdp.facts]
    assert len(set(zip(*mdp.features.values(), strict=True))) == mdp.n_states
    assert all(name.isidentifier() for name in mdp.features)


def test_your_own():
    level = np.array([0, 1, 2])
    features = {"level": level, "colour": ["red", "blue", "red"], "bits": [[0, 1], [1, 1], [True, False]]}
    mdp = gridabs.from_arrays(*CHAIN, terminal=[2], features=features, constants={"top": np.int64(2)})
    level[0] = 9
    assert mdp.features.describe(0) == ["level 0", "colour red", "bits (0, 1)"]
    assert mdp.features.columns() == ["level", "colour", "bits[0]", "bits[1]"]
    assert (type(mdp.constants["top"]), mdp.features.value_names["colour"]) == (int, ("blue", "red"))
    assert "colour blue" in Prompt().render(mdp)
    assert fingerprint(mdp) != fingerprint(dataclasses.replace(mdp, features={"level": [0, 1, 1]}))


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"features": {"a": [0, 1]}}, "each of the 3 states"),
        ({"features": {"a b": [0, 1, 2]}}, "needs a name"),
        ({"features": {"a": [0.5, 1, 2]}}, "whole numbers"),
        ({"features": {"a": [2**40, 1, 2]}}, "32 bits"),
        ({"features": {"a": [[0], [1, 2], [3]]}}, "equally long"),
        ({"features": [1, 2, 3]}, "mapping"),
        ({"features": {"a": [0, 1, 2]}, "constants": {"a": 1}}, "both a feature and a constant"),
        ({"constants": {"a": "one"}}, "must be a number"),
    ],
)
def test_bad_features(details, message):
    with pytest.raises(GridAbsError, match=message):
        gridabs.from_arrays(*CHAIN, terminal=[2], **details)


def test_a_value_needs_a_name_if_others_have_one():
    with pytest.raises(GridAbsError, match="no name"):
        Features({"door": [0, 2]}, {"door": ["open", "shut"]})


@pytest.mark.parametrize("name", ["GridAbs-Robots", "GridAbs-Racetrack", "Taxi-v4"])
def test_the_manhattan_heuristic_reads_features(name):
    mdp = gridabs.load(name)
    informed, blind = (planners.AStar(heuristic).search(mdp) for heuristic in ("manhattan", "blind"))
    assert len(informed) == len(blind)
    assert informed.expanded < blind.expanded


def test_a_worlds_prompt_says_what_it_is():
    assert "one lamp, drawn uniformly" in Prompt().render(gridabs.load("GridAbs-Lamps", size=2, count=1))
