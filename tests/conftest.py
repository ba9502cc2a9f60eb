import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gridabs


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other people's data that some tests check against."""
    if not (folder := os.environ.get("GRIDABS_REFERENCE_DATA")):
        pytest.skip("GRIDABS_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def thesis_groupings(reference_data):
    """The thesis's published groupings, as (mdp, clusters, score)."""
    rows = [json.loads(line) for line in (reference_data / "thesis/groupings.jsonl").read_text().splitlines()]
    assert len(rows) == 232
    models = {name: gridabs.load(f"GridAbs-{name}") for name in {row["map"] for row in rows}}
    return [(models[row["map"]], row["clusters"], row["score"]) for row in rows]


@pytest.fixture
def command(tmp_path):
    """Run `gridabs` with the given arguments in `tmp_path`, and return the finished process."""

    def run(*arguments, timeout=120):
        environment = {**os.environ, "PYTHONPATH": str(Path(gridabs.__file__).parents[1])}
        line = [sys.executable, "-m", "gridabs", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=timeout)

    return run
