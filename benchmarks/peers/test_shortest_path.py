"""From corner to corner of a 1000x1000 map. Each side's graph or grid is built outside the timing."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.inputs import model
from gridabs.planners import AStar

pytestmark = [pytest.mark.usefixtures("one_core"), pytest.mark.parametrize("kind", ["maze", "walls"])]


def contest(kind):
    return f"shortest path, 1000x1000 {kind}", 2.5


def shortest(mdp):
    return mdp.steps_to(mdp.goal)[0]


@pytest.mark.parametrize("heuristic", ["auto", "manhattan", "blind"])
def test_gridabs(timed, enter, kind, heuristic):
    mdp = model(kind, 1000)
    assert len(timed(AStar(heuristic).search, mdp, rounds=10)) == shortest(mdp)
    enter(*contest(kind), f"gridabs, {heuristic}")


def test_scipy(timed, enter, kind):
    mdp = model(kind, 1000)
    cell = mdp.coordinates @ [1000, 1]
    moving = mdp.next_state != mdp.pair_state
    edges = cell[mdp.pair_state[moving]].astype(np.int32), cell[mdp.next_state[moving]].astype(np.int32)
    graph = sparse.csr_array((np.ones(moving.sum()), edges), shape=(10**6, 10**6))
    _, parents = timed(lambda: csgraph.breadth_first_order(graph, 0), rounds=10)
    length, at = 0, 10**6 - 1
    while at:
        length, at = length + 1, parents[at]
    assert length == shortest(mdp)
    enter(*contest(kind), "scipy")


def test_pyastar2d(timed, enter, kind):
    pyastar2d = pytest.importorskip("pyastar2d")
    mdp = model(kind, 1000)
    costs = np.where(mdp.walls, np.inf, 1).astype(np.float32)
    assert len(timed(lambda: pyastar2d.astar_path(costs, (0, 0), (999, 999)), rounds=10)) - 1 == shortest(mdp)
    enter(*contest(kind), "pyastar2d")
