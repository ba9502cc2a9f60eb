"""Models against a plain interpreter, closed forms, and the competitions' problems."""

import json
import random
from collections import defaultdict
from itertools import product

import numpy as np
import pytest

import gridabs
from gridabs.planners import AStar
from gridabs.solving import sure_policy
from gridabs.sources.pddl import from_pddl
from tests.models import random_mdp

OBJECTS = ["a", "b"]
BASIC = [("p",), ("q", "a"), ("q", "b"), ("r", "a"), ("r", "b")]


def text(form):
    return f"({' '.join(map(text, form))})" if isinstance(form, tuple) else str(form)


def atom(rng, terms, predicates="pqqrr"):
    predicate = rng.choice(predicates)
    return (predicate,) if predicate == "p" else (predicate, rng.choice(terms))


def condition(rng, terms, depth, predicates="pqqrrde"):
    kind = rng.choice(["atom", "not", "and", "or", "imply", "forall", "exists"]) if depth else "atom"
    if kind in ("forall", "exists"):
        return kind, (f"?v{depth}",), condition(rng, [*terms, f"?v{depth}"], depth - 1, predicates)
    if kind == "atom":
        return atom(rng, terms, predicates)
    return kind, *(condition(rng, terms, depth - 1, predicates) for _ in range(1 if kind == "not" else 2))


def effect(rng, terms, depth, kinds):
    kind = rng.choice(kinds) if depth else rng.choice(["add", "not"])
    if kind in ("add", "not"):
        return atom(rng, terms) if kind == "add" else ("not", atom(rng, terms))
    if kind == "forall":
        return kind, (f"?w{depth}",), effect(rng, [*terms, f"?w{depth}"], depth - 1, kinds)
    one, other = (effect(rng, terms, depth - 1, kinds) for _ in range(2))
    parts = {"when": (condition(rng, terms, 1), one), "probabilistic": (0.25, one, 0.5, other)}
    return kind, *parts.get(kind, (one, other))


def holds(form, true, names):
    kind, *parts = form
    if kind in ("forall", "exists"):
        return (all if kind == "forall" else any)(holds(parts[1], true, names | {parts[0][0]: x}) for x in OBJECTS)
    if kind not in ("not", "and", "or", "imply"):
        return tuple(names.get(word, word) for word in form) in true
    values = [holds(part, true, names) for part in parts]
    return {"not": not values[0], "and": all(values), "or": any(values), "imply": values[0] <= values[-1]}[kind]


def happenings(form, true, names):
    """Each with its probability, and the (fact, truth) that it sets."""
    kind, *parts = form
    if kind == "when":
        return happenings(parts[1], true, names) if holds(parts[0], true, names) else [(1, [])]
    if kind in ("oneof", "probabilistic"):
        branches = [(0.5, part) for part in parts] if kind == "oneof" else [parts[:2], parts[2:], (0.25, ("and",))]
        return [(p * q, changes) for p, part in branches for q, changes in happenings(part, true, names)]
    if kind in ("and", "forall"):
        if kind == "and":
            each = [happenings(part, true, names) for part in parts]
        else:
            each = [happenings(parts[1], true, names | {parts[0][0]: x}) for x in OBJECTS]
        return [(np.prod([p for p, _ in own]), [c for _, cs in own for c in cs]) for own in product(*each)]
    fact = parts[0] if kind == "not" else form
    return [(1, [(tuple(names.get(word, word) for word in fact), kind != "not")])]


@pytest.mark.parametrize("seed", range(60))
def test_random_problems_match_a_plain_interpreter(seed):
    rng = random.Random(seed)
    terms = [*OBJECTS, "?x"]
    kinds = ["and", "and", "when", "forall", "add", *(["oneof", "probabilistic"] if seed % 2 else [])]
    actions = {f"act{n}": (condition(rng, terms, 2), effect(rng, terms, 2, kinds)) for n in range(5)}
    rules = {
        "d": ("or", condition(rng, terms, 1, "pqr"), ("and", atom(rng, terms, "d"), atom(rng, terms))),
        "e": condition(rng, terms, 2, "pqrd"),
    }
    start = frozenset(rng.sample(BASIC, 2))
    goal = ("and", *(condition(rng, OBJECTS, rng.randrange(3)) for _ in range(3)))
    domain = "(define (domain d) (:constants a b) (:predicates (p) (q ?x) (r ?x) (d ?x) (e ?x))"
    domain += "".join(text((":derived", (name, "?x"), body)) for name, body in rules.items())
    for name, (precondition, result) in actions.items():
        domain += text((":action", name, ":parameters (?x) :precondition", precondition, ":effect", result))
    mdp = from_pddl(f"(define (problem p) {text((':init', *start))} (:goal {text(goal)}))", domain + ")")

    states = [frozenset(tuple(fact[1:-1].split()) for fact in facts) for facts in mdp.facts]
    assert (states[0], len(set(states))) == (start, mdp.n_states)
    for state, basic in enumerate(states):
        true = set(basic)
        for name in "ddde":
            true |= {(name, x) for x in OBJECTS if holds(rules[name], true, {"?x": x})}
        assert mdp.goal[state] == holds(goal, true, {})
        expected = defaultdict(float)
        for (name, (precondition, result)), x in product(actions.items(), OBJECTS):
            if not mdp.goal[state] and holds(precondition, true, {"?x": x}):
                for chance, changes in happenings(result, true, {"?x": x}):
                    after = basic - {fact for fact, _ in changes} | {fact for fact, is_true in changes if is_true}
                    expected[f"({name} {x})", states.index(after)] += chance
        found = {
            (mdp.action_names[action], target): chance
            for action in mdp.actions(state)
            for chance, target, _ in mdp.outcomes(state, action)
        }
        assert found == pytest.approx(expected)


def small(effect, goal="(won)", metric="", **options):
    domain = f"""(define (domain d) (:constants a b c) (:predicates (won) (lost) (lit ?x))
      (:action try :precondition (not (lost)) :effect {effect}))"""
    return from_pddl(f"(define (problem p) (:init) (:goal {goal}) {metric})", domain, **options)


@pytest.mark.parametrize(
    ("effect", "win", "lose"),
    [
        ("(probabilistic 0.3 (won))", 0.3, 0),
        ("(probabilistic 1/5 (won) .1 (lost) 0 (lit a))", 0.2, 0.1),
        ("(oneof (won) (won) (lost) (and))", 0.5, 0.25),
        ("(probabilistic 0.5 (oneof (won) (lost)))", 0.25, 0.25),
        ("(and (probabilistic 0.5 (won)) (probabilistic 0.2 (lost)))", 0.5, 0.1),
        ("(and (lost) (probabilistic 0.333333 (won) 0.333333 (won) 0.333333 (won)))", 1, 0),
        ("(and (lost) (probabilistic 0.999999 (won)))", 0.999999, 0.000001),
    ],
)
def test_closed_forms(effect, win, lose):
    mdp = small(effect, gamma=0.9)
    assert gridabs.solve(mdp).start_value == pytest.approx(win / (1 - 0.9 * (1 - win - lose)), rel=1e-9)
    assert (sure_policy(mdp) is not None) == (lose == 0)


def test_each_object_has_a_draw_of_its_own():
    mdp = small("(and (lost) (forall (?x) (probabilistic 0.5 (lit ?x))))", "(forall (?x) (lit ?x))")
    assert gridabs.solve(mdp).start_value == 1 / 8


@pytest.mark.parametrize(
    ("cost", "metric"),
    [
        ("increase (total-cost)", "(:metric minimize (total-cost))"),
        ("decrease (reward)", "(:metric maximize (reward))"),
    ],
)
def test_step_cost_is_charged_for_each_unit_of_cost(cost, metric):
    effect = f"(and ({cost} 1) ({cost} 0.5) (probabilistic 0.25 (and (won) ({cost} 2))))"
    mdp = small(effect, metric=metric, gamma=1, step_cost=0.1)
    assert mdp.cost.tolist() == [2]
    assert gridabs.solve(mdp).start_value == pytest.approx(1 - 0.1 * (4 * 1.5 + 2))
    assert small(effect).cost is None


@pytest.mark.parametrize("seed", range(40))
def test_a_policy_is_sure_where_the_chance_of_a_goal_is_1(seed):
    mdp = random_mdp(seed)
    chance = mdp.goal.astype(float)
    for _ in range(3000):
        ahead = np.add.reduceat(mdp.probability * chance[mdp.next_state], mdp.first_outcome[:-1])
        np.maximum.at(chance, mdp.pair_state, np.where(mdp.terminal[mdp.pair_state], 0, ahead))
    policy = sure_policy(mdp)
    assert (policy is not None) == (chance @ mdp.start > 1 - 1e-9)
    if policy is not None:
        assert np.array_equal((policy >= 0) | mdp.goal, chance > 1 - 1e-9)
        played = mdp.action == policy[mdp.pair_state]
        steps = mdp.steps_to(mdp.goal, played)
        assert np.all(steps[policy >= 0] > 0)
        assert np.all(steps[mdp.next_state[np.repeat(played, np.diff(mdp.first_outcome))]] >= 0)


ROADS = """(define (domain roads) (:predicates (at ?t)) (:functions (total-cost) (toll ?a ?b) - number)
  (:action go :parameters (?a ?b) :precondition (at ?a)
    :effect (and (not (at ?a)) (at ?b) (increase (total-cost) (toll ?a ?b)))))"""


JOURNEY = """(define (problem far) (:objects a b c) (:init (at a) (= (total-cost) 0) (= (toll a b) 1) (= (toll b c) 1)
  (= (toll a c) 5)) (:goal (at c)) (:metric minimize (total-cost)))"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(toll a b)", "(tol a b)", "line 1 of the problem: .*did you mean toll"),
        ("(toll a b)", "(toll a bb)", "unknown name 'bb'"),
        ("(toll a b)", "(toll a)", "toll takes 2 arguments, not 1"),
        ("(toll ?a ?b))", "(toll ?b))", "line 3 of the domain: toll takes 2 arguments, not 1"),
    ],
)
def test_a_mistyped_cost_does_not_bar_its_action(old, new, message):
    with pytest.raises(gridabs.GridAbsError, match=message):
        from_pddl(JOURNEY.replace(old, new), ROADS.replace(old, new))


def test_a_function_without_arguments_needs_no_brackets():
    problem = (
        "(define (problem p) (:objects a b) (:init (at a) (= toll 3)) (:goal (at b)) (:metric minimize total-cost))"
    )
    assert AStar().search(from_pddl(problem, ROADS.replace("(toll ?a ?b)", "(toll)"))).cost == 3


def test_moves_count_where_only_the_goal_has_a_reward():
    mdp = small("(probabilistic 0.25 (won))", metric="(:metric maximize (reward))", gamma=1, step_cost=0.1)
    assert mdp.cost is None
    assert gridabs.solve(mdp).start_value == pytest.approx(0.6)


def test_a_heuristic_that_rules_out_every_way_is_blamed():
    mdp = from_pddl(JOURNEY, ROADS)
    for heuristic in (np.full(mdp.n_states, np.inf), lambda state: np.inf):
        with pytest.raises(gridabs.GridAbsError, match="the heuristic is infinite"):
            AStar(heuristic).search(mdp)


def test_a_heuristic_may_read_a_mask():
    mdp = from_pddl(JOURNEY, ROADS)
    assert AStar(lambda state: ~mdp.goal[state]).search(mdp).cost == 2


def test_the_cheapest_plan_is_written_however_long_it_is(command, tmp_path):
    towns = [f"t{n}" for n in range(61)]
    tolls = " ".join(f"(= (toll t{n} t{n + 1}) 0.5)" for n in range(60))
    (tmp_path / "p.pddl").write_text(
        f"""{ROADS} (define (problem far) (:objects {" ".join(towns)}) (:init (at t0) (= (toll t0 t60) 31) {tolls})
        (:goal (at t60)) (:metric minimize (total-cost)))"""
    )
    assert "in 60 moves at the cost 30:" in command("plan", "p.pddl", "--out", "plans/sas_plan").stdout
    expected = [*(f"(go t{n} t{n + 1})" for n in range(60)), "; cost = 30 (general cost)"]
    assert (tmp_path / "plans/sas_plan").read_text().splitlines() == expected
    assert gridabs.play(gridabs.load(tmp_path / "p.pddl"), "astar", episodes=1).solved.all()
    assert "would replace" in command("plan", "p.pddl", "--out", "p.pddl").stderr


def test_the_command_says_whether_a_policy_is_sure(command, tmp_path):
    for other, answer in (("(and)", "Some"), ("(lost)", "No")):
        (tmp_path / "p.pddl").write_text(
            f"""(define (domain d) (:predicates (won) (lost))
            (:action try :precondition (not (lost)) :effect (oneof (won) {other})))
            (define (problem p) (:goal (won)))"""
        )
        assert f"{answer} policy is sure to reach a goal." in command("plan", "p.pddl").stdout
    assert "no list of them is a plan" in command("plan", "p.pddl", "--out", "p.plan").stderr


@pytest.mark.parametrize("index", range(26))
def test_the_competitions_problems(reference_data, index):
    row = json.loads((reference_data / "ipc/expected.jsonl").read_text().splitlines()[index])
    mdp = gridabs.load(reference_data / "ipc" / row["name"] / "problem.pddl")
    assert (mdp.n_states, AStar().search(mdp).cost) == (row["states"], row["cost"])
    assert (mdp.cost is not None) == row["action_costs"]
    if mdp.n_states < 100_000:
        for provider in ("exact", "random", f"rule:{', '.join(list(mdp.features)[::2])}"):
            assert AStar().search(mdp, gridabs.abstract(mdp, provider)).cost == row["cost"]
