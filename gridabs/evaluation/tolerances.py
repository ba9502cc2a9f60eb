"""What a growing tolerance gains in compression, and costs in value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gridabs._util import checks
from gridabs._util.tables import Table, Tabular, number
from gridabs._util.text import printable
from gridabs.abstraction import Abstraction
from gridabs.errors import InputError, LimitError
from gridabs.evaluation.jobs import SampleJob
from gridabs.mdp import MDP, check_mdp
from gridabs.providers.asking import ProviderLike, create
from gridabs.providers.irrelevance import KINDS
from gridabs.providers.metric import Metric
from gridabs.scores import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Family: TypeAlias = Callable[[float], ProviderLike]
"""From a tolerance to a provider."""

EPSILONS = (0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1)  # in units of the reward range
_COLUMNS = ("clusters", "compression", "value_loss")


@dataclass(frozen=True)
class Point:
    """A family's grouping at one tolerance."""

    epsilon: float
    abstraction: Abstraction
    score: Score


@dataclass(frozen=True, repr=False)
class Tradeoff(Tabular):
    """The result of `tradeoff`. It prints as a table.

    Attributes:
        mdp: The model.
        curves: Each family's points, in rising order of tolerance. A point has `epsilon`, `abstraction` and `score`.
        notes: What is left out, and why.
    """

    mdp: MDP
    curves: Mapping[str, list[Point]]
    notes: list[str]

    def table(self) -> Table:
        """One row a point."""
        rows = [
            [name, f"{point.epsilon:g}", *(number(getattr(point.score, column)) for column in _COLUMNS)]
            for name, points in self.curves.items()
            for point in points
        ]
        header = ["family", "epsilon", *(column.replace("_", " ") for column in _COLUMNS)]
        return Table(repr(self.mdp).strip("<>"), header, rows, self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON-able data."""
        curves = {
            name: [{"epsilon": point.epsilon, **point.score.to_dict()} for point in points]
            for name, points in self.curves.items()
        }
        return {"map": self.mdp.name, "curves": curves, "notes": self.notes}

    def figure(self) -> Figure:
        """Value loss against compression, one panel a family. Labels give a point's lowest tolerance, if they fit."""
        from gridabs._util.figures import Drawing

        shown = {name: _distinct(points) for name, points in self.curves.items()}
        if not any(shown.values()):
            raise InputError(f"there is nothing to draw. {' '.join(self.notes[:1])}")
        label_size = np.ptp([place for points in shown.values() for place in points], axis=0) * (0.1, 0.06) + 1e-300
        figure = Drawing(figsize=(1 + 3.6 * len(shown), 3.6), layout="constrained")
        panels = figure.subplots(1, len(shown), sharex=True, sharey=True, squeeze=False)[0]
        for axes, (name, points) in zip(panels, shown.items(), strict=True):
            axes.plot([x for x, _ in points], [y for _, y in points], "o-", markersize=4, linewidth=1)
            labelled: list[tuple[float, float]] = []
            for place, epsilon in points.items():
                if not any(np.all(np.abs(np.subtract(place, other)) < label_size) for other in labelled):
                    axes.annotate(f"{epsilon:g}", place, (0, 5), textcoords="offset points", ha="center", fontsize=8)
                    labelled.append(place)
            axes.set_title(printable(name), parse_math=False)
            axes.set_xlabel("compression (bits a step)")
            axes.margins(0.1, 0.12)
            axes.grid(alpha=0.3)
        panels[0].set_ylabel("value loss")
        figure.suptitle(f"{printable(self.mdp.name)}: points are labelled with their tolerance", parse_math=False)
        return figure


def tradeoff(
    mdp: MDP,
    families: Iterable[str] | Mapping[str, Family] = ("q_star", "metric"),
    epsilons: Iterable[float] | None = None,
    *,
    seed: int = 0,
) -> Tradeoff:
    """Score families of approximate abstractions at growing tolerances.

    Args:
        mdp: The model.
        families: Kinds of irrelevance or `metric`; or a dict from a name to a function from a tolerance to a provider.
        epsilons: The tolerances; by default from 0 to the reward range.
        seed: The providers' seed.

    Returns:
        One curve a family. It prints as a table, and has a `figure`.
    """
    lowest, highest = check_mdp(mdp).reward_bounds
    if epsilons is None:
        epsilons = [epsilon * (highest - lowest or 1) for epsilon in EPSILONS]
    tolerances = sorted({checks.real("epsilon", epsilon) for epsilon in checks.listed("epsilons", epsilons)})
    names = checks.listed("families", families)
    makers = families if isinstance(families, Mapping) else {name: _built_in(name) for name in names}
    if not all(map(callable, makers.values())):
        raise InputError("each family must be a function from a tolerance to a provider")

    curves: dict[str, list[Point]] = {name: [] for name in makers}
    notes = []
    for name, make in makers.items():
        for epsilon in tolerances:
            try:
                abstraction, score, _ = SampleJob(seed).run(mdp, make(epsilon))
            except LimitError as error:
                notes.append(f"{name}: {error}")
                continue
            curves[name].append(Point(epsilon, abstraction, score))
            notes += score.notes(_COLUMNS)
    return Tradeoff(mdp, curves, list(dict.fromkeys(notes)))


def _built_in(name: str) -> Family:
    if checks.one_of("family", name, (*KINDS, "metric")) == "metric":
        return Metric
    return lambda epsilon: create("irrelevance", kind=name, epsilon=epsilon)


def _distinct(points: list[Point]) -> dict[tuple[float, float], float]:
    """The lowest tolerance at each (compression, value loss)."""
    places: dict[tuple[float, float], float] = {}
    for point in points:
        if point.score.compression is not None and point.score.value_loss is not None:
            places.setdefault((point.score.compression, point.score.value_loss), point.epsilon)
    return places
