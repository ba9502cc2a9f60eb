"""Vector steps with random actions and automatic resets. Each peer steps the nearest gridworld that it has."""

import importlib.metadata

import gymnasium as gym
import numpy as np
import pytest

import gridabs

pytestmark = [pytest.mark.usefixtures("one_core"), pytest.mark.parametrize("n", [64, 1024, 16384])]


def contest(n):
    return f"vector step, {n:,} environments", 2 if n == 64 else 6


def tape(n):
    """Long enough that a branch predictor cannot learn it."""
    return np.random.default_rng(0).integers(4, size=(max(128, 2**19 // n), n), dtype=np.int32)


def stepping(step, actions):
    rows = list(actions)

    def run():
        for row in rows:
            step(row)

    return run


@pytest.mark.parametrize("wrapped", [False, True])
def test_gridabs(timed, enter, n, wrapped):
    envs = gym.make_vec("GridAbs-9x9-perfect", num_envs=n)
    envs = gridabs.VectorAbstractionWrapper(envs, "exact") if wrapped else envs
    envs.reset(seed=0)
    timed(stepping(envs.step, tape(n)), rounds=10)
    enter(*contest(n), "gridabs, wrapped" if wrapped else "gridabs", tape(n).size)


@pytest.mark.parametrize("scanned", [False, True])
def test_gymnax(timed, enter, n, scanned):
    gymnax = pytest.importorskip("gymnax")
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    env, settings = gymnax.make("FourRooms-misc")
    settings = settings.replace(fail_prob=0.0)
    world = [jax.random.key(0), jax.vmap(env.reset, (0, None))(jax.random.split(jax.random.key(1), n), settings)[1]]

    @jax.jit
    def step(world, actions):
        key, drawn = jax.random.split(world[0])
        seen, state, *results, _ = jax.vmap(env.step, (0, 0, 0, None))(
            jax.random.split(drawn, n), world[1], actions, settings
        )
        return [key, state], (seen, *results)

    def advance(function, actions):
        world[:], results = function(world, actions)
        return results[0].block_until_ready()

    if scanned:
        scan, actions = jax.jit(lambda world, rows: jax.lax.scan(step, world, rows)), jax.device_put(tape(n))
        assert timed(lambda: advance(scan, actions)).shape[:2] == actions.shape
    else:
        timed(stepping(lambda actions: advance(step, actions), tape(n)))
    enter(*contest(n), "gymnax in scan" if scanned else "gymnax", tape(n).size)


def test_pufferlib(timed, enter, monkeypatch, n):
    # Its wheel has this compiled environment but no Python class for it, and the package itself needs NumPy 1.
    for found in list(importlib.metadata.distributions(name="pufferlib")):
        monkeypatch.syspath_prepend(found.locate_file("pufferlib/ocean/squared"))
    squared = pytest.importorskip("cy_squared")
    boards, actions = np.zeros((n, 121), np.uint8), np.zeros(n, np.int32)
    envs = squared.CySquared(boards, actions, np.zeros(n, np.float32), np.zeros(n, np.uint8), n, 11)
    envs.reset()

    def step(row):
        actions[:] = row
        envs.step()

    timed(stepping(step, tape(n) + 1), rounds=10)
    assert np.all((boards == 1).sum(axis=1) == 1)
    enter(*contest(n), "PufferLib", tape(n).size)
