"""A scene as terminal text."""

import shutil

import numpy as np
import numpy.typing as npt

from gridabs.abstraction import Grouping
from gridabs.drawing.layout import WRONG
from gridabs.drawing.scene import Panel, Scene, make_scene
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
    compare: bool = False,
    path: npt.ArrayLike = (),
    title: str | None = None,
    color: bool = False,
) -> str:
    """As `draw`, in text.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states. Without one, the states are numbered.
        compare: Whether to add the exact abstraction, and mark the `wrongly_merged` cells.
        path: A list of states to mark.
        title: The grouping's name.
        color: Whether to use ANSI colours. The numbers are then left out if they would not fit the terminal.

    Returns:
        The lines of the picture.

    Example:
        >>> print(draw_text(gridabs.load(["S.", ".G"]), [[0], [1, 2], [3]]))
        map: 4 states
        <BLANKLINE>
        3 clusters
        S0  1
         1 G2
        <BLANKLINE>
        S start   G goal
    """
    scene = make_scene(mdp, abstraction, compare, path, title)
    rows, columns = scene.layout.cells.shape
    if rows * columns > MAX_TEXT_CELLS:
        raise LimitError(f"{rows}x{columns} cells are too many to draw as text; draw a figure (--out FILE) instead")
    room = shutil.get_terminal_size().columns
    digits = len(str(max(int(panel.labels.max()) for panel in scene.panels)))
    cell_width = digits + 2
    if color and columns * cell_width > room:
        cell_width = 2 if 2 * columns <= room else 1

    blocks = []
    total_width = -GAP
    for panel in scene.panels:
        width = max(columns * cell_width, len(panel.title)) + GAP
        padding = " " * (width - columns * cell_width)
        blocks.append([panel.title.ljust(width), *(row + padding for row in _rows(scene, panel, cell_width, color))])
        total_width += width
    if total_width <= room:  # side by side
        blocks = [["".join(parts) for parts in zip(*blocks, strict=True)]]
    body = ["\n".join(row.rstrip(" ") for row in block).lstrip("\n") for block in blocks]
    return "\n\n".join([scene.heading, *body, _legend(scene, cramped=color and cell_width <= 2)]).rstrip()


def _legend(scene: Scene, cramped: bool) -> str:
    mdp = scene.mdp
    marks = {
        "S start": scene.start is not None,
        "G goal": mdp.goal.any(),
        "H hole": (mdp.terminal & ~mdp.goal).any(),
        "* path": len(scene.path) > 0,
        "! wrongly merged": scene.panels[0].wrong.any(),
        "(too wide for this terminal to show in full; --out FILE draws a figure)": cramped,
    }
    return "   ".join(mark for mark, used in marks.items() if used)


def _roles(scene: Scene) -> list[str]:
    """The mark before each state's number."""
    role = np.full(scene.mdp.n_states, "", "U1")
    role[scene.path] = "*"
    role[scene.mdp.terminal] = "H"
    role[scene.mdp.goal] = "G"
    if scene.start is not None:
        role[scene.start] = "S"
    return list(role.tolist())


def _rows(scene: Scene, panel: Panel, width: int, color: bool) -> list[str]:
    """Each cell is a mark for its role, its cluster's number, and a mark if it is wrongly merged."""
    layout = scene.layout
    roles = _roles(scene)
    labels = panel.labels.tolist()
    wrong = panel.wrong.tolist()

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
        symbol = "#" if kind == Cell.WALL else "?"
        return (symbol * (width - 1)).ljust(width)

    def coloured_cell(state: int, kind: int, background: list[int]) -> str:
        ink = DARK_INK if kind == Cell.FREE else LIGHT_INK
        if state >= 0 and wrong[state]:
            ink = WRONG
        return "\x1b[38;2;{};{};{};48;2;{};{};{}m{}".format(*ink, *background, plain_cell(state, kind))

    rows = zip(layout.state_at.tolist(), layout.cells.tolist(), panel.colours.tolist(), strict=True)
    if color:
        return ["".join(map(coloured_cell, states, kinds, colours)) + RESET for states, kinds, colours in rows]
    return ["".join(map(plain_cell, states, kinds)) for states, kinds, _ in rows]
