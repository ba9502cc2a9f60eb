import gc
import json
import weakref

import numpy as np
import pytest

import gridabs
from gridabs.abstraction import MATCHINGS, refine, weighted_quotient
from gridabs.errors import InputError, LimitError
from gridabs.evaluation import compression, states_saved, tradeoff, value_errors
from gridabs.providers import Random
from gridabs.scores import entropy
from gridabs.scores.scoring import ON_REQUEST
from tests.models import NINE, any_model, corridor, grid, open_grid, random_partition
from tests.theory import naive


def chain_model(rows, **options):
    source, target = np.nonzero(rows)
    return gridabs.MDP.from_outcomes(source, 0 * source, target, np.array(rows)[source, target], 0 * source, **options)


@pytest.mark.parametrize("seed", range(60))
def test_the_weighted_quotient_averages_with_terminal_states_absorbing(seed):
    mdp = any_model(seed)
    grouping, weights = random_partition(mdp, seed), np.random.default_rng(seed).random(mdp.n_states)
    rewards, moves, has = naive.tables(mdp)
    for state in np.flatnonzero(mdp.terminal):
        has[state], moves[state, :, state] = True, 1
    averaged = weighted_quotient(mdp, grouping, weights)
    found_rewards, found_moves, found_has = naive.tables(averaged)
    for cluster, members in enumerate(map(np.array, grouping.clusters)):
        assert averaged.terminal[cluster] == mdp.terminal[members].all()
        assert np.array_equal(found_has[cluster], has[members[~mdp.terminal[members]]].any(axis=0))
        for action in np.flatnonzero(found_has[cluster]):
            share = weights[members] * has[members, action]
            share /= share.sum()
            assert found_rewards[cluster, action] == pytest.approx(share @ rewards[members, action])
            expected = np.bincount(grouping.labels, share @ moves[members, action])
            np.testing.assert_allclose(found_moves[cluster, action], expected, atol=1e-12)


def test_a_weight_of_zero_leaves_a_member_out():
    mdp = grid("S.G")
    assert gridabs.solve(weighted_quotient(mdp, [[0, 1], [2]], [0, 1, 0])).values.tolist() == [1, 0]
    assert gridabs.solve(weighted_quotient(mdp, [[0, 1], [2]], [1, 0, 0])).values.tolist() == [0, 0]
    assert weighted_quotient(mdp, [[0], [1, 2]], [1, 0, 1]).terminal.tolist() == [False, True]


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 1], [1, np.nan, 1], "abc"])
def test_wrong_weights_are_refused(weights):
    with pytest.raises(InputError, match="weight"):
        weighted_quotient(grid("S.G"), [[0, 1], [2]], weights)


def test_value_errors_are_zero_for_every_exact_abstraction():
    untranslated = 0
    for seed, mdp in enumerate([*map(any_model, range(150)), *map(gridabs.load, NINE)]):
        weights = np.random.default_rng(seed).random(mdp.n_states)
        for matching in MATCHINGS:
            for within in (None, random_partition(mdp, seed)):
                assert value_errors(mdp, refine(mdp, within, matching), weights) == (0, 0), seed
        plain = gridabs.solve(weighted_quotient(mdp, refine(mdp))).values[refine(mdp).labels]
        untranslated += not np.allclose(plain, gridabs.solve(mdp).values)
    assert untranslated > 20


def test_value_errors_of_a_worked_case():
    # Moving right from the merged cluster pays 1/2 and stays with chance 1/2.
    merged = 0.5 / (1 - 0.85 / 2)
    errors = np.array([merged - 0.85, 1 - merged, 0])
    found = gridabs.score(grid("S.G"), [[0, 1], [2]])
    assert (found.value_mae, found.value_mse) == pytest.approx((errors.mean(), np.mean(errors**2)))
    assert value_errors(grid("S.G"), [[0, 1], [2]], [0, 1, 1]).mae == pytest.approx(0.15 / 3)


def naive_compression(mdp, labels, policy):
    chain = np.einsum("sa,sat->st", policy, naive.tables(mdp)[1])
    chain[mdp.terminal] = mdp.start
    lazy, share = (chain + np.eye(mdp.n_states)) / 2, mdp.start
    share = share @ np.linalg.matrix_power(lazy, 2**18)

    def rate(member):
        flow = member.T @ (share[:, None] * chain) @ member
        return -sum(f * np.log2(f / row.sum()) for row in flow for f in row if f > 0)

    return rate(np.eye(mdp.n_states)) - rate(np.eye(labels.max() + 1)[labels])


@pytest.mark.parametrize("dense_states", [0, 128])
def test_compression_matches_the_definition(dense_states, monkeypatch):
    monkeypatch.setattr(entropy, "DENSE_STATES", dense_states)
    found = []
    for seed in range(100):
        mdp = any_model(seed)
        grouping, actions = random_partition(mdp, seed), gridabs.solve(mdp).policy
        for policy, table in ((None, naive.uniform(mdp)), (actions, np.eye(mdp.n_actions)[actions])):
            found.append(compression(mdp, grouping, policy))
            assert found[-1] == pytest.approx(naive_compression(mdp, grouping.labels, table), abs=1e-8), seed
        assert compression(mdp, None) == 0
    assert min(found) < -0.1 < 0.1 < max(found)


@pytest.mark.parametrize("dense_states", [0, 128])
def test_compression_of_worked_chains(dense_states, monkeypatch):
    monkeypatch.setattr(entropy, "DENSE_STATES", dense_states)
    cycle = chain_model(np.roll(np.eye(4), 1, axis=1))
    assert compression(cycle, [[0, 1], [2, 3]]) == pytest.approx(-1)
    # A quarter of the episodes end up tossing a coin for ever, and the rest stand still.
    forked = chain_model([[0, 0.25, 0, 0.75], [0, 0.5, 0.5, 0], [0, 0.5, 0.5, 0], [0, 0, 0, 1]])
    assert compression(forked, [[0], [1, 2], [3]]) == pytest.approx(0.25)


def test_compression_when_the_start_is_hardly_ever_seen_again():
    size = 400
    drifting = 0.9 * np.eye(size, k=1) + 0.1 * np.eye(size, k=-1)
    drifting[0, 0], drifting[-1, -1] = 0.1, 0.9
    assert compression(chain_model(drifting), [range(size)]) == pytest.approx(-0.9 * np.log2(0.9) - 0.1 * np.log2(0.1))


def test_a_score_holds_every_measure():
    mdp = gridabs.load("GridAbs-9x9-perfect")
    grouping = gridabs.abstract(mdp, "random")
    found = gridabs.score(mdp, grouping)
    assert (found.value_mae, found.value_mse) == value_errors(mdp, grouping) > (0, 0)
    assert (found.compression, found.states_saved) == (compression(mdp, grouping), states_saved(mdp, grouping))
    assert json.loads(json.dumps(found.to_dict()))["withheld"] == {}


def test_measures_out_of_reach_are_left_out_with_a_reason(monkeypatch):
    monkeypatch.setattr(entropy, "MAX_MAP_STATES", 8)
    mdp = open_grid(3, slip=0.2)
    found = gridabs.score(mdp, gridabs.abstract(mdp, Random(3)), max_work=100)
    assert set(found.withheld) == set(ON_REQUEST) - {"similarity"}
    assert all(getattr(found, measure) is None for measure in found.withheld)
    assert gridabs.score(mdp, refine(mdp), max_work=1e4).value_loss == 0
    with pytest.raises(LimitError, match="limited to 8 states"):
        compression(mdp, None)


def test_what_is_kept_for_a_model_does_not_keep_the_model():
    mdp = open_grid(4)
    tradeoff(mdp)
    alive = weakref.ref(mdp)
    del mdp
    gc.collect()
    assert alive() is None


def test_pi_star_loses_nearly_all_value_on_the_large_maps():
    for name in NINE[-3:]:
        mdp = gridabs.load(name)
        loss = gridabs.score(mdp, gridabs.abstract(mdp, "irrelevance:pi_star")).value_loss
        assert loss > 0.9 * gridabs.solve(mdp).start_value


def test_the_tradeoff_and_its_figure(tmp_path):
    result = tradeoff(gridabs.load("GridAbs-9x9-none"))
    figure = result.figure()
    for axes, points in zip(figure.axes, result.curves.values(), strict=True):
        assert points[0].score.value_loss == 0 < points[-1].score.value_loss
        assert points[0].score.compression < points[-1].score.compression
        drawn = set(map(tuple, axes.lines[0].get_xydata()))
        assert drawn == {(point.score.compression, point.score.value_loss) for point in points}
    figure.savefig(tmp_path / "figure.png")
    assert "q_star" in repr(result)
    assert len(json.loads(json.dumps(result.to_dict()))["curves"]["metric"]) == 12


def test_a_tradeoff_takes_own_families_and_notes_what_is_withheld():
    own = tradeoff(open_grid(3), {"$mine": lambda epsilon: Random(9 - int(epsilon))}, [5, 0])
    assert [point.score.clusters for point in own.curves["$mine"]] == [9, 4]
    far = tradeoff(corridor(6000), ["a_star"], [0])
    assert "too far" in far.notes[0]
    with pytest.raises(InputError, match="nothing to draw"):
        far.figure()
    with pytest.raises(InputError, match="did you mean metric"):
        tradeoff(open_grid(3), ["metrik"])
