"""UCT on GridAbs-9x9-perfect, 128 simulations of depth 32, on one core."""

import dataclasses

import numpy as np
import pytest

import gridabs
from benchmarks.inputs import SEED
from gridabs.planners import MCTS

pytestmark = pytest.mark.usefixtures("one_core")
MAP = gridabs.load("GridAbs-9x9-perfect")
CONTEST = ("UCT, a simulation", 12)
SIMULATIONS, DEPTH, C = 128, 32, 1.4


def varied(mdp):
    return dataclasses.replace(mdp, reward=mdp.reward - 1e-3 * (np.arange(len(mdp.reward)) // 4 % 3))


def large(**options):
    return gridabs.load("GridAbs-Random:size=400", seed=SEED, **options)


def beside_the_goal(mdp):
    """Further away, a walk cannot end, and is not made."""
    return dataclasses.replace(mdp, start=np.eye(1, mdp.n_states, np.argmax(mdp.steps_to(mdp.goal) == 16))[0])


WALKED = {
    "varied rewards": lambda: varied(MAP),
    "400x400": large,
    "400x400 near the goal": lambda: beside_the_goal(large()),
    "400x400, varied rewards": lambda: varied(large()),
    "400x400, varied, slip": lambda: varied(large(slip=0.2)),
}


@pytest.mark.parametrize("variant", ["ground", "exact", *WALKED])
def test_gridabs(timed, enter, variant):
    def play(mdp):
        grouping = gridabs.abstract(mdp) if variant == "exact" else None
        return gridabs.play(mdp, MCTS(SIMULATIONS, DEPTH), grouping, episodes=1000, max_steps=20, workers=1)

    enter(*CONTEST, f"gridabs, {variant}", timed(play, WALKED[variant]() if variant in WALKED else MAP).simulations)


@pytest.mark.parametrize("batch", [64, 256, 1024])
def test_mctx(timed, enter, batch):
    mctx = pytest.importorskip("mctx")
    import jax
    import jax.numpy as jnp

    goal = int(MAP.goal.argmax())
    moves = jnp.asarray(MAP.next_state.reshape(-1, 4)).at[goal].set(goal)
    no_prior = jnp.zeros((batch, 4))

    def expand(_, key, action, state):
        landed = moves[state, action]
        words = jax.random.bits(key, (DEPTH // 16, 1, batch), jnp.uint32)
        walk = (words >> jnp.arange(0, 32, 2, dtype=jnp.uint32)[:, None] & 3).reshape(DEPTH, batch).astype(jnp.int32)

        def step(carry, action):
            at, away = carry
            at = moves[at, action]
            return (at, away + (at != goal)), None

        (end, away), _ = jax.lax.scan(step, (landed, jnp.zeros(batch, jnp.int32)), walk)
        output = mctx.RecurrentFnOutput(
            reward=jnp.float32((landed == goal) & (state != goal)),
            discount=MAP.gamma * (landed != goal),
            prior_logits=no_prior,
            value=jnp.where((end == goal) & (landed != goal), MAP.gamma**away, 0.0),
        )
        return output, landed

    def ucb1(key, tree, node, depth=0):
        tried = tree.children_visits[node]
        bound = tree.qvalues(node) + C * jnp.sqrt(jnp.log(tree.node_visits[node]) / jnp.maximum(tried, 1))
        return jnp.where(tried > 0, bound, jnp.inf).argmax().astype(jnp.int32)

    @jax.jit
    def best_actions(key, states):
        root = mctx.RootFnOutput(prior_logits=no_prior, value=jnp.zeros(batch), embedding=states)
        rules = {"root_action_selection_fn": ucb1, "interior_action_selection_fn": ucb1}
        tree = mctx.search((), key, root=root, recurrent_fn=expand, num_simulations=SIMULATIONS, **rules)
        return tree.summary().qvalues.argmax(1)

    beside_goal = int(np.argmax(MAP.steps_to(MAP.goal) == 1))
    ours = MCTS().action_values(MAP, beside_goal)
    assert np.all(best_actions(jax.random.key(0), jnp.full(batch, beside_goal, jnp.int32)) == max(ours, key=ours.get))
    starts = jnp.zeros(batch, jnp.int32)
    timed(lambda: best_actions(jax.random.key(1), starts).block_until_ready())
    enter(*CONTEST, f"mctx, batch {batch}", batch * SIMULATIONS)
