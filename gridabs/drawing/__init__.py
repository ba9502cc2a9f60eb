"""Pictures of a grouping on its map, as a figure or as terminal text."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy.typing as npt

from gridabs.abstraction import Grouping
from gridabs.drawing.scene import make_scene
from gridabs.drawing.text import draw_text
from gridabs.mdp import MDP

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["draw", "draw_text"]


def draw(
    mdp: MDP,
    abstraction: Grouping = None,
    *,
    show: str = "clusters",
    compare: bool = False,
    path: npt.ArrayLike = (),
    title: str | None = None,
) -> Figure:
    """Draw a model with its clusters numbered, and those that merge states coloured.

    Args:
        mdp: The model. One with features besides a map is drawn in slices, one with features alone as members of
            each cluster, and any other that has no map in the order of its states.
        abstraction: An `Abstraction` or lists of states. Without one, the states are numbered.
        show: `clusters`; or what comes of planning with them: the `values` that they promise, the `policy`, or the
            `loss` of value from each state. Without a grouping, those are the true values and the optimal policy.
        compare: Whether to add the exact abstraction, give the value kept, and mark the `costly_merges`.
        path: A list of states to draw a line through.
        title: The grouping's name.

    Returns:
        A matplotlib figure, which pyplot does not know of.
    """
    from gridabs.drawing.figure import scene_figure

    return scene_figure(make_scene(mdp, abstraction, show, compare, path, title))
