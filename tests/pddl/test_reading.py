import pickle

import gymnasium as gym
import numpy as np
import pytest

import gridabs
from gridabs.envs import blocksworld
from gridabs.errors import LimitError
from gridabs.features.facts import count_unmet
from gridabs.planners import AStar
from gridabs.sources.pddl import from_pddl
from gridabs.study.packing import pack, unpack

FERRY = """
; no requirements are declared
(define (domain trips)
  (:types car bike - vehicle vehicle town)
  (:constants home - town)
  (:predicates (at ?v - vehicle ?t - town) (road ?a ?b - town) (broken ?v - vehicle) (rested))
  (:action drive :parameters (?v - vehicle ?a ?b - town)
    :precondition (and (at ?v ?a) (road ?a ?b) (not (= ?a ?b)) (not (broken ?v)))
    :effect (and (not (at ?v ?a)) (at ?v ?b)))
  (:action crash :parameters (?v - car) :precondition (at ?v home) :effect (broken ?v))
  (:action rest :parameters () :effect (and (not (rested)) (rested))))
"""
TRIP = """(define (problem trip) (:domain trips) (:objects c - car b - bike mill sea - town)
  (:init (at c home) (at b home) (road home mill) (road mill mill) (road mill sea))
  (:goal (and (at c sea) (rested) (road home mill))))"""


def towers_problem(init, goal, objects="a b c d"):
    return f"(define (problem p) (:domain blocksworld) (:objects {objects} - block) (:init {init}) (:goal {goal}))"


def test_types_constants_negation_and_equality():
    mdp = from_pddl(TRIP, FERRY)
    first = {mdp.action_names[action] for action in mdp.actions(0)}
    assert first == {"(crash c)", "(drive b home mill)", "(drive c home mill)", "(rest)"}
    assert "(drive c mill mill)" not in mdp.action_names
    assert {"(at c home)", "(road mill sea)"} <= set(mdp.facts[0])
    assert sorted(mdp.action_names[a] for a in AStar().search(mdp).actions) == [
        "(drive c home mill)",
        "(drive c mill sea)",
        "(rest)",
    ]
    broken = [state for state in range(mdp.n_states) if "(broken c)" in mdp.facts[state]]
    assert broken and np.all(mdp.steps_to(mdp.goal)[broken] == -1)


@pytest.mark.parametrize("seed", range(5))
def test_moves_match_a_naive_blocksworld(seed):
    mdp = blocksworld.generate(4, seed=seed)
    assert len(set(map(frozenset, mdp.facts))) == mdp.n_states
    for state in range(mdp.n_states):
        true = {tuple(fact[1:-1].split()) for fact in mdp.facts[state]}
        assert mdp.goal[state] == (set(mdp.goal_facts) <= set(mdp.facts[state]))
        clear = [fact[1] for fact in true if fact[0] == "clear"]
        moves = len(clear) if ("hand-empty",) in true else len(clear) + 1
        assert len(mdp.actions(state)) == (0 if mdp.goal[state] else moves)
        for action in mdp.actions(state):
            verb, block, *below = mdp.action_names[action][1:-1].split()
            after = {tuple(fact[1:-1].split()) for fact in mdp.facts[mdp.outcomes(state, action)[0][1]]}
            placed = {("hand-empty",), ("clear", block), ("on", block, *below) if below else ("on-table", block)}
            held = {("holding", block), *(("clear", other) for other in below)}
            assert (true - after, after - true) == ((placed, held) if verb.startswith("lift") else (held, placed))
    assert np.array_equal(count_unmet(mdp.facts, mdp.goal_facts), count_unmet(list(mdp.facts), mdp.goal_facts))


def test_a_star_is_optimal_on_planbench(planbench):
    for mdp, length in planbench:
        for grouping in (None, gridabs.abstract(mdp, "exact"), gridabs.abstract(mdp, "random")):
            assert AStar().search(mdp, grouping).cost == length


def test_exact_abstraction_merges_interchangeable_blocks():
    table = "(hand-empty) " + " ".join(f"(on-table {block}) (clear {block})" for block in "abcd")
    mdp = from_pddl(towers_problem(table, "(on a b)"), blocksworld.DOMAIN)
    labels = gridabs.abstract(mdp, "exact").labels
    label = {frozenset(facts): labels[state] for state, facts in enumerate(mdp.facts)}
    swap = {" c": " d", " d": " c"}
    for facts, cluster in label.items():
        swapped = frozenset("".join(swap.get(f[i : i + 2], f[i : i + 2])[1:] for i in range(len(f) - 1)) for f in facts)
        assert label[frozenset("(" + fact for fact in swapped)] == cluster
    assert labels.max() + 1 < 0.7 * mdp.n_states


def test_files_load_as_people_save_them(tmp_path):
    clean = blocksworld.generate(3)
    (tmp_path / "domain.pddl").write_text(blocksworld.DOMAIN.upper(), "utf-8-sig", newline="\r\n")
    (tmp_path / "p.pddl").write_text("; café (when\n" + blocksworld.problem(3).title(), "cp1252")
    for options in ({}, {"domain": tmp_path / "domain.pddl"}):
        mdp = gridabs.load(tmp_path / "p.pddl", **options)
        assert list(mdp.facts) == list(clean.facts) and np.array_equal(mdp.next_state, clean.next_state)
    assert list(pickle.loads(pickle.dumps(mdp)).facts) == list(clean.facts)


def test_a_problem_is_an_environment_with_a_mask():
    mdp = blocksworld.generate(4)
    env = gym.make("GridAbs", map=mdp)
    state, info = env.reset(seed=0)
    for action in AStar().search(mdp).actions:
        assert np.array_equal(np.flatnonzero(info["action_mask"]), mdp.actions(state))
        state, reward, terminated, _, info = env.step(action)
    assert terminated and reward == 1


def test_a_problem_that_starts_solved():
    mdp = from_pddl(towers_problem("(on a b)", "(on a b)"), blocksworld.DOMAIN)
    assert len(AStar().search(mdp)) == 0
    assert gridabs.evaluate(mdp, planners=["mcts"])["exact"].episodes["mcts"].solved.all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (":effect (broken ?v)", ":effect (increase (fuel) 1)", r"line 10 .*\(increase \.\.\.\): numeric fluents"),
        ("(at ?v home) :", "(> (fuel) 1) :", "numeric fluents"),
        ("(at ?v home) :", "(= (fuel) 1) :", "numeric fluents"),
        (":effect (broken ?v)", ":effect (when (rested) (increase (total-cost) 1))", "depend on the state"),
        (":effect (broken ?v)", ":effect (increase (total-cost) (fule ?v))", "unknown function 'fule'"),
        (":effect (broken ?v)", ":effect (increase (total-cost) -1)", "at least 0"),
        (":effect (broken ?v)", ":effect (probabilistic 0.7 (rested) 0.4 (and))", "sum to 1.1"),
        (":effect (broken ?v)", ":efect (broken ?v)", "did you mean :effect"),
        ("(:action crash", "(:durative-action crash", "durative"),
        ("(:action crash", "(:constraints (always (rested))) (:action crash", "constraints"),
        ("(:action crash", "(:action (crash", r"line 10 of the domain: .*still open at \(:action, in line 11"),
        ("(:action crash", ") (:action crash", "never opened"),
        ("(rested))))\n", "(rested\n", "line 11 of the domain: .*never closed"),
        ("(at c home) (at b", "(at 5 (rested)) (at b", "timed initial"),
        ("(at c home) (at b", "(oneof (at c home) (at c sea)) (at b", "uncertain initial"),
        ("(:goal", "(:metric minimize (fuel)) (:goal", "numeric metrics"),
        ("mill sea - town", "mill sea - town home - car", "home is declared as town, and again as car"),
        ("mill sea - town", "mill séa - town", "line 1 of the problem: 'séa'"),
        ("(at ?v home) :", "(imply (rested)) :", "line 10 of the domain: the translator says: 'imply' expects"),
        (":effect (broken ?v)", ":effect (broken ?w)", r"line 10 of the domain: unknown name '\?w'"),
        ("(at b home)", "(at d home)", "line 2 of the problem: unknown name 'd'"),
        ("(at c sea)", "(at c see)", "line 3 of the problem: .*did you mean sea"),
        ("(at c sea)", "(att c sea)", "did you mean at"),
        ("(at c sea)", "(at c)", "takes 2 arguments"),
        ("(at c sea)", "((at c sea))", "line 3 of the problem: .*brackets too many"),
        ("(at ?v home) :", "(at (?v) home) :", "line 10 of the domain: .*brackets too many"),
        ("(at b home)", "(at b home) (not (at b home))", "line 2 of the problem: .*both true and false"),
        ("(at ?v ?b)))", "(at ?v ?b) (= ?a ?b)))", "line 9 of the domain: .*not an effect"),
        ("(:action crash", "(:derived (broken ?v) (rested)) (:action crash", "in effect of action 'crash'"),
        ("b - bike", "b - bikes", "did you mean bike"),
        ("(:domain trips)", "(:domain other)", "for the domain other"),
    ],
)
def test_faults_are_named(old, new, message):
    with pytest.raises(gridabs.GridAbsError, match=message) as caught:
        from_pddl(TRIP.replace(old, new), FERRY.replace(old, new))
    assert not {"\n", "@"} & set(str(caught.value))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("vehicle town)", "vehicle town - object car - vehicle)"),
        ("vehicle town)", "vehicle town - object car - thing)"),
        ("vehicle vehicle town)", "vehicle town)"),
        ("(:action drive", "(:functions) (:action drive"),
        (":effect (broken ?v)", ":effect (and (and (broken ?v)) (and))"),
        ("rest :parameters ()", "rest"),
        ("(?v - vehicle ?a", "(?v -(either car bike)?a"),
        ("b - bike", "b -bike home - town"),
        ("(:domain trips)", "(:domain trips) (:requirements :unheard-of)"),
        ("(:goal", "(:metric minimize (total-time)) (:goal"),
        ("(rested))))\n", "(rested)))\n"),
        ("(define", '(in-package "PDDL") (define'),
        ("broken", "assign"),
        ("mill", "1"),
        ("crash", "walk-0.5"),
        ("drive", "goal"),
    ],
)
def test_other_ways_of_writing_the_same(old, new):
    clean = from_pddl(TRIP, FERRY)
    mdp = from_pddl(TRIP.replace(old, new), FERRY.replace(old, new))
    assert sorted(mdp.action_names) == sorted(name.replace(old, new) for name in clean.action_names)
    assert sorted(map(sorted, mdp.facts)) == sorted(sorted(f.replace(old, new) for f in own) for own in clean.facts)


def test_the_goal_may_come_first_and_the_domain_may_be_found(tmp_path):
    problem = """(define (problem p) (:domain trips) (:objects c - car sea - town)
      (:goal (not (at c home))) (:init (at c home) (road home sea)))"""
    for name, text in {"a/p1.pddl": problem, "a/p1-domain.pddl": FERRY, "b/p.pddl": problem, "b.pddl": FERRY}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "both.pddl").write_text(FERRY + problem)
    for name in ("a/p1.pddl", "b/p.pddl", "both.pddl"):
        assert AStar().search(gridabs.load(tmp_path / name)).cost == 1


def test_features_are_the_variables():
    mdp = from_pddl(TRIP, FERRY)
    assert set(mdp.features) == {"at_b", "at_c", "broken_c", "rested"}
    for model in (mdp, pickle.loads(pickle.dumps(mdp)), unpack(pack(mdp))):
        for state, facts in enumerate(mdp.facts):
            assert model.features.value_names["at_c"][model.features["at_c"][state]] in facts
            assert model.features["rested"][state] == ("(rested)" in facts)


@pytest.mark.parametrize("goal", ["(at c island)", "(and (at c sea) (at c mill))", "(road sea home)"])
def test_an_unsolvable_problem_is_called_so(goal, command, tmp_path):
    problem = TRIP.replace("(at c sea)", goal).replace("mill sea -", "mill sea island -")
    mdp = from_pddl(problem, FERRY)
    assert (mdp.n_states, mdp.caveats) == (4 * 3 * 2, ["unsolvable"])
    with pytest.raises(gridabs.GridAbsError, match="unsolvable"):
        AStar().search(mdp)
    (tmp_path / "p.pddl").write_text(FERRY + problem)
    done = command("plan", "p.pddl", "--out", "p.plan")
    assert (done.returncode, done.stdout, (tmp_path / "p.plan").exists()) == (1, "", False)
    assert "trip is unsolvable" in done.stderr


def test_the_translator_is_held_to_its_limits():
    huge = blocksworld.problem(2).replace("a b -", f"a b {' '.join(f'b{i}' for i in range(999))} -")
    huge = huge.replace("(:init", f"(:init {' '.join(f'(clear b{i}) (on-table b{i})' for i in range(999))}")
    with pytest.raises(LimitError, match="raise time_limit"):
        from_pddl(huge, blocksworld.DOMAIN, time_limit=0.3)
    with pytest.raises(LimitError, match="raise memory_limit"):
        from_pddl(huge, blocksworld.DOMAIN, memory_limit=100_000_000)


def test_too_many_states_are_refused():
    with pytest.raises(LimitError, match="1,000,000 states"):
        blocksworld.generate(26)


@pytest.mark.parametrize("types", ["", "(:types t)", "(:types t - object)", "(:types object t)"])
def test_the_built_in_type_object(types):
    domain = f"""(define (domain d) {types} (:constants c - object) (:predicates (seen ?x - object))
      (:action look :parameters (?x - object) :precondition () :effect (seen ?x)))"""
    problem = f"(define (problem p) (:domain d) (:objects a - object b {'- t' * bool(types)}) (:init) (:goal (seen b)))"
    assert from_pddl(problem, domain).action_names == ("(look a)", "(look b)", "(look c)")


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("(:action @goal :effect (p))", "'@goal' has a character that PDDL does not allow"),
        ("(:derived (p) (not (p)))", "^the domain: a derived predicate depends on its own negation$"),
    ],
)
def test_domains_that_mean_nothing(section, message):
    with pytest.raises(gridabs.GridAbsError, match=message):
        from_pddl("(define (problem p) (:goal (p)))", f"(define (domain d) (:predicates (p)) {section})")
