"""Where states lie in a picture, and the colours of its cells."""

import math
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs._util.arrays import Flags, Ints
from gridabs.features.views import FeatureViews
from gridabs.mdp import MDP
from gridabs.sources.grid.cells import MAX_CELLS, Cell
from gridabs.sources.grid.colours import GROUND, Colours

UNREACHED = (168, 172, 180)
WRONG = (208, 16, 40)


@dataclass(frozen=True)
class Layout:
    """Some or all states of an MDP, each in a cell of a rectangle."""

    states: Ints  # [n]
    places: Ints  # [n, 2]
    state_at: Ints  # [rows, columns], -1 where there is none
    cells: npt.NDArray[np.uint8]  # [rows, columns] of Cell
    is_map: bool
    title: str = ""

    @classmethod
    def of(cls, mdp: MDP, states: Ints, places: Ints, walls: Flags, is_map: bool, title: str = "") -> "Layout":
        """`states` [n] at their `places` [n, 2] among the `walls` [rows, columns]."""
        state_at = np.full(walls.shape, -1, np.int32)
        cells = walls.astype(np.uint8)
        state_at[*places.T] = states
        cells[*places.T] = np.where(mdp.goal[states], Cell.GOAL, np.where(mdp.terminal[states], Cell.HOLE, Cell.FREE))
        return cls(states, places, state_at, cells, is_map, title)

    def place_of(self, states: Ints) -> Ints:
        """[m, 2] The places of those of `states` that it has, in their order."""
        index = self.states.searchsorted(states).clip(max=len(self.states) - 1)
        return np.asarray(self.places[index[self.states[index] == states]])

    def colours(self) -> Colours:
        """[rows, columns, 3] The colours of the bare map."""
        colours = GROUND[self.cells]
        colours[(self.state_at < 0) & (self.cells == Cell.FREE)] = UNREACHED
        return colours


def map_of(mdp: MDP) -> Flags | None:
    """[rows, columns] The walls of the map that the features `row` and `column` refer to, if they refer to one."""
    places = mdp.features.places
    if places is None or places.min() < 0:
        return None
    rows, columns = (int(extent) + 1 for extent in places.max(axis=(0, 1)))
    if mdp.walls is None:
        is_drawable = rows * columns <= MAX_CELLS and not isinstance(mdp.features, FeatureViews)
        return np.zeros((rows, columns), np.bool_) if is_drawable else None
    return mdp.walls if rows <= mdp.walls.shape[0] and columns <= mdp.walls.shape[1] else None


def whole_layout(mdp: MDP) -> Layout:
    """All states: on their map if each has a cell of its own there, and otherwise in reading order."""
    states = np.arange(mdp.n_states, dtype=np.int32)
    walls = map_of(mdp)
    places = mdp.features.places
    if walls is not None and places is not None and mdp.n_states <= walls.size:
        layout = Layout.of(mdp, states, places[:, 0], walls, is_map=True)
        if np.count_nonzero(layout.state_at >= 0) == mdp.n_states:
            return layout
    columns = math.isqrt(mdp.n_states - 1) + 1
    walls = np.ones((math.ceil(mdp.n_states / columns), columns), np.bool_)
    return Layout.of(mdp, states, np.stack(np.divmod(states, columns), axis=1), walls, is_map=False)
