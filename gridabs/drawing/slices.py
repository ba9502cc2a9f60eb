"""A world with a map and further features, as one copy of the map for each value of those."""

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags, Ints
from gridabs._util.text import printable
from gridabs.drawing.layout import Layout
from gridabs.features.table import Features
from gridabs.mdp import MDP

MAX_SLICES = 20
MAX_CELLS = 1000  # of all slices together, unless one has more


def slices(mdp: MDP, walls: Flags, wanted: list[Ints]) -> tuple[list[Layout], int]:
    """The slices to draw, and how many there are in all. Those with the states in each of `wanted` go first.

    Where the features place several bodies, the first moves within a slice and the others stand still.
    """
    assert mdp.features.places is not None
    places = mdp.features.places[:, 0]
    others = _other_features(mdp.features)
    slice_of = np.zeros(mdp.n_states, np.int32)
    for column in others.matrix().T if others else ():
        slice_of = _refined(slice_of, column)
    # A state that has ended may share all its features with one that has not.
    spot = _refined(slice_of, places[:, 0] * walls.shape[1] + places[:, 1])
    first, members = _core.group_by(spot, int(spot.max()) + 1)
    repeat = np.empty(mdp.n_states, np.int32)
    repeat[members] = np.arange(mdp.n_states) - first[spot[members]]
    slice_of = _refined(slice_of, repeat)

    count = int(slice_of.max()) + 1
    room = min(max(MAX_CELLS // walls.size, 1), MAX_SLICES, count)
    ranked = np.concatenate([*(slice_of[states] for states in wanted), np.arange(room)])
    chosen = sorted(ranked[np.sort(np.unique(ranked, return_index=True)[1])][:room].tolist())
    layouts = []
    for number in chosen:
        states = np.flatnonzero(slice_of == number).astype(np.int32)
        words = [compact(others, name, states[0]) for name, values in others.items() if np.ptp(values)]
        if repeat[states[0]]:
            words.append("again")
        layouts.append(Layout.of(mdp, states, places[states], walls, True, printable(", ".join(words))))
    return layouts, count


def compact(features: Features, name: str, state: int) -> str:
    """A feature of `state` in few characters, such as `lamp 0110`."""
    value = features[name][state]
    if value.ndim and name not in features.value_names and np.all((features[name] >= 0) & (features[name] <= 1)):
        return f"{name} {''.join(map(str, value))}"
    return f"{name} {features.text(name, value.tolist()).replace(', ', ',')}"


def _other_features(features: Features) -> Features:
    arrays = {name: values for name, values in features.items() if name not in ("row", "column")}
    if features["row"].ndim == 2 and features["row"].shape[1] > 1:
        arrays = {"other_rows": features["row"][:, 1:], "other_columns": features["column"][:, 1:], **arrays}
    return Features(arrays, features.value_names)


def _refined(labels: Ints, values: Ints) -> Ints:
    """`labels`, split by `values`, and numbered in order of first appearance."""
    return _core.renumber_any((labels.astype(np.int64) << 32) + values)[0]
