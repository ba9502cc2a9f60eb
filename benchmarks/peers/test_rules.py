"""A rule on a million states, against the same key written in NumPy."""

import numpy as np
import pytest

import gridabs

pytestmark = pytest.mark.usefixtures("one_core")


def by_place(features):
    return np.minimum(features["row"], features["column"]) * 1100 + np.maximum(features["row"], features["column"])


def by_sorted_places(features):
    return np.sort(np.hstack([features["row"], features["column"]]), axis=1) @ 10 ** np.arange(6)


CASES = {
    "a map": ("GridAbs-Random:size=1100,kind=perfect", "sorted((row, column))", by_place),
    "Robots": ("GridAbs-Robots:size=10,count=3", "sorted(row + column)", by_sorted_places),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    source, rule, key = CASES[request.param]
    return (f"a rule on a million states of {request.param}", 2), gridabs.load(source), f"rule:{rule}", key


def test_gridabs(timed, enter, case):
    contest, mdp, rule, _ = case
    timed(lambda: gridabs.abstract(mdp, rule), rounds=10)
    enter(*contest, "gridabs")


def test_numpy(timed, enter, case):
    contest, mdp, rule, key = case
    _, labels = timed(lambda: np.unique(np.where(mdp.terminal, -1, key(mdp.features)), return_inverse=True), rounds=10)
    assert gridabs.Abstraction(labels) == gridabs.abstract(mdp, rule)
    enter(*contest, "NumPy, with np.unique")
