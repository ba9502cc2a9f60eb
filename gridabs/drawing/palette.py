"""The colours of clusters and of numbers."""

import numpy as np
import numpy.typing as npt

from gridabs._util.arrays import Floats, distinct
from gridabs.abstraction import Abstraction
from gridabs.drawing.layout import Layout
from gridabs.sources.grid.colours import Colours

APART = 70  # the distance in RGB that neighbours should have. Where clusters have many, less has to do
ROUNDS = 60


def pastel(keys: npt.NDArray[np.integer]) -> Colours:
    """[n, 3] A light colour for each key. Irrational steps in hue and lightness keep near keys far apart."""
    hue = keys[:, None] * 0.6180339887 % 1
    shade = keys[:, None] * 0.4142135624 % 1
    wave = np.cos(2 * np.pi * (hue - [0, 1 / 3, 2 / 3]))
    return np.asarray(218 - 42 * shade + (36 + 20 * shade) * wave, np.uint8)


def shades(shares: Floats, darkest: tuple[int, int, int]) -> Colours:
    """[n, 3] For each of `shares` [n], the colour that far from white to the `darkest`."""
    return np.asarray(255 + shares[:, None] * (np.array(darkest) - 255), np.uint8)


def cluster_colours(grouping: Abstraction, layouts: list[Layout]) -> Colours:
    """[n_clusters, 3] Colours that differ clearly between clusters which touch.

    Each starts from that of its lowest member, so that most clusters have one colour in every panel.
    """
    earlier, later = _neighbours(grouping, layouts)
    colours = pastel(grouping.representatives)
    rng = np.random.default_rng(0)
    for attempt in range(ROUNDS):
        distances = np.linalg.norm(colours[earlier].astype(np.float32) - colours[later], axis=1)
        clashing = np.unique(later[distances < APART * min(1, 1.6 - 1.5 * attempt / ROUNDS)])
        if len(clashing) <= len(grouping) // 10_000:
            break
        colours[clashing] = pastel(rng.integers(2**20, size=len(clashing)))
    return colours


def _neighbours(grouping: Abstraction, layouts: list[Layout]) -> npt.NDArray[np.int64]:
    """[2, n] The couples of clusters that merge states and share a side, the lower one first."""
    labels = grouping.labels.astype(np.int64)
    shown = np.append(np.where(np.bincount(labels)[labels] > 1, labels, -1), -1)  # the last stands for no state
    keys = []
    for layout in layouts:
        cells = shown[layout.state_at]
        for one, other in ((cells[1:], cells[:-1]), (cells[:, 1:], cells[:, :-1])):
            lower = np.minimum(one, other)
            keys.append((lower * len(grouping) + np.maximum(one, other))[(lower >= 0) & (one != other)])
    return np.array(np.divmod(distinct(np.concatenate(keys)), len(grouping)))
