"""What a picture shows, whether it becomes a figure or text."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Flags, Ints
from gridabs._util.text import printable
from gridabs.abstraction import Abstraction, Grouping, as_abstraction, refine, wrongly_merged
from gridabs.drawing.layout import Layout, map_of, pastel, whole_layout
from gridabs.drawing.slices import slices
from gridabs.errors import InputError
from gridabs.features.views import FeatureViews
from gridabs.mdp import MDP, check_mdp
from gridabs.sources.grid.colours import Colours


@dataclass(frozen=True)
class Panel:
    """One grouping, ready to be drawn."""

    title: str
    grouping: Abstraction
    coloured: Flags  # [n_states] the states that are merged with others, and not terminal
    wrong: Flags  # [n_states]

    def colours(self, layout: Layout) -> Colours:
        """[rows, columns, 3] The colour of each cell."""
        colours = layout.colours()
        shown = self.coloured[layout.states]
        # Keyed by the lowest member, so that a cluster has one colour in every panel.
        keys = self.grouping.representatives[self.grouping.labels[layout.states[shown]]]
        colours[*layout.places[shown].T] = pastel(keys)
        return colours


@dataclass(frozen=True)
class Scene:
    """One or two groupings of a model, with a path through its states.

    Each is drawn on every layout. With none, the model has features but no map, and clusters show their members.
    """

    mdp: MDP
    layouts: list[Layout]
    n_slices: int  # of which `layouts` may be only some
    panels: list[Panel]
    path: Ints

    @property
    def starts(self) -> Ints:
        """The start states, unless there are so many that marking them would say nothing."""
        starts = np.flatnonzero(self.mdp.start).astype(np.int32)
        return starts if len(starts) <= max(self.mdp.n_states // 4, 1) else starts[:0]

    @property
    def heading(self) -> str:
        """The model's name and size."""
        heading = f"{printable(self.mdp.name)}: {self.mdp.n_states:,} states"
        heading = ", ".join([heading, *map(printable, self.mdp.caveats)])
        if self.n_slices > len(self.layouts) > 0:
            return f"{heading}, in {len(self.layouts)} of {self.n_slices:,} slices"
        return f"{heading}, in reading order" if self.layouts and not self.layouts[0].is_map else heading


def make_scene(mdp: MDP, abstraction: Grouping, compare: bool, path: npt.ArrayLike, title: str | None) -> Scene:
    """Check the arguments of `draw`, and work out what it shows."""
    if title is not None:
        title = printable(checks.instance("title", title, str))
    candidate = as_abstraction(check_mdp(mdp), abstraction)
    states = checks.numeric("path", path, integers=True).astype(np.int64)
    if states.ndim != 1 or np.any((states < 0) | (states >= mdp.n_states)):
        raise InputError(f"path must be a list of states from 0 to {mdp.n_states - 1}")
    none_wrong = np.zeros(mdp.n_states, np.bool_)

    def panel(name: str | None, shown: Abstraction, wrong: Flags) -> Panel:
        caption = _caption(name, shown, wrong) if name or abstraction is not None else ""
        is_merged = (np.bincount(shown.labels) > 1)[shown.labels]
        return Panel(caption, shown, is_merged & ~mdp.terminal, wrong)

    if compare:
        panels = [
            panel(title or "candidate", candidate, wrongly_merged(mdp, candidate)),
            panel("exact", refine(mdp), none_wrong),
        ]
    else:
        panels = [panel(title, candidate, none_wrong)]
    walk = states.astype(np.int32)
    return Scene(mdp, *_layouts(mdp, [walk, np.flatnonzero(panels[0].wrong).astype(np.int32)]), panels, walk)


def _layouts(mdp: MDP, wanted: list[Ints]) -> tuple[list[Layout], int]:
    whole = whole_layout(mdp)
    if whole.is_map or isinstance(mdp.features, FeatureViews) or not mdp.features:
        return [whole], 1
    walls = map_of(mdp)
    if walls is None:
        return [], 0
    return slices(mdp, walls, [np.array([mdp.kernel.likeliest_start], np.int32), *wanted])


def _caption(name: str | None, shown: Abstraction, wrong: Flags) -> str:
    text = "1 cluster" if len(shown) == 1 else f"{len(shown):,} clusters"
    if wrong.any():
        text += f", {wrong.sum():,} cells wrongly merged"
    return f"{name}: {text}" if name else text
