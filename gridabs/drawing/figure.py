"""A scene as a matplotlib figure."""

import math
import textwrap

import numpy as np
import numpy.typing as npt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from gridabs._util.arrays import Ints
from gridabs._util.figures import Drawing
from gridabs._util.text import printable
from gridabs.drawing.layout import UNREACHED, WRONG, Layout
from gridabs.drawing.members import MAX_MEMBERS, excerpts
from gridabs.drawing.panels import ColourBar, Panel, PolicyPanel
from gridabs.drawing.scene import Scene
from gridabs.sources.grid.cells import Cell
from gridabs.sources.grid.colours import AGENT, GROUND

MAX_NUMBERED_SIDE = 40  # past this, numbers are too small to read
PAGE_INCHES = 10.5  # the width that slices and clusters are wrapped at
MAX_RINGS = 100  # up to this many, cells too small to spot are circled
MAX_PIXELS = 2048  # along a side; a larger map is thinned


def scene_figure(scene: Scene) -> Figure:
    """The figure that suits the scene."""
    if not scene.layouts:
        return _members_figure(scene)
    drawing = _single_figure(scene) if len(scene.layouts) == 1 else _slices_figure(scene)
    if (bar := scene.panels[0].bar) is not None:
        _add_bar(drawing, bar)
    if keys := _legend(scene):
        across = len(keys) if len(keys) <= 4 and drawing.get_figwidth() > 5 else 3
        drawing.set_figheight(drawing.get_figheight() + 0.17 * (math.ceil(len(keys) / across) - 1))
        legend = drawing.legend(
            handles=keys, loc="outside lower center", ncols=across, frameon=False, fontsize=8,
            handlelength=1.1, handletextpad=0.4, columnspacing=1,
        )  # fmt: skip
        for text in legend.get_texts():
            text.set_parse_math(False)
    return drawing


def _add_bar(drawing: Figure, bar: ColourBar) -> None:
    scale = (LogNorm if bar.is_logarithmic else Normalize)(bar.lowest, bar.highest)
    colours = LinearSegmentedColormap.from_list("shades", ["white", _hex(bar.darkest)])
    drawing.set_figwidth(drawing.get_figwidth() + 0.9)
    parts: list[Figure | SubFigure] = [*drawing.subfigs] or [drawing]
    for part in parts:
        key = part.colorbar(ScalarMappable(scale, colours), ax=part.axes, label=bar.label, shrink=0.8, fraction=0.04)
        key.ax.tick_params(labelsize=8)


def _single_figure(scene: Scene) -> Figure:
    """The panels side by side or, for a wide map, one above the other."""
    (layout,) = scene.layouts
    rows, columns = layout.cells.shape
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
        _draw_panel(axes, scene, panel, layout, 72 * inches)
        axes.set_title(panel.title, fontsize=9.5, parse_math=False)
    return drawing


def _slices_figure(scene: Scene) -> Figure:
    """For each panel, its slices in rows."""
    rows, columns = scene.layouts[0].cells.shape
    inches = max(0.27, 1.6 / columns) if max(rows, columns) <= MAX_NUMBERED_SIDE else 5 / max(rows, columns)
    width = columns * inches
    titles = [textwrap.wrap(layout.title, max(round(15 * width), 15)) for layout in scene.layouts]
    height = rows * inches + 0.13 * max(map(len, titles))
    drawing, grids = _grids(scene, [len(titles) for _ in scene.panels], width, height)
    for panel, grid in zip(scene.panels, grids, strict=True):
        for axes, layout, title in zip(grid, scene.layouts, titles, strict=True):
            _draw_panel(axes, scene, panel, layout, 72 * inches)
            axes.set_title("\n".join(title), fontsize=7.5, pad=3, parse_math=False)
    return drawing


def _members_figure(scene: Scene) -> Figure:
    """For each cluster, a table with a row for each of some members and a column for each feature."""
    features = scene.mdp.features
    names = [printable(name) for name in features.columns()]
    matrix = features.matrix()
    lowest = matrix.min(axis=0)
    spans = np.maximum(matrix.max(axis=0) - lowest.astype(np.float64), 1)
    shown = [excerpts(panel) for panel in scene.panels]
    inches = min(0.2, 9 / len(names))
    width = max(inches * len(names), 1.3)
    drawing, grids = _grids(scene, list(map(len, shown)), width, 0.2 * MAX_MEMBERS + 0.15)
    for own, grid in zip(shown, grids, strict=True):
        for excerpt, axes in zip(own, grid, strict=True):
            values = matrix[excerpt.members]
            shades = (values - lowest) / spans
            axes.imshow(shades, cmap="Blues", vmin=-0.15, vmax=1.5, aspect="auto")
            axes.set(ylim=(MAX_MEMBERS - 0.5, -0.5), xticks=[], yticks=[], frame_on=False)
            axes.hlines(np.arange(len(values)) + 0.5, -0.5, len(names) - 0.5, "white", linewidth=1.5)
            for (row, column), value in np.ndenumerate(values if inches > 0.15 else values[:0]):
                axes.text(column, row, str(value), size=6.5, ha="center", va="center_baseline", in_layout=False)
            title = f"{excerpt.number}: {excerpt.size:,} {'state' if excerpt.size == 1 else 'states'}"
            axes.set_title(title, fontsize=8, pad=3, color=_hex(WRONG) if excerpt.is_wrong else "black")
    key = f"Rows are some members of a cluster. Columns: {textwrap.shorten(', '.join(names), 300)}."
    if scene.panels[0].marked.any():
        key += f" A red title marks a {scene.panels[0].mark}."
    drawing.supxlabel(textwrap.fill(key, 130), fontsize=8, parse_math=False)
    return drawing


def _grids(scene: Scene, counts: list[int], width: float, height: float) -> tuple[Figure, list[list[Axes]]]:
    """A figure with a part for each panel, which has that many axes of that size in inches."""
    across = min(max(int(PAGE_INCHES // (width + 0.1)), 1), max(counts))
    downs = [math.ceil(count / across) for count in counts]
    heights = [down * (height + 0.15) + 0.3 for down in downs]
    drawing = Drawing(figsize=(max(across * (width + 0.1) + 0.1, 7), sum(heights) + 0.8), dpi=110, layout="constrained")
    drawing.suptitle(scene.heading, fontsize=11, fontweight="bold", parse_math=False)
    parts = drawing.subfigures(len(counts), squeeze=False, height_ratios=heights)[:, 0]
    grids = []
    for part, panel, count, down in zip(parts, scene.panels, counts, downs, strict=True):
        hidden = len(panel.grouping) > count and not scene.layouts
        part.suptitle(
            f"{panel.title}, of which {count} are shown" if hidden else panel.title, fontsize=9.5, parse_math=False
        )
        cells = part.add_gridspec(down, across)
        grids.append([part.add_subplot(cells[index]) for index in range(count)])
    return drawing, grids


def _draw_panel(axes: Axes, scene: Scene, panel: Panel, layout: Layout, points: float) -> None:
    """`points` is the size of a cell."""
    places = layout.places
    rows, columns = layout.cells.shape
    numbered = max(rows, columns) <= MAX_NUMBERED_SIDE
    # Where a cell is only a colour, a policy's marks would hide the policy.
    wrong = panel.marked[layout.states] & (numbered or not isinstance(panel, PolicyPanel))
    image = panel.colours(layout, scene.layouts)
    if not numbered:
        image[*places[wrong].T] = WRONG
    down = math.ceil(rows / MAX_PIXELS)
    across = math.ceil(columns / MAX_PIXELS)
    axes.imshow(image[::down, ::across], extent=(-0.5, columns - 0.5, rows - 0.5, -0.5), interpolation="none")
    axes.set(xticks=[], yticks=[])
    if numbered:
        axes.hlines(np.arange(rows - 1) + 0.5, -0.5, columns - 0.5, "white", linewidth=0.6, zorder=1)
        axes.vlines(np.arange(columns - 1) + 0.5, -0.5, rows - 0.5, "white", linewidth=0.6, zorder=1)
        texts = panel.texts(layout)
        size = min(13, points / max(2.9, 0.8 * max(map(len, texts))))
        for index, (row, column) in enumerate(places.tolist()):
            ink = "white" if scene.mdp.terminal[layout.states[index]] else "#16181d"
            axes.text(
                column,
                row,
                texts[index],
                size=size,
                color=ink,
                ha="center",
                va="center_baseline",
                in_layout=False,
            )
            if wrong[index]:
                axes.add_artist(
                    Rectangle((column - 0.43, row - 0.43), 0.86, 0.86, fill=False, ec=_hex(WRONG), lw=points / 18)
                )
    else:
        for marked, colour in ((scene.mdp.goal[layout.states], GROUND[Cell.GOAL]), (wrong, WRONG)):
            if np.count_nonzero(marked) <= MAX_RINGS:
                _ring(axes, places[marked], _hex(colour), points)
    if len(scene.path):
        # A path leaves a slice and comes back, so there it is dots.
        style = "-" if len(scene.layouts) == 1 else "o"
        look = {"color": _hex(AGENT), "alpha": 0.4 if numbered else 1, "lw": max(points / 6, 1), "ms": 0.6 * points}
        axes.plot(*layout.place_of(scene.path)[:, ::-1].T, style, scalex=False, scaley=False, **look)  # type: ignore[arg-type]
    if len(starts := layout.place_of(scene.starts)):
        _ring(axes, starts, _hex(AGENT), points)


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
    cells = np.stack([layout.cells for layout in scene.layouts])
    keys: list[Artist] = []
    if len(scene.starts):
        keys.append(Line2D([], [], ls="", marker="o", ms=8, mfc="none", mec=_hex(AGENT), mew=1.5, label="start"))
    keys += [
        Patch(color=_hex(GROUND[cell]), label=cell.name.lower())
        for cell in (Cell.GOAL, Cell.HOLE)
        if np.any(cells == cell)
    ]
    if any(np.any((layout.state_at < 0) & (layout.cells == Cell.FREE)) for layout in scene.layouts):
        keys.append(Patch(color=_hex(UNREACHED), label="out of reach"))
    if len(scene.path):
        keys.append(Line2D([], [], color=_hex(AGENT), lw=2, label="path"))
    is_numbered = max(cells[0].shape) <= MAX_NUMBERED_SIDE
    panel = scene.panels[0]
    if isinstance(panel, PolicyPanel) and not is_numbered:
        keys += [Patch(color=_hex(colour), label=printable(name)) for name, colour in panel.examples().items()]
    elif panel.marked.any():
        keys.append(Patch(fill=not is_numbered, color=_hex(WRONG), lw=1.5, label=panel.mark))
    return keys


def _hex(colour: npt.ArrayLike) -> str:
    return "#" + np.array(colour, np.uint8).tobytes().hex()
