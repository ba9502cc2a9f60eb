"""Frames of an environment, for its render modes."""

import sys
import time
from functools import cached_property
from typing import Any

import numpy as np

from gridabs._util import checks
from gridabs._util.text import printable
from gridabs.drawing.layout import Layout
from gridabs.mdp import MDP
from gridabs.sources.grid.cells import SYMBOLS
from gridabs.sources.grid.colours import AGENT, Colours, enlarged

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
        if self.mdp.facts is not None or not self._layout.is_map:
            heading = f"state {state}"
            if self.mdp.terminal[state]:
                heading += " (goal)" if self.mdp.goal[state] else " (terminal)"
            facts = () if self.mdp.facts is None else self.mdp.facts[state]
            return printable("".join([f"{heading}\n", *(f"  {fact}\n" for fact in facts)]))
        row, column = self._layout.places[state].tolist()
        at = 2 * (row * self._layout.cells.shape[1] + column)
        return f"{self._map_text[:at]}@{self._map_text[at + 1 :]}"

    def _image(self, state: int) -> Colours:
        image = self._map_image.copy()
        size = len(self._map_image) // len(self._layout.cells)
        row, column = self._layout.places[state] * size
        offsets = np.arange(size) - (size - 1) / 2
        disc = np.hypot(offsets[:, None], offsets) <= (0.34 * size if size >= 8 else size)
        image[row : row + size, column : column + size][disc] = AGENT
        return image

    @cached_property
    def _layout(self) -> Layout:
        return Layout.of(self.mdp)

    @cached_property
    def _map_image(self) -> Colours:
        return enlarged(self._layout.colours(), 384)

    @cached_property
    def _map_text(self) -> str:
        symbols = np.frombuffer(SYMBOLS, np.uint8)[self._layout.cells].repeat(2, axis=1)
        symbols[:, 1::2] = ord(" ")
        symbols[:, -1] = ord("\n")
        return symbols.tobytes().decode()
