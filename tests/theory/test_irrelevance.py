import functools
import itertools

import numpy as np
import pytest

import gridabs
from gridabs.abstraction import weighted_quotient
from gridabs.errors import InputError, LimitError
from gridabs.providers import Irrelevance, irrelevance
from gridabs.providers.irrelevance import KINDS
from tests.models import any_model, corridor, open_grid, random_grid, random_mdp
from tests.theory import naive

TOLERANCES = (1e-6, 1e-3, 0.01, 0.03, 0.1, 0.3, 1, 10)


def group(mdp, *arguments, **options):
    return gridabs.abstract(mdp, Irrelevance(*arguments, **options))


@functools.lru_cache(maxsize=1)  # one model is checked at many tolerances
def dense(mdp, kind):
    return *naive.tables(mdp), naive.action_values(mdp, naive.uniform(mdp) if kind == "q_pi" else None)


def gaps(mdp, kind, found):
    """A function that gives how far two non-terminal states differ in `kind`."""
    rewards, moves, has, q = dense(mdp, kind)
    values = np.where(mdp.terminal, 0, q.max(axis=1))
    regret = values[:, None] - q
    best = regret < 1e-11
    features = np.where(has, q, 0)
    if kind == "model":
        features = np.dstack([rewards, moves @ np.eye(len(found))[found.labels]])

    def gap(s, t):
        if kind == "pi_star":
            return max(regret[s, best[t]].max(), regret[t, best[s]].max())
        if kind == "a_star":
            return abs(values[s] - values[t]) if np.array_equal(best[s], best[t]) else np.inf
        return np.abs(features[s] - features[t]).max() if np.array_equal(has[s], has[t]) else np.inf

    return gap


def test_the_kinds_refine_each_other():
    strict = np.zeros(4)
    for seed in range(300):
        mdp = any_model(seed)
        model, q_pi, q_star, a_star, pi_star = (group(mdp, kind) for kind in KINDS)
        for index, (fine, coarse) in enumerate([(model, q_star), (q_star, a_star), (a_star, pi_star), (model, q_pi)]):
            assert naive.refines(fine, coarse), (seed, index)
            strict[index] += fine != coarse
    assert strict.all()


@pytest.mark.parametrize("kind", KINDS)
def test_exact_kinds_merge_just_the_states_that_agree(kind):
    for seed in range(60):
        mdp = any_model(seed)
        found = group(mdp, kind)
        gap = gaps(mdp, kind, found)
        assert np.flatnonzero(mdp.terminal).tolist() in found.clusters
        for s, t in itertools.combinations(np.flatnonzero(~mdp.terminal), 2):
            if found.labels[s] == found.labels[t]:
                assert gap(s, t) < 1e-9, (seed, s, t)
            else:
                assert gap(s, t) > 1e-12, (seed, s, t)


@pytest.mark.parametrize("kind", KINDS)
def test_every_two_members_are_within_the_tolerance(kind):
    gained = 0
    for seed in range(40):
        mdp = any_model(seed)
        exact = group(mdp, kind)
        for epsilon in TOLERANCES:
            found = group(mdp, kind, epsilon)
            gap = gaps(mdp, kind, found)
            assert naive.refines(exact, found), (seed, epsilon)
            assert np.flatnonzero(mdp.terminal).tolist() in found.clusters
            assert all(gap(s, t) <= epsilon + 1e-10 for s, t in naive.merged_pairs(found) if not mdp.terminal[s])
            gained += len(exact) - len(found)
    assert gained > 50


@pytest.mark.parametrize("kind", ["model", "q_pi", "q_star", "pi_star"])
def test_a_huge_tolerance_leaves_only_the_terminal_states_apart(kind):
    assert len(group(random_grid(3, slip=0.2), kind, 100)) == 2


def test_the_q_star_loss_bound_holds_at_every_tolerance():
    nearest = 0
    for seed in range(90):
        gamma = (0.2, 0.5, 0.85)[seed % 3]
        mdp = random_mdp(seed, rewards=(0, 0.3, 0.5, 1), gamma=gamma) if seed % 2 else random_grid(seed // 2, slip=0.2)
        rng, best = np.random.default_rng(seed), gridabs.solve(mdp).values
        for epsilon in (0, *TOLERANCES):
            found = group(mdp, "q_star", epsilon)
            weights = rng.random(mdp.n_states) if seed % 4 < 2 else None
            actions = gridabs.solve(weighted_quotient(mdp, found, weights)).policy[found.labels]
            loss = (best - naive.policy_values(mdp, np.eye(mdp.n_actions)[actions])).max()
            bound = 2 * epsilon / (1 - mdp.gamma) ** 2
            assert loss <= bound + 1e-8, (seed, epsilon)
            nearest = max(nearest, loss / bound if bound else 0)
    assert nearest > 0.02


@pytest.mark.parametrize(("kind", "length"), [("q_star", 3000), ("a_star", 3000), ("q_pi", 500)])
def test_tiny_values_stay_apart(kind, length):
    assert len(group(corridor(length), kind)) == length


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("options", [{"length": 6000}, {"length": 400, "step_cost": 0.01}])
def test_a_partition_that_floats_cannot_give_is_withheld(kind, options):
    with pytest.raises(LimitError, match="too far from the goal"):
        group(corridor(**options), kind)


def test_a_random_walks_values_blur_before_the_optimal_ones():
    mdp = corridor(40, step_cost=0.01)
    assert len(group(mdp, "q_star")) == 40
    with pytest.raises(LimitError, match="epsilon"):
        group(mdp, "q_pi")


@pytest.mark.parametrize("kind", ["q_pi", "q_star"])
def test_a_tolerance_above_the_blur_is_served(kind):
    assert 2 < len(group(corridor(6000), kind, 0.01)) < 40


def test_gains_and_losses_that_cancel_count_as_nothing():
    rows = [(0, 0, 2, 1, -0.85 * 0.3), (1, 0, 3, 1, 0), (2, 0, 3, 1, 0.3 + 1e-16), (4, 0, 0, 1, 0)]
    mdp = gridabs.MDP.from_outcomes(*zip(*rows, strict=True), terminal=[3])
    assert -0.85 * 0.3 + 0.85 * (0.3 + 1e-16) != 0
    assert group(mdp, "q_star").clusters == [[0, 1, 4], [2], [3]]


def test_q_pi_takes_a_policy_in_any_form():
    mdp = open_grid(4)
    actions = gridabs.solve(mdp).policy
    table = np.eye(4)[actions]
    for policy in (actions, actions.tolist(), dict(enumerate(actions)), table, 3 * table.ravel()):
        assert group(mdp, "q_pi", policy=policy) == group(mdp, "q_star")
    assert len(group(mdp, "q_pi", policy=[0] * 16)) == 4  # always up: only the goal's two neighbours have a value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "qstar"}, "did you mean q_star"),
        ({"epsilon": -1}, "epsilon"),
        ({"epsilon": float("nan")}, "epsilon"),
        ({"policy": [0] * 9}, "only q_pi"),
        ({"kind": "q_pi", "policy": [0, 1]}, "shape"),
        ({"kind": "q_pi", "policy": [7] * 9}, "action 7 in state 0"),
        ({"kind": "q_pi", "policy": {0: 1}}, "no action for state 1"),
        ({"kind": "q_pi", "policy": -np.ones((9, 4))}, "at least 0"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        group(open_grid(3), **options)


def test_too_many_states_are_refused(monkeypatch):
    monkeypatch.setattr(irrelevance, "MAX_STATES", 8)
    with pytest.raises(LimitError, match="limited to 8 states"):
        group(open_grid(3))


def test_it_works_by_name_in_evaluate():
    result = gridabs.evaluate(open_grid(3), ["irrelevance:pi_star", Irrelevance("q_star", 0.1)])
    assert result["irrelevance:pi_star"].score.clusters == 4
    assert result["irrelevance:q_star,epsilon=0.1"].speed_up
