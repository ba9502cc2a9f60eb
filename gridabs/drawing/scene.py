"""What a picture shows, whether it becomes a figure or text."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Ints
from gridabs._util.text import printable
from gridabs.abstraction import Grouping, as_abstraction, refine
from gridabs.drawing.layout import Layout, map_of, whole_layout
from gridabs.drawing.panels import PANELS, Panel
from gridabs.drawing.slices import slices
from gridabs.errors import InputError
from gridabs.features.views import FeatureViews
from gridabs.mdp import MDP, check_mdp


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


def make_scene(
    mdp: MDP, abstraction: Grouping, show: str, compare: bool, path: npt.ArrayLike, title: str | None
) -> Scene:
    """Check the arguments of `draw`, and work out what it shows."""
    if title is not None:
        title = printable(checks.instance("title", title, str))
    candidate = as_abstraction(check_mdp(mdp), abstraction)
    states = checks.numeric("path", path, integers=True).astype(np.int64)
    if states.ndim != 1 or np.any((states < 0) | (states >= mdp.n_states)):
        raise InputError(f"path must be a list of states from 0 to {mdp.n_states - 1}")
    kind = PANELS[checks.one_of("picture", show, PANELS)]
    if compare:
        panels = [kind(mdp, candidate, title or "candidate", True), kind(mdp, refine(mdp), "exact", False)]
    else:
        panels = [kind(mdp, candidate, title, False)]
        if abstraction is None and not title:
            panels[0].title = ""
    walk = states.astype(np.int32)
    layouts, n_slices = _layouts(mdp, [walk, np.flatnonzero(panels[0].marked).astype(np.int32)])
    if not layouts and show != "clusters":
        return Scene(mdp, [whole_layout(mdp)], 1, panels, walk)
    return Scene(mdp, layouts, n_slices, panels, walk)


def _layouts(mdp: MDP, wanted: list[Ints]) -> tuple[list[Layout], int]:
    whole = whole_layout(mdp)
    if whole.is_map or isinstance(mdp.features, FeatureViews) or not mdp.features:
        return [whole], 1
    walls = map_of(mdp)
    if walls is None:
        return [], 0
    return slices(mdp, walls, [np.array([mdp.kernel.likeliest_start], np.int32), *wanted])
