import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

import gridabs
from gridabs import GridAbsError
from gridabs.drawing.layout import WRONG
from gridabs.envs import draw, draw_text, random_map, wrongly_merged

MDP = gridabs.load("GridAbs-3x3-perfect")
CANDIDATE = [[0], [1, 2], [3, 5], [4], [6], [7]]


def test_text_shows_both_groupings_with_marks(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert draw_text(MDP, CANDIDATE, compare=True, path=[0, 2, 4], title="mine").splitlines()[2:] == [
        "mine: 6 clusters, value kept 0.73    exact: 5 clusters",
        "S0 *1!*3                             S0 *1 *2",
        " 1!##  4                              1 ##  3",
        " 2! 2!G5                              2  3 G4",
        "",
        "S start   G goal   * path   ! merge that costs value",
    ]


def test_colour_changes_only_the_walls_text():
    coloured = draw_text(MDP, CANDIDATE, color=True)
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[.*?m", "", coloured).split() == draw_text(MDP, CANDIDATE).replace("#", " ").split()


def test_wrongly_merged():
    assert np.flatnonzero(wrongly_merged(MDP, CANDIDATE)).tolist() == [3, 5]
    mdp = gridabs.load(["S..", "..G"])
    assert not wrongly_merged(mdp, gridabs.abstract(mdp, "exact:onto")).any()


def test_a_figure_numbers_and_colours_the_clusters():
    candidate, exact = draw(MDP, CANDIDATE, compare=True).axes
    labels = {text.get_position()[::-1]: int(text.get_text()) for text in candidate.texts}
    assert [labels[tuple(place)] for place in MDP.coordinates] == [0, 1, 1, 2, 3, 2, 4, 5]
    assert (len(candidate.patches), len(exact.patches)) == (4, 0)
    colours = exact.images[0].get_array()
    assert np.array_equal(colours, colours.swapaxes(0, 1))
    assert len(np.unique(colours.reshape(-1, 3), axis=0)) == 6  # five clusters and the wall


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "source",
    [["S..G"], random_map(100), random_map(3, 300), random_map(50, 2), "Taxi-v4"],
    ids=lambda source: str(source)[:18],
)
def test_wrong_merges_can_be_seen_at_any_size(source):
    mdp = gridabs.load(source, name="$\\no{math$")
    labels = np.arange(mdp.n_states) % 2
    image = imread(io.BytesIO(draw(mdp, gridabs.Abstraction(labels), compare=True, path=[0, 1])._repr_png_()))
    above_legend = image[:-40, :, :3] * 255
    assert np.any(np.abs(above_legend - WRONG).max(axis=2) < 30)


def red_share(figure):
    return np.mean(np.all(figure.axes[0].images[0].get_array() == WRONG, axis=2))


def test_only_merges_that_cost_value_are_marked():
    mdp = gridabs.load(random_map(100, kind="perfect"), slip=0.1)
    assert 0 < red_share(draw(mdp, gridabs.Abstraction((mdp.coordinates // 10) @ [10, 1]), compare=True)) < 0.02
    mdp = gridabs.load(random_map(100, kind="perfect"))
    lossless = draw(mdp, gridabs.Abstraction(mdp.steps_to(mdp.goal)), compare=True)
    assert red_share(lossless) == 0
    assert lossless.axes[0].get_title().endswith("value kept 1.00")


@pytest.mark.parametrize("side", [2, 5, 10])
def test_clusters_that_touch_have_distinct_colours(side):
    mdp = gridabs.load(["." * 60] * 60, goal=(59, 59))
    grouping = gridabs.Abstraction((mdp.coordinates // side) @ [60, 1])
    colours = draw(mdp, grouping).axes[0].images[0].get_array()[::side, ::side].astype(float)
    assert min(np.linalg.norm(np.diff(colours, axis=axis), axis=2).min() for axis in (0, 1)) > 40


def test_values_policies_and_losses():
    mdp = gridabs.load([".S..G"], gamma=0.5)
    lured = [[0], [1, 3], [2], [4]]  # the cell left of the start seems to be next to the goal

    def cells(grouping, show):
        return draw_text(mdp, grouping, show=show).splitlines()[-3].replace("S", " S").split()

    assert cells(None, "values") == [".12", "S.25", ".50", "1", "G"]
    assert cells(None, "policy") == ["→", "S→", "→", "→", "G"]
    assert cells(lured, "values") == ["1", "S.50", ".50", "1", "G"]
    assert cells(lured, "policy")[1] == "S←!"
    assert cells(lured, "loss") == ["1!", "S1!", "0", "0", "G"]


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")  # an old matplotlib has some of its own
@pytest.mark.parametrize("show", ["values", "policy", "loss"])
@pytest.mark.parametrize(
    "source", ["GridAbs-Random:size=50", "GridAbs-Lamps:size=2,count=1", "GridAbs-SysAdmin:count=3"]
)
def test_each_picture_can_be_drawn_of_each_kind_of_model(source, show):
    mdp = gridabs.load(source)
    figure = draw(mdp, gridabs.abstract(mdp, "random"), show=show, compare=True)
    assert np.ptp(figure.axes[0].images[0].get_array()) > 0
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("path", [[8], [-1], [0.5], [[0, 1]]])
def test_a_bad_path_is_refused(path):
    with pytest.raises(GridAbsError, match="path must"):
        draw_text(MDP, path=path)


def test_show(command, tmp_path):
    assert command("show", MDP.name).stdout.strip() == draw_text(MDP, gridabs.abstract(MDP), title="exact")
    assert command("show", MDP.name, "--provider", "random", "--out", "new/a.svg").returncode == 0
    assert ElementTree.parse(tmp_path / "new/a.svg").getroot().tag.endswith("svg")
    (tmp_path / "lake.txt").write_text("SFH\nFFF")
    assert command("show", "lake.txt", "--goal", "1,2", "--out", "a.PNG").returncode == 0
    assert imread(tmp_path / "a.PNG").ndim == 3
    refused = command("show", MDP.name, "--out", "a.doc")
    assert refused.returncode == 1
    assert refused.stderr.startswith("error: unknown picture type '.doc'")
