import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import gridabs
from benchmarks import rap_blocksworld
from tests.commands import Command


class RealModel(NamedTuple):
    url: str
    name: str


def outside(variable, remedy):
    """The value of a variable that points outside the repository. Without it, a test skips, or fails if required."""
    value = os.environ.get(variable)
    if value:
        return value
    if variable in os.environ.get("GRIDABS_TEST_REQUIRE", "").split():
        pytest.fail(f"{variable} is required but not set; {remedy}", pytrace=False)
    pytest.skip(f"{variable} is not set; {remedy}")


@pytest.fixture(scope="session")
def real_model():
    """A real Ollama server, and its small model."""
    remedy = "`source .ci/ollama` starts a server"
    return RealModel(outside("GRIDABS_TEST_OLLAMA_URL", remedy), outside("GRIDABS_TEST_OLLAMA_MODEL", remedy))


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other people's data that some tests check against."""
    return Path(outside("GRIDABS_REFERENCE_DATA", "docs/development.md says what it holds"))


@pytest.fixture(scope="session")
def thesis_groupings(reference_data):
    """The thesis's published groupings, as (mdp, clusters, score)."""
    rows = [json.loads(line) for line in (reference_data / "thesis/groupings.jsonl").read_text().splitlines()]
    assert len(rows) == 232
    models = {name: gridabs.load(f"GridAbs-{name}") for name in {row["map"] for row in rows}}
    return [(models[row["map"]], row["clusters"], row["score"]) for row in rows]


@pytest.fixture(scope="session")
def planbench(reference_data):
    """PlanBench's Blocksworld problems, as (mdp, the length of an optimal plan)."""
    cases = rap_blocksworld.problems(reference_data / "blocksworld")
    assert len(cases) == 201
    return cases


@pytest.fixture
def command(tmp_path):
    """Run `gridabs` with the given arguments in `tmp_path`, and return the finished process."""

    def run(*arguments, timeout=120):
        with Command(arguments, tmp_path) as started:
            return started.finish(timeout)

    return run


@pytest.fixture
def fresh_command(tmp_path):
    """As `command`, in a new interpreter: slower, but it sees what only start-up reads."""

    def run(*arguments, timeout=120):
        environment = {**os.environ, "PYTHONPATH": str(Path(gridabs.__file__).parents[1])}
        line = [sys.executable, "-m", "gridabs", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=timeout)

    return run
