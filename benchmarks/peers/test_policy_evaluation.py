"""Evaluating the uniform policy. scipy is given its matrix ready made, and gridabs the policy's chain."""

import functools

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import gridabs
from benchmarks.inputs import SEED
from gridabs.envs import maze, rooms
from tests.models import walk

pytestmark = [
    pytest.mark.usefixtures("one_core"),
    pytest.mark.parametrize("gamma", [0.99, 1]),
    pytest.mark.parametrize("states", [10_000, 100_000]),
    pytest.mark.parametrize("kind", ["rooms", "maze", "walk"]),
]


@functools.cache
def chain(kind, states, gamma):
    if kind == "walk":
        return walk(states, gamma=gamma)
    grid = (
        maze(round((2 * states) ** 0.5), seed=SEED)
        if kind == "maze"
        else rooms(round((1.3 * states) ** 0.5), seed=SEED)
    )
    mdp = gridabs.load(grid, gamma=gamma, step_cost=0.01 if gamma == 1 else 0)
    return mdp.under(np.ones(mdp.n_pairs))


def contest(kind, states, gamma):
    return f"evaluating a policy, {kind} of about {states:,} states, gamma {gamma}", 1 / 1.5


def test_gridabs(timed, enter, kind, states, gamma):
    timed(gridabs.solve, chain(kind, states, gamma))
    enter(*contest(kind, states, gamma), "gridabs")


def test_scipy(timed, enter, kind, states, gamma):
    mdp = chain(kind, states, gamma)
    live = np.flatnonzero(~mdp.terminal)
    pairs = mdp.first_pair[live]
    shape = (mdp.n_pairs, mdp.n_states)
    moves = sparse.csr_array((mdp.probability, mdp.next_state, mdp.first_outcome), shape, copy=True)[pairs][:, live]
    system = (sparse.eye_array(len(live)) - gamma * moves).tocsc()
    values = timed(lambda: spsolve(system, mdp.expected_reward[pairs]))
    enter(*contest(kind, states, gamma), "scipy's spsolve")
    np.testing.assert_allclose(gridabs.solve(mdp).values[live], values, rtol=1e-5, atol=1e-12)
