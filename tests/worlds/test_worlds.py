"""The built-in worlds have their published figures, and work wherever a map does."""

import functools
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import gridabs
from gridabs import GridAbsError, GridMap, planners, study
from gridabs.envs import maze, random_map, rooms
from gridabs.errors import LimitError
from gridabs.sources import beliefs
from gridabs.study.packing import fingerprint, pack, unpack

SMALL = [
    "GridAbs-Lamps:size=3,count=2",
    "GridAbs-Robots:size=3,count=2",
    "GridAbs-SysAdmin:count=4,layout=ring",
    "GridAbs-Sailing:size=3",
    "GridAbs-Racetrack:failure=0.1",
]
world = functools.cache(gridabs.load)


@pytest.mark.parametrize(
    ("name", "states", "clusters", "value"),
    [
        ("Lamps:size=9,count=6", 5184, 45, "0.4632912"),
        ("Robots:size=4,count=3", 4096, 84, "0.4181203"),
        ("Robots:size=4,count=4", 65536, 165, "0.3073569"),
        ("SysAdmin:count=8,layout=hub", 256, 16, "136.9455"),
        ("SysAdmin:count=10,layout=hub", 1024, 20, "167.7519"),
        ("SysAdmin:count=8,layout=ring", 256, 30, "134.9159"),
        ("SysAdmin:count=10,layout=ring", 1024, 78, "164.2534"),
        ("Sailing:size=10", 800, 793, "-17.2900"),
        ("Racetrack", 1300, 575, "-6.7316"),
    ],
)
def test_states_clusters_and_values(name, states, clusters, value):
    mdp = world(f"GridAbs-{name}")
    assert (mdp.n_states, len(gridabs.abstract(mdp))) == (states, clusters)
    assert f"{gridabs.solve(mdp).start_value:.{len(value.partition('.')[2])}f}" == value


@pytest.mark.parametrize(
    ("name", "best", "uniform"),
    [
        ("SysAdmin:count=8,layout=hub", 338.0673, 196.9029),
        ("SysAdmin:count=10,layout=hub", 411.5427, 229.1562),
        ("SysAdmin:count=8,layout=ring", 332.0496, 186.8764),
        ("SysAdmin:count=10,layout=ring", 400.8027, 218.1787),
        ("Sailing:size=10", -21.4666, -134.2422),
        ("Racetrack", -8.0, -49.0090),
    ],
)
def test_fifty_undiscounted_moves(name, best, uniform):
    mdp = world(f"GridAbs-{name}")
    found = [gridabs.solve(model, gamma=1, horizon=50).start_value for model in (mdp, mdp.under(np.ones(mdp.n_pairs)))]
    assert found == pytest.approx([best, uniform], abs=5e-5)


def test_sysadmin_has_six_million_outcomes():
    assert round(len(world("GridAbs-SysAdmin:count=10,layout=hub").next_state) / 1e5) == 63


def sorted_coordinates(state):
    return tuple(sorted(state.row + state.column))


def bracelet(up):
    return min(side[shift:] + side[:shift] for side in (up, up[::-1]) for shift in range(len(up)))


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("Lamps:size=9,count=6", lambda row, column, lamp: tuple(sorted((row, column)))),
        ("Robots:size=4,count=3", lambda row, column: tuple(sorted(row + column))),
        ("SysAdmin:count=8,layout=hub", lambda up: (up[0], sum(up))),
        ("SysAdmin:count=8,layout=ring", lambda up: bracelet(tuple(up))),
    ],
)
def test_a_short_function_of_the_features_is_the_exact_abstraction(name, rule):
    mdp = world(f"GridAbs-{name}")
    keys = [rule(*parts) for parts in zip(*(array.tolist() for array in mdp.features.values()), strict=True)]
    number = {key: index for index, key in enumerate(set(keys))}
    assert gridabs.Abstraction([number[key] for key in keys]) == gridabs.abstract(mdp)


def test_a_key_gives_the_abstract_model_of_trillions_of_states():
    mdp = gridabs.load("GridAbs-Robots", size=6, count=8, key=sorted_coordinates)
    assert (mdp.n_states, round(gridabs.solve(mdp).start_value, 7)) == (20349, 0.0173846)
    assert "explored by the key sorted_coordinates" in repr(mdp)


def test_a_wrong_key_and_too_many_states_are_refused():
    with pytest.raises(GridAbsError, match=r"not exact: Machines\(up=.*\) and Machines\(up=.*\) have the same key"):
        gridabs.load("GridAbs-SysAdmin", count=6, layout="ring", key=lambda state: sum(state.up))
    for name in ("GridAbs-Robots:size=6,count=8", "GridAbs-SysAdmin:count=16"):
        with pytest.raises(LimitError, match="key="):
            gridabs.load(name)


def test_a_world_and_a_step_function_give_the_same_model():
    def step(state, action):
        row, column = (
            min(max(at + by, 0), 2)
            for at, by in zip(state[:2], [(-1, 0), (1, 0), (0, -1), (0, 1)][action], strict=True)
        )
        lamps = [tuple(on ^ (index == switched) for index, on in enumerate(state.lamp)) for switched in range(2)]
        return [(0.5, type(state)(row, column, lamp), row + column == 4, row + column == 4) for lamp in lamps]

    built = world(SMALL[0])
    explored = gridabs.explore(gridabs.sources.worlds.lamps(3, 2).starts[0], step, 4)
    assert explored.features == built.features
    assert all(
        np.array_equal(getattr(explored, name), getattr(built, name)) for name in ("next_state", "reward", "goal")
    )


@pytest.mark.parametrize(("name", "generate"), [("Random", random_map), ("Maze", maze), ("Rooms", rooms)])
def test_the_generators_have_ids(name, generate):
    mdp = gym.make(f"GridAbs-{name}", rows=7, columns=9, seed=3, slip=0.1).unwrapped.mdp
    assert fingerprint(mdp) == fingerprint(gridabs.load(generate(7, 9, seed=3), slip=0.1))
    assert gridabs.load(f"GridAbs-{name}:size=5").constants == {"rows": 5, "columns": 5, "size": 5}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "GridAbs-Lamps", "sise": 3}, "did you mean size"),
        ({"source": "GridAbs-Robots", "count": 0}, "count must be"),
        ({"source": "GridAbs-SysAdmin", "layout": "star"}, "choose from hub, ring"),
        ({"source": "GridAbs-Racetrack", "track": ["SXG"]}, "no goal can be reached"),
        ({"source": "GridAbs-Maze", "size": 5, "rows": 5}, "either a size or"),
        ({"source": "GridAbs-Robot"}, "did you mean GridAbs-Robots"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(GridAbsError, match=message):
        gridabs.load(**options)


@pytest.mark.parametrize("name", SMALL)
def test_each_is_an_environment_that_renders(name):
    spec = gridabs.plugins.Spec.parse(name)
    env = gym.make(spec.name, render_mode="rgb_array", **spec.options)
    if "Sailing" not in name:  # whose actions need a mask
        check_env(env.unwrapped, skip_render_check=True)
    texts = gym.make_vec(spec.name, 2, render_mode="ansi", **spec.options)
    texts.reset(seed=0)
    assert all(feature in texts.render()[0] for feature in env.unwrapped.mdp.features)
    env.reset(seed=0)
    env.action_space.seed(0)
    frames = [env.render()]
    for _ in range(40):
        if env.step(env.action_space.sample(env.unwrapped.action_masks()))[2]:
            env.reset()
        frames.append(env.render())
    assert np.array(frames).dtype == np.uint8
    assert len({frame.tobytes() for frame in frames}) > 1


@pytest.mark.parametrize(
    ("name", "words"),
    list(zip(SMALL, ["lamp 01", "other_rows", "up 1111", "wind 7", "u 0, v 0"], strict=True)),
)
def test_each_is_drawn_by_its_features(name, words, command, tmp_path):
    assert words in command("show", name, "--provider", "random").stdout
    figure = gridabs.draw(world(name), gridabs.abstract(world(name)), path=[0])
    assert len(figure.axes) > 3


@pytest.mark.parametrize("name", SMALL)
def test_each_keeps_its_features_in_a_store_and_a_pickle(name):
    mdp = world(name)
    for copy in (unpack(pack(mdp)), pickle.loads(pickle.dumps(mdp))):
        assert (copy.features, copy.constants, fingerprint(copy)) == (mdp.features, mdp.constants, fingerprint(mdp))


def test_worlds_in_a_study(tmp_path):
    (tmp_path / "track.txt").write_text("S..G\nS..G\n")
    (tmp_path / "study.yaml").write_text(
        "maps: [{source: GridAbs-Robots, size: [2, 3], count: 2}, {source: GridAbs-Racetrack, track: track.txt},\n"
        "  'GridAbs-SysAdmin:count=3']\nproviders: random\nplanners: 'mcts:8'\nepisodes: 2\nmax_steps: 5\n"
    )
    study.run(study.plan(tmp_path / "study.yaml"), tmp_path / "out")
    results = study.results(tmp_path / "out")
    assert results.maps["states"].tolist()[:2] == [16, 81]
    assert list(results.mdp(results.maps["map"][2]).features) == ["row", "column", "u", "v"]
    assert results.plays["error"].isna().all()


def test_an_undiscounted_world_is_played_and_judged_within_a_move_limit(command):
    name = "GridAbs-SysAdmin:count=4"
    mdp = gridabs.load(name, gamma=1)
    done = command("evaluate", name, "--gamma", 1, "--max-steps", 10, "--planner", "mcts", "--episodes", 20, "--json")
    best = gridabs.solve(mdp, horizon=10).start_value
    assert json.loads(done.stdout)["optimum"]["value"] == best

    def optimal(mdp, abstraction, rng):
        left = iter(policies)
        return lambda state: next(left)[state]

    policies = [gridabs.solve(mdp, horizon=moves).policy for moves in range(10, 0, -1)]
    low, high = gridabs.play(mdp, optimal, episodes=2000, max_steps=10).interval
    assert low < best < high
    assert mdp.action_names[policies[-1][-1]] == "wait"  # a reboot in the last move only costs


@pytest.mark.parametrize(("name", "sets", "moves"), [("3x3", 65, 6), ("5x5", 23797, 15)])
def test_conformant_plans(name, sets, moves):
    mdp = gridabs.load(f"GridAbs-{name}-perfect")
    blind = beliefs(mdp)
    plan = planners.AStar().search(blind)
    assert (blind.n_states, len(plan)) == (sets, moves)
    assert blind.features["possible"][0].all()
    for state in range(mdp.n_states):
        for action in plan.actions:
            state = state if mdp.goal[state] else mdp.outcomes(state, action)[0][1]
        assert mdp.goal[state]


def test_beliefs_avoid_holes_and_need_a_deterministic_model():
    assert planners.AStar().search(beliefs(gridabs.load(["HS.G"]))).actions.tolist() == [3, 3]
    with pytest.raises(GridAbsError, match="deterministic"):
        beliefs(gridabs.load(["S.G"], slip=0.1))


def test_a_map_may_have_several_starts():
    grid = GridMap.from_text("S.G\n..S")
    mdp = gridabs.load(grid)
    assert mdp.coordinates[mdp.start == 0.5].tolist() == [[0, 0], [1, 2]]
    assert gridabs.solve(mdp).start_value == pytest.approx((0.85 + 1) / 2)
    assert grid == GridMap.from_text(grid.to_text()) == pickle.loads(pickle.dumps(grid))
    assert grid == GridMap.from_text("..G\n...", start=[(0, 0), (1, 2)])
    with pytest.raises(GridAbsError, match=r"from the start \(0, 3\)"):
        gridabs.load(["SGXS"])
