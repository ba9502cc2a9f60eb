"""One grammar names maps, providers and planners, and what is printed can be typed back."""

import random

import pytest

import gridabs
from gridabs import GridAbsError, planners, providers, study
from gridabs.plugins import Spec, name_of
from gridabs.providers.asking import registry

MAP = gridabs.load("GridAbs-3x3-perfect")
AWKWARD_VALUES = [
    0,
    -3,
    1e-9,
    True,
    None,
    "",
    "3",
    "true",
    "a,b",
    "a,b=c",
    "x)",
    '"',
    "[",
    "[::1]:80",
    [1, "a)"],
    {"k": 1},
]


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("exact", Spec("exact")),
        ("random:3", Spec("random", argument="3")),
        ("random:clusters=3", Spec("random", {"clusters": 3})),
        (
            "llm:llama3:8b,base_url=me:a,b@box,prompt=4",
            Spec("llm", {"base_url": "me:a,b@box", "prompt": 4}, argument="llama3:8b"),
        ),
        ("repaired:random,matching=onto", Spec("repaired", {"matching": "onto"}, Spec("random"))),
        ("repaired:random,clusters=2", Spec("repaired", {}, Spec("random", {"clusters": 2}))),
        ("repaired:(exact:matching=same)", Spec("repaired", {}, Spec("exact", {"matching": "same"}))),
        (
            "repaired:best-of:random,n=2,clusters=3,matching=onto",
            Spec("repaired", {"matching": "onto"}, Spec("best-of", {"n": 2}, Spec("random", {"clusters": 3}))),
        ),
    ],
)
def test_parsing(text, spec):
    assert registry.parse(text) == spec


def random_spec(rng, depth):
    if depth and rng.random() < 0.7:
        options = {"matching": rng.choice(AWKWARD_VALUES)} if rng.random() < 0.5 else {}
        return Spec("repaired", options, random_spec(rng, depth - 1))
    options = {key: rng.choice(AWKWARD_VALUES) for key in rng.sample(["matching", "a", "b"], rng.randint(0, 3))}
    return Spec("llm", options, argument=rng.choice(["", "m", "m:7b"]))


def test_any_spec_is_read_back_from_its_text():
    rng = random.Random(0)
    for _ in range(500):
        spec = random_spec(rng, depth=3)
        assert registry.parse(str(spec)) == spec


@pytest.mark.parametrize(
    "provider",
    [
        providers.Exact("onto"),
        providers.Random(3),
        providers.Irrelevance("q_star", epsilon=0.1),
        providers.Metric(clusters=3),
        providers.Repaired(providers.Random(2), "onto"),
        providers.Repaired(providers.Exact("same")),
        providers.Repaired(providers.BestOf(providers.Random(3), 4, "value_loss")),
        providers.LLM("m:7b", prompt=3, answer_format="labels", feedback=2, temperature=0.5),
    ],
    ids=name_of,
)
def test_a_providers_name_makes_the_same_provider(provider):
    assert providers.create(name_of(provider)).description == provider.description


def test_a_name_means_the_same_everywhere(command, tmp_path):
    name = "repaired:random,clusters=1,matching=onto"
    source = "GridAbs-3x3-perfect:slip=0.2"
    mdp = gridabs.load("GridAbs-3x3-perfect", slip=0.2)
    expected = gridabs.abstract(mdp, providers.Exact("onto"))
    assert gridabs.load(source).probability.tolist() == mdp.probability.tolist()
    assert gridabs.abstract(mdp, name) == expected

    done = command("evaluate", source, "--provider", name, "--planner", "mcts:4,depth=2", "--episodes", 2)
    row = next(line for line in done.stdout.splitlines() if line.startswith(name))
    assert row.split()[1] == str(len(expected))
    assert repr(planners.MCTS(4, depth=2)) in done.stdout

    study.run(study.plan({"maps": source, "providers": name, "planners": []}), tmp_path / "out")
    results = study.results(tmp_path / "out")
    assert results.abstraction(results.samples["grouping"][0]) == expected
    assert not results.mdp(source).deterministic


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repaired:(random", "never closed"),
        ("repaired:(random)x", "after a closing bracket"),
        ("repaired:" * 50 + "random", "at most 16 deep"),
        ("repaired:random,matchin=onto", "matchin"),
    ],
)
def test_faulty_names(text, message):
    with pytest.raises(GridAbsError, match=message):
        gridabs.abstract(MAP, text)
