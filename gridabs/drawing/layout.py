"""Where states lie in a picture, and the colours of its cells."""

import math
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs._util.arrays import Ints
from gridabs.mdp import MDP
from gridabs.sources import Cell
from gridabs.sources.grid.colours import GROUND, Colours

UNREACHED = (168, 172, 180)
WRONG = (208, 16, 40)


@dataclass(frozen=True)
class Layout:
    """An MDP's states on a rectangle: at their coordinates, or else in reading order."""

    places: Ints  # [n_states, 2]
    state_at: Ints  # [rows, columns], -1 where there is none
    cells: npt.NDArray[np.uint8]  # [rows, columns] of Cell
    is_map: bool

    @classmethod
    def of(cls, mdp: MDP) -> "Layout":
        """On its map, if each state has a cell of its own there."""
        states = np.arange(mdp.n_states, dtype=np.int32)
        places = mdp.coordinates
        walls = mdp.walls
        if places is not None and walls is not None and ((places >= 0) & (places < walls.shape)).all():
            layout = cls._filled(mdp, places, walls, is_map=True)
            if np.count_nonzero(layout.state_at >= 0) == mdp.n_states:
                return layout
        columns = math.isqrt(mdp.n_states - 1) + 1
        walls = np.ones((math.ceil(mdp.n_states / columns), columns), np.bool_)
        return cls._filled(mdp, np.stack(np.divmod(states, columns), axis=1), walls, is_map=False)

    @classmethod
    def _filled(cls, mdp: MDP, places: Ints, walls: npt.NDArray[np.bool_], is_map: bool) -> "Layout":
        state_at = np.full(walls.shape, -1, np.int32)
        cells = walls.astype(np.uint8)
        state_at[*places.T] = np.arange(mdp.n_states, dtype=np.int32)
        cells[*places.T] = np.where(mdp.goal, Cell.GOAL, np.where(mdp.terminal, Cell.HOLE, Cell.FREE))
        return cls(places, state_at, cells, is_map)

    def colours(self) -> Colours:
        """[rows, columns, 3] The colours of the bare map."""
        colours = GROUND[self.cells]
        colours[(self.state_at < 0) & (self.cells == Cell.FREE)] = UNREACHED
        return colours


def pastel(keys: npt.NDArray[np.integer]) -> Colours:
    """[n, 3] A light colour for each key. Irrational steps in hue and lightness keep near keys far apart."""
    hue = keys[:, None] * 0.6180339887 % 1
    shade = keys[:, None] * 0.4142135624 % 1
    wave = np.cos(2 * np.pi * (hue - [0, 1 / 3, 2 / 3]))
    return np.asarray(218 - 42 * shade + (36 + 20 * shade) * wave, np.uint8)
