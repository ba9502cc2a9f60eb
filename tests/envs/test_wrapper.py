import copy
import re
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import gridabs
from gridabs import AbstractionWrapper, GridAbsError
from gridabs.envs import blocksworld
from tests.envs.driving import rollout
from tests.models import NINE, random_mdp, random_partition


def explore(env):
    """Every (state, cluster, action, next cluster, reward, terminated) of a deterministic wrapped environment."""
    cluster, info = env.reset(seed=0)
    queue, seen, moves = [(env, cluster, info["ground_state"])], {info["ground_state"]}, []
    for here, cluster, state in queue:
        for action in np.flatnonzero(here.action_masks()):
            there = copy.deepcopy(here)
            shown, reward, terminated, _, info = there.step(action)
            moves.append((state, cluster, action, shown, reward, terminated))
            if not terminated and info["ground_state"] not in seen:
                seen.add(info["ground_state"])
                queue.append((there, shown, info["ground_state"]))
    return moves


def reaches_a_goal(env):
    """Search the wrapped environment by replaying sequences of actions."""
    paths, seen = [[]], {env.reset()[1]["ground_state"]}
    for path in paths:
        for action in range(4):
            env.reset()
            *_, (_, reward, terminated, _, info) = map(env.step, [*path, action])
            if terminated:
                return reward == 1
            if info["ground_state"] not in seen:
                seen.add(info["ground_state"])
                paths.append([*path, action])
    return False


@pytest.mark.parametrize("source", [*NINE, *(random_mdp(seed, stochastic=False) for seed in range(12))], ids=str)
@pytest.mark.parametrize("provider", ["exact", "exact:onto"])
def test_an_exact_abstraction_gives_a_true_mdp_of_the_same_value(source, provider):
    env = AbstractionWrapper(gym.make("GridAbs", map=source), provider)
    start = env.reset()[0]
    moves = {move[1:] for move in explore(env)}
    assert len({move[:2] for move in moves}) == len(moves)
    values = np.zeros(env.observation_space.n)
    for _ in range(200):
        best = {}
        for cluster, _, shown, reward, terminated in moves:
            best[cluster] = max(best.get(cluster, -np.inf), reward + env.mdp.gamma * values[shown] * (not terminated))
        values[list(best)] = list(best.values())
    assert values[start] == pytest.approx(gridabs.solve(env.mdp).start_value, abs=1e-9)


def test_no_published_grouping_hides_the_goal(thesis_groupings):
    for mdp, clusters, _ in thesis_groupings:
        assert reaches_a_goal(AbstractionWrapper(gym.make(mdp.name), clusters)), (mdp.name, clusters)


@pytest.mark.parametrize("name", NINE)
def test_no_random_grouping_hides_the_goal(name):
    for seed in range(10):
        assert reaches_a_goal(AbstractionWrapper(gym.make(name), random_partition(gridabs.load(name), seed)))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_gymnasiums_own_environments_can_be_wrapped(name):
    env = AbstractionWrapper(gym.make(name), "exact:onto")
    for cluster, *_, info in rollout(env, 0, 300):
        assert cluster == env.abstraction.labels[info["ground_state"]]
        assert "prob" in info


def test_taxis_mask_is_translated_with_its_actions():
    env = AbstractionWrapper(gym.make("Taxi-v4"), "exact:onto")
    rng, translated = np.random.default_rng(0), 0
    _, info = env.reset(seed=0)
    for action in rng.integers(6, size=5000):
        state, mask = info["ground_state"], info["action_mask"]
        translated += not np.array_equal(mask, env.unwrapped.action_mask(state))
        *_, terminated, truncated, info = env.step(action)
        assert (info["ground_state"] != state) == mask[action]
        if terminated or truncated:
            _, info = env.reset()
    assert translated


def test_it_is_made_again_from_its_spec_without_asking_the_provider():
    class Once:
        calls = 0

        def __call__(self, mdp, rng):
            self.calls += 1
            return gridabs.abstract(mdp, "exact")

        def __deepcopy__(self, memo):
            raise TypeError

    provider = Once()
    env = AbstractionWrapper(gym.make("GridAbs", map="GridAbs-5x5-perfect", slip=0.3), provider)
    for spec in (env.spec, EnvSpec.from_json(env.spec.to_json())):
        assert rollout(gym.make(spec), 1, 400) == rollout(env, 1, 400)
    assert provider.calls == 1


def test_it_runs_in_spawned_processes():
    spec = AbstractionWrapper(gym.make("GridAbs-3x3-perfect", slip=0.3), "exact").spec
    spawned = gym.make_vec(spec, 2, "async", {"context": "spawn"})
    local = gym.make_vec(spec, 2, "sync")
    try:
        np.testing.assert_equal(spawned.reset(seed=5), local.reset(seed=5))
        for actions in np.random.default_rng(0).integers(4, size=(100, 2)):
            np.testing.assert_equal(spawned.step(actions), local.step(actions))
    finally:
        spawned.close()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make("CartPole-v1"), "no transition table"),
        (lambda: gym.make_vec(NINE[0], 2), "use VectorAbstractionWrapper"),
        (lambda: AbstractionWrapper(gym.make(NINE[0])), "already shows clusters"),
        (lambda: gym.wrappers.FlattenObservation(gym.make(NINE[0])), "FlattenObservation changes"),
        (lambda: gym.wrappers.FrameStackObservation(gym.make(NINE[0]), 2), "wrap in the other order"),
    ],
)
def test_what_cannot_be_wrapped_is_refused(make, message):
    with pytest.raises(GridAbsError, match=message):
        AbstractionWrapper(make())


def test_q_learning_is_quicker_through_the_wrapper(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/q_learning.py"), run_name="__main__")
    ground, wrapped = map(int, re.findall(r": (\d+)", capsys.readouterr().out))
    assert wrapped < 0.75 * ground


def test_a_pddl_problem_is_an_environment(tmp_path):
    (tmp_path / "blocks.pddl").write_text(blocksworld.DOMAIN)
    (tmp_path / "problem.pddl").write_text(blocksworld.problem(4, goals=1))
    options = {"map": tmp_path / "problem.pddl", "domain": tmp_path / "blocks.pddl", "render_mode": "ansi"}
    env = AbstractionWrapper(gym.make("GridAbs", **options), "exact")
    assert any(terminated for _, _, terminated, *_ in rollout(env, 0, 2000))
    assert all(fact in env.render() for fact in env.mdp.facts[env.ground_state])

    envs = gridabs.VectorAbstractionWrapper(gym.make_vec("GridAbs", 8, **options), "exact")
    _, info = envs.reset(seed=0)
    envs.action_space.seed(0)
    solved = 0
    for _ in range(300):
        _, _, terminated, _, info = envs.step(envs.action_space.sample(tuple(info["action_mask"])))
        solved += terminated.sum()
    assert solved


def best_behind_the_wrapper(mdp, grouping):
    """The values of the best policy that plays, in each cluster, an action that is optimal in all its members."""
    solution = gridabs.solve(mdp)
    translation = gridabs.abstraction.translate(mdp, grouping)
    optimal = solution.optimal[translation.played].reshape(-1, 4)
    actions = [optimal[members].all(axis=0).argmax() for members in grouping.clusters]
    policy = gridabs.abstraction.ground_policy(mdp, grouping, actions)
    return gridabs.solve(mdp.under(mdp.action == policy[mdp.pair_state])).values


def test_a_shared_optimal_action_is_not_turned_round():
    mdp = gridabs.load(["S.X.", "X.XX", "...G"])
    assert best_behind_the_wrapper(mdp, gridabs.abstract(mdp, "irrelevance:pi_star"))[0] == pytest.approx(0.85**4)


@pytest.mark.parametrize("first_seed", range(0, 1500, 500))
def test_irrelevance_keeps_an_optimal_policy_behind_the_wrapper(first_seed):
    for seed in range(first_seed, first_seed + 500):
        grid = gridabs.envs.random_map(3 + seed % 3, 3 + seed // 3 % 4, walls=0.35, seed=seed)
        mdp = gridabs.load(grid, slip=0.2 if seed % 5 == 0 else 0)
        best = gridabs.solve(mdp).values
        for kind in ("q_star", "a_star", "pi_star"):
            grouping = gridabs.abstract(mdp, gridabs.providers.Irrelevance(kind))
            assert np.allclose(best_behind_the_wrapper(mdp, grouping), best, rtol=1e-7), (seed, kind)


def test_without_translation_only_observations_change():
    name, actions = "GridAbs-5x5-perfect", np.random.default_rng(0).integers(4, size=12).tolist()
    ground, labels = gym.make(name), gridabs.abstract(gridabs.load(name)).labels
    env = gym.make(gridabs.AbstractionWrapper(gym.make(name), "exact", translate=False).spec)
    envs = gridabs.VectorAbstractionWrapper(gym.make_vec(name, 1), "exact", translate=False)
    translated = gridabs.AbstractionWrapper(gym.make(name), "exact")
    for each in (ground, env, envs, translated):
        each.reset(seed=0)
    actions = [3, 3, *actions]
    states = [ground.step(action)[0] for action in actions]
    assert [env.step(action)[0] for action in actions] == labels[states].tolist()
    assert [envs.step([action])[4]["ground_state"][0] for action in actions] == states
    assert [translated.step(action)[4]["ground_state"] for action in actions] != states
