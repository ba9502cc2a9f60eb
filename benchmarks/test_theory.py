"""Irrelevance, the metric, options and scores: on a 9x9 map, and at the largest size that each provider accepts.

Each round gets a new model, since solutions and metrics are kept for as long as a model lives. With
--benchmark-disable nothing is timed, and the largest models shrink.
"""

import dataclasses

import gymnasium as gym
import numpy as np
import pytest

import gridabs
from gridabs.abstraction import Abstraction, induced_options, metric, quotient, refine, solve_options
from gridabs.envs import random_map
from gridabs.providers import Irrelevance, Metric, irrelevance

MAP = "GridAbs-9x9-none"


def time_provider(benchmark, mdp, provider, rounds):
    benchmark.extra_info["states"] = mdp.n_states
    found = benchmark.pedantic(
        gridabs.abstract, setup=lambda: ((dataclasses.replace(mdp), provider), {}), rounds=rounds
    )
    assert 1 < len(found) <= mdp.n_states


def tiles(mdp, side):
    return Abstraction((mdp.coordinates // side) @ [len(mdp.walls), 1])


@pytest.mark.benchmark(group="irrelevance, 9x9")
@pytest.mark.parametrize("epsilon", [0, 0.01])
@pytest.mark.parametrize("kind", irrelevance.KINDS)
def test_irrelevance(benchmark, kind, epsilon):
    time_provider(benchmark, gridabs.load(MAP), Irrelevance(kind, epsilon), 200)


@pytest.mark.benchmark(group="irrelevance, largest")
@pytest.mark.parametrize("epsilon", [0, 0.01])
@pytest.mark.parametrize("kind", irrelevance.KINDS)
def test_irrelevance_at_the_limit(benchmark, kind, epsilon):
    side = 128 if benchmark.disabled else int(irrelevance.MAX_STATES**0.5)
    cells = random_map(side, walls=0).cells.copy()
    # Scattered goals keep even a random walk's values within the range of floats.
    cells[tuple(np.random.default_rng(0).integers(1, side, (2, side // 8)))] = gridabs.envs.Cell.GOAL
    time_provider(benchmark, gridabs.load(gridabs.GridMap(cells)), Irrelevance(kind, epsilon), 1)


@pytest.mark.benchmark(group="metric, 9x9")
@pytest.mark.parametrize("slip", [0, 0.2])
def test_metric(benchmark, slip):
    time_provider(benchmark, gridabs.load(MAP, slip=slip), Metric(0.01), 10)


@pytest.mark.benchmark(group="metric, largest")
@pytest.mark.parametrize(("slip", "side"), [(0, 71), (0.2, 25)])
def test_metric_at_the_limit(benchmark, slip, side):
    mdp = gridabs.load(random_map(side), slip=slip)
    merged = quotient(mdp, refine(mdp, matching="onto")).mdp
    used = len(merged.next_state) / metric.MAX_STOCHASTIC_OUTCOMES if slip else merged.n_states / metric.MAX_CLUSTERS
    assert 0.9 < used <= 1
    if benchmark.disabled:
        mdp = gridabs.load(random_map(side // 2), slip=slip)
    time_provider(benchmark, mdp, Metric(0.01), 1)


@pytest.mark.benchmark(group="score")
@pytest.mark.parametrize("side", [9, 316])
def test_score(benchmark, side):
    mdp = gridabs.load(random_map(side))
    grouping = gridabs.abstract(mdp, f"random:{mdp.n_states // 2}")
    gridabs.score(mdp, grouping)  # later scores of a model reuse its solution
    assert benchmark(gridabs.score, mdp, grouping).value_mae > 0


@pytest.mark.benchmark(group="options")
@pytest.mark.parametrize("side", [11, 60])
def test_solve_options(benchmark, side):
    mdp = gridabs.load(random_map(side), slip=0.2, gamma=0.99)
    options = induced_options(mdp, tiles(mdp, 6))
    assert benchmark(solve_options, mdp, options, ground_actions=False).start_value > 0


@pytest.mark.benchmark(group="options")
def test_options_wrapper(benchmark):
    env = gym.make(MAP, slip=0.2)
    env = gridabs.OptionsWrapper(env, induced_options(env.unwrapped.mdp, tiles(env.unwrapped.mdp, 3)))
    rng = np.random.default_rng(0)

    def run():
        _, info = env.reset(seed=0)
        for draw in rng.random((1000, env.action_space.n)):
            _, _, terminated, truncated, info = env.step((draw * info["action_mask"]).argmax())
            if terminated or truncated:
                _, info = env.reset()

    benchmark(run)
