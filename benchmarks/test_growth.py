"""Large cases at 100,000 cells and at ten times that, with their peak memory."""

import subprocess
import sys

import pytest

import gridabs
from benchmarks.inputs import SEED, layout, model
from gridabs.abstraction import quotient, translate

MODELS = pytest.mark.parametrize(("kind", "slip"), [("mirrored", 0), ("mirrored", 0.2), ("maze", 0), ("corridor", 0.2)])


@pytest.fixture(params=[316, 1000])
def side(request, benchmark):
    """An untimed run only shows that the case still works, so it gets a smaller map."""
    return request.param // 4 if benchmark.disabled else request.param


@MODELS
class TestModels:
    def test_exact_abstraction(self, grows, kind, slip, side):
        grows(f"exact, {kind}, slip {slip}", gridabs.abstract, model(kind, side, slip=slip))

    def test_solving(self, grows, kind, slip, side):
        policy = grows(
            f"policy, {kind}, slip {slip}", lambda mdp: gridabs.solve(mdp).policy, model(kind, side, slip=slip)
        )
        assert policy.min() >= 0


@pytest.mark.parametrize(("provider", "slip"), [("exact", 0), ("random", 0), ("random", 0.2)])
@pytest.mark.parametrize("job", ["quotient", "translation", "score", "mcts"])
def test_groupings(grows, job, provider, slip, side):
    mdp = model("mirrored", side, slip=slip)
    grouping = gridabs.abstract(mdp, provider, seed=SEED)
    work = {
        "quotient": lambda mdp: quotient(mdp, grouping).mdp,
        "translation": lambda mdp: translate(mdp, grouping),
        "score": lambda mdp: gridabs.score(mdp, grouping),
        "mcts": lambda mdp: gridabs.play(mdp, "mcts", grouping, episodes=1, max_steps=2 * side),
    }
    grows(f"{job}, {provider}, slip {slip}", work[job], mdp)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_million_states_from_file_to_exact_abstraction(benchmark, tmp_path):
    path = tmp_path / "map.txt"
    path.write_text(layout("open", 1000).to_text())
    script = "import gridabs, sys; gridabs.abstract(gridabs.load(sys.argv[1])); print(open('/proc/self/status').read())"
    status = benchmark.pedantic(subprocess.check_output, ([sys.executable, "-c", script, path],), {"text": True})
    benchmark.extra_info["peak_megabytes"] = megabytes = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    print(f"peak memory of the whole process: {megabytes:.0f} MB")
    assert megabytes < 300
