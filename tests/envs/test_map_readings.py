"""A map is read as it was drawn, or the error says what is ambiguous."""

import io

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import gridabs
from gridabs import GridAbsError, GridMap
from gridabs.envs import random_map

BITS = [[0, 0, 1], [1, 0, 0], [1, 1, 0]]


def moves(source, **options):
    mdp = gridabs.load(source, **options)
    return mdp.steps_to(mdp.goal)[0]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["     ", "S###G", " ### ", " ##  ", "    #"], 6),
        (["    #", " ##  ", " ### ", "S###G", "     "], 6),
        (["     ", "SXXXG"], 6),
        (["XS  X", "X  GX"], 3),
        (["XXXXX", "XS  X", "XXX X", "XG  X", "XXXXX"], 6),
        (["X,S,,,X", "X,,,G,X"], 3),
        (["S..", "...", "", "...", "..G"], 5),
    ],
)
def test_blanks_that_are_cells(rows, expected):
    assert moves(rows) == moves("\n".join(rows) + "\n") == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["  S  ", "  ## ", "  G  "], "blanks along the right"),
        ([" S ##", " #  G"], "blanks along the left"),
        (["  S ", "### ", "  G "], "blanks along the right"),
        (["  ", "S###G", " ### ", "     "], "blanks along the top"),
        ([",,,,", "S,#,#,#,G", ",#,#,#,", ",#,#,#,", ",,,,", ",#,#,#,"], "blanks along the top"),
        (["S X", "X G"], "may only separate cells"),
        (["S. X", ". .G"], "may only separate cells"),
        (["S.", ".G", "", "..", ".G"], "second map seems to start at line 4"),
        (["..", "", ".G", "", "", "..", "", ".G"], "second map seems to start at line 6"),
        (["0 0", "1 0", "", "0 1", "0 0"], "second map"),
        (["#####", "#S G#", "#####", "", "#####", "#  G#", "#####"], "second map"),
    ],
)
def test_what_is_ambiguous_is_said(rows, message):
    with pytest.raises(GridAbsError, match=message):
        gridabs.load(rows)


def saved(write):
    file = io.StringIO()
    write(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "source",
    [
        BITS,
        tuple(map(tuple, BITS)),
        *(np.array(BITS, kind) for kind in (bool, np.uint8, np.int64, np.float32, object, str, "S1")),
        pd.DataFrame(BITS),
        "001\n100\n110",
        "0,0,1\r\n1,0,0\r\n1,1,0\r\n",
        "0.0;0.0;1.0\n1.0;0.0;0.0\n1.0;1.0;0.0",
        f"{BITS}\n",
        str(np.array(BITS, float)),
        saved(lambda file: np.savetxt(file, BITS)),
        saved(lambda file: np.savetxt(file, BITS, delimiter=",")),
    ],
    ids=lambda source: type(source).__name__,
)
def test_zeros_and_ones_run_from_corner_to_corner(source):
    assert moves(source) == 4
    assert gridabs.load(source).walls.astype(int).tolist() == BITS
    assert moves(source, start=(0, 1), goal=(1, 2)) == 2


def test_frozenlakes_own_array():
    desc = gym.make("FrozenLake-v1").unwrapped.desc
    for source in (desc, desc.tolist(), desc.astype(str), [b"".join(row) for row in desc]):
        assert (moves(source), gridabs.load(source).terminal.sum()) == (6, 5)


@pytest.mark.parametrize(
    ("source", "legend", "expected"),
    [
        (["#####", "#S  #", "### #", "#E  #", "#####"], {"E": "goal"}, 6),
        (["A..", "##.", "B.."], {"start": "A", "goal": "b"}, 6),
        (["%%%%", "%S %", "%%G%"], {"%": "wall"}, 2),
        (["+-+-+", "|S  |", "+-+ +", "|G  |", "+-+-+"], {"+-|": "wall"}, 6),
        (["S█G", "..."], {"█": "wall"}, 4),
        (["Level E\n", "S X", "X G"], {" ": "free", "X": "free"}, 3),
        ([[2, 255, 3], [0, 0, 0]], {2: "start", 3: "goal", 255: "wall"}, 4),
        ("2,-1,3\n0,0,0", {2: "start", 3: "goal", -1: "wall"}, 4),
        ([[1, 0], [1, 1], [0, 1]], {1: "free", 0: "wall"}, 3),
    ],
)
def test_a_legend_gives_any_symbol_its_meaning(source, legend, expected):
    assert moves(source, legend=legend) == expected
    with pytest.raises(GridAbsError, match=r"legend=|no goal|start"):
        gridabs.load(source)


def test_a_legend_in_commands_and_studies(command, tmp_path):
    (tmp_path / "maze.txt").write_text("S%E\n...\n")
    assert "legend=" in command("plan", "maze.txt").stderr
    assert "in 4 moves" in command("plan", "maze.txt", "--legend", "E=goal", "--legend", "%=wall").stdout
    settings = {"maps": {"source": tmp_path / "maze.txt", "legend": {"E": "goal", "%": "wall"}}}
    assert gridabs.study.plan(settings).maps[0].mdp.n_states == 5


@pytest.mark.parametrize("legend", ["E", {"E": "exit"}, {"E": "goal", "wall": "E"}])
def test_a_bad_legend(legend):
    with pytest.raises(GridAbsError, match="legend"):
        gridabs.load(["SE"], legend=legend)


def test_other_files_say_what_to_use(tmp_path):
    np.save(tmp_path / "a.npy", BITS)
    (tmp_path / "a.png").write_bytes(GridMap(BITS)._repr_png_())
    (tmp_path / "a").write_bytes(GridMap(BITS)._repr_png_())
    (tmp_path / "a.POMDP").write_text("discount: 0.95\nvalues: reward\n")
    for name, advice in (("a.npy", "numpy.load"), ("a.png", "picture"), ("a", "not text"), ("a.POMDP", "from_arrays")):
        with pytest.raises(GridAbsError, match=advice):
            gridabs.load(tmp_path / name)


WRITINGS = {  # the symbols for . X G S, and what stands between them
    "thesis": (".XGS", " "),
    "simple_rl": ("-wga", ""),
    "hash": (".#gs", ""),
    "binary": ("01GS", ","),
    "sheet": (".XGS", ";"),
}


@pytest.mark.parametrize("seed", range(60))
def test_a_map_is_read_back_from_every_format(seed):
    rng = np.random.default_rng(seed)
    grid = random_map(*rng.integers(2, 8, 2).tolist(), walls=0.3, seed=seed)
    rows = grid.to_text().split()

    def written(symbols, between=""):
        return "\n".join(between.join(row.translate(str.maketrans(".XGS", symbols))) for row in rows)

    assert all(GridMap.from_text(written(*writing)) == grid for writing in WRITINGS.values())
    assert GridMap.from_text(written(".#gs", " "), format="spaced-hash") == grid
    assert GridMap.from_text(written("FHGS")).cells.tolist() == np.where(grid.cells == 1, 3, grid.cells).tolist()
    ends = {"start": (0, 0), "goal": (len(rows) - 1, len(rows[0]) - 1)}
    header = f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n"
    assert GridMap.from_text(header + written(".@.."), **ends) == grid
    assert GridMap.from_text(written("0100")) == GridMap.from_array(grid.cells == 1) == grid
    assert GridMap.from_text(written("_*BA"), legend={"_": "free", "*": "wall", "A": "start", "B": "goal"}) == grid
    assert GridMap.from_text(written(" #GS"), format="hash") == grid
    assert GridMap.from_text(written(" XGS"), legend={" ": "free"}) == grid


@pytest.mark.parametrize("wall", "#X")
def test_a_map_of_blanks_is_never_misread(wall):
    rng, read = np.random.default_rng(0), 0
    for _ in range(500):
        cells = rng.choice([" ", wall], rng.integers(2, 7, 2), p=[0.65, 0.35])
        cells.flat[rng.choice(cells.size, 2, replace=False)] = "S", "G"
        try:
            found = moves(["".join(row) for row in cells])
        except GridAbsError:
            continue
        read += 1
        assert found == moves(cells)
    assert read > 250


def test_a_blank_row_between_walled_rows_is_kept():
    assert gridabs.load(["#S# #", "# # #", "     ", "# #G#"]).walls.shape == (4, 5)


@pytest.mark.parametrize("wall", [np.nan, np.inf, np.float32(0.1), 1e-7])
def test_a_legend_names_any_number(wall):
    assert gridabs.load(np.array([[0, wall], [0, 0]], np.float32), legend={wall: "wall"}).n_states == 3
