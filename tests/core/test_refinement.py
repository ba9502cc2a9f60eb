import numpy as np
import pytest

import gridabs
from gridabs import MDP, Abstraction
from gridabs.abstraction import MATCHINGS, quotient, refine, translate
from tests import naive
from tests.models import any_model, corridor, grid, open_grid, random_partition


def counts(mdp):
    return tuple(len(gridabs.abstract(mdp, gridabs.providers.Exact(matching))) for matching in MATCHINGS)


@pytest.mark.parametrize(
    ("name", "states", "clusters", "path"),
    [
        ("3x3-none", 7, 7, 4), ("3x3-perfect", 8, 5, 4), ("3x3-partial", 7, 6, 4),
        ("5x5-none", 18, 18, 8), ("5x5-partial", 16, 13, 8), ("5x5-perfect", 20, 11, 8),
        ("9x9-perfect", 60, 30, 16), ("9x9-partial", 64, 57, 16), ("9x9-none", 52, 52, 16),
    ],
)  # fmt: skip
def test_the_nine_maps(name, states, clusters, path):
    mdp = gridabs.load(f"GridAbs-{name}")
    assert (mdp.n_states, len(gridabs.abstract(mdp, "exact")), mdp.steps_to(mdp.goal)[0]) == (states, clusters, path)


def test_reference_counts():
    assert [counts(open_grid(size)) for size in (3, 5, 9)] == [(9, 6, 6), (25, 15, 15), (81, 45, 45)]
    assert counts(open_grid(5, slip=0.2))[1] == counts(open_grid(5, slip=2 / 3))[1] == 15
    assert counts(grid("S.. ..G")) == (6, 6, 4)
    assert counts(gridabs.load("GridAbs-9x9-none")) == (52, 52, 50)


@pytest.mark.parametrize("matching", MATCHINGS)
@pytest.mark.parametrize("seed", range(60))
def test_refinement_matches_the_naive_fixed_point(seed, matching):
    mdp = any_model(seed)
    assert refine(mdp, matching=matching).labels.tolist() == naive.refine(mdp, matching)
    proposal = np.random.default_rng(seed).random(mdp.n_states) < 0.1
    repaired = refine(mdp, Abstraction(proposal.astype(int)), matching)
    assert repaired.labels.tolist() == naive.refine(mdp, matching, proposal)


def test_a_long_corridor_is_told_apart_to_its_end():
    assert counts(corridor(100_000, slip=0.1)) == (100_000,) * 3


def forks(first, second):
    """Two states that reach state 2 with the given probabilities, and otherwise the goal."""
    rows = [(s, 0, t, q, 0) for s, p in enumerate((first, second)) for t, q in ((2, p), (3, 1 - p))]
    return MDP.from_outcomes(*zip(*rows, (2, 0, 3, 1, 1), strict=True), terminal=[3])


def test_only_rounding_is_ignored():
    edges = (np.random.default_rng(0).uniform(0.1, 0.9, 100).view(np.uint64) >> 20 << 20).view(np.float64)
    for first, second in [(1 / 3, 1 - 2 / 3), (0.3, 0.1 + 0.2), *zip(edges, np.nextafter(edges, 0), strict=True)]:
        assert len(refine(forks(first, second))) == 3
    for first, second in [(0.5, 0.5 + 1e-9), (1e-13, 2e-13)]:
        assert len(refine(forks(first, second))) == 4


@pytest.mark.parametrize("seed", range(60))
def test_the_quotient_has_each_clusters_distinct_signatures(seed):
    mdp = any_model(seed)
    grouping = random_partition(mdp, seed) if seed % 3 else refine(mdp, matching="onto")
    merged, labels = quotient(mdp, grouping), grouping.labels
    label_of = dict(zip(merged.state_of, labels, strict=True))
    for block in np.flatnonzero(~merged.mdp.terminal):
        members = np.flatnonzero(merged.state_of == block)
        abstract = list(naive.signatures(merged.mdp, label_of, block).values())
        assert len(abstract) == len(set(abstract))
        assert set(abstract) == set().union(*(naive.behaviour(mdp, labels, state) for state in members))
    exact = all(len({naive.behaviour(mdp, labels, state) for state in cluster}) == 1 for cluster in grouping.clusters)
    conflicts = gridabs.abstraction.find_conflicts(merged)
    assert (len(conflicts) == 0) == exact
    for a, b in conflicts:
        assert labels[a] == labels[b] and naive.behaviour(mdp, labels, a) != naive.behaviour(mdp, labels, b)


def experienced(mdp, grouping):
    translation = translate(mdp, grouping)
    return mdp.with_pairs(translation.first, translation.action, translation.played)


@pytest.mark.parametrize("seed", range(40))
def test_translated_actions_mean_the_same_throughout_an_exact_cluster(seed):
    mdp = any_model(seed)
    exact = refine(mdp, matching="onto")
    seen = experienced(mdp, exact)
    for cluster in exact.clusters:
        for state in cluster * (not mdp.terminal[cluster[0]]):
            assert naive.signatures(seen, exact.labels, state) == naive.signatures(mdp, exact.labels, cluster[0])


@pytest.mark.parametrize("seed", range(200))
def test_no_grouping_costs_any_value_in_translation(seed):
    mdp = any_model(seed)
    coarse = Abstraction(np.random.default_rng(seed).integers(1 + mdp.n_states // 2, size=mdp.n_states))
    assert gridabs.solve(experienced(mdp, coarse)).values == pytest.approx(gridabs.solve(mdp).values, abs=1e-10)
