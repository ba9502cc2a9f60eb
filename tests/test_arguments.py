"""Whatever is passed to a public function, it works or raises a GridAbsError."""

import contextlib
import dataclasses

import gymnasium as gym
import numpy as np
import pytest

import gridabs
from gridabs import MDP, abstraction, envs, evaluation, planners, providers, study
from gridabs.envs import blocksworld
from gridabs.sources.pddl import from_pddl

MAP = gridabs.load("GridAbs-3x3-perfect")
SLIPPERY = gridabs.load("GridAbs-3x3-perfect", slip=0.2)
GROUPS = [[0, 1], [2, 3, 4], [5, 6], [7]]
OPTIONS = abstraction.induced_options(MAP, GROUPS)
PAIR = {"mdp": SLIPPERY, "abstraction": GROUPS}
STUDY = {"maps": MAP.name, "providers": "random", "planners": "graph", "samples": 1, "episodes": 2, "seed": 0}


def variations(good):
    """Wrong values of every kind, and awkward forms of `good`."""
    yield from (None, True, -1, 0, 2**31, 10**30, 10**400, -0.5, 1e308, float("nan"), float("inf"), 1j)
    yield from ("", "x\0", b"x", object(), int, [], {}, [[]], [None], [[0], [1, 2]], [10**30], {0: 1}, iter([]))
    yield from (np.zeros(0), np.zeros((0, 2), int), np.array(1), np.array(["a"]), np.full(8, np.nan), np.full(8, -5))
    yield from (np.full(8, 2**40), np.full(8, 2**63, np.uint64), np.ones((8, 4), bool), np.zeros((2, 2, 2)))
    if isinstance(good, np.ndarray):
        yield np.repeat(good, 2, axis=-1)[..., ::2]  # strided
        yield np.broadcast_to(good, good.shape)  # read-only
        yield from (good.astype(good.dtype.newbyteorder()), good.astype(object), good[::-1], good[1:], good.T)


def started(env):
    env.reset(seed=0)
    return env


def with_planner(kind):
    return lambda **options: gridabs.play(MAP, kind(**options), GROUPS, episodes=1, max_steps=2)


def with_provider(kind):
    return lambda **options: gridabs.abstract(MAP, kind(**options))


def evaluated(make):
    return lambda **options: gridabs.evaluate(
        make(**options), planners=["mcts", "graph"], speed_ups=[], episodes=2, max_steps=3
    )


def vector():
    return gym.make_vec(MAP.name, 8)


CALLS = {
    "MDP": (evaluated(MDP), {f.name: getattr(MAP, f.name) for f in dataclasses.fields(MDP) if f.init}),
    "from_outcomes": (
        evaluated(MDP.from_outcomes),
        {
            **{"state": MAP.pair_state, "action": MAP.action, "next_state": MAP.next_state, "reward": MAP.reward},
            **{"probability": MAP.probability, "terminal": MAP.terminal, "goal": MAP.goal, "start": MAP.start},
            **{"n_states": 8, "n_actions": 4},
        },
    ),
    "from_arrays": (
        evaluated(gridabs.from_arrays),
        {
            **{"transitions": np.full((3, 2, 3), 1 / 3), "rewards": np.ones((3, 2)), "axes": None},
            **{"available": np.ones((3, 2), bool), "terminal": [2], "goal": [2]},
        },
    ),
    "outcomes": (MAP.outcomes, {"state": 0, "action": 1}),
    "steps_to": (MAP.steps_to, {"targets": MAP.goal, "pairs": MAP.action > 0}),
    "under": (MAP.under, {"policy": MAP.probability}),
    "with_pairs": (MAP.with_pairs, {"first_pair": MAP.first_pair, "action": MAP.action, "source": MAP.next_state}),
    "Abstraction": (gridabs.Abstraction, {"labels": np.arange(8), "record": None}),
    "from_clusters": (gridabs.Abstraction.from_clusters, {"clusters": np.arange(8).reshape(4, 2), "n_states": 8}),
    "GridMap": (lambda **o: gridabs.load(gridabs.GridMap(**o)), {"cells": np.array([[0, 0], [1, 2]]), "start": (0, 1)}),
    "from_text": (gridabs.GridMap.from_text, {"text": "S.G", "format": None, "start": None, "goal": None}),
    "from_file": (gridabs.GridMap.from_file, {"path": "absent.txt"}),
    "load": (
        gridabs.load,
        {"source": MAP.name, "slip": 0, "step_cost": 0, "gamma": 1, "start": (0, 1), "goal": (2, 2)},
    ),
    "load a table": (gridabs.load, {"source": "FrozenLake-v1", "start": 0, "goal": [15], "name": "lake"}),
    "load PDDL": (gridabs.load, {"source": "absent.pddl", "domain": "absent"}),
    "from_pddl": (from_pddl, {"problem": blocksworld.problem(2), "domain": blocksworld.DOMAIN, "step_cost": 0}),
    "blocksworld": (blocksworld.generate, {"blocks": 3, "goals": 1, "seed": 0}),
    "random_map": (envs.random_map, {"rows": 4, "columns": 4, "kind": None, "walls": 0.1, "seed": 0}),
    "maze": (envs.maze, {"rows": 4, "columns": 4}),
    "rooms": (envs.rooms, {"rows": 9, "room": 3}),
    "kind_of": (envs.kind_of, {"mdp": MAP}),
    "draw": (envs.draw, {**PAIR, "path": [0, 1]}),
    "draw_text": (envs.draw_text, {**PAIR, "path": np.array([0, 1]), "title": "a"}),
    "wrongly_merged": (envs.wrongly_merged, PAIR),
    "MDPEnv": (envs.MDPEnv, {"map": MAP, "render_mode": None}),
    "MDPVectorEnv": (
        envs.MDPVectorEnv,
        {"map": MAP, "num_envs": 2, "max_episode_steps": 5, "autoreset_mode": "SameStep"},
    ),
    "step": (lambda action: started(gym.make(MAP.name)).step(action), {"action": 1}),
    "reset": (lambda seed: envs.MDPEnv(MAP).reset(seed=seed), {"seed": 1}),
    "vector step": (lambda actions: started(vector()).step(actions), {"actions": np.arange(8) % 4}),
    "vector reset": (lambda **o: started(vector()).reset(**o), {"seed": np.arange(8), "options": None}),
    "reset_mask": (lambda mask: started(vector()).reset(options={"reset_mask": mask}), {"mask": MAP.goal}),
    "wrapper": (gridabs.AbstractionWrapper, {"env": gym.make(MAP.name), "abstraction": GROUPS, "seed": 0}),
    "wrapped step": (lambda a: started(gridabs.AbstractionWrapper(gym.make(MAP.name))).step(a), {"a": 1}),
    "vector wrapper": (gridabs.VectorAbstractionWrapper, {"env": vector(), "abstraction": GROUPS}),
    "wrapped vector step": (
        lambda a: started(gridabs.VectorAbstractionWrapper(vector())).step(a),
        {"a": MAP.action[:8]},
    ),
    "OptionsWrapper": (
        gridabs.OptionsWrapper,
        {"env": gym.make(MAP.name), "options": OPTIONS, "gamma": 1, "max_duration": 9},
    ),
    "option step": (lambda a: started(gridabs.OptionsWrapper(gym.make(MAP.name), OPTIONS)).step(a), {"a": 0}),
    "Option": (
        lambda **o: abstraction.multi_time_model(MAP, abstraction.Option(**o)),
        {"initiation": ~MAP.goal, "policy": gridabs.solve(MAP).policy, "stop": np.full(8, 0.5)},
    ),
    "multi_time_model": (abstraction.multi_time_model, {"mdp": MAP, "option": OPTIONS[0]}),
    "solve_options": (abstraction.solve_options, {"mdp": MAP, "options": OPTIONS}),
    "induced_abstraction": (abstraction.induced_abstraction, {"mdp": MAP, "options": OPTIONS}),
    "induced_options": (abstraction.induced_options, PAIR),
    "lax_metric": (abstraction.lax_metric, {"mdp": MAP}),
    "quotient": (abstraction.quotient, PAIR),
    "translate": (abstraction.translate, PAIR),
    "ground_policy": (abstraction.ground_policy, {**PAIR, "actions": np.arange(4)}),
    "refine": (abstraction.refine, {"mdp": MAP, "within": GROUPS, "matching": "onto"}),
    "weighted_quotient": (abstraction.weighted_quotient, {**PAIR, "weights": np.ones(8)}),
    "solve": (lambda **o: gridabs.solve(**o).policy, {"mdp": SLIPPERY, "gamma": 0.9, "tolerance": 0, "max_work": 1e6}),
    "abstract": (gridabs.abstract, {"mdp": MAP, "provider": "random", "seed": 0}),
    "Exact": (with_provider(providers.Exact), {"matching": "same"}),
    "Random": (with_provider(providers.Random), {"clusters": 2}),
    "Irrelevance": (with_provider(providers.Irrelevance), {"kind": "q_pi", "epsilon": 0.1, "policy": np.ones((8, 4))}),
    "Metric": (with_provider(providers.Metric), {"epsilon": 0, "clusters": 3}),
    "Repaired": (with_provider(providers.Repaired), {"provider": "random", "matching": "onto"}),
    "BestOf": (with_provider(providers.BestOf), {"provider": "random", "n": 2, "score": evaluation.similarity}),
    "check_provider": (providers.check_provider, {"provider": "exact", "models": [MAP], "seed": 0}),
    "create": (lambda spec: providers.create(spec), {"spec": "exact"}),
    # The next three are only made, never asked, so no server is contacted.
    "LLM": (
        providers.LLM,
        {"model": "m", "prompt": 1, "prompts": None, "answer_format": "free", "feedback": 0, "leftovers": "apart"}
        | dict.fromkeys(("base_url", "max_tokens", "temperature", "think", "options"))
        | {"timeout": 1, "attempts": 1},
    ),
    "RAP": (planners.RAP, {"model": "m", "world": "mdp", "iterations": 1, "depth": 1, "exploration": 1}),
    "ChainOfThought": (planners.ChainOfThought, {"model": "m", "depth": 1}),
    "prompt": (lambda mdp: providers.llm.Prompt().render(mdp), {"mdp": MAP}),
    "parse_groups": (providers.llm.parse_groups, {"reply": "[[0]]"}),
    "repair": (providers.llm.repair, {"groups": GROUPS, "n_states": 8, "leftovers": "apart"}),
    "MCTS": (with_planner(planners.MCTS), {"simulations": 9, "depth": 3, "c": 1}),
    "ElasticMCTS": (with_planner(planners.ElasticMCTS), {"every": 2, "until": 9, "reward_tolerance": 1, "depth": 3}),
    "HierarchicalMCTS": (with_planner(planners.HierarchicalMCTS), {"simulations": 9, "depth": 3}),
    "GraphSearch": (with_planner(planners.GraphSearch), {"simulations": 9}),
    "AStar": (with_planner(planners.AStar), {"heuristic": "manhattan", "landmarks": True}),
    "search": (planners.AStar().search, {"mdp": MAP, "abstraction": GROUPS, "start": 1}),
    "landmarks": (planners.landmarks, {"mdp": MAP, "start": 1}),
    "action_values": (planners.MCTS().action_values, {**PAIR, "state": 0, "seed": 0}),
    "play": (
        gridabs.play,
        {**PAIR, "planner": "mcts", "episodes": 2, "max_steps": 3, "seed": 0, "workers": 2, "progress": None},
    ),
    "trajectory": (evaluation.trajectory, {**PAIR, "planner": "graph", "max_steps": 3, "seed": 0}),
    "move_limit": (evaluation.move_limit, {"mdp": MAP}),
    "score": (gridabs.score, {**PAIR, "max_work": 1e6}),
    "similarity": (evaluation.similarity, PAIR),
    "published_similarity": (evaluation.published_similarity, {"mdp": MAP, "clusters": GROUPS}),
    "states_saved": (evaluation.states_saved, {"mdp": MAP, "abstraction": GROUPS}),
    "compression": (evaluation.compression, {**PAIR, "policy": np.ones(32)}),
    "value_errors": (evaluation.value_errors, {**PAIR, "weights": np.ones(8), "max_work": 1e6}),
    "tradeoff": (evaluation.tradeoff, {"mdp": MAP, "families": ["q_star"], "epsilons": np.array([0, 0.1]), "seed": 0}),
    "study.plan": (study.plan, {"settings": STUDY, "models": None, "servers": None}),
    "study settings": (lambda **settings: study.estimate(study.plan(settings)), STUDY),
    "study.plan_import": (study.plan_import, {"folder": "absent", "episodes": 1}),
    "study.estimate": (study.estimate, {"plan": study.plan(STUDY), "out": None}),
    "study.run": (study.run, {"plan": study.plan(STUDY), "out": "out", "workers": 1}),
    "study.results": (study.results, {"folder": "absent"}),
    "study.report": (study.report, {"folder": "absent", "out": None}),
    "evaluate": (
        lambda **options: str(gridabs.evaluate(**options)),
        {"mdp": MAP, "providers": ["exact"], "planners": ["graph"], "samples": 1, "episodes": 2, "max_steps": 3}
        | {"seed": 0, "workers": 1},
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_odd_arguments(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function, good = CALLS[name]
    with contextlib.suppress(*[gridabs.GridAbsError] * ("absent" in str(good))):
        function(**good)
    escaped = {}
    for parameter in good:
        for value in variations(good[parameter]):
            try:
                function(**{**good, parameter: value})
            except gridabs.GridAbsError:
                pass
            except Exception as error:
                escaped.setdefault(f"{parameter}: {type(error).__name__}", f"{value!r:.30}: {error!s:.80}")
    assert not escaped, "\n".join(f"{where} for {what}" for where, what in escaped.items())
