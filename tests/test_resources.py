"""Limits refuse before memory runs out, and repeated calls keep none."""

import gc
import os
import subprocess
import sys
import tracemalloc

import gymnasium as gym
import pytest

import gridabs
from gridabs.envs import blocksworld

PAST_A_LIMIT = [
    "random_map(4097)",
    "GridMap.from_text(('.' * 5000 + '\\n') * 5000)",
    "GridMap(np.broadcast_to(np.uint8(0), (10**5, 10**5)))",
    "MDP.from_outcomes([0], [0], [2**30], [1], [0])",
    "MDP.from_outcomes([0], [2**30], [0], [1], [0])",
    "blocksworld.generate(9)",
    "blocksworld.generate(26)",
    "blocksworld.generate(12)",
    "abstract(large, 'metric:0.1')",
    "abstraction.lax_metric(large)",
    "evaluation.compression(large, None)",
    "abstraction.induced_options(large, None)",
    "abstraction.induced_options(large, abstract(large, 'random:500'))",
    "providers.llm.Prompt().render(large)",
    "envs.draw_text(load(random_map(1, 2 * 10**6)))",
    "planners.MCTS(2**24 + 1)",
    "play(large, 'mcts', episodes=10**9)",
    "evaluate(large, samples=10**9)",
    "gym.make_vec('GridAbs-3x3-none', 2**25)",
    "study.plan({'maps': 'GridAbs-3x3-none', 'providers': 'random', 'samples': 10**8})",
]
SCRIPT = """
import resource, sys
import gymnasium as gym, numpy as np
from gridabs import *
from gridabs import abstraction, study
from gridabs.envs import blocksworld, random_map

large = load(random_map(600))
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20,) * 2)
for line in sys.argv[1:]:
    try:
        eval(line)
        print("accepted:", line)
    except GridAbsError:
        pass
"""


@pytest.mark.skipif(sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", ""), reason="caps the memory")
def test_limits_refuse_under_a_memory_cap():
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    line = [sys.executable, "-c", SCRIPT, *PAST_A_LIMIT]
    finished = subprocess.run(line, capture_output=True, text=True, env=environment, timeout=120)
    assert (finished.stdout, finished.stderr) == ("", "")


def a_bit_of_everything():
    mdp = gridabs.load(gridabs.envs.random_map(6), slip=0.1)
    providers = ["exact", "random", "irrelevance:q_star", "repaired:random"]
    gridabs.evaluate(
        mdp,
        providers,
        planners=["mcts:8", "elastic:30", "hierarchical:8", "graph"],
        speed_ups=[],
        episodes=2,
        max_steps=5,
    )
    gridabs.evaluate(gridabs.load(["S.", ".G"]), ["exact"], speed_ups=["q-learning"])
    gridabs.play(blocksworld.generate(3), "astar", episodes=2)
    for env in (
        gridabs.AbstractionWrapper(gym.make("GridAbs", map=mdp)),
        gridabs.VectorAbstractionWrapper(gym.make_vec("GridAbs", 50, map=mdp, autoreset_mode="SameStep")),
    ):
        env.reset(seed=0)
        for _ in range(50):
            env.step(env.action_space.sample())


def test_repeated_calls_keep_no_memory():
    def held_after(rounds):
        for _ in range(rounds):
            a_bit_of_everything()
        gc.collect()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()  # it holds up to 4,096 names
        return tracemalloc.get_traced_memory()[0]

    a_bit_of_everything()
    tracemalloc.start()
    try:
        settled = held_after(10)
        assert held_after(20) - settled < 20_000  # one model alone takes about 10,000 bytes
    finally:
        tracemalloc.stop()
