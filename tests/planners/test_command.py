"""`gridabs plan`."""

from gridabs.envs import blocksworld


def test_a_plan_is_printed_and_drawn(command, tmp_path):
    (tmp_path / "map.txt").write_text("S.X\nX.G\n")
    lines = command("plan", "map.txt", "--out", "pictures/plan.svg").stdout.splitlines()
    assert lines[0] == "astar reached a goal of map.txt in 3 moves: return 0.722, 3 states expanded"
    assert lines[1] == "right down right" and "* path" in lines[-1] and "clusters" not in str(lines)
    assert "<svg" in (tmp_path / "pictures/plan.svg").read_text()


def test_planners_take_options_and_may_fail(command):
    finished = command("plan", "GridAbs-9x9-none", "--planner", "mcts:simulations=4,depth=1", "--max-steps", "9")
    assert finished.stdout.startswith("mcts did not reach a goal of GridAbs-9x9-none in 9 moves: return 0.000, 36 sim")
    assert "did you mean depth" in command("plan", "GridAbs-9x9-none", "--planner", "mcts:dept=1").stderr


def test_a_stochastic_model_gets_a_planner_that_takes_it(command):
    assert command("plan", "GridAbs-3x3-none", "--slip", "0.2").stdout.startswith("graph reached")


def test_a_pddl_plan_names_its_actions(command, tmp_path):
    (tmp_path / "domain.pddl").write_text(blocksworld.DOMAIN)
    (tmp_path / "problem.pddl").write_text(blocksworld.problem(3))
    first, *moves = command("plan", "problem.pddl").stdout.splitlines()
    assert f"in {len(moves)} moves" in first and moves[0].startswith("(lift")


def test_a_terminal_that_lacks_a_character_still_gets_the_results(fresh_command, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "\\u2193" in fresh_command("show", "GridAbs-3x3-none", "--show", "policy").stdout
