"""Listing a planning problem's states, against Fast Downward's blind search, whose program is in GRIDABS_DOWNWARD.

Both sides start from the translator's output. Theirs would stop at the first goal, so it gets one that cannot be met.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gridabs
from gridabs.sources.pddl import blocksworld

pytestmark = pytest.mark.usefixtures("one_core")
COMPETITION = ["elevators-opt08-strips", "logistics00", "mprime", "psr-middle", "rovers", "spider-opt18-strips"]


@pytest.fixture(params=["blocksworld", *COMPETITION])
def folder(request, benchmark, tmp_path):
    pytest.importorskip("fast_downward.translate")
    if request.param == "blocksworld":
        (tmp_path / "blocksworld").mkdir()
        (tmp_path / "blocksworld/domain.pddl").write_text(blocksworld.DOMAIN)
        (tmp_path / "blocksworld/problem.pddl").write_text(blocksworld.problem(8 if benchmark.enabled else 4, seed=11))
        return tmp_path / "blocksworld"
    if "GRIDABS_REFERENCE_DATA" not in os.environ or not benchmark.enabled:
        pytest.skip("it is for timing, and needs GRIDABS_REFERENCE_DATA")
    return Path(os.environ["GRIDABS_REFERENCE_DATA"], "ipc", request.param)


def without_a_goal(translation):
    """With one more variable, which never changes, and must for the goal."""
    head, count, rest = re.split(r"(?<=end_metric\n)(\d+)", translation)
    variable = "end_variable\nbegin_variable\nnever\n-1\n2\nAtom never()\nNegatedAtom never()\nend_variable"
    rest = variable.join(rest.rsplit("end_variable", 1)).replace("end_state", "1\nend_state")
    return f"{head}{int(count) + 1}" + re.sub(r"(?s)begin_goal.*end_goal", f"begin_goal\n1\n{count} 0\nend_goal", rest)


def test_gridabs(timed, enter, folder):
    mdp = timed(lambda: gridabs.load(folder / "problem.pddl"))  # the round of warming up leaves the translation cached
    enter(f"a state of {folder.name}", 2, "gridabs", mdp.n_states)


def test_fast_downward(timed, enter, folder, tmp_path):
    if "GRIDABS_DOWNWARD" not in os.environ:
        pytest.skip("GRIDABS_DOWNWARD is not set")
    translate = [sys.executable, "-m", "fast_downward.translate", folder / "domain.pddl", folder / "problem.pddl"]
    subprocess.check_output([*translate, "--keep-unimportant-variables"], cwd=tmp_path)
    search = [os.environ["GRIDABS_DOWNWARD"], "--search", "astar(blind())"]
    translation = without_a_goal((tmp_path / "output.sas").read_text())
    log = timed(lambda: subprocess.run(search, input=translation, capture_output=True, text=True), rounds=2).stdout
    expanded = int(re.search(r"Expanded (\d+) state", log)[1])
    assert expanded >= gridabs.load(folder / "problem.pddl").n_states  # it goes on past the goals too
    enter(f"a state of {folder.name}", 2, "Fast Downward", expanded)
