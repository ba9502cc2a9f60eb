from itertools import combinations

import numpy as np
import pytest

import gridabs
from gridabs.abstraction import MATCHINGS, refine
from gridabs.evaluation import published_similarity, similarity
from gridabs.scores.pairs import agreement
from tests import naive
from tests.models import NINE, any_model, corridor, random_partition


def test_published_scores_are_reproduced(thesis_groupings):
    for mdp, clusters, score in thesis_groupings:
        assert published_similarity(mdp, clusters) == pytest.approx(score, abs=1e-9)
        assert similarity(mdp, clusters) == similarity(mdp, clusters[::-1])


def test_only_the_published_score_depends_on_order():
    mdp, clusters = gridabs.load("GridAbs-3x3-partial"), [[0, 1, 5], [3, 4], [2, 6]]
    assert published_similarity(mdp, clusters) == pytest.approx(4 / 11)
    reversed_exact = refine(mdp).clusters[::-1]
    assert published_similarity(mdp, reversed_exact) < 1 == gridabs.score(mdp, reversed_exact).similarity


@pytest.mark.parametrize("seed", range(40))
def test_scores_match_naive_versions(seed):
    mdp = any_model(seed)
    grouping, exact = random_partition(mdp, seed), refine(mdp)
    score = gridabs.score(mdp, grouping)
    assert score.similarity == pytest.approx(naive.similarity(mdp, grouping.clusters, exact.clusters))
    assert score.value_loss == pytest.approx(naive.value_loss(mdp, grouping.labels), abs=1e-7)
    merged, wanted = ({pair for c in p.clusters for pair in combinations(c, 2)} for p in (grouping, exact))
    both = len(merged & wanted)
    assert score.precision == pytest.approx(both / len(merged) if merged else 1)
    assert score.recall == pytest.approx(both / len(wanted) if wanted else 1)
    by_chance = len(merged) * len(wanted) / (mdp.n_states * (mdp.n_states - 1) / 2)
    room = (len(merged) + len(wanted)) / 2 - by_chance
    assert score.adjusted_rand == pytest.approx((both - by_chance) / room if room else 1)
    assert score.reduction == pytest.approx(1 - len(grouping) / mdp.n_states)


@pytest.mark.parametrize("source", [*NINE, *range(60)])
def test_exact_abstractions_lose_nothing(source):
    mdp = any_model(source) if isinstance(source, int) else gridabs.load(source)
    for matching in MATCHINGS:
        score = gridabs.score(mdp, refine(mdp, matching=matching))
        assert score.value_loss == 0 and score.is_exact and score.conflict is None


def test_a_far_goal_still_shows_a_loss():
    mdp = corridor(300)
    loss = gridabs.score(mdp, gridabs.Abstraction(np.minimum(np.arange(300), 150))).value_loss
    assert loss / gridabs.solve(mdp).start_value > 0.99


@pytest.mark.parametrize("mdp", [corridor(5000), corridor(300, step_cost=0.01)])
def test_a_loss_that_floats_cannot_give_is_withheld(mdp):
    score = gridabs.score(mdp, refine(mdp))
    assert score.value_loss is None and "too far" in score.withheld["value_loss"]
    assert score.similarity == 1 and "too far" in str(score)


def test_rewards_that_cancel_still_tie():
    mdp = gridabs.MDP.from_outcomes(
        [0, 0, 1, 2], [0, 1, 0, 0], [3, 1, 3, 2], [1] * 4, [0, -1, 0, 1], terminal=[3], gamma=0.5
    )
    assert gridabs.score(mdp, [[0], [1, 2], [3]]).value_loss == pytest.approx(0.5)


def test_pair_counts_do_not_overflow_on_large_models():
    states = np.arange(200_000)
    found = agreement(gridabs.Abstraction(states // 2), gridabs.Abstraction(states // 2 % 65_536))
    assert found.precision == 1 and found.recall == 100_000 / (34_464 * 6 + 31_072)
