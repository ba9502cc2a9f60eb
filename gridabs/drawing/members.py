"""A grouping of states that have features but no map, as some members of each cluster."""

from typing import NamedTuple

import numpy as np

from gridabs._util.arrays import Ints
from gridabs._util.text import printable
from gridabs.drawing.panels import Panel
from gridabs.drawing.slices import compact
from gridabs.mdp import MDP

MAX_CLUSTERS = 24
MAX_MEMBERS = 6


class Excerpt(NamedTuple):
    """One cluster."""

    number: int
    size: int
    members: Ints  # some of them, spread over all
    is_wrong: bool


def excerpts(panel: Panel) -> list[Excerpt]:
    """The clusters to show, in order. If there are too many, wrong merges are kept first, and then the largest."""
    labels = panel.grouping.labels
    sizes = np.bincount(labels)
    wrong = np.bincount(labels, panel.marked) > 0
    found = []
    for number in np.sort(np.lexsort((-sizes, ~wrong))[:MAX_CLUSTERS]).tolist():
        members = np.flatnonzero(labels == number).astype(np.int32)
        some = members[np.linspace(0, len(members) - 1, min(len(members), MAX_MEMBERS)).astype(np.int64)]
        found.append(Excerpt(number, len(members), some, bool(wrong[number])))
    return found


def members_text(mdp: MDP, panel: Panel, width: int) -> str:
    """One line a cluster, with as many of its members as fit in `width`."""
    shown = excerpts(panel)
    lines = [panel.title] if panel.title else []
    for excerpt in shown:
        line = f"{excerpt.number:>4}{'!' if excerpt.is_wrong else ' '} {excerpt.size:>6,} x  "
        texts = [", ".join(compact(mdp.features, name, state) for name in mdp.features) for state in excerpt.members]
        fitting = max((width - len(line) - 6) // (max(map(len, texts)) + 3), 1)
        if excerpt.size > min(fitting, len(texts)):
            texts = [*texts[:fitting], "..."]
        lines.append(printable(line + " | ".join(texts)))
    if len(shown) < len(panel.grouping):
        lines.append(f"and {len(panel.grouping) - len(shown):,} more clusters")
    return "\n".join(lines)
