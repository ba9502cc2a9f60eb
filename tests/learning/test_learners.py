"""Learners and their curves."""

import dataclasses
import json
import os
import signal
import threading

import gymnasium as gym
import numpy as np
import pytest

import gridabs
from gridabs import GridAbsError, learners
from gridabs.learners.experience import experience_of
from gridabs.learners.own import OwnLearner
from gridabs.solving.kept import scale_of, value_kept
from gridabs.solving.optimism import optimism_of
from tests import naive_agents
from tests.models import any_model, random_grid, random_mdp, random_partition

MAP = gridabs.load("GridAbs-9x9-perfect")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("learner", [learners.QLearning(0.3), learners.SARSA(0.3, halving=7, initial=2)], ids=str)
def test_it_learns_what_one_does_that_steps_the_real_wrapper(learner, seed):
    mdp = random_grid(seed) if seed % 2 else random_mdp(seed, stochastic=False)
    grouping = gridabs.abstract(mdp) if seed % 3 else random_partition(mdp, seed)
    experience = experience_of(mdp, grouping, 11)
    compiled = learner.agent(experience)
    compiled.restart(seed, 0)
    compiled.train(123)
    compiled.train(2000)

    env = gridabs.AbstractionWrapper(gym.make("GridAbs", map=mdp, max_episode_steps=11), grouping)
    stream, initial = naive_agents.Stream(seed, 1), learner.initial or optimism_of(mdp).highest
    slots = zip(np.arange(len(grouping)).repeat(np.diff(experience.first_slot)), experience.slot_action, strict=True)
    q = {slot: initial - max(1e-12 * initial, 1e-200) * stream.unit() for slot in slots}
    rises = dict.fromkeys(q, 0)

    def greedy(cluster):
        return max(np.flatnonzero(env.action_masks()), key=lambda action: q[cluster, action])

    def behave(cluster):
        offered = np.flatnonzero(env.action_masks())
        return greedy(cluster) if stream.unit() >= learner.epsilon else offered[stream.below(len(offered))]

    cluster, planned = env.reset(seed=0)[0], None
    for _ in range(2000):
        slot = cluster, behave(cluster) if planned is None else planned
        cluster, target, terminated, truncated, _ = env.step(slot[1])
        if not terminated:
            planned = behave(cluster) if learner.on_policy else None
            target += mdp.gamma * q[cluster, greedy(cluster) if planned is None else planned]
        error = target - q[slot]
        q[slot] += learner.rate * (7 / (7 + rises[slot]) if learner.halving else 1) * error
        rises[slot] += error > 0
        if terminated or truncated:
            cluster, planned = env.reset()[0], None
    assert compiled.values == pytest.approx(list(q.values()))


@pytest.mark.parametrize("seed", range(10))
def test_r_max_is_its_naive_version(seed):
    mdp = random_mdp(seed, stochastic=seed % 2, all_actions=True)
    mdp = dataclasses.replace(mdp, reward=np.random.default_rng(seed).normal(size=len(mdp.reward)))
    experience = experience_of(mdp, None, 7)
    naive_agent = naive_agents.RMax(mdp, optimism_of(mdp), 2, 3, naive_agents.Stream(seed, 1))
    agents = [learners.RMax(2, 3).agent(experience), OwnLearner(lambda *_: naive_agent, experience)]
    for agent in agents:
        agent.restart(seed, 0)
    for steps in range(0, 200, 10):
        one, other = ((agent.train(steps), agent.policy().tolist()) for agent in agents)
        assert one == other


@pytest.mark.parametrize("seed", range(15))
def test_value_kept_is_on_the_scale_from_no_knowledge_to_the_optimum(seed):
    mdp = any_model(seed)
    rng = np.random.default_rng(seed)
    pairs = np.where(
        mdp.terminal, -1, rng.integers(mdp.first_pair[:-1], np.maximum(mdp.first_pair[1:], mdp.first_pair[:-1] + 1))
    )

    def value(weights):
        return gridabs.solve(mdp.under(weights)).start_value

    fixed = [(mdp.action == action) + 1e-15 for action in range(mdp.n_actions)]
    low, best = max(map(value, [np.ones(mdp.n_pairs), *fixed])), gridabs.solve(mdp).start_value
    own = value(np.isin(np.arange(mdp.n_pairs), pairs))
    assert scale_of(mdp) == pytest.approx((best, best - low), abs=1e-8)
    expected = np.isclose(own, best) if np.isclose(low, best) else max(0, (own - low) / (best - low))
    assert value_kept(mdp, np.isin(np.arange(mdp.n_pairs), pairs)) == pytest.approx(float(expected))


def test_a_goal_that_floats_cannot_see_is_not_taken_for_reached():
    with pytest.raises(GridAbsError, match="too far for values"):
        gridabs.learn(gridabs.load(["S" + "." * 300 + "G"], step_cost=0.01))


@pytest.mark.parametrize("learner", ["q-learning", "sarsa", "r-max"])
@pytest.mark.parametrize(
    "source",
    [
        "GridAbs-5x5-perfect:slip=0.2",
        "GridAbs-5x5-none:gamma=1",
        "CliffWalking-v1:gamma=1",
        "GridAbs-SysAdmin:count=4,gamma=1",
    ],
)
def test_each_learns(learner, source):
    if learner == "sarsa" and "Cliff" in source:
        learner = "sarsa:epsilon=0.01"  # or it keeps away from the edge
    mdp = gridabs.load(source)
    assert gridabs.learn(mdp, learner, gridabs.abstract(mdp), steps=200_000, runs=4, checkpoints=2).end > 0.85


def test_curves(tmp_path):
    ground, exact = (
        gridabs.learn(MAP, "q-learning", one, steps=8000, checkpoints=9) for one in (None, gridabs.abstract(MAP))
    )
    assert (exact.steps.tolist(), exact.kept.shape) == (list(range(0, 8001, 1000)), (20, 9))
    assert (ground.start, ground.end, exact.end) == (0, 1, 1)
    assert exact.area > ground.area + 0.2
    assert exact.area == pytest.approx(exact.kept[:, 1:].mean() - 1 / 16)
    assert exact.to_frame().query("run == 3")["kept"].tolist() == exact.kept[3].tolist()
    assert [text.get_text() for text in ground.figure(exact).axes[0].get_legend().texts] == [
        "q-learning",
        "q-learning, 30 clusters",
    ]
    alone = gridabs.learn(MAP, "q-learning", steps=8000, checkpoints=9, runs=3, workers=1)
    assert alone.kept.tolist() == ground.kept[:3].tolist()


def test_without_translation_mirrored_states_get_in_each_others_way():
    mdp = gridabs.load("GridAbs-9x9-perfect", slip=0.2)
    kept = [
        gridabs.learn(mdp, "r-max", gridabs.abstract(mdp), steps=20_000, translate=flag).end for flag in (True, False)
    ]
    assert kept[0] > kept[1] + 0.05


class Greedy:
    def __init__(self, mdp, abstraction, rng):
        self.q, self.gamma = np.ones((len(abstraction), mdp.n_actions)), mdp.gamma

    def act(self, cluster, actions):
        return self.q[cluster].argmax()

    def update(self, cluster, action, reward, next_cluster, terminated):
        self.q[cluster, action] = reward + (0 if terminated else self.gamma * self.q[next_cluster].max())

    def values(self):
        return self.q


def greedy(mdp, abstraction, rng):
    return Greedy(mdp, abstraction, rng)


@pytest.mark.parametrize("learner", [Greedy, f"{__name__}:greedy"])
def test_your_own_learner(learner):
    assert 1.5 < gridabs.speed_up(MAP, learner, gridabs.abstract(MAP), runs=1).ratio < 2.5


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("act", lambda: 4, "chose 4 in cluster 0"),
        ("act", lambda: None, "chose None"),
        ("update", lambda: 1 / 0, "ZeroDivisionError"),
        ("values", lambda: np.ones(3), r"shape \(30, 4\)"),
    ],
)
def test_a_faulty_learner_is_named(method, result, message):
    faulty = type("Faulty", (Greedy,), {method: lambda *_: result()})
    with pytest.raises(GridAbsError, match=f"learner .*Faulty.*{message}"):
        gridabs.learn(MAP, faulty, gridabs.abstract(MAP), steps=10)


def test_ctrl_c_ends_all_threads():
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        gridabs.learn(MAP, steps=10**12, workers=2)


def test_the_command(command, tmp_path):
    arguments = "learn", "GridAbs-9x9-perfect", "--provider", "exact", "--provider", "random"
    assert "never gets there" in command(*arguments, "--out", tmp_path / "curves.png").stdout
    assert (tmp_path / "curves.png").stat().st_size > 1000
    rows = json.loads(command(*arguments, "--json").stdout)["rows"]
    assert [row["speed_up"] for row in rows] == [1, pytest.approx(2, rel=0.25), None]
