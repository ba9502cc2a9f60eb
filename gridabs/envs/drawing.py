"""Pictures of a grouping on its map, as a figure or as terminal text."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt

from gridabs import checks
from gridabs.abstraction import Abstraction, Grouping, as_abstraction, quotient, refine
from gridabs.envs.cells import Cell
from gridabs.envs.painting import WRONG, Colours, Layout, pastel
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, Flags, Ints, check_mdp

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TEXT_CELLS = 512 * 512


@dataclass(frozen=True)
class Panel:
    """One grouping, ready to be drawn."""

    title: str
    labels: Ints  # [n_states]
    colours: Colours  # [rows, columns, 3]
    wrong: Flags  # [n_states]


@dataclass(frozen=True)
class Scene:
    mdp: MDP
    layout: Layout
    panels: list[Panel]
    path: Ints

    @property
    def start(self) -> int | None:
        """The start state, if there is just one."""
        return int(self.mdp.start.argmax()) if np.count_nonzero(self.mdp.start) == 1 else None

    @property
    def heading(self) -> str:
        return f"{self.mdp.name}: {self.mdp.n_states:,} states" + ", in reading order" * (not self.layout.is_map)


def draw(
    mdp: MDP, abstraction: Grouping = None, *, compare: bool = False, path: npt.ArrayLike = (), title: str | None = None
) -> Figure:
    """A matplotlib figure of `mdp` with the clusters of `abstraction` numbered, and those that merge states coloured.

    Without a grouping it numbers the states. `compare` adds the exact abstraction and marks the `wrongly_merged`
    cells. `path` is a list of states to draw a line through, and `title` names the grouping.
    """
    from gridabs.envs.figures import figure

    return figure(_scene(mdp, abstraction, compare, path, title))


def draw_text(
    mdp: MDP,
    abstraction: Grouping = None,
    *,
    compare: bool = False,
    path: npt.ArrayLike = (),
    title: str | None = None,
    color: bool = False,
) -> str:
    """As `draw`, in text. With `color`, it uses ANSI codes, and leaves out the numbers if they would not fit."""
    scene = _scene(mdp, abstraction, compare, path, title)
    rows, columns = scene.layout.cells.shape
    if rows * columns > MAX_TEXT_CELLS:
        raise LimitError(f"{rows}x{columns} cells are too many to draw as text; draw a figure (--out FILE) instead")
    room = shutil.get_terminal_size().columns
    digits = len(str(max(int(panel.labels.max()) for panel in scene.panels)))
    width = digits + 2
    if color and columns * width > room:
        width = 2 if 2 * columns <= room else 1
    blocks = [_text_rows(scene, panel, width, color) for panel in scene.panels]
    spans = [max(columns * width, len(panel.title)) + 4 for panel in scene.panels]
    for block, panel, span in zip(blocks, scene.panels, spans, strict=True):
        block[:] = [panel.title.ljust(span), *(row + " " * (span - columns * width) for row in block)]
    if sum(spans) - 4 <= room:
        blocks = [["".join(parts) for parts in zip(*blocks, strict=True)]]
    marks = {
        "S start": scene.start is not None,
        "G goal": mdp.goal.any(),
        "H hole": (mdp.terminal & ~mdp.goal).any(),
        "* path": len(scene.path),
        "! wrongly merged": scene.panels[0].wrong.any(),
        "(too wide for this terminal to show in full; --out FILE draws a figure)": color and width <= 2,
    }
    body = ["\n".join(row.rstrip(" ") for row in block).lstrip("\n") for block in blocks]
    return "\n\n".join([scene.heading, *body, "   ".join(mark for mark, used in marks.items() if used)]).rstrip()


def wrongly_merged(mdp: MDP, abstraction: Grouping) -> Flags:
    """[n_states] Whether each state's cluster holds states that the exact abstraction keeps apart.

    None does if the grouping is itself exact, as a coarser one under the `onto` matching is.
    """
    merged = quotient(mdp, abstraction)
    labels, exact = merged.abstraction.labels, refine(mdp).labels
    differs = exact != exact[_lowest_members(merged.abstraction)[labels]]
    return (np.bincount(labels, differs) > 0)[labels] & (merged.conflict is not None)


def _lowest_members(abstraction: Abstraction) -> npt.NDArray[np.intp]:
    # Clusters are numbered in order of their lowest member.
    return np.flatnonzero(np.diff(np.maximum.accumulate(abstraction.labels), prepend=-1))


def _scene(mdp: MDP, abstraction: Grouping, compare: bool, path: npt.ArrayLike, title: str | None) -> Scene:
    title = None if title is None else checks.instance("title", title, str)
    layout, candidate = Layout.of(check_mdp(mdp)), as_abstraction(mdp, abstraction)
    states = checks.numeric("path", path, integers=True).astype(np.int64)
    if states.ndim != 1 or np.any((states < 0) | (states >= mdp.n_states)):
        raise InputError(f"path must be a list of states from 0 to {mdp.n_states - 1}")
    nothing = np.zeros(mdp.n_states, np.bool_)

    def panel(name: str | None, shown: Abstraction, wrong: Flags) -> Panel:
        labels, colours = shown.labels, layout.colours()
        merged = (np.bincount(labels) > 1)[labels] & ~mdp.terminal
        # Keyed by the lowest member, so that a cluster has one colour in every panel.
        colours[*layout.places[merged].T] = pastel(_lowest_members(shown))[labels[merged]]
        text = f"{len(shown):,} cluster{'s' * (len(shown) > 1)}"
        text += f", {wrong.sum():,} cells wrongly merged" * bool(wrong.any())
        return Panel(f"{name}: {text}" if name else "" if abstraction is None else text, labels, colours, wrong)

    if compare:
        panels = [
            panel(title or "candidate", candidate, wrongly_merged(mdp, candidate)),
            panel("exact", refine(mdp), nothing),
        ]
    else:
        panels = [panel(title, candidate, nothing)]
    return Scene(mdp, layout, panels, states.astype(np.int32))


def _text_rows(scene: Scene, panel: Panel, width: int, color: bool) -> list[str]:
    """Each cell is a mark for its role, its cluster's number, and a mark if it is wrongly merged."""
    mdp, layout = scene.mdp, scene.layout
    role = np.full(mdp.n_states, " ")
    role[scene.path] = "*"
    role[mdp.terminal], role[mdp.goal] = "H", "G"
    if scene.start is not None:
        role[scene.start] = "S"
    roles, labels, wrong = role.tolist(), panel.labels.tolist(), panel.wrong.tolist()

    def cell(state: int, kind: int, colour: list[int]) -> str:
        if state < 0:
            text = (
                " " * width if color or not layout.is_map else ("#" if kind == Cell.WALL else "?") * (width - 1) + " "
            )
        else:
            flag = "!" * wrong[state]
            named = f"{roles[state].strip()}{labels[state]}".rjust(width - 1) if width > 2 else roles[state].strip()
            text = (named + flag).ljust(width)[:width]
        if not color:
            return text
        ink = WRONG if state >= 0 and wrong[state] else (20, 20, 20) if kind == Cell.FREE else (255, 255, 255)
        return "\x1b[38;2;{};{};{};48;2;{};{};{}m{}".format(*ink, *colour, text)

    rows = zip(layout.state_at.tolist(), layout.cells.tolist(), panel.colours.tolist(), strict=True)
    return ["".join(map(cell, *row)) + "\x1b[0m" * color for row in rows]
