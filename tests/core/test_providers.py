import pickle
import subprocess
import sys

import numpy as np
import pytest

import gridabs
from gridabs import Abstraction, GridAbsError, providers
from gridabs.plugins import Registry, name_of

MAP = gridabs.load("GridAbs-3x3-perfect")


def pairs(mdp, rng):
    return [[0, 1], *([state] for state in range(2, mdp.n_states))]


def test_an_abstraction_is_its_partition_alone():
    given = Abstraction.from_clusters([{3, 1}, [], np.array([2, 0])], 4, record={"by": "hand"})
    assert given.clusters == [[0, 2], [1, 3]] and given.labels.tolist() == [0, 1, 0, 1] and len(given) == 2
    assert {given} == {Abstraction([10**12, -4, 10**12, -4])}
    assert pickle.loads(pickle.dumps(given)).record == {"by": "hand"}


def test_every_way_to_name_a_provider():
    expected = Abstraction([0, 0, 1, 2, 3, 4, 5, 6])
    for provider in (pairs, f"{__name__}:pairs", pairs(MAP, None), expected):
        assert gridabs.abstract(MAP, provider) == expected
    assert len(gridabs.abstract(MAP, "identity")) == len(gridabs.abstract(MAP, "exact:same")) == 8


def test_random_is_seeded_and_as_coarse_as_exact():
    samples = [gridabs.abstract(MAP, "random", seed=seed) for seed in range(20)]
    assert {len(sample) for sample in samples} == {5} and len(set(samples)) > 15
    assert samples[3] == gridabs.abstract(MAP, providers.Random(), seed=3)
    assert len(gridabs.abstract(MAP, "random:2")) == len(gridabs.abstract(MAP, "random:clusters=2")) == 2


def test_a_module_goes_before_an_installed_name(monkeypatch):
    monkeypatch.setattr(Registry, "targets", lambda self: {__name__: "gridabs.providers:Random"})
    assert providers.create(f"{__name__}:pairs") is pairs
    assert providers.create(f"{__name__}:3") == providers.Random(3)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([[0, 1, 2, 3], [4, 5]], "missing: 6, 7"),
        ([[0, 1, 2, 3], [3, 4, 5, 6]], "missing: 7; repeated: 3"),
        ([list(range(8)), [-1, 10**30]], "out of range: -1, 1000"),
        ([[0.0], list(range(1, 8))], "whole numbers, not 0.0"),
        ([[False, True], list(range(2, 8))], "whole numbers"),
        ([0, 0, 1, 1, 2, 2, 3, 3], r"Abstraction\(labels\)"),
        ("01234567", "lists of states"),
        ([], "missing: 0, 1"),
        (None, "None"),
        (Abstraction([0, 1]), "has 2 states"),
    ],
)
def test_bad_output_names_the_provider_and_the_states(answer, message):
    def sloppy(mdp, rng):
        return answer

    with pytest.raises(ValueError, match=f"provider sloppy .*{message}") as caught:
        gridabs.abstract(MAP, sloppy)
    assert isinstance(caught.value, GridAbsError)


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        ("exatc", "did you mean exact"),
        ("lmm:llama3", "did you mean llm"),
        ("exact:into", "did you mean onto"),
        ("random:0", "clusters must be"),
        ("random:9", "from 1 to 8"),
        ("identity:3", "too many"),
        (f"{__name__}:nothing", "no attribute"),
        (providers.Exact, "is a class"),
        (lambda mdp, rng: 1 / 0, r"raised ZeroDivisionError.*test_providers.py, line \d+"),
        (lambda mdp, rng: Abstraction(mdp.start), "provider <lambda> raised InputError: labels"),
    ],
)
def test_bad_providers(provider, message):
    with pytest.raises(GridAbsError, match=message):
        gridabs.abstract(MAP, provider)


def test_importing_gridabs_loads_no_heavy_library():
    heavy = {"scipy", "pydantic", "langchain_core", "matplotlib", "pandas", "rich", "typer", "yaml", "lark"}
    script = "import sys, gridabs; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "gridabs._core" in loaded and not heavy.intersection(loaded)


@pytest.mark.parametrize("scheme", ["", "http://"])
def test_a_typed_password_stays_out_of_names(scheme):
    assert name_of(f"llm:model=m,base_url={scheme}me:secret@box") == f"llm:model=m,base_url={scheme}box"


def test_typed_options():
    with pytest.raises(GridAbsError, match="clusters of random is given twice"):
        providers.create("random:clusters=2", clusters=3)
    with pytest.raises(GridAbsError, match="given twice"):
        providers.create("random:clusters=2,clusters=3")
    assert gridabs.abstract(MAP, "repaired:random:clusters=1") == gridabs.abstract(MAP, "exact")
    with pytest.raises(GridAbsError, match="api_key cannot be part of a name"):
        providers.create("random:api_key=hunter2")
