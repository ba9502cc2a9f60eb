"""Searches of 50 undiscounted moves, against the program of Schmöcker et al., whose path is in GRIDABS_OGA.

It is from the repository codebro634/IntraAbstractionPolicies, and must stand in the root of that.
"""

import csv
import functools
import os
import statistics
import subprocess
from pathlib import Path

import pytest

import gridabs

pytestmark = pytest.mark.usefixtures("one_core")
THEIR_MODELS = {
    "Sailing": ("sw", "size=10"),
    "Racetrack": ("rt", "map=resources/Racetracks/ring-2.track"),
    "SysAdmin:count=10": ("sa", "map=resources/SysAdminTopologies/4_Anand.txt"),
}
PUBLISHED = {"Sailing": -34, "Racetrack": -8.5, "SysAdmin:count=10": 390}  # OGA's returns at 1,000 iterations
ENOUGH = {"Sailing": 16, "Racetrack": 16, "SysAdmin:count=10": 4}  # simulations with which shared MCTS earns more
worlds = pytest.mark.parametrize("name", THEIR_MODELS)
world = functools.cache(lambda name: gridabs.load(f"GridAbs-{name}", gamma=1))


def theirs(benchmark, name, agent, iterations, episodes):
    """Returns the iterations that it ran."""
    if "GRIDABS_OGA" not in os.environ:
        pytest.skip("GRIDABS_OGA is not set")
    program = Path(os.environ["GRIDABS_OGA"])
    model, option = THEIR_MODELS[name]
    line = [program, "--seed", "1", "-n", str(episodes), "--model", model, "--margs", option, "--csv"]
    line += ["--agent", agent, "--aargs", f"iterations={iterations}"]
    output = benchmark.pedantic(subprocess.check_output, (line,), {"cwd": program.parent, "text": True})
    rows = list(csv.DictReader(output.splitlines(), delimiter=";"))
    benchmark.extra_info["return"] = statistics.mean(float(row["Rewards Player 0"]) for row in rows)
    return iterations * sum(len(row["Actions Player 0"].split()) for row in rows)


def ours(timed, name, planner, episodes, provider=None):
    def play():
        grouping = provider and gridabs.abstract(world(name), provider)
        return gridabs.play(world(name), planner, grouping, episodes=episodes, max_steps=50, workers=1)

    return timed(play, rounds=2)


@worlds
@pytest.mark.parametrize("iterations", [100, 1000])
@pytest.mark.parametrize("entrant", ["oga", "kvda", "theirs"])
def test_iterations(benchmark, timed, enter, name, iterations, entrant):
    episodes = (2000 if "SysAdmin" in name else 10_000) // iterations
    contest = f"an iteration of {iterations:,} on {name}", 2 if "SysAdmin" in name else 5
    if entrant == "theirs":
        enter(*contest, "their OGA", theirs(benchmark, name, "oga", iterations, episodes))
    else:
        enter(*contest, f"gridabs, {entrant}", ours(timed, name, f"{entrant}:{iterations}", episodes).simulations)


@pytest.mark.parametrize("is_ours", [True, False])
def test_uct_on_the_hub(benchmark, timed, enter, is_ours):
    """Their rollouts stop with the episode, so they are 25 moves long on average."""
    name = "SysAdmin:count=10"
    contest = f"UCT on {name}, a simulation", 3
    if is_ours:
        enter(*contest, "gridabs", ours(timed, name, "mcts:100,depth=25", 20).simulations)
    else:
        enter(*contest, "their UCT", theirs(benchmark, name, "mcts", 100, 20))


@worlds
@pytest.mark.parametrize("is_ours", [True, False])
def test_reaching_ogas_return(benchmark, timed, enter, name, is_ours):
    contest = f"an episode as good as OGA's at 1,000 on {name}", 20
    if is_ours:
        played = ours(timed, name, f"shared:{ENOUGH[name]}", 100, None if name == "Sailing" else "exact")
        assert played.mean > PUBLISHED[name]
        enter(*contest, "gridabs, shared", 100)
    else:
        episodes = 2 if "SysAdmin" in name else 10
        theirs(benchmark, name, "oga", 1000, episodes)
        enter(*contest, "their OGA", episodes)
