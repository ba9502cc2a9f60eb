import numpy as np
import pytest

import gridabs
from gridabs.abstraction import (
    Option,
    induced_abstraction,
    induced_options,
    multi_time_model,
    solve_options,
    weighted_quotient,
)
from gridabs.errors import InputError, LimitError
from tests.models import any_model, corridor, grid, open_grid, random_partition
from tests.theory import naive

UP, DOWN, LEFT, RIGHT = range(4)


def random_option(mdp, rng):
    """A stochastic option that is sure to stop, though in some states it always goes on."""
    policy = naive.uniform(mdp) * rng.random((mdp.n_states, mdp.n_actions)) ** 3
    policy /= np.maximum(policy.sum(axis=1, keepdims=True), 1e-300)
    initiation = rng.random(mdp.n_states) < 0.6
    initiation[mdp.terminal.argmin()] = True
    while True:
        option = Option(initiation, policy, rng.choice([0, 0.2, 0.5, 1], mdp.n_states))
        try:
            multi_time_model(mdp, option)
        except InputError:
            continue
        return option


def simulate(mdp, option, start, runs, rng):
    """Each run's discounted reward, last state and discount."""
    state, total, discount = np.full(runs, start), np.zeros(runs), np.ones(runs)
    pair = np.arange(mdp.n_pairs).repeat(np.diff(mdp.first_outcome))
    origin = mdp.pair_state[pair]
    below = np.cumsum(
        (origin == np.arange(mdp.n_states)[:, None]) * option.policy[origin, mdp.action[pair]] * mdp.probability, axis=1
    )
    going = np.arange(runs)
    while len(going) and discount[going[0]] > 1e-9:
        outcome = (below[state[going]] > rng.random((len(going), 1))).argmax(axis=1)
        total[going] += discount[going] * mdp.reward[outcome]
        discount[going] *= mdp.gamma
        state[going] = mdp.next_state[outcome]
        going = going[~mdp.terminal[state[going]] & (rng.random(len(going)) >= option.stop[state[going]])]
    return total, state, discount


@pytest.mark.parametrize("seed", range(30))
def test_multi_time_models_agree_with_simulation(seed):
    mdp, rng, runs = any_model(seed), np.random.default_rng(seed), 20_000
    option = random_option(mdp, rng)
    model = multi_time_model(mdp, option)
    start = rng.choice(np.flatnonzero(model.available))
    total, state, discount = simulate(mdp, option, start, runs, rng)
    samples = np.column_stack([total, discount[:, None] * np.eye(mdp.n_states)[state]])
    exact = np.append(model.reward[start], model.ends.toarray()[start])
    assert np.all(np.abs(samples.mean(axis=0) - exact) <= 4.5 * samples.std(axis=0) / runs**0.5 + 5 / runs)
    assert not model.reward[~model.available].any()
    assert not model.ends.toarray()[~model.available].any()


def test_a_long_option_keeps_its_tiny_values():
    mdp = corridor(2000)
    option = Option(range(2000), [RIGHT] * 2000)
    model = multi_time_model(mdp, option)
    np.testing.assert_allclose([model.reward[0], model.ends[0, 1999]], [0.85**1998, 0.85**1999], rtol=1e-11)
    assert solve_options(mdp, [option], ground_actions=False).start_value / 0.85**1998 == pytest.approx(1)


@pytest.mark.parametrize("seed", range(60))
def test_adding_options_never_lowers_the_optimal_value(seed):
    mdp, rng = any_model(seed), np.random.default_rng(seed)
    best = gridabs.solve(mdp).values
    options = [Option(~mdp.terminal, naive.uniform(mdp), 0.5), *(random_option(mdp, rng) for _ in range(3))]
    beside = solve_options(mdp, options + induced_options(mdp, random_partition(mdp, seed)))
    np.testing.assert_allclose(beside.values, best, atol=1e-10)
    previous = naive.policy_values(mdp, naive.uniform(mdp))
    for count in range(1, 5):
        alone = solve_options(mdp, options[:count], ground_actions=False)
        assert np.all((previous - 1e-10 <= alone.values) & (alone.values <= best + 1e-10))
        previous = alone.values

    models = [multi_time_model(mdp, option) for option in options]
    q = np.array([np.where(m.available, m.reward + m.ends @ alone.values, -np.inf) for m in models])
    live = np.flatnonzero(~mdp.terminal)
    np.testing.assert_allclose(q.max(axis=0)[live], alone.values[live], atol=1e-10)
    np.testing.assert_allclose(q[alone.policy[live], live], alone.values[live], atol=1e-8)


@pytest.mark.parametrize("gamma", [0, 0.85, 1])
def test_an_option_expresses_what_no_weighting_can(gamma):
    rows = [(0, 0, 1, 0.5, 0), (0, 0, 2, 0.5, 0), (1, 0, 0, 0.5, 0), (1, 0, 2, 0.5, 0), (2, 0, 2, 1, 0)]
    mdp, clusters = gridabs.MDP.from_outcomes(*zip(*rows, strict=True), gamma=gamma), [[0, 1], [2]]
    for weight in np.linspace(0, 1, 11):
        averaged = weighted_quotient(mdp, clusters, [weight, 1 - weight, 1])
        assert averaged.outcomes(0, 0) == [(pytest.approx(0.5), 0, 0), (pytest.approx(0.5), 1, 0)]
    for option in (Option([0, 1], [0, 0, 0], stop={2: 1}), *induced_options(mdp, clusters)):
        ends = multi_time_model(mdp, option).ends.toarray()
        assert not ends[:, :2].any()
        assert ends[:2, 2] == pytest.approx(gamma / (2 - gamma))
        assert induced_abstraction(mdp, [option]).clusters == clusters


@pytest.mark.parametrize("gamma", [0, 1])
def test_solving_at_the_extreme_discounts(gamma):
    mdp = corridor(4, gamma=gamma, slip=0.2, step_cost=0.1)
    found = solve_options(mdp, [Option(range(4), [RIGHT] * 4)], ground_actions=False)
    np.testing.assert_allclose(found.values, gridabs.solve(mdp).values)


@pytest.mark.parametrize("seed", range(40))
def test_a_grouping_induces_an_option_for_each_border(seed):
    mdp = any_model(seed)
    grouping = gridabs.Abstraction(2 * random_partition(mdp, seed).labels + mdp.terminal)
    labels, options = grouping.labels, induced_options(mdp, grouping)
    source, target = np.nonzero(naive.tables(mdp)[1].any(axis=1))
    borders = sorted({(a, b) for a, b in zip(labels[source], labels[target], strict=True) if a != b})
    assert [option.name for option in options] == [f"{a} to {b}" for a, b in borders]
    available = []
    for option, (a, b) in zip(options, borders, strict=True):
        model = multi_time_model(mdp, option)
        assert set(labels[model.available]) == {a}
        assert np.all(model.ends.toarray()[model.available][:, labels == b].sum(axis=1) > 0)
        available.append(model.available)
    _, kinds = np.unique(np.column_stack([mdp.terminal, *available]), axis=0, return_inverse=True)
    assert induced_abstraction(mdp, options) == gridabs.Abstraction(kinds.ravel())


def test_a_mixed_cluster_has_an_option_to_its_own_end():
    assert [option.name for option in induced_options(grid("S.G"), [[0, 1, 2]])] == ["0 to 0 (goal)"]


def test_options_alone_leave_dead_ends():
    mdp = open_grid(3)
    dash = Option([0], gridabs.solve(mdp).policy, stop=0)
    found = solve_options(mdp, [dash], ground_actions=False)
    assert (found.start_value, found.policy[0]) == (pytest.approx(0.85**3), 0)
    assert np.isnan(found.values[1:8]).all()
    step = Option([0], {0: RIGHT})
    with pytest.raises(InputError, match="no option can start in state 2"):
        solve_options(mdp, [step], ground_actions=False)
    assert solve_options(mdp, [step], ground_actions="fallback").policy[[0, 5]].tolist() == [0, 1 + DOWN]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (Option([0], [LEFT] * 4, stop=0, name="stuck"), r"option 0 \(stuck\): it can never stop .* state 0"),
        (Option([0, 1], [RIGHT, LEFT, -1, -1]), "never stop"),
        (Option([0], np.array([[0, 0, 1, 1], [0, 0, 0, 1], [1, 0, 0, 0], [0] * 4]), {0: 1}), "never stop .* state 1"),
        (Option([0], {0: RIGHT}, stop=0), "state 1, for which its policy has no action"),
        (Option([9], [RIGHT] * 4), "initiation"),
        (Option([0], [9] * 4), "action 9"),
        (Option([0], "right"), "policy"),
        (Option([0], [RIGHT] * 4, stop=[3]), "stop must be"),
        (Option([0], [RIGHT] * 4, stop={1: 2}), "stop must be"),
        (None, "Option"),
    ],
)
def test_a_faulty_option_is_reported(option, message):
    for use in (lambda mdp: multi_time_model(mdp, option), lambda mdp: solve_options(mdp, [option])):
        with pytest.raises(InputError, match=message):
            use(corridor(4))


def test_an_option_that_hardly_ever_stops_has_no_undiscounted_model():
    with pytest.raises(LimitError, match="too unlikely to stop"):
        multi_time_model(corridor(3, gamma=1), Option([0], [LEFT] * 3, stop=1e-30))


def test_an_option_keeps_its_own_arrays():
    policy = np.full(4, RIGHT)
    option = Option(range(4), policy)
    policy[:] = LEFT
    assert multi_time_model(corridor(4), option).reward[0] == pytest.approx(0.85**2)


def test_too_many_options_are_refused():
    with pytest.raises(LimitError, match="options times"):
        induced_options(open_grid(80), None)
