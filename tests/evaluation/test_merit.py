"""Value kept, chance and merit."""

import dataclasses
import math

import numpy as np
import pytest

import gridabs
from gridabs import Abstraction, _core
from gridabs.abstraction import costly_merges, ground_policy, quotient, weighted_quotient
from gridabs.scores.chance import shuffles_of
from gridabs.solving import regret
from gridabs.solving.kept import keeps
from tests import naive
from tests.models import any_model, corridor, random_partition


def by_distance(mdp):
    return Abstraction(mdp.steps_to(mdp.goal))


def naive_kept(mdp, grouping):
    return naive.value_kept(mdp, naive.planned_values(mdp, grouping.labels), mdp.start)


def assert_naive_merit(mdp, grouping, score):
    shuffles = list(shuffles_of(mdp, grouping))
    acting = ~mdp.terminal
    sizes = sorted(np.unique(grouping.labels[acting], return_counts=True)[1])
    assert len(shuffles) == 32
    assert all(sorted(np.unique(own.labels[acting], return_counts=True)[1]) == sizes for own in shuffles)
    chance = np.mean([naive_kept(mdp, own) for own in shuffles])
    saved = 1 - (len(sizes) + 1) / (acting.sum() + 1)
    beyond = 0 if chance > 1 - 1e-8 else max(-1, (naive_kept(mdp, grouping) - chance) / (1 - chance))
    assert score.chance.value_kept == pytest.approx(chance, abs=1e-6)
    assert score.merit == pytest.approx(saved * (1 if score.is_exact else beyond), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "exact", "distance", "diagonal"),
    [
        ("3x3-perfect", 0.38, 0.38, 0.38),
        ("5x5-perfect", 0.45, 0.55, 0.27),
        ("9x9-perfect", 0.50, 0.72, 0.09),
        ("9x9-none", 0, 0.67, 0.13),
    ],
)
def test_the_reference_merits(name, exact, distance, diagonal):
    mdp = gridabs.load(f"GridAbs-{name}")

    def merit(grouping):
        return gridabs.score(mdp, grouping, measures=["merit"]).merit

    groupings = [gridabs.abstract(mdp), by_distance(mdp), Abstraction(mdp.coordinates.sum(1))]
    assert [merit(grouping) for grouping in groupings] == pytest.approx([exact, distance, diagonal], abs=0.006)
    assert merit(None) == merit([range(mdp.n_states)]) == 0
    assert np.mean([merit(gridabs.abstract(mdp, "random", seed=seed)) for seed in range(30)]) == pytest.approx(
        0, abs=0.04
    )


def test_the_thesis_groupings_agree_with_a_naive_version(thesis_groupings):
    merits = {}
    for number, (mdp, clusters, _) in enumerate(thesis_groupings):
        grouping = Abstraction.from_clusters(clusters, mdp.n_states)
        score = gridabs.score(mdp, grouping, measures=["merit", "value_kept", "chance"])
        assert score.value_kept == pytest.approx(naive_kept(mdp, grouping), abs=1e-6)
        if number % 40 == 0 and mdp.n_states < 30:  # each takes 32 naive solves
            assert_naive_merit(mdp, grouping, score)
        merits.setdefault(mdp.name, []).append(score.merit)
    means = [np.mean(merits[f"GridAbs-{name}"]) for name in ("3x3-perfect", "5x5-perfect", "9x9-perfect", "9x9-none")]
    assert means == pytest.approx([0.13, 0.02, 0, 0.01], abs=0.04)


@pytest.mark.parametrize("seed", range(30))
def test_the_measures_match_naive_versions(seed):
    mdp = any_model(seed)
    grouping = random_partition(mdp, seed)
    score = gridabs.score(mdp, grouping)
    values = naive.planned_values(mdp, grouping.labels)
    assert score.value_kept == pytest.approx(naive.value_kept(mdp, values, mdp.start), abs=1e-6)
    each = [naive.value_kept(mdp, values, start) for start in np.eye(mdp.n_states)[~mdp.terminal]]
    assert score.mean_value_kept == pytest.approx(np.mean(each), abs=1e-6)

    policy = ground_policy(mdp, grouping, gridabs.solve(weighted_quotient(mdp, grouping, translated=True)).policy)
    values = naive.policy_values(
        mdp, mdp.gamma, lambda state: [policy[state]] if policy[state] >= 0 else mdp.actions(state)
    )
    assert score.policy_kept == pytest.approx(naive.value_kept(mdp, values, mdp.start), abs=1e-6)
    if seed < 6:
        assert_naive_merit(mdp, grouping, score)


@pytest.mark.parametrize("seed", range(30))
def test_the_bounds_on_regret_enclose_it_however_early_they_stop(seed):
    mdp = any_model(seed)
    played = np.random.default_rng(seed).random(mdp.n_pairs) < 0.5
    played[mdp.first_pair[:-1][~mdp.terminal]] = True
    true = gridabs.solve(mdp).start_value - gridabs.solve(mdp.under(played)).start_value
    for work in (0, 10, 100, 1e9):
        low, high = _core.regret_bounds(
            mdp.kernel, played, mdp.start, *regret._gaps_and_stakes(mdp), 1e-12, math.inf, 1e-9, work
        )
        assert low - 1e-7 <= true <= high + 1e-7
    assert high - low < 1e-6
    kept = naive.value_kept(mdp, gridabs.solve(mdp.under(played)).values, mdp.start)
    assert [keeps(mdp, played, share) for share in (0.3, 0.9)] == [kept >= 0.3, kept >= 0.9]


def test_on_a_huge_model_regret_is_right_to_a_thousandth(monkeypatch):
    mdp = gridabs.load("GridAbs-Robots:size=6")
    played = np.ones(mdp.n_pairs, bool)
    true = gridabs.solve(mdp).start_value - gridabs.solve(mdp.under(played)).start_value
    monkeypatch.setattr(regret, "MANY_OUTCOMES", 1000)
    assert true < regret.regret(mdp, played) < 1.002 * true


def test_planning_and_the_wrapper_can_keep_different_shares():
    mdp = gridabs.load("GridAbs-9x9-perfect")
    score = gridabs.score(mdp, by_distance(mdp))
    assert (score.value_kept, score.policy_kept, score.is_exact) == (1, 0, False)


def test_losing_everything_reads_as_0_on_a_large_map():
    mdp = gridabs.load("GridAbs-Random:size=100,kind=perfect")
    score = gridabs.score(mdp, Abstraction((mdp.coordinates // 10) @ [10, 1]))
    assert (score.value_kept, score.merit, score.chance.shuffles) == (0, 0, 11)
    assert score.value_loss < 1e-13 < score.mean_value_kept


def test_standing_still_is_no_achievement_and_merging_holes_saves_nothing():
    cliff = gridabs.load("CliffWalking-v1")
    assert gridabs.score(cliff, [range(cliff.n_states)]).value_kept < 0.001
    lake = gridabs.load("FrozenLake8x8-v1")
    score = gridabs.score(lake, gridabs.abstract(lake))
    assert (score.merit, score.reduction) == (0, 10 / 64)


def test_without_a_discount():
    mdp = gridabs.load("GridAbs-5x5-perfect", gamma=1, step_cost=0.01)
    assert gridabs.score(mdp, by_distance(mdp)).value_kept == 1
    assert gridabs.score(mdp, Abstraction(mdp.coordinates.sum(1))).value_kept == 0  # it can be stuck for ever
    endless = gridabs.load("GridAbs-SysAdmin:count=3", gamma=1)
    assert 0 <= gridabs.score(endless, Abstraction(endless.features["up"].sum(1))).value_kept <= 1


def test_what_floats_cannot_give_is_withheld():
    mdp = corridor(300, step_cost=0.01)
    score = gridabs.score(mdp, Abstraction(np.arange(300) // 2))
    assert (score.value_kept, score.merit, score.chance) == (None, None, None)
    assert "too far" in score.withheld["merit"]


def test_one_quotient_serves_all_measures(monkeypatch):
    mdp = gridabs.load("GridAbs-5x5-perfect")
    grouping = by_distance(mdp)
    seen = []
    real = _core.abstract_pairs
    monkeypatch.setattr(_core, "abstract_pairs", lambda model, labels, n: seen.append(labels) or real(model, labels, n))
    gridabs.score(mdp, grouping)
    assert sum(np.array_equal(labels, grouping.labels) for labels in seen) == 1


@pytest.mark.parametrize("seed", range(40))
def test_costly_merges_account_for_the_loss(seed):
    mdp = any_model(seed)
    mdp = dataclasses.replace(mdp, gamma=min(mdp.gamma, 0.9))
    grouping = random_partition(mdp, seed)
    loss = gridabs.score(mdp, grouping, measures=["value_loss"]).value_loss
    merges = costly_merges(mdp, grouping)
    assert 0.9 * loss - 1e-9 <= sum(merge.loss for merge in merges) <= loss + 1e-9
    merged = quotient(mdp, grouping)
    for state, other, action, _ in merges:
        assert grouping.labels[state] == grouping.labels[other]
        own = merged.pair_of[mdp.first_pair[state] : mdp.first_pair[state + 1]]
        assert merged.pair_of[mdp.pair(other, action)] not in own
