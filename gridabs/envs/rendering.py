"""Frames of an environment, for its render modes."""

import sys
import time
from functools import cached_property
from typing import Any

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Floats, Ints
from gridabs._util.text import printable
from gridabs.drawing.layout import Layout, map_of, whole_layout
from gridabs.features.views import FeatureViews
from gridabs.mdp import MDP
from gridabs.sources.grid.cells import SYMBOLS, Cell
from gridabs.sources.grid.colours import AGENT, GROUND, Colours, enlarged

MODES = ("ansi", "rgb_array", "human")
FRAMES_PER_SECOND = 8
CLEAR_SCREEN = "\x1b[H\x1b[J"
METADATA: dict[str, Any] = {"render_modes": list(MODES), "render_fps": FRAMES_PER_SECOND}


class Renderer:
    """Draws the states of one MDP in one mode. What does not change is drawn once, on first use."""

    def __init__(self, mdp: MDP, mode: str | None) -> None:
        self.mdp = mdp
        self.mode = mode if mode is None else checks.one_of("render_mode", mode, MODES)

    def frames(self, states: list[int]) -> list[Any]:
        """Text or an image for each state. The `human` mode shows the text in the terminal and gives None."""
        if self.mode == "ansi":
            return [self._text(state) for state in states]
        if self.mode == "rgb_array":
            return [self._image(state) for state in states]
        if self.mode == "human":
            text = "\n".join(map(self._text, states))
            if sys.stdout.isatty():
                print(CLEAR_SCREEN + text, flush=True)
                time.sleep(1 / FRAMES_PER_SECOND)
            else:
                print(text, flush=True)
        return [None] * len(states)

    def _text(self, state: int) -> str:
        mdp = self.mdp
        text = ""
        if self._layout.is_map and mdp.facts is None:
            text = self._map_text
            for row, column in self._places(state).tolist():
                at = 2 * (row * self._layout.cells.shape[1] + column)
                text = f"{text[:at]}@{text[at + 1 :]}"
            if mdp.coordinates is not None:
                return text
        heading = f"state {state}"
        if mdp.terminal[state]:
            heading += " (goal)" if mdp.goal[state] else " (terminal)"
        return printable("".join([text, f"{heading}\n", *(f"  {part}\n" for part in mdp.features.describe(state))]))

    def _image(self, state: int) -> Colours:
        image = self._map_image.copy()
        size = len(self._map_image) // len(self._layout.cells)
        offsets = np.arange(size) - (size - 1) / 2
        disc = np.hypot(offsets[:, None], offsets) <= (0.34 * size if size >= 8 else size)
        for row, column in self._places(state) * size:
            image[row : row + size, column : column + size][disc] = AGENT
        if self._shades is None:
            return image
        # A square for each further feature, the bluer the higher its value.
        squares = GROUND[Cell.FREE] + self._shades[state, :, None] * np.subtract(AGENT, GROUND[Cell.FREE], dtype=int)
        strip = enlarged(squares[None].astype(np.uint8), image.shape[1])
        if not self._layout.is_map:
            return strip
        strip = strip[:, : image.shape[1]]
        return np.vstack([image, np.pad(strip, ((4, 0), (0, image.shape[1] - strip.shape[1]), (0, 0)))])

    def _places(self, state: int) -> Ints:
        """[bodies, 2]"""
        places = self.mdp.features.places
        return places[state] if self._layout.is_map and places is not None else self._layout.places[[state]]

    @cached_property
    def _layout(self) -> Layout:
        """The map, on which a cell is a goal or a hole if every state there is."""
        mdp = self.mdp
        walls = map_of(mdp)
        if isinstance(mdp.features, FeatureViews) or walls is None or mdp.features.places is None:
            return whole_layout(mdp)
        places = mdp.features.places[:, 0]
        order = np.argsort(~mdp.terminal, kind="stable").astype(np.int32)  # the last state in a cell counts
        return Layout.of(mdp, order, places[order], walls, is_map=True)

    @cached_property
    def _shades(self) -> Floats | None:
        """[n_states, columns] The features that the map does not show, each from 0 to 1."""
        features = self.mdp.features
        others = [features[name] for name in features if not (self._layout.is_map and name in ("row", "column"))]
        if isinstance(features, FeatureViews) or not others:
            return None
        matrix = np.column_stack(others).astype(np.float64)
        return np.asarray((matrix - matrix.min(axis=0)) / np.maximum(np.ptp(matrix, axis=0), 1))

    @cached_property
    def _map_image(self) -> Colours:
        return enlarged(self._layout.colours(), 384)

    @cached_property
    def _map_text(self) -> str:
        symbols = np.frombuffer(SYMBOLS, np.uint8)[self._layout.cells].repeat(2, axis=1)
        symbols[:, 1::2] = ord(" ")
        symbols[:, -1] = ord("\n")
        return symbols.tobytes().decode()
