import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gridabs
from gridabs import GridAbsError
from gridabs.providers import check_provider


@pytest.mark.parametrize("provider", ["exact", "identity", "random", lambda mdp, rng: [range(mdp.n_states)]])
def test_sound_providers_pass(provider):
    assert check_provider(provider) is None


def by_call_count():
    calls = itertools.count()
    return lambda mdp, rng: gridabs.abstract(mdp, "random", seed=next(calls))


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        (lambda mdp, rng: [range(mdp.n_states - 1)], "(?s)5 of 5 models.*missing: 7"),
        (lambda mdp, rng: [[0, 1], [2], range(3, mdp.n_states)], "(?s)1 of 5 models.*two cells.*out of range: 2"),
        (
            lambda mdp, rng: gridabs.Abstraction((mdp.walls | mdp.walls.T)[*mdp.coordinates.T] * 1),
            "a wide map.*ValueError",
        ),
        (lambda mdp, rng: mdp.terminal.fill(True), "read-only"),
        (by_call_count(), "the same seed gave other clusters"),
        (lambda mdp, rng: gridabs.Abstraction([0] * mdp.n_states, {"rng": rng}), "JSON"),
        ([[0]], "a name or a callable"),
    ],
)
def test_each_fault_is_named(provider, message):
    with pytest.raises(GridAbsError, match=message):
        check_provider(provider)


def test_it_runs_on_the_users_own_models():
    with pytest.raises(GridAbsError, match="Taxi-v4"):
        check_provider(lambda mdp, rng: gridabs.Abstraction(mdp.coordinates[:, 0]), gridabs.load("Taxi-v4"))


def test_the_example_plug_in_is_found_once_installed(tmp_path, monkeypatch):
    mdp = gridabs.load("GridAbs-9x9-perfect")
    source = shutil.copytree(Path(__file__).parents[2] / "examples/plugin", tmp_path / "source")
    options = ["--quiet", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    check_provider("distance")
    distances = mdp.steps_to(mdp.goal)
    assert gridabs.abstract(mdp, "distance") == gridabs.Abstraction(distances)
    assert len(gridabs.abstract(mdp, "distance:100")) == 2
