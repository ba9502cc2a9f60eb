"""Each planner on small and large, deterministic and slippery models, with exact and wrong groupings."""

import itertools

import pytest

import gridabs
from benchmarks.inputs import SEED, model
from gridabs._util.threads import worker_count
from gridabs.envs import blocksworld


@pytest.mark.parametrize("provider", [None, "exact", "random"])
@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize("side", [9, 100])
@pytest.mark.parametrize("planner", ["mcts", "elastic", "hierarchical", "graph", "astar", "greedy"])
def test_play(benchmark, timed, planner, side, slip, provider):
    if slip and planner in ("astar", "greedy"):
        pytest.skip("needs a deterministic model")
    mdp = model("mirrored", side, slip=slip)
    grouping = provider and gridabs.abstract(mdp, provider, seed=SEED)
    benchmark.group = f"play, {planner}"
    played = timed(lambda mdp: gridabs.play(mdp, planner, grouping, episodes=10, max_steps=40, workers=1), mdp)
    benchmark.extra_info["simulations"] = played.simulations


@pytest.mark.parametrize("workers", [1, 2])
def test_workers(timed, enter, workers):
    if worker_count() < workers:
        pytest.skip("needs two cores")
    timed(lambda mdp: gridabs.play(mdp, "mcts", episodes=1000, workers=workers), gridabs.load("GridAbs-9x9-perfect"))
    enter("two workers", 1.8, "one worker" if workers == 1 else "gridabs")


@pytest.mark.parametrize("blocks", [4, 7, 8])
def test_pddl(timed, blocks):
    pytest.importorskip("fast_downward.translate")
    seeds = itertools.count(SEED)  # a new problem each round, since translations are cached
    assert len(timed(lambda: gridabs.planners.AStar().search(blocksworld.generate(blocks, seed=next(seeds))), rounds=3))


@pytest.mark.parametrize("slip", [0, 0.2])
@pytest.mark.parametrize("provider", ["exact", "random"])
def test_providers(benchmark_provider, provider, slip):
    assert len(benchmark_provider(provider, "GridAbs-9x9-perfect", slip=slip, rounds=100)) == 30


def test_score(timed):
    mdp = gridabs.load("GridAbs-9x9-perfect")
    grouping = gridabs.abstract(mdp, "random", seed=SEED)
    timed(lambda mdp: gridabs.score(mdp, grouping), mdp, rounds=100)


def test_evaluate(timed):
    timed(gridabs.evaluate, gridabs.load("GridAbs-9x9-perfect"))
