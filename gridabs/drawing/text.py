"""A scene as terminal text."""

import shutil
import textwrap
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from gridabs.abstraction import Grouping
from gridabs.drawing.layout import WRONG, Layout
from gridabs.drawing.members import members_text
from gridabs.drawing.panels import Panel
from gridabs.drawing.scene import Scene, make_scene
from gridabs.errors import LimitError
from gridabs.mdp import MDP
from gridabs.sources import Cell

MAX_TEXT_CELLS = 512 * 512
GAP = 4  # characters between two panels
DARK_INK = (20, 20, 20)
LIGHT_INK = (255, 255, 255)
RESET = "\x1b[0m"


def draw_text(
    mdp: MDP,
    abstraction: Grouping = None,
    *,
    show: str = "clusters",
    compare: bool = False,
    path: npt.ArrayLike = (),
    title: str | None = None,
    color: bool = False,
) -> str:
    """As `draw`, in text.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states. Without one, the states are numbered.
        show: As for `draw`.
        compare: Whether to add the exact abstraction, give the value kept, and mark the `costly_merges`.
        path: A list of states to mark.
        title: The grouping's name.
        color: Whether to use ANSI colours. The numbers are then left out if they would not fit the terminal.

    Returns:
        The lines of the picture.

    Examples:
        >>> print(draw_text(gridabs.load(["S.", ".G"]), [[0], [1, 2], [3]]))
        map: 4 states
        <BLANKLINE>
        3 clusters
        S0  1
         1 G2
        <BLANKLINE>
        S start   G goal
    """
    scene = make_scene(mdp, abstraction, show, compare, path, title)
    room = shutil.get_terminal_size().columns
    if not scene.layouts:
        lists = [members_text(mdp, panel, room) for panel in scene.panels]
        key = "Each line is a cluster, its size, and some members."
        if scene.panels[0].marked.any():
            key += f"   ! {scene.panels[0].mark}"
        return "\n\n".join([scene.heading, *lists, key])
    rows, columns = scene.layouts[0].cells.shape
    if rows * columns > MAX_TEXT_CELLS:
        raise LimitError(f"{rows}x{columns} cells are too many to draw as text; draw a figure (--out FILE) instead")
    cell_width = 2 + max(len(text) for panel in scene.panels for own in scene.layouts for text in panel.texts(own))
    if color and columns * cell_width > room:
        cell_width = 2 if 2 * columns <= room else 1

    roles = _roles(scene)
    width = columns * cell_width

    def block(title: list[str], panel: Panel, layout: Layout) -> _Block:
        widest = max(map(len, [*title, " " * width]))
        padding = " " * (widest - width)
        cells = [row + padding for row in _rows(scene, layout, panel, roles, cell_width, color)]
        return _Block([line.ljust(widest) for line in title], cells, widest)

    if len(scene.layouts) == 1:
        body = _tiled([block([panel.title], panel, scene.layouts[0]) for panel in scene.panels], room)
    else:
        body = []
        for panel in scene.panels:
            titles = [textwrap.wrap(layout.title, max(width, 18)) for layout in scene.layouts]
            blocks = [block(title, panel, layout) for title, layout in zip(titles, scene.layouts, strict=True)]
            body += filter(None, [panel.title, *_tiled(blocks, room)])
    return "\n\n".join([scene.heading, *body, _legend(scene, cramped=color and cell_width <= 2)]).rstrip()


class _Block(NamedTuple):
    title: list[str]
    rows: list[str]
    width: int  # of each of those lines, as it shows


def _tiled(blocks: list[_Block], room: int) -> list[str]:
    """Paragraphs, each with as many blocks side by side as there is `room` for."""
    lines: list[list[_Block]] = []
    for block in blocks:
        if lines and sum(other.width + GAP for other in lines[-1]) + block.width <= room:
            lines[-1].append(block)
        else:
            lines.append([block])
    paragraphs = []
    for line in lines:
        height = max(len(block.title) for block in line)
        columns = [[*block.title, *[" " * block.width] * (height - len(block.title)), *block.rows] for block in line]
        rows = [(" " * GAP).join(parts).rstrip(" ") for parts in zip(*columns, strict=True)]
        paragraphs.append("\n".join(rows).lstrip("\n"))
    return paragraphs


def _legend(scene: Scene, cramped: bool) -> str:
    mdp = scene.mdp
    marks = {
        "S start": len(scene.starts) > 0,
        "G goal": mdp.goal.any(),
        "H hole": (mdp.terminal & ~mdp.goal).any(),
        "* path": len(scene.path) > 0,
        f"! {scene.panels[0].mark}": scene.panels[0].marked.any(),
        "(too wide for this terminal to show in full; --out FILE draws a figure)": cramped,
    }
    return "   ".join(mark for mark, used in marks.items() if used)


def _roles(scene: Scene) -> list[str]:
    """The mark before each state's number."""
    role = np.full(scene.mdp.n_states, "", "U1")
    role[scene.path] = "*"
    role[scene.mdp.terminal] = "H"
    role[scene.mdp.goal] = "G"
    role[scene.starts] = "S"
    return list(role.tolist())


def _rows(scene: Scene, layout: Layout, panel: Panel, roles: list[str], width: int, color: bool) -> list[str]:
    """Each cell is a mark for its role, the panel's text, and any mark of the panel's."""
    states = layout.states.tolist()
    labels = dict(zip(states, panel.texts(layout), strict=True))
    wrong = dict(zip(states, panel.marked[layout.states].tolist(), strict=True))

    def plain_cell(state: int, kind: int) -> str:
        if state >= 0:
            text = roles[state]
            if width > 2:
                text = f"{text}{labels[state]}".rjust(width - 1)
            if wrong[state]:
                text += "!"
            return text.ljust(width)[:width]
        if color or not layout.is_map:
            return " " * width
        if kind != Cell.WALL and layout.title:  # the cell may be reached in another slice
            return ".".rjust(width - 1).ljust(width)
        symbol = "#" if kind == Cell.WALL else "?"
        return (symbol * (width - 1)).ljust(width)

    def coloured_cell(state: int, kind: int, background: list[int]) -> str:
        ink = DARK_INK if kind == Cell.FREE else LIGHT_INK
        if state >= 0 and wrong[state]:
            ink = WRONG
        return "\x1b[38;2;{};{};{};48;2;{};{};{}m{}".format(*ink, *background, plain_cell(state, kind))

    rows = zip(
        layout.state_at.tolist(), layout.cells.tolist(), panel.colours(layout, scene.layouts).tolist(), strict=True
    )
    if color:
        return ["".join(map(coloured_cell, states, kinds, colours)) + RESET for states, kinds, colours in rows]
    return ["".join(map(plain_cell, states, kinds)) for states, kinds, _ in rows]
