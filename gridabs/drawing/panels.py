"""What one panel of a picture says of each state: its cluster, its value, its actions, or the value that it loses."""

from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gridabs._util.arrays import Flags, Floats, Ints, owners
from gridabs._util.text import share_text
from gridabs.abstraction import Abstraction, find_conflicts, quotient
from gridabs.abstraction.planning import QuotientPlan
from gridabs.drawing.layout import Layout
from gridabs.drawing.palette import cluster_colours, pastel, shades
from gridabs.errors import InputError
from gridabs.mdp import MDP, states_with
from gridabs.solving.kept import value_kept, values_kept
from gridabs.solving.regret import gaps_of
from gridabs.solving.values import optimum
from gridabs.sources.grid.colours import Colours

ARROWS = {(-1, 0): "↑", (1, 0): "↓", (0, -1): "←", (0, 1): "→", (-1, -1): "↖", (-1, 1): "↗", (1, -1): "↙", (1, 1): "↘"}
MAX_ACTIONS_SHOWN = 4


class ColourBar(NamedTuple):
    """What a panel's shades stand for."""

    label: str
    lowest: float
    highest: float
    is_logarithmic: bool
    darkest: tuple[int, int, int]


class Panel(ABC):
    """One grouping of `mdp`, ready to be drawn.

    Attributes:
        title: What stands above it.
        grouping: The grouping.
        marked: [n_states] The cells that are marked in red.
        mark: What that means.
        bar: The key to its shades, if it has any.
    """

    mark = ""
    bar: ColourBar | None = None

    def __init__(self, mdp: MDP, grouping: Abstraction, name: str | None, is_judged: bool) -> None:
        self._mdp = mdp
        self._merged = quotient(mdp, grouping)
        self.grouping = grouping
        self.marked: Flags = np.zeros(mdp.n_states, np.bool_)
        self.title = "1 cluster" if len(grouping) == 1 else f"{len(grouping):,} clusters"
        if name:
            self.title = f"{name}: {self.title}"
        if is_judged and len(find_conflicts(self._merged)):
            verdict = "not exact"
            with suppress(InputError):  # then values cannot say what that costs
                verdict = f"value kept {share_text(value_kept(mdp, self._plan.played))}"
                self.marked = self._find_marks()
            self.title += f", {verdict}"

    @abstractmethod
    def texts(self, layout: Layout) -> list[str]:
        """What is written in the cell of each of the layout's states."""

    def colours(self, layout: Layout, layouts: list[Layout]) -> Colours:
        """[rows, columns, 3] The colour of each cell of `layout`, which is one of the `layouts`."""
        colours = layout.colours()
        is_filled, fill = self._fill(layout.states, layouts)
        shown = is_filled & ~self._mdp.terminal[layout.states]
        colours[*layout.places[shown].T] = fill[shown]
        return colours

    @cached_property
    def _plan(self) -> QuotientPlan:
        return QuotientPlan(self._merged)

    @abstractmethod
    def _fill(self, states: Ints, layouts: list[Layout]) -> tuple[Flags, Colours]:
        """Which of `states` [n] have a colour of their own, and [n, 3] that colour."""

    def _find_marks(self) -> Flags:
        marked = np.zeros(self._mdp.n_states, np.bool_)
        for merge in self._plan.costly_merges():
            marked[[merge.state, merge.other]] = True
        return marked


class ClusterPanel(Panel):
    """Each state's cluster, with a colour for those that merge states."""

    mark = "merge that costs value"
    _colours: Colours | None = None

    def texts(self, layout: Layout) -> list[str]:
        return list(map(str, self.grouping.labels[layout.states].tolist()))

    def _fill(self, states: Ints, layouts: list[Layout]) -> tuple[Flags, Colours]:
        if self._colours is None:
            self._colours = cluster_colours(self.grouping, layouts)
        labels = self.grouping.labels
        return (np.bincount(labels) > 1)[labels[states]], self._colours[labels[states]]


class ShadedPanel(Panel):
    """A number for each state, of which NaN is left blank."""

    bar: ColourBar
    _numbers: Floats

    def texts(self, layout: Layout) -> list[str]:
        return [_brief(value) for value in self._numbers[layout.states].tolist()]

    def _fill(self, states: Ints, layouts: list[Layout]) -> tuple[Flags, Colours]:
        numbers = self._numbers[states]
        scaled = np.append(np.nan_to_num(numbers).clip(self.bar.lowest, self.bar.highest), self.bar[1:3])
        if self.bar.is_logarithmic:
            scaled = np.log(scaled)
        shares = (scaled[:-2] - scaled[-2]) / (scaled[-1] - scaled[-2])
        return ~np.isnan(numbers), shades(shares, self.bar.darkest)


class ValuePanel(ShadedPanel):
    """What each state is worth in the quotient. The bar is that of the true values, so that panels can be compared."""

    mark = ClusterPanel.mark

    def __init__(self, mdp: MDP, grouping: Abstraction, name: str | None, is_judged: bool) -> None:
        super().__init__(mdp, grouping, name, is_judged)
        self._numbers = np.where(mdp.terminal, np.nan, self._plan.promised)
        true = optimum(mdp).values[~mdp.terminal]
        lowest = float(true.min(initial=np.inf))
        highest = float(true.max(initial=-np.inf))
        is_logarithmic = lowest >= 0 and highest > 100 * true[true > 0].min(initial=np.inf)
        if is_logarithmic:
            lowest = float(true[true > 0].min())
        if not lowest < highest:
            lowest = min(highest, 0) - 1 if len(true) else 0
            highest = max(highest, lowest + 1)
        self.bar = ColourBar("value", lowest, highest, is_logarithmic, (70, 150, 220))


class LossPanel(ShadedPanel):
    """The share of the value that planning with the grouping loses, from each state as the start."""

    mark = "where the start's value is lost"
    bar = ColourBar("value lost from here", 0, 1, False, (245, 165, 50))

    def __init__(self, mdp: MDP, grouping: Abstraction, name: str | None, is_judged: bool) -> None:
        super().__init__(mdp, grouping, name, is_judged=True)
        self._numbers = 1 - values_kept(mdp, self._plan.played)

    def _find_marks(self) -> Flags:
        marked = np.zeros(self._mdp.n_states, np.bool_)
        marked[self._plan.mistakes[0]] = True
        return marked


class PolicyPanel(Panel):
    """The actions among which planning with the grouping draws, with a colour for each set of them."""

    mark = "an action is not optimal"

    def __init__(self, mdp: MDP, grouping: Abstraction, name: str | None, is_judged: bool) -> None:
        super().__init__(mdp, grouping, name, is_judged=True)
        self._played = self._plan.played & ~mdp.terminal[mdp.pair_state]
        self._sets = np.bincount(mdp.pair_state, self._played * 2.0 ** (mdp.action % 20), mdp.n_states).astype(np.int64)

    def texts(self, layout: Layout) -> list[str]:
        mdp = self._mdp
        texts = []
        for state in layout.states.tolist():
            first = mdp.first_pair[state]
            pairs = first + np.flatnonzero(self._played[first : mdp.first_pair[state + 1]])
            words = [self._words[action] for action in mdp.action[pairs].tolist()]
            text = ("," if any(map(str.isdigit, words)) else "").join(words)
            texts.append(text if len(words) <= MAX_ACTIONS_SHOWN else "+")
        return texts

    def examples(self) -> dict[str, Colours]:
        """The colours of the commonest sets of actions, by their names."""
        mdp = self._mdp
        sets, states, counts = np.unique(self._sets, return_index=True, return_counts=True)
        found = {}
        for place in [own for own in np.argsort(-counts, kind="stable") if sets[own]][:8]:
            pairs = slice(mdp.first_pair[states[place]], mdp.first_pair[states[place] + 1])
            actions = mdp.action[pairs][self._played[pairs]].tolist()
            names = [str(action) if mdp.action_names is None else mdp.action_names[action] for action in actions]
            found[", ".join(names)[:40]] = pastel(sets[place : place + 1])[0]
        return found

    @cached_property
    def _words(self) -> list[str]:
        """For each action, an arrow if on average it moves one way on a map, and otherwise its number."""
        mdp = self._mdp
        places = mdp.features.places
        if places is None or places.shape[1] > 1:
            return list(map(str, range(mdp.n_actions)))
        pair = owners(mdp.first_outcome)
        steps = (places[mdp.next_state, 0] - places[mdp.pair_state[pair], 0]).T * mdp.probability
        tries = np.maximum(np.bincount(mdp.action, minlength=mdp.n_actions), 1)
        moves = np.array([np.bincount(mdp.action[pair], own, mdp.n_actions) / tries for own in steps]).T
        ways = np.where(np.abs(moves) > 0.4 * np.abs(moves).max(initial=0.4), np.sign(moves), 0).astype(int)
        return [ARROWS.get((down, across), str(action)) for action, (down, across) in enumerate(ways.tolist())]

    def _fill(self, states: Ints, layouts: list[Layout]) -> tuple[Flags, Colours]:
        return self._sets[states] > 0, pastel(self._sets[states])

    def _find_marks(self) -> Flags:
        return states_with(self._mdp, self._plan.played & (gaps_of(self._mdp) > 0))


PANELS: dict[str, type[Panel]] = {
    "clusters": ClusterPanel,
    "values": ValuePanel,
    "policy": PolicyPanel,
    "loss": LossPanel,
}


def _brief(value: float) -> str:
    if np.isnan(value):
        return ""
    if abs(value) >= 10 or value in (0, 1):
        return f"{value:.0f}" if abs(value) < 1e5 else f"{value:.0e}"
    return f"{value:.2f}".replace("0.", ".") if abs(value) >= 0.01 else f"{value:.0e}".replace("e-0", "e-")
