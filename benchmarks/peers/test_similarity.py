"""The similarity of one grouping of GridAbs-9x9-perfect. Both sides are given the exact abstraction."""

import pytest

import gridabs
from benchmarks.inputs import SEED
from gridabs.evaluation import similarity
from tests import naive

pytestmark = pytest.mark.usefixtures("one_core")
MAP = gridabs.load("GridAbs-9x9-perfect")
CLUSTERS = gridabs.abstract(MAP, "random", seed=SEED).clusters
CONTEST = ("similarity of a 9x9 grouping", 1000)


def test_gridabs_on_a_new_model(timed, enter):
    timed(lambda mdp: similarity(mdp, CLUSTERS), MAP, rounds=200)
    enter(*CONTEST, "gridabs, a model's first grouping")


def test_gridabs(timed, enter):
    timed(lambda: similarity(MAP, CLUSTERS), rounds=200)
    enter(*CONTEST, "gridabs, each further one")


def test_the_thesis_way(timed, enter):
    exact = gridabs.abstract(MAP).clusters
    assert timed(lambda: naive.similarity(MAP, CLUSTERS, exact)) == pytest.approx(similarity(MAP, CLUSTERS))
    enter(*CONTEST, "scipy's wasserstein_distance")
