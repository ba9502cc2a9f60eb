"""Environments without a table: MiniGrid, Blackjack and the user's own."""

import functools
import json
import random

import gymnasium as gym
import minigrid
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import gridabs
from gridabs import GridAbsError, planners

level = functools.cache(lambda name, seed=0: gridabs.load(f"MiniGrid-{name}-v0", seed=seed))


@pytest.mark.parametrize(
    ("name", "clusters", "moves"),
    [
        ("Empty-8x8", 71, 11),
        ("DoorKey-5x5", 217, 11),
        ("LavaGapS7", 80, 11),
        ("DistShift1", 113, 13),
        ("Empty-5x5", 17, 5),
    ],
)
def test_a_plan_in_the_model_reaches_the_goal_in_minigrid(name, clusters, moves):
    mdp = level(name)
    plan = planners.AStar().search(mdp)
    assert (len(gridabs.abstract(mdp)), len(plan), mdp.estimated) == (clusters, moves, False)
    env = gym.make(f"MiniGrid-{name}-v0")
    env.reset(seed=0)
    *_, (_, reward, terminated, _, _) = [env.step(action) for action in plan.actions]
    assert terminated
    assert reward == pytest.approx(1 - 0.9 * moves / env.unwrapped.max_steps)
    assert gridabs.solve(mdp, gamma=1).start_value == 1


@pytest.mark.parametrize(("name", "seed"), [("DoorKey-5x5", 0), ("LavaGapS7", 4), ("RedBlueDoors-6x6", 1)])
def test_random_play_gives_minigrids_own_observations(name, seed):
    real, mdp = gym.make(f"MiniGrid-{name}-v0"), level(name, seed)
    ours = gym.make("GridAbs", map=mdp, observation="original")
    many = gym.make_vec("GridAbs", 2, map=mdp, observation="original", autoreset_mode="Disabled")
    rng = np.random.default_rng(0)
    for _ in range(10):
        results = [real.reset(seed=seed), ours.reset(), many.reset()]
        for action in rng.integers(7, size=100).tolist():
            batch = results[2][0]
            assert batch in many.observation_space
            for own in (results[1][0], {key: values[1] for key, values in batch.items()}):
                assert all(np.array_equal(own[key], value) for key, value in results[0][0].items())
            if len(results[0]) > 2 and results[0][2]:
                break
            results = [real.step(action), ours.step(action), many.step([action] * 2)]
            assert results[0][2] == results[1][2] == results[2][2][0]


def test_minigrids_features():
    features = level("DoorKey-5x5").features
    assert list(features) == [
        "row",
        "column",
        "direction",
        "carrying",
        "yellow_door",
        "yellow_key_row",
        "yellow_key_column",
    ]
    carried = features["carrying"] == features.value_names["carrying"].index("yellow_key")
    assert np.array_equal(carried, features["yellow_key_row"] == -1)
    assert "yellow_door locked" in features.describe(0)


def test_a_level_is_found_by_its_id_in_a_new_process(fresh_command):
    for name in ("MiniGrid-Empty-5x5-v0", "minigrid:MiniGrid-Empty-5x5-v0,seed=1"):
        assert "in 5 moves" in fresh_command("plan", name).stdout


def test_an_environment_keeps_its_level_and_is_left_as_it_was():
    env = gym.make("MiniGrid-LavaGapS7-v0")
    env.reset(seed=4)
    env.step(1)
    before = env.unwrapped.hash(), env.unwrapped.step_count
    assert gridabs.load(env).features == level("LavaGapS7", 4).features != level("LavaGapS7").features
    assert (env.unwrapped.hash(), env.unwrapped.step_count) == before


def test_the_wrapper_works_around_a_live_level():
    env = gridabs.AbstractionWrapper(gym.make("MiniGrid-LavaGapS7-v0"), "exact", seed=4)
    seen = gridabs.abstraction.weighted_quotient(env.mdp, env.abstraction, translated=True)
    policy = gridabs.solve(seen).policy
    for each, seed in ((env, None), (env, 9), (gym.make(env.spec), 1)):
        (cluster, info), terminated = each.reset(seed=seed), False
        while not terminated:
            cluster, reward, terminated, _, info = each.step(policy[cluster])
        assert 0.9 < reward < 1
        assert env.mdp.goal[info["ground_state"]]
    assert gridabs.load(env) is env.mdp


def test_what_would_mislead_is_refused():
    with pytest.raises(GridAbsError, match="moves at random; pass samples="):
        gridabs.load("MiniGrid-Dynamic-Obstacles-5x5-v0")
    for wrapper in (minigrid.wrappers.ImgObsWrapper, minigrid.wrappers.PositionBonus):
        with pytest.raises(GridAbsError, match="changes the environment"):
            gridabs.load(wrapper(gym.make("MiniGrid-Empty-5x5-v0")))
    with pytest.raises(GridAbsError, match="pass key="):
        gridabs.load("Blackjack-v1")
    with pytest.raises(GridAbsError, match="limit of 500 states"):
        gridabs.load("MountainCar-v0", key=lambda env: env.state, max_states=500, samples=2)


def blackjack_value():
    """The optimal value of Blackjack with Sutton and Barto's rules and an endless deck, by recursion."""
    deck = [(card, 4 / 13 if card == 10 else 1 / 13) for card in range(1, 11)]

    def total(points, ace):
        return points + 10 if ace and points <= 11 else points

    @functools.cache
    def stick(score, points, ace):
        own = total(points, ace)
        if own < 17:
            return sum(chance * stick(score, points + card, ace or card == 1) for card, chance in deck)
        return 1 if own > 21 else np.sign(score - own)

    @functools.cache
    def best(points, ace, shown):
        if points > 21:
            return -1
        hit = sum(chance * best(points + card, ace or card == 1, shown) for card, chance in deck)
        return max(hit, stick(total(points, ace), shown, shown == 1))

    value = 0
    for (one, p), (other, q), (shown, r) in ((a, b, c) for a in deck for b in deck for c in deck):
        if {one, other} == {1, 10}:  # a natural wins, unless the dealer has one too
            value += p * q * r * (1 - {1: 4 / 13, 10: 1 / 13}.get(shown, 0))
        else:
            value += p * q * r * best(one + other, 1 in (one, other), shown)
    return value


def test_blackjack_is_estimated():
    env = gridabs.AbstractionWrapper(gym.make("Blackjack-v1"), "identity", key=lambda env: env._get_obs(), gamma=1)
    assert "estimated from 200 samples" in repr(env.mdp)
    assert np.count_nonzero(~env.mdp.terminal) == 280
    assert blackjack_value() == pytest.approx(-0.043, abs=0.001)
    assert gridabs.solve(env.mdp).start_value == pytest.approx(blackjack_value(), abs=0.02)
    assert "estimated" in json.dumps(gridabs.evaluate(env.mdp, [], planners=[]).to_dict()["notes"])
    for seed in range(50):
        state, _ = env.reset(seed=seed)
        assert tuple(env.mdp.features["state"][state]) == env.unwrapped._get_obs()
        assert env.mdp.terminal[env.step(0)[0]]


class Corridor(gym.Env, gym.utils.EzPickle):
    """Walk right to cell 3. `slips` says whether a move fails."""

    def __init__(self, slips=lambda env: False):
        gym.utils.EzPickle.__init__(self)
        self.observation_space, self.action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)
        self.slips, self.own, self.moves = slips, [random.Random(0)], 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = np.zeros(1, int)
        return 0, {}

    def step(self, action):
        self.moves += 1
        if not self.slips(self):
            self.cell[0] = max(self.cell[0] + 2 * action - 1, 0)
        return int(self.cell[0]), float(self.cell[0] == 3), self.cell[0] == 3, False, {}


def test_your_own_environment():
    mdp = gridabs.load(Corridor(), key=lambda env: {"cell": env.cell[0]})
    assert (mdp.deterministic, mdp.estimated, mdp.features["cell"].tolist()) == (True, False, [0, 1, 2, 3])
    assert gridabs.solve(mdp).start_value == 0.95**2


@pytest.mark.parametrize(
    "draw",
    [
        lambda env: env.np_random.random(),
        lambda env: env.own[0].random(),
        lambda env: random.random(),
        lambda env: np.random.random(),  # noqa: NPY002
    ],
)
def test_chance_is_noticed_however_rare_and_wherever_it_comes_from(draw):
    assert gridabs.load(Corridor(lambda env: draw(env) < 1e-9), key=lambda env: env.cell, samples=2).estimated
    mdp = gridabs.load(Corridor(lambda env: draw(env) < 0.3), key=lambda env: env.cell, samples=1000)
    assert mdp.outcomes(0, 1)[1] == (pytest.approx(0.7, abs=0.08), 1, 0)


def test_chance_from_the_operating_system_is_never_taken_for_certainty():
    def slips(env):
        return np.random.default_rng().random() < 0.5

    for _ in range(10):
        assert gridabs.load(Corridor(slips), key=lambda env: env.cell, samples=50).estimated


def test_a_key_that_leaves_something_out_is_refused():
    with pytest.raises(GridAbsError, match=r"does not identify the state.*differ in action"):
        gridabs.load(Corridor(lambda env: env.moves > 3), key=lambda env: env.cell)


def test_an_observation_that_the_key_does_not_settle_is_not_offered():
    class Clocked(Corridor):
        def step(self, action):
            return self.moves % 4, *super().step(action)[1:]

    mdp = gridabs.load(Clocked(), key=lambda env: env.cell)
    with pytest.raises(GridAbsError, match="no original observations"):
        gym.make("GridAbs", map=mdp, observation="original")
    assert data_equivalence(gridabs.load(Corridor(), key=lambda env: env.cell).observations.values, [0, 1, 2, 3])
