"""A scene as a matplotlib figure."""

import io
import math

import numpy as np
import numpy.typing as npt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from gridabs._util.arrays import Ints
from gridabs.drawing.layout import UNREACHED, WRONG
from gridabs.drawing.scene import Panel, Scene
from gridabs.sources.grid.cells import Cell
from gridabs.sources.grid.colours import AGENT, GROUND

MAX_NUMBERED_SIDE = 40  # past this, numbers are too small to read
MAX_RINGS = 100  # up to this many, cells too small to spot are circled
MAX_PIXELS = 2048  # along a side; a larger map is thinned


class Drawing(Figure):
    """A figure that shows itself in a notebook, with or without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def scene_figure(scene: Scene) -> Figure:
    """The panels side by side or, for a wide map, one above the other."""
    rows, columns = scene.layout.cells.shape
    side = max(rows, columns)
    count = len(scene.panels)
    inches = min(0.7, max(3.8 / side, 0.3)) if side <= MAX_NUMBERED_SIDE else 6 / side  # of one cell
    width = max(columns * inches, 3.4)
    height = max(rows * inches, 0.3)
    down, across = (count, 1) if width > 2 * height + 2 else (1, count)
    size = (across * (width + 0.2) + 0.1, down * (height + 0.35) + 0.7)
    drawing = Drawing(figsize=size, dpi=110 if side <= 200 else 200, layout="constrained")
    drawing.suptitle(scene.heading, fontsize=11, fontweight="bold", parse_math=False)
    for axes, panel in zip(drawing.subplots(down, across, squeeze=False).flat, scene.panels, strict=True):
        _draw_panel(axes, scene, panel, 72 * inches)
    if keys := _legend(scene):
        drawing.legend(
            handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, fontsize=8,
            handlelength=1.1, handletextpad=0.4, columnspacing=1,
        )  # fmt: skip
    return drawing


def _draw_panel(axes: Axes, scene: Scene, panel: Panel, points: float) -> None:
    """`points` is the size of a cell."""
    places = scene.layout.places
    rows, columns = scene.layout.cells.shape
    numbered = max(rows, columns) <= MAX_NUMBERED_SIDE
    image = panel.colours
    if not numbered and panel.wrong.any():
        image = 170 + image // 3  # faded, or the marks would be lost among the colours
        image[*places[panel.wrong].T] = WRONG
    down = math.ceil(rows / MAX_PIXELS)
    across = math.ceil(columns / MAX_PIXELS)
    axes.imshow(image[::down, ::across], extent=(-0.5, columns - 0.5, rows - 0.5, -0.5), interpolation="none")
    axes.set_title(panel.title, fontsize=9.5, parse_math=False)
    axes.set(xticks=[], yticks=[])
    if numbered:
        axes.hlines(np.arange(rows - 1) + 0.5, -0.5, columns - 0.5, "white", linewidth=0.6, zorder=1)
        axes.vlines(np.arange(columns - 1) + 0.5, -0.5, rows - 0.5, "white", linewidth=0.6, zorder=1)
        size = min(13, points / max(2.9, 0.85 * len(str(panel.labels.max()))))
        for state, (row, column) in enumerate(places.tolist()):
            ink = "white" if scene.mdp.terminal[state] else "#16181d"
            axes.text(
                column,
                row,
                str(panel.labels[state]),
                size=size,
                color=ink,
                ha="center",
                va="center_baseline",
                in_layout=False,
            )
            if panel.wrong[state]:
                axes.add_artist(
                    Rectangle((column - 0.43, row - 0.43), 0.86, 0.86, fill=False, ec=_hex(WRONG), lw=points / 18)
                )
    else:
        for marked, colour in ((scene.mdp.goal, GROUND[Cell.GOAL]), (panel.wrong, WRONG)):
            if np.count_nonzero(marked) <= MAX_RINGS:
                _ring(axes, places[marked], _hex(colour), points)
    if len(scene.path):
        line = places[scene.path, ::-1].T
        axes.plot(
            *line, color=_hex(AGENT), alpha=0.4 if numbered else 1, lw=max(points / 6, 1), scalex=False, scaley=False
        )
    if scene.start is not None:
        _ring(axes, places[[scene.start]], _hex(AGENT), points)


def _ring(axes: Axes, places: Ints, colour: str, points: float) -> None:
    axes.plot(
        *places[:, ::-1].T,
        "o",
        ms=max(0.68 * points, 9),
        mfc="none",
        mec=colour,
        mew=1.5,
        clip_on=False,
        scalex=False,
        scaley=False,
        in_layout=False,
    )


def _legend(scene: Scene) -> list[Artist]:
    layout = scene.layout
    keys: list[Artist] = []
    if scene.start is not None:
        keys.append(Line2D([], [], ls="", marker="o", ms=8, mfc="none", mec=_hex(AGENT), mew=1.5, label="start"))
    keys += [
        Patch(color=_hex(GROUND[cell]), label=cell.name.lower())
        for cell in (Cell.GOAL, Cell.HOLE)
        if np.any(layout.cells == cell)
    ]
    if np.any((layout.state_at < 0) & (layout.cells == Cell.FREE)):
        keys.append(Patch(color=_hex(UNREACHED), label="out of reach"))
    if len(scene.path):
        keys.append(Line2D([], [], color=_hex(AGENT), lw=2, label="path"))
    if scene.panels[0].wrong.any():
        keys.append(
            Patch(fill=max(layout.cells.shape) > MAX_NUMBERED_SIDE, color=_hex(WRONG), lw=1.5, label="wrongly merged")
        )
    return keys


def _hex(colour: npt.ArrayLike) -> str:
    return "#" + np.array(colour, np.uint8).tobytes().hex()
