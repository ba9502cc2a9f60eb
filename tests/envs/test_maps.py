import hashlib
import json
import pickle
import tracemalloc

import numpy as np
import pytest

import gridabs
from gridabs import GridAbsError, GridMap
from gridabs.envs import Cell, kind_of, maze, random_map, rooms
from gridabs.errors import LimitError
from gridabs.sources.grid.catalog import LAYOUTS

# Each format's text, and the same map in plain symbols.
SAMPLES = {
    "thesis": (". X . .\n. . . X\nX . . G", "SX..\n...X\nX..G"),
    "frozenlake": ("FSFF\nFHFH\nHFFG", ".S..\n.H.H\nH..G"),
    "simple_rl": ("-w-g\na-l-\n---g", ".X.G\nS.H.\n...G"),
    "hash": ("#####\n#s  #\n# #g#\n#####", "XXXXX\nXS..X\nX.XGX\nXXXXX"),
    "hash with dots": ("s.#\n..g", "S.X\n..G"),
    "hash without a rim": ("s # \n  #g\n#   ", "S.X.\n..XG\nX..."),
}


def sheet(delimiter, quote=""):
    def convert(text):
        rows = [row.split() if text.startswith(". X") else row for row in text.split("\n")]
        return "\n".join(delimiter.join(quote + cell.strip() + quote for cell in row) for row in rows)

    return convert


def each_line(form):
    return lambda text: "".join(form.format(line) for line in text.split("\n"))


SAVINGS = {
    "clean": str,
    "crlf": each_line("{}\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "upper": str.upper,
    "lower": str.lower,
    "indented": each_line("    {}\n"),
    "tab-indented": each_line("\t{}\n"),
    "trailing spaces": each_line("{}  \n"),
    "blank lines": each_line("\n{}\n\n"),
    "title": lambda text: "My first maze, v2 (größer)\n\n" + text,
    "short title": lambda text: "Map\n\n" + text,
    "comment title": lambda text: "# Level 1\n# by me\n\n" + text,
    "commas": sheet(","),
    "semicolons": sheet(";"),
    "tabs": sheet("\t"),
    "commas and spaces": sheet(", "),
    "sheet that names its delimiter": lambda text: "sep=;\n" + sheet(";")(text),
    "quoted": sheet(",", '"'),
    "sheet with margins": lambda text: "My maze;;;\n;;;\n" + each_line(";{};;\r\n")(sheet(";")(text)) + ";;;\n",
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_map_loads_the_same_however_it_was_saved(sample, saving, tmp_path):
    text, plain = SAMPLES[sample]
    (path := tmp_path / "map.txt").write_bytes(SAVINGS[saving](text).encode())
    assert GridMap.from_file(path).to_text() == plain


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_windows_encodings(encoding, tmp_path):
    (path := tmp_path / "map.txt").write_text("Größe\n\nS.\n.G", encoding)
    assert gridabs.load(path).n_states == 4


@pytest.mark.parametrize(
    "saving",
    [name for name in SAVINGS if not any(word in name for word in ("commas", "semi", "tabs", "quoted", "sheet"))],
)
def test_movingai(saving):
    text = SAVINGS[saving]("type octile\nheight 2\nwidth 5\nmap\n.GS@O\nTW...")
    assert GridMap.from_text(text, start=(0, 0), goal=(1, 4)).to_text() == "S..XX\nXX..G"
    with pytest.raises(GridAbsError, match="start= and goal="):
        gridabs.load(text)


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("S G", {"hash": "S.G", "thesis": "SG"}),
        ("s .\n..g", {"hash": "S..\n..G"}),
        ("s . #\n. . g", {"hash": "S...X\n....G", "spaced-hash": "S.X\n..G"}),
        ("S.@\n..G", {"movingai": "..X\n..."}),
    ],
)
def test_an_ambiguous_map_names_the_option_that_settles_it(text, readings):
    for name, plain in readings.items():
        with pytest.raises(GridAbsError, match=f'format="{name}"'):
            GridMap.from_text(text)
        assert GridMap.from_text(text, format=name).to_text() == plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S..\n.?.\n..G", r"'\?' at line 2, column 2"),
        ("Title\n\n  S . .\n  . . é\n  . . G", "'é' at line 4, column 7"),
        ("SXX\n.#.\n..G", "'#' at line 2, column 2"),
        ("S.?\n\n...\n\n..G", r"'\?' at line 1, column 3"),  # a mistyped row is no title
        ("S.?.\n\n...\n\n..G", r"'\?' at line 1, column 3"),
        ("S.\n\n...\n\n..G", "ragged: line 1 has 2 cells, not 3"),
        ("Title\nS.G", "a title needs a blank line"),
        ("S,,X\n.,.,G", "empty cell at line 1, column 2"),
        ("S,.;X\n.,.,G", "line"),
        ("X.\n.G", r"start \(0, 0\) of map is a wall"),
        ("G.\n..", "is a goal"),
        (" \n\n", "empty"),
        ("type octile\nheight 3\nwidth 2\nmap\n..\n..", "header says 3 rows of 2"),
        ("type octile\nheight x\nwidth 2\nmap\n..\n..", "needs a height and a width"),
    ],
)
def test_a_bad_map_says_what_and_where(text, message):
    with pytest.raises(GridAbsError, match=message):
        gridabs.load(text)


def test_random_text_never_escapes_as_another_error():
    rng, pieces = np.random.default_rng(0), [*'SG..X##  ,;\t"\n\n\n', "\0", "ß", "map", "\r"]
    loaded = 0
    for _ in range(3000):
        try:
            grid = GridMap.from_text("".join(pieces[i] for i in rng.integers(len(pieces), size=rng.integers(12))))
        except GridAbsError:
            continue
        loaded += 1
        assert np.array_equal(GridMap.from_text(grid.to_text()).cells, grid.cells)
    assert loaded > 100


def test_start_and_goal_overrides():
    grid = GridMap.from_text("S.X\n..G")
    assert grid.moved(start=(1, 2), goal=[(0, 0), (1, 0)]).to_text() == "G.X\nG.S"
    mdp = gridabs.load("GridAbs-3x3-perfect", start=(2, 2), goal=(0, 1))
    assert mdp.coordinates[0].tolist() == [2, 2]
    assert mdp.coordinates[mdp.goal].tolist() == [[0, 1]]
    for options in (
        {"goal": (0, 2)},
        {"goal": (2, 0)},
        {"start": (-1, 0)},
        {"start": (0, 2)},
        {"start": 3},
        {"goal": "a"},
        {"goal": []},
    ):
        with pytest.raises(GridAbsError, match=next(iter(options))):
            gridabs.load(grid, **options)


def test_slip_goes_sideways():
    mdp = gridabs.load(["...", ".S.", "..G"], slip=0.2)
    landed = {tuple(mdp.coordinates[target]): chance for chance, target, _ in mdp.outcomes(0, 0)}
    assert landed == pytest.approx({(0, 1): 0.8, (1, 0): 0.1, (1, 2): 0.1})


def test_a_grid_map_is_a_value():
    cells = np.array([[0, 1], [0, 2]])
    grid = GridMap(cells)
    cells[0, 1] = 0
    assert {grid, pickle.loads(pickle.dumps(grid))} == {GridMap.from_text("SX\n.G")}
    assert grid._repr_png_().startswith(b"\x89PNG")
    for bad in ([], [0, 2], [[0, 4]], [[0.5, 2]], "SG"):
        with pytest.raises(GridAbsError, match="cells must"):
            GridMap(bad)


@pytest.mark.parametrize(
    "make",
    [
        lambda: GridMap.from_text(("." * 4097 + "\n") * 4097),
        lambda: GridMap.from_text("type octile\nheight 5000\nwidth 5000\nmap\n."),
        lambda: random_map(4097),
        lambda: maze(10**6),
    ],
)
def test_a_map_past_the_limit_is_refused(make):
    with pytest.raises(LimitError, match="4096x4096"):
        make()


def test_memory_is_linear_in_the_states():
    def peak(size):
        text = random_map(size, walls=0).to_text()
        tracemalloc.start()
        gridabs.AbstractionWrapper(gridabs.envs.MDPEnv(text)).reset()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used / size**2

    assert peak(256) < min(1.2 * peak(64), 500)


@pytest.mark.parametrize(
    ("name", "states", "clusters", "path", "digest"),
    [
        ("3x3-none", 7, 7, 4, "d5cc755ee1"),
        ("3x3-perfect", 8, 5, 4, "4581d67942"),
        ("3x3-partial", 7, 6, 4, "36a9049c34"),
        ("5x5-none", 18, 18, 8, "eb9bf2f286"),
        ("5x5-partial", 16, 13, 8, "145ae7f434"),
        ("5x5-perfect", 20, 11, 8, "985e892d1d"),
        ("9x9-perfect", 60, 30, 16, "95478b4b20"),
        ("9x9-partial", 64, 57, 16, "f39c50f428"),
        ("9x9-none", 52, 52, 16, "7e16f28f8b"),
    ],
)
def test_the_nine_maps_are_those_of_the_thesis(name, states, clusters, path, digest):
    mdp = gridabs.load(f"GridAbs-{name}")
    assert (mdp.n_states, len(gridabs.abstract(mdp)), mdp.steps_to(mdp.goal)[0]) == (states, clusters, path)
    assert name.endswith(kind_of(mdp))
    rows = json.dumps([list(row) for row in LAYOUTS[mdp.name].split()], separators=(",", ":"))
    assert hashlib.sha1(rows.encode()).hexdigest().startswith(digest)


@pytest.mark.parametrize("shape", [(3, 3), (4, 4), (9, 9), (3, 8), (12, 5), (60, 60)])
@pytest.mark.parametrize("kind", ["none", "partial", "perfect"])
def test_random_maps_are_of_the_kind_asked(shape, kind):
    for seed in range(5):
        grid = random_map(*shape, kind=kind, seed=seed)
        mdp = gridabs.load(grid)
        reduction = 1 - len(gridabs.abstract(mdp)) / mdp.n_states
        assert grid.cells.shape == shape
        assert {"none": reduction == 0, "partial": 0 < reduction < 0.25, "perfect": reduction >= 0.25}[kind]


def test_a_kind_that_cannot_be_had_is_refused():
    with pytest.raises(GridAbsError, match="was partial"):
        random_map(2, kind="partial")


@pytest.mark.parametrize(
    "generate", [random_map, maze, rooms, lambda *shape, seed: random_map(*shape, walls=0.9, seed=seed)]
)
def test_generated_maps_are_solvable_and_follow_the_seed(generate):
    for shape in [(1, 2), (2, 1), (2, 2), (1, 9), (6, 7), (7, 12), (13, 13)]:
        mdp = gridabs.load(generate(*shape, seed=1))
        assert mdp.walls.shape == shape
        assert mdp.steps_to(mdp.goal)[0] >= sum(shape) - 2
    assert generate(20, seed=1) == generate(20, seed=1) != generate(20, seed=2)


@pytest.mark.parametrize("shape", [(9, 9), (8, 13), (10, 10)])
def test_a_maze_is_a_tree_and_rooms_are_all_connected(shape):
    free = maze(*shape).cells != Cell.WALL
    assert (
        gridabs.load(maze(*shape)).n_states
        == free.sum()
        == (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum() + 1
    )
    grid = rooms(*shape, room=3)
    assert gridabs.load(grid).n_states == (grid.cells != Cell.WALL).sum() < grid.cells.size
