"""Whole processes, start-up included."""

import compileall
import subprocess
import sys

import pytest

import gridabs
from benchmarks.inputs import layout
from gridabs.sources.grid.catalog import LAYOUTS


@pytest.fixture(scope="module", autouse=True)
def bytecode():
    """An installed package has it; a checkout under PYTHONDONTWRITEBYTECODE does not."""
    compileall.compile_dir(gridabs.__path__[0], quiet=1)


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


@pytest.mark.parametrize("module", ["gymnasium", "gridabs"])
def test_import(timed, enter, module):
    timed(python("-c", f"import {module}"), rounds=20)
    enter("import", 1 / 1.3, module)


def test_start_up(timed):
    timed(python("-m", "gridabs", "--version"))


@pytest.mark.parametrize("name", LAYOUTS)
def test_evaluate(timed, name):
    timed(python("-m", "gridabs", "evaluate", name), rounds=2)


@pytest.mark.parametrize("side", [9, 316])
@pytest.mark.parametrize("command", ["evaluate", "plan", "show"])
def test_on_a_file(timed, tmp_path, command, side):
    (tmp_path / "map.txt").write_text(layout("mirrored", side).to_text())
    picture = ["--out", tmp_path / "map.png"] * (command == "show")
    timed(python("-m", "gridabs", command, tmp_path / "map.txt", *picture), rounds=2)
