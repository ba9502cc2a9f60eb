"""A dense model of 2,000 states and 2 actions, from arrays to a solution, against pymdptoolbox's policy iteration."""

import tracemalloc

import numpy as np
import pytest

import gridabs
from benchmarks.inputs import SEED

pytestmark = pytest.mark.usefixtures("one_core")


@pytest.fixture(params=[(0.95, "pair"), (0.99, "pair"), (0.99, "transition")], ids=str)
def problem(request, benchmark):
    gamma, paid_by = request.param
    rng = np.random.default_rng(SEED)
    size = 2000 if benchmark.enabled else 200
    rewards = rng.uniform(-1, 1, (size, 2) if paid_by == "pair" else (2, size, size))
    weights = rng.random((2, size, size))
    transitions = weights / weights.sum(axis=2, keepdims=True)
    return transitions, rewards, gamma, f"a dense model at gamma {gamma}, paid by {paid_by}"


def ours(transitions, rewards, gamma):
    return gridabs.solve(gridabs.from_arrays(transitions, rewards, gamma=gamma))


def test_gridabs(timed, enter, problem):
    *arguments, contest = problem
    timed(lambda: ours(*arguments).policy)
    enter(contest, 1, "gridabs")
    tracemalloc.start()
    ours(*arguments)
    times = tracemalloc.get_traced_memory()[1] / arguments[0].nbytes
    tracemalloc.stop()
    print(f"peak memory: {times:.1f} times that of the transitions")
    assert times < 6


def test_pymdptoolbox(timed, enter, problem):
    toolbox = pytest.importorskip("mdptoolbox.mdp")
    *arguments, contest = problem

    def theirs():
        solver = toolbox.PolicyIteration(*arguments)
        solver.run()
        return solver.V

    values = timed(theirs, rounds=3)
    enter(contest, 1, "pymdptoolbox")
    assert values == pytest.approx(ours(*arguments).values, rel=1e-9, abs=1e-9)
