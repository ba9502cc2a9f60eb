import functools
import itertools

import numpy as np
import ot
import pytest

import gridabs
from gridabs.abstraction import lax_metric, metric, refine
from gridabs.errors import InputError, LimitError
from gridabs.providers import Metric
from tests.models import any_model, corridor, grid, open_grid, random_mdp
from tests.theory import naive


def one_round(mdp, distances):
    """The definition applied once, to every two ground states and every two of their actions."""
    rewards, moves, has = naive.tables(mdp)
    lowest, highest = mdp.reward_bounds
    result = (mdp.terminal[:, None] != mdp.terminal) * max(highest - lowest, 1.0)
    distinct, number = np.unique(moves.reshape(-1, mdp.n_states), axis=0, return_inverse=True)
    number = number.reshape(has.shape)

    @functools.cache
    def wasserstein(one, other):
        p, q = distinct[one], distinct[other]
        costs = distances[p > 0][:, q > 0]
        return costs.item() if costs.size == 1 else ot.emd2(p[p > 0], q[q > 0], np.ascontiguousarray(costs))

    for s, t in itertools.combinations(np.flatnonzero(~mdp.terminal), 2):
        apart = np.abs(rewards[s, has[s], None] - rewards[t, has[t]])
        apart += [[wasserstein(p, q) for q in number[t, has[t]]] for p in number[s, has[s]]]
        result[s, t] = result[t, s] = max(apart.min(axis=0).max(), apart.min(axis=1).max()) / 2
    return result


@pytest.mark.parametrize("seed", range(25))
def test_it_is_the_fixed_point_of_the_definition(seed):
    mdp = any_model(seed)
    distances = lax_metric(mdp)
    np.testing.assert_allclose(one_round(mdp, distances), distances, rtol=1e-9, atol=1e-14)


def test_dense_transitions():
    rng = np.random.default_rng(0)
    state, action, target = np.indices((9, 3, 9)).reshape(3, -1)
    mdp = gridabs.MDP.from_outcomes(state, action, target, rng.dirichlet(np.ones(9), 27).ravel(), rng.normal(size=243))
    distances = lax_metric(mdp)
    np.testing.assert_allclose(one_round(mdp, distances), distances, rtol=1e-9)


def test_it_is_a_metric_whose_zeros_are_the_onto_clusters():
    for seed in range(150):
        mdp = any_model(seed)
        distances, labels = lax_metric(mdp), refine(mdp, matching="onto").labels
        assert np.array_equal(distances, distances.T)
        assert np.all(distances[:, None, :] <= (distances[:, :, None] + distances[None]) * (1 + 1e-9)), seed
        assert np.array_equal(distances == 0, labels[:, None] == labels)
        assert distances[distances > 0].min() > 1e-12


def test_far_states_keep_their_tiny_distances():
    distances = lax_metric(corridor(1200))
    assert np.count_nonzero(distances) == 1200 * 1199
    # One step further from the goal halves the distance between neighbours.
    np.testing.assert_allclose(np.diag(distances, 1)[400:-1], 2.0 ** -np.arange(797.0, -1, -1), rtol=1e-9)
    assert len(gridabs.abstract(corridor(1200), Metric())) == 1200
    with pytest.raises(LimitError, match="too small for floats"):
        gridabs.abstract(corridor(1200), Metric(clusters=1150))


def test_tiny_distances_hold_with_slip():
    distances = np.diag(lax_metric(corridor(80, slip=0.2)), 1)
    assert 0 < distances[0] < 1e-25
    np.testing.assert_allclose(distances[6:60] / distances[5:59], distances[31] / distances[30], rtol=1e-2)


@pytest.mark.parametrize("seed", range(25))
def test_clusters_keep_within_the_tolerance_and_nest(seed):
    mdp = any_model(seed)
    distances, finer = lax_metric(mdp), refine(mdp, matching="onto")
    assert gridabs.abstract(mdp, "metric") == finer
    for epsilon in (0.001, 0.01, 0.1, 0.3, 1, 100):
        found = gridabs.abstract(mdp, f"metric:{epsilon}")
        assert all(distances[pair] <= epsilon for pair in naive.merged_pairs(found))
        live = [cluster for cluster in found.clusters if not mdp.terminal[cluster[0]]]
        assert all(distances[np.ix_(a, b)].max() > epsilon for a, b in itertools.combinations(live, 2))
        assert np.flatnonzero(mdp.terminal).tolist() in found.clusters
        assert naive.refines(finer, found)
        finer = found


@pytest.mark.parametrize("name", ["GridAbs-5x5-none", "GridAbs-9x9-none"])
def test_any_number_of_clusters_even_without_symmetry(name):
    mdp = gridabs.load(name)
    most = len(refine(mdp, matching="onto"))
    assert [len(gridabs.abstract(mdp, Metric(clusters=k))) for k in range(1, 60)] == [
        min(k, most) for k in range(1, 60)
    ]


def test_models_of_one_cluster():
    for terminal in ([], [0]):
        mdp = gridabs.MDP.from_outcomes([0], [0], [0], [1], [1], terminal=terminal)
        assert lax_metric(mdp).tolist() == [[0]]
        assert len(gridabs.abstract(mdp, "metric:0.5")) == 1
    assert lax_metric(grid("SG")).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("mdp", "message"),
    [
        (lambda: open_grid(300), "states"),
        (lambda: open_grid(70, slip=0.2), "outc"),
    ],
)
def test_large_models_are_refused(mdp, message):
    with pytest.raises(LimitError, match=f"limited to [0-9,]+ {message}"):
        gridabs.abstract(mdp(), "metric:0.1")


def test_a_large_matrix_is_refused(monkeypatch):
    monkeypatch.setattr(metric, "MAX_MATRIX_STATES", 3)
    with pytest.raises(LimitError, match="matrix"):
        lax_metric(random_mdp(0))


@pytest.mark.parametrize("options", [{"epsilon": -1}, {"epsilon": "a"}, {"clusters": 0}, {"epsilon": 1, "clusters": 2}])
def test_wrong_arguments_are_refused(options):
    with pytest.raises(InputError):
        Metric(**options)
