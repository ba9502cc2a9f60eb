"""Vector steps of DoorKey-8x8 with random actions, automatic resets and MiniGrid's 7x7x3 view."""

import functools

import gymnasium as gym
import numpy as np
import pytest

import gridabs

pytestmark = [pytest.mark.usefixtures("one_core"), pytest.mark.parametrize("n", [64, 1024])]


def contest(n):
    return f"DoorKey-8x8, {n:,} environments", 100


def tape(n, steps):
    return np.random.default_rng(0).integers(7, size=(steps // n, n), dtype=np.int32)


@functools.cache
def level():
    pytest.importorskip("minigrid")
    return gridabs.load("MiniGrid-DoorKey-8x8-v0", seed=0)


def test_gridabs(timed, enter, n):
    envs = gym.make_vec("GridAbs", n, map=level(), observation="original", max_episode_steps=640)
    envs.reset(seed=0)
    rows = list(tape(n, 2**20))

    def run():
        for row in rows:
            seen = envs.step(row)[0]
        return seen

    assert timed(run)["image"].shape == (n, 7, 7, 3)
    enter(*contest(n), "gridabs", len(rows) * n)


def test_navix(timed, enter, n):
    navix = pytest.importorskip("navix")
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    env = navix.make("Navix-DoorKey-8x8-v0", observation_fn=navix.observations.symbolic_first_person, max_steps=640)
    first = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.PRNGKey(0), n))
    actions = jax.device_put(tape(n, 2**15))

    def step(timestep, row):
        timestep = jax.vmap(env.step)(timestep, row)
        return timestep, timestep.observation

    scan = jax.jit(lambda: jax.lax.scan(step, first, actions)[1])
    assert timed(lambda: scan().block_until_ready(), rounds=3).shape == (*actions.shape, 7, 7, 3)
    enter(*contest(n), "NAVIX in scan", actions.size)
