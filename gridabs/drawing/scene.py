"""What a picture shows, whether it becomes a figure or text."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Flags, Ints
from gridabs._util.text import printable
from gridabs.abstraction import Abstraction, Grouping, as_abstraction, refine, wrongly_merged
from gridabs.drawing.layout import Layout, pastel
from gridabs.errors import InputError
from gridabs.mdp import MDP, check_mdp
from gridabs.sources.grid.colours import Colours


@dataclass(frozen=True)
class Panel:
    """One grouping, ready to be drawn."""

    title: str
    labels: Ints  # [n_states]
    colours: Colours  # [rows, columns, 3]
    wrong: Flags  # [n_states]


@dataclass(frozen=True)
class Scene:
    """One or two panels of a model, with a path through its states."""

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
        """The model's name and size."""
        heading = f"{printable(self.mdp.name)}: {self.mdp.n_states:,} states"
        return heading if self.layout.is_map else f"{heading}, in reading order"


def make_scene(mdp: MDP, abstraction: Grouping, compare: bool, path: npt.ArrayLike, title: str | None) -> Scene:
    """Check the arguments of `draw`, and work out what it shows."""
    if title is not None:
        title = printable(checks.instance("title", title, str))
    layout = Layout.of(check_mdp(mdp))
    candidate = as_abstraction(mdp, abstraction)
    states = checks.numeric("path", path, integers=True).astype(np.int64)
    if states.ndim != 1 or np.any((states < 0) | (states >= mdp.n_states)):
        raise InputError(f"path must be a list of states from 0 to {mdp.n_states - 1}")
    none_wrong = np.zeros(mdp.n_states, np.bool_)

    def panel(name: str | None, shown: Abstraction, wrong: Flags) -> Panel:
        caption = _caption(name, shown, wrong) if name or abstraction is not None else ""
        return Panel(caption, shown.labels, _colours(mdp, layout, shown), wrong)

    if compare:
        panels = [
            panel(title or "candidate", candidate, wrongly_merged(mdp, candidate)),
            panel("exact", refine(mdp), none_wrong),
        ]
    else:
        panels = [panel(title, candidate, none_wrong)]
    return Scene(mdp, layout, panels, states.astype(np.int32))


def _colours(mdp: MDP, layout: Layout, shown: Abstraction) -> Colours:
    colours = layout.colours()
    merged = (np.bincount(shown.labels) > 1)[shown.labels] & ~mdp.terminal
    # Keyed by the lowest member, so that a cluster has one colour in every panel.
    colours[*layout.places[merged].T] = pastel(shown.representatives)[shown.labels[merged]]
    return colours


def _caption(name: str | None, shown: Abstraction, wrong: Flags) -> str:
    text = "1 cluster" if len(shown) == 1 else f"{len(shown):,} clusters"
    if wrong.any():
        text += f", {wrong.sum():,} cells wrongly merged"
    return f"{name}: {text}" if name else text
