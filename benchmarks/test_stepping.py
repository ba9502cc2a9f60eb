"""Steps a second under random actions, resets included. Each benchmark's `work` is the steps in one round."""

import gymnasium as gym
import numpy as np
import pytest

import gridabs

MAP = "GridAbs-9x9-perfect"
SINGLE = {
    "FrozenLake": lambda: gym.make("FrozenLake-v1", map_name="8x8", is_slippery=False),
    "gridabs": lambda: gym.make(MAP),
    "gridabs, wrapped": lambda: gridabs.AbstractionWrapper(gym.make(MAP), "exact"),
    "gridabs, slip": lambda: gym.make(MAP, slip=0.2),
}


@pytest.mark.parametrize("name", SINGLE)
def test_single(benchmark, enter, name):
    env, actions = SINGLE[name](), np.random.default_rng(0).integers(4, size=2000).tolist()
    env.reset(seed=0)

    def run():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    benchmark(run)
    enter("single step", 20, name, len(actions))


@pytest.mark.benchmark(group="vector step")
@pytest.mark.parametrize("count", [64, 1024, 16384])
@pytest.mark.parametrize("wrapped", [False, True], ids=["ground", "wrapped"])
@pytest.mark.parametrize(
    "options", [{}, {"slip": 0.2}, {"autoreset_mode": "SameStep"}], ids=["plain", "slip", "same-step"]
)
def test_vector(benchmark, count, wrapped, options):
    envs = gym.make_vec(MAP, count, **options)
    envs = gridabs.VectorAbstractionWrapper(envs, "exact") if wrapped else envs
    envs.reset(seed=0)
    tape = np.random.default_rng(0).integers(4, size=(2**18 // count, count))  # too long for a branch predictor
    rows = list(tape)

    def run():
        for actions in rows:
            result = envs.step(actions)  # held over the next step, as in a training loop
        return result

    benchmark.extra_info["work"] = tape.size
    benchmark(run)
