"""Asking a language model for a rule."""

import json
import random
import re

import pytest

import gridabs
from gridabs import study
from gridabs.errors import ProviderError
from gridabs.providers import LLM, BestOf, Rule, Transferred
from gridabs.providers.llm import Prompt
from gridabs.providers.llm.grammar import rule_pattern
from gridabs.sources.pddl import blocksworld
from tests.llm.standin import MODEL, StandIn
from tests.study.support import llm, run

LAMPS = gridabs.load("GridAbs-Lamps:size=4,count=2")


def answer(rule):
    return json.dumps({"rationale": "", "rule": rule})


def asked(server, **options):
    return LLM(MODEL, base_url=server.url, answer_format="rule", **options)


def drawn(tree, rng):
    """A random text that a parsed regular expression matches."""
    text = ""
    for kind, own in tree:
        match kind.name:
            case "LITERAL":
                text += chr(own)
            case "RANGE":
                text += chr(rng.randint(*own))
            case "IN":
                text += drawn([rng.choice(own)], rng)
            case "BRANCH":
                text += drawn(rng.choice(own[1]), rng)
            case "SUBPATTERN":
                text += drawn(own[3], rng)
            case "MAX_REPEAT":
                text += "".join(drawn(own[2], rng) for _ in range(rng.randint(own[0], own[1])))
    return text


@pytest.mark.parametrize("source", ["GridAbs-Lamps:size=2,count=1", "GridAbs-Robots:size=2", "Taxi-v4", "blocks"])
def test_every_text_that_the_schema_allows_is_a_valid_rule(source):
    mdp = blocksworld.generate(4) if source == "blocks" else gridabs.load(source)
    pattern = rule_pattern(mdp)
    tree = re._parser.parse(pattern)
    rng = random.Random(0)
    for _ in range(150):
        text = drawn(tree, rng)
        assert re.fullmatch(pattern, text)
        assert len(Rule(text)(mdp).labels) == mdp.n_states


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("Lamps:size=2", "sorted((row, column))"),
        ("Robots:size=2", "sorted(row + column)"),
        ("SysAdmin:count=3", "up[0], sum(up)"),
        ("SysAdmin:count=3", "min(rotations(up) + rotations(up[::-1]))"),
    ],
)
def test_the_schema_allows_the_reference_rules(name, rule):
    assert re.fullmatch(rule_pattern(gridabs.load(f"GridAbs-{name}")), rule)


def test_the_prompt_does_not_grow_with_the_states():
    small, large = (
        Prompt(answer_format="rule").render(gridabs.load("GridAbs-Random", size=size)) for size in (12, 400)
    )
    assert len(small) < 3500
    assert len(large) == pytest.approx(len(small), rel=0.1)
    taxi = Prompt(answer_format="rule").render(gridabs.load("Taxi-v4"))
    assert "- passenger: a number from 0 to 4, where 0 is" in taxi
    assert "(reward 20; the episode ends)" in taxi


def test_a_model_mends_its_rule_from_the_counterexample():
    def mend(body):
        prompt = body["messages"][-1]["content"]
        if merged := re.search(r"It merges \(row (\d), column (\d).*? and \(row (\d), column (\d)", prompt):
            return answer("row, column" if merged[2] != merged[4] else "row")
        return answer("sorted((row, column))" if "could still merge" in prompt else "row")

    with StandIn(mend) as server:
        found = gridabs.abstract(LAMPS, asked(server, feedback=5))
    assert [own["rule"] for own in found.record["rounds"]] == ["row", "row, column", "sorted((row, column))"]
    assert (found, found.record["aids"]) == (gridabs.abstract(LAMPS), ["feedback 5"])
    assert server.chats[0]["format"]["properties"]["rule"]["pattern"] == rule_pattern(LAMPS)


def test_an_exact_rule_is_not_given_up_for_a_wrong_one():
    with StandIn(answer("row, column"), answer("row")) as server:
        assert gridabs.abstract(LAMPS, asked(server, feedback=1)).record["rule"] == "row, column"


def test_a_rule_that_is_not_valid_is_asked_for_again_and_never_run(tmp_path):
    with (
        StandIn(answer(f"open('{tmp_path}/x', 'w')"), answer("1 // row")) as server,
        pytest.raises(ProviderError) as caught,
    ):
        gridabs.abstract(LAMPS, LLM(MODEL, base_url=server.url, answer_format="any-rule", attempts=2))
    assert caught.value.record["failures"] == ["invalid_rule"] * 2
    assert "pattern" not in server.chats[0]["format"]["properties"]["rule"]
    assert not list(tmp_path.iterdir())


def test_the_best_of_several_rules_is_carried_over():
    with StandIn(answer("row"), answer("sorted((row, column))"), answer("lamp")) as server:
        found = gridabs.abstract(gridabs.load("GridAbs-Lamps"), Transferred(BestOf(asked(server), 3), LAMPS))
    assert (len(found), found.record["aids"]) == (45, ["best of 3 by merit"])
    assert "size = 4" in server.chats[0]["messages"][-1]["content"]


def test_rules_are_swept_beside_lists(tmp_path):
    def reply(body):
        is_rule = "rule" in body["format"]["properties"]
        return answer("sorted((row, column))") if is_rule else '{"rationale": "", "clusters": [[0, 1]]}'

    with StandIn(reply) as server:
        run(tmp_path, providers=llm(server.url, answer_format=["clusters", "rule"], feedback=[0, 1]), planners=[])
    results = study.results(tmp_path / "out")
    assert results.ranking("answer_format")["answer_format"].tolist()[:2] == ["rule", "clusters"]
    assert results.samples["over_chance"].notna().all()
    assert "<code>sorted((row, column))</code>" in study.report(tmp_path / "out").read_text()


@pytest.mark.parametrize("source", ["GridAbs-Lamps", "Taxi-v4", "GridAbs-Random:size=300,kind=perfect"])
def test_a_real_small_model_gives_only_valid_rules(real_model, source):
    """The quality benchmark takes twenty samples of each."""
    mdp = gridabs.load(source)
    provider = LLM(real_model.name, base_url=real_model.url, answer_format="rule", prompt=1, attempts=1)
    for seed in range(3):
        found = gridabs.abstract(mdp, provider, seed=seed)
        assert found == Rule(found.record["rule"])(mdp)
