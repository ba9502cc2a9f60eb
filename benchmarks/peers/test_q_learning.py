"""Tabular Q-learning on an open map, from values of 1 with epsilon 0.1 and rate 0.5. The peer is a loop in JAX."""

import numpy as np
import pytest

import gridabs

pytestmark = [pytest.mark.usefixtures("one_core"), pytest.mark.parametrize("size", [9, 100])]
STEPS = 4_000_000


def contest(size):
    return f"Q-learning, {size}x{size}", 2


def open_map(size):
    return gridabs.load(np.zeros((size, size), int), gamma=0.95)


@pytest.mark.parametrize("checkpoints", [2, 51])
def test_gridabs(timed, enter, size, checkpoints):
    mdp = open_map(size)
    curves = timed(lambda: gridabs.learn(mdp, steps=STEPS, runs=1, checkpoints=checkpoints, max_steps=STEPS))
    assert size > 9 or curves.end == 1
    enter(*contest(size), f"gridabs, {checkpoints} checkpoints", STEPS)


@pytest.mark.parametrize("runs", [1, 20, 100])
def test_jax(timed, enter, size, runs):
    jax = pytest.importorskip("jax")
    import jax.numpy as jnp

    mdp = open_map(size)
    goal = int(mdp.goal.argmax())
    moves = jnp.asarray(mdp.next_state.reshape(-1, 4))

    def step(learner, draw):
        values, here = learner
        action = jnp.where(draw < 0.1, jnp.int32(draw * 40), values[here].argmax())
        there = moves[here, action]
        error = jnp.where(there == goal, 1.0, mdp.gamma * values[there].max()) - values[here, action]
        return (values.at[here, action].add(0.5 * error), jnp.where(there == goal, 0, there)), None

    @jax.jit
    @jax.vmap
    def learn(key):
        (values, _), _ = jax.lax.scan(step, (jnp.ones(moves.shape), 0), jax.random.uniform(key, (STEPS // runs,)))
        return values[0].max()

    found = timed(lambda: learn(jax.random.split(jax.random.key(0), runs)).block_until_ready(), rounds=3)
    assert size > 9 or np.allclose(found, gridabs.solve(mdp).start_value, atol=1e-3)
    enter(*contest(size), f"JAX, {runs} runs", STEPS)
