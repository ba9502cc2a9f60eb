"""Rules as providers and as keys; their check, their search and their transfer."""

import json
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

import gridabs
from gridabs import GridAbsError, study
from gridabs.abstraction import quotient, refine
from gridabs.planners import AStar
from gridabs.providers import Repaired, Rule, RuleSearch, Transferred, check_provider
from gridabs.scores import check
from gridabs.sources.pddl import blocksworld
from tests.models import any_model, random_partition
from tests.study.test_report import Page

PLACE = "sorted((row, column))"
ROBOTS = "sorted(row + column)"
HUB = "up[0], sum(up)"
RING = "min(rotations(up) + rotations(up[::-1]))"


@pytest.mark.parametrize(
    ("name", "rule", "clusters"),
    [
        ("Lamps", PLACE, 45),
        ("Robots", ROBOTS, 84),
        ("Robots:count=4", ROBOTS, 165),
        ("SysAdmin", HUB, 16),
        ("SysAdmin:layout=ring", RING, 30),
        ("9x9-perfect", PLACE, 32),
    ],
)
def test_the_reference_rules(name, rule, clusters):
    mdp = gridabs.load(f"GridAbs-{name}")
    found = check(mdp, gridabs.abstract(mdp, f"rule:{rule}"))
    assert (found.clusters, found.is_exact) == (clusters, True)


@pytest.mark.parametrize(
    ("name", "rule", "states", "value"),
    [
        ("Robots:size=6,count=8", ROBOTS, 20_349, 0.0173846),
        ("SysAdmin:count=10", HUB, 20, 167.7519),
        ("SysAdmin:count=10,layout=ring", RING, 78, 164.2534),
        ("Lamps:count=40", PLACE, 45, 0.4632912),
    ],
)
def test_a_world_is_explored_by_its_rule(name, rule, states, value):
    mdp = gridabs.load(f"GridAbs-{name},key={rule}")
    assert (mdp.n_states, mdp.key) == (states, rule)
    assert gridabs.solve(mdp).start_value == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize(("name", "rule"), [("Lamps", "row"), ("Lamps", "0"), ("SysAdmin:layout=ring", "sum(up)")])
def test_a_wrong_rule_is_refused_as_a_key(name, rule):
    with pytest.raises(GridAbsError, match=r"not exact: \w+\(.*\) and \w+\(.*\) have the same key"):
        gridabs.load(f"GridAbs-{name}", key=rule)


class Jugs(NamedTuple):
    litres: tuple
    weather: str


def fill(state, jug):
    if state.litres[jug] == 3:
        return []
    litres = tuple(own + (index == jug) for index, own in enumerate(state.litres))
    return [(0.5, Jugs(litres, weather), -1, sum(litres) == 12) for weather in ("sun", "rain")]


def test_a_step_function_is_explored_by_a_rule():
    start = Jugs((0,) * 4, "sun")
    by_rule = gridabs.explore(start, fill, 4, key=Rule("sorted(litres)"))
    by_function = gridabs.explore(start, fill, 4, key=lambda state: tuple(sorted(state.litres)))
    assert np.array_equal(by_rule.next_state, by_function.next_state)
    assert gridabs.explore(start, fill, 4, key="sorted(litres), weather").n_states == 2 * 34
    for key, words in (("max(litres)", "not exact"), ("sorted(liters)", "did you mean litres")):
        with pytest.raises(GridAbsError, match=words):
            gridabs.explore(start, fill, 4, key=key)
    with pytest.raises(GridAbsError, match="action 4: IndexError"):
        gridabs.explore(start, fill, 5, key="sorted(litres)")


def test_a_rule_works_wherever_a_provider_does():
    check_provider(Rule("row + column"))
    env = gridabs.AbstractionWrapper(gym.make("GridAbs-Lamps"), f"rule:{PLACE}")
    assert env.observation_space.n == 45


def test_some_of_a_problems_variables_are_a_pattern_database():
    mdp = blocksworld.generate(6, seed=1)
    pattern = Rule(", ".join(name for name in mdp.features if name.endswith(("_a", "_b", "_c"))))(mdp)
    guided, blind = AStar().search(mdp, pattern), AStar(heuristic="blind").search(mdp)
    assert len(pattern) < mdp.n_states / 2
    assert len(guided) == len(blind)
    assert guided.expanded < blind.expanded / 2


@pytest.mark.parametrize("seed", range(30))
def test_a_checks_evidence_is_true(seed):
    mdp = any_model(seed)
    grouping = random_partition(mdp, seed) if seed % 3 else gridabs.abstract(mdp, "identity")
    found = check(mdp, grouping)
    score = gridabs.score(mdp, grouping, measures=["value_loss"])
    assert (found.is_exact, found.value_loss) == (score.is_exact, score.value_loss)
    if found.is_exact:
        assert (found.mergeable is None) == (len(refine(mdp, grouping)) == len(grouping) <= len(refine(mdp)))
        if found.mergeable:
            assert [len(set(own.labels[list(found.mergeable)])) for own in (refine(mdp), grouping)] == [1, 2]
        return
    state, other, action = found.counterexample
    assert grouping.labels[state] == grouping.labels[other]
    if action is None:
        assert mdp.terminal[state] != mdp.terminal[other]
    else:
        signature = quotient(mdp, grouping).pair_of
        assert signature[mdp.pair(state, action)] not in signature[mdp.first_pair[other] : mdp.first_pair[other + 1]]


def test_a_check_speaks_in_features():
    mdp = gridabs.load("GridAbs-9x9-partial")
    text = str(check(mdp, Rule(PLACE)(mdp)))
    assert 'It merges (row 8, column 6) and (row 6, column 8), but in the first, "right" leads to column 7' in text
    assert "keeps 0.62 of the value" in text


@pytest.mark.parametrize(
    ("small", "large", "reference"),
    [
        ("Lamps:size=4,count=2", "Lamps", PLACE),
        ("Robots:size=3,count=2", "Robots", ROBOTS),
        ("SysAdmin:count=4", "SysAdmin", HUB),
        ("SysAdmin:count=4,layout=ring", "SysAdmin:layout=ring", RING),
        ("3x3-perfect", "Random:size=30,kind=perfect", PLACE),
        ("9x9-perfect:slip=0.2", "Random:size=100,kind=perfect,slip=0.2", PLACE),
    ],
)
def test_the_search_finds_a_rule_that_carries_over(small, large, reference):
    small, large = gridabs.load(f"GridAbs-{small}"), gridabs.load(f"GridAbs-{large}")
    assert large.n_states >= 10 * small.n_states
    assert len(gridabs.abstract(small, RuleSearch())) <= len(Rule(reference)(small))
    checked = gridabs.abstract(large, Transferred("rule-search", small)).record["checked"]
    assert [(own["states"], own["exact"]) for own in checked] == [(small.n_states, True), (large.n_states, True)]


class Pair(NamedTuple):
    p: object
    q: object


class Four(NamedTuple):
    e: int
    f: int
    g: int
    h: int


def chase(n):
    """On a ring, one token is to catch another that drifts."""

    def step(state, action):
        ahead = [Pair((state.p + 2 * action - 1) % n, (state.q + drift) % n) for drift in (-1, 0, 1)]
        return [(1 / 3, own, own.p == own.q, own.p == own.q) for own in ahead]

    return gridabs.explore(Pair(0, n // 2), step, 2, constants={"n": n})


def machines(n):
    """Like machines, each of which is loaded and then run."""

    def step(state, action):
        def changed(items, value):
            return (*items[:action], value, *items[action + 1 :])

        if not state.p[action]:
            return [(1, Pair(changed(state.p, 1), state.q), 0, False)]
        return [(1, Pair(changed(state.p, 0), changed(state.q, (state.q[action] + 1) % 3)), state.q[action], False)]

    return gridabs.explore(Pair((0,) * n, (0,) * n), step, n)


def balance(n):
    """A cart with a velocity, which is paid in the middle of its rail."""

    def step(state, action):
        velocity = min(max(state.q + action - 1, -2), 2)
        place = min(max(state.p + velocity, 0), 2 * n)
        return [(1, Pair(place, velocity), -abs(place - n), False)]

    return gridabs.explore(Pair(0, 0), step, 3, constants={"n": n})


def couple(n):
    """Two walkers on a long map, each with a place in two numbers of its own."""

    def step(state, action):
        fields = list(state)
        fields[action] = min(fields[action] + 1, (n, 2)[action % 2])
        return [(1, Four(*fields), -1 - action % 2, fields == [n, 2, n, 2])]

    return gridabs.explore(Four(0, 0, 0, 0), step, 4)


def switches(n):
    """A row of switches, of which one flips its neighbours too; and a clock that matters to nothing."""

    def step(state, action):
        ahead = tuple(own ^ (abs(index - action) <= 1) for index, own in enumerate(state.p))
        return [(0.5, Pair(own, (state.q + 1) % 3), sum(own), False) for own in (ahead, (0,) * n)]

    return gridabs.explore(Pair((0,) * n, 0), step, n)


@pytest.mark.parametrize(
    ("world", "small", "large", "share"),
    [
        (chase, 9, 31, 0.07),
        (machines, 2, 4, 0.1),
        (balance, 4, 45, 0.51),
        (couple, 3, 15, 0.52),
        (switches, 4, 9, 0.18),
    ],
)
def test_the_search_knows_no_world(world, small, large, share):
    mdp = world(large)
    carried = gridabs.abstract(mdp, Transferred(RuleSearch(), world(small)))
    assert carried.record["checked"][-1]["exact"], carried.record["rule"]
    assert len(carried) <= share * mdp.n_states, carried.record["rule"]


def test_the_search_says_what_it_could_not_do():
    def note(name):
        return gridabs.abstract(gridabs.load(name), "rule-search").record["note"]

    assert note("GridAbs-9x9-none") == note("Taxi-v4") == "nothing merges"
    assert note("GridAbs-9x9-partial") == "no rule was found that merges anything"
    with pytest.raises(GridAbsError, match="no features"):
        gridabs.abstract(gridabs.MDP.from_outcomes([0], [0], [0], [1], [0]), "rule-search")


def test_a_rule_that_does_not_carry_is_said_not_to():
    carried = Transferred("rule-search", source="GridAbs-SysAdmin:count=3,layout=ring")
    assert gridabs.providers.create(carried.name).name == carried.name
    text = gridabs.evaluate(gridabs.load("GridAbs-SysAdmin:count=5,layout=ring"), [carried], planners=[]).verdicts()
    assert "(8 states), not exact on GridAbs-SysAdmin:count=5,layout=ring (32 states)" in text[carried.name]
    for provider in ("exact", Repaired(Rule("row"))):
        with pytest.raises(GridAbsError, match="gives no rule"):
            gridabs.abstract(gridabs.load("GridAbs-5x5-none"), Transferred(provider, "GridAbs-3x3-none"))


def test_explain(command):
    arguments = "explain", "GridAbs-Robots:size=3,count=2", "--on", "GridAbs-Robots"
    lines = command(*arguments, "--on", "GridAbs-Robots:size=3,count=9").stdout.splitlines()
    assert lines[0] == f"rule: {ROBOTS}"
    assert lines[5].split() == ["GridAbs-Robots", "4,096", "84", "84", "yes", "1.00"]
    assert "too large to check in full. The rule gives 190 clusters" in " ".join(lines)
    wrong = json.loads(command(*arguments, "--provider", "rule:sum(row + column)", "--json").stdout)["checks"][1]
    assert (wrong["is_exact"], list(wrong["counterexample"])) == (False, ["state", "other", "action"])
    assert "nothing merges" in command("explain", "GridAbs-9x9-none").stdout


def test_a_study_sweeps_rules_and_reports_each_with_its_merit(tmp_path):
    providers = [
        {"name": "rule", "text": [PLACE, "row < column"]},
        {"name": "transferred", "provider": "rule-search", "source": "GridAbs-3x3-perfect"},
    ]
    maps = ["GridAbs-5x5-perfect", {"source": "GridAbs-Lamps", "size": 3, "key": "row, column"}]
    study.run(study.plan({"maps": maps, "providers": providers, "planners": []}), tmp_path)
    samples = study.results(tmp_path).samples.query("map == 'GridAbs-5x5-perfect'")
    assert samples["rule"].tolist() == [PLACE, "row < column", PLACE]
    text = Page(study.report(tmp_path).read_text()).text
    assert "exact on GridAbs-3x3-perfect (8 states) and GridAbs-5x5-perfect (20 states), and unchecked" in text
    assert "row < column" in text[text.index("Each distinct rule") :]
