"""The report's charts, as matplotlib figures."""

import math
import re
from collections.abc import Sequence
from itertools import cycle
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from gridabs._util.arrays import Floats
from gridabs._util.text import printable
from gridabs.evaluation.jobs import Control
from gridabs.study import statistics

MAX_LEVELS = 30
MAX_LINES = 10

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names are text, whatever dollar signs they hold
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.edgecolor": "#b8c0c8",
    "legend.frameon": False,
    "svg.hashsalt": "gridabs",
    "svg.fonttype": "none",
    "font.family": "sans-serif",
}
_COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#7b3294",
    "#8c6d31",
    "#b5b800",
    "#e7298a",
)
_CONTROL_STYLES = {
    Control.GROUND: ("#8a8a8a", "-"),
    Control.IDENTITY: ("#8a8a8a", "--"),
    Control.EXACT: ("#000000", ":"),
}
_SLANTED: dict[str, Any] = {"rotation": 40, "ha": "right"}


def ranking(table: pd.DataFrame, by: str, measure: str) -> Figure:
    """Each level's mean and interval, best on top."""
    shown = table.dropna(subset=measure).head(MAX_LEVELS)
    figure = Figure((7, 0.8 + 0.26 * len(shown)), layout="constrained")
    axes = figure.subplots()
    places = -np.arange(len(shown))
    axes.hlines(places, shown[f"{measure}_low"], shown[f"{measure}_high"], color=_COLOURS[0])
    axes.plot(shown[measure], places, "o", color=_COLOURS[0])
    axes.set_yticks(places, [_short(level, 60) for level in shown[by]])
    axes.set(xlabel=measure, ylim=(0.4 - len(shown), 0.6))
    axes.grid(axis="x", alpha=0.3)
    return figure


def violins(frames: dict[str, pd.DataFrame], factor: str) -> Figure:
    """For each measure in `frames`, its distribution at each level of `factor`, with the mean marked."""
    levels = _levels(next(iter(frames.values())), factor)
    figure = Figure((10, 0.9 + 0.33 * len(levels)), layout="constrained")
    row = figure.subplots(1, len(frames), sharey=True, squeeze=False)[0]
    for axes, (measure, frame) in zip(row, frames.items(), strict=True):
        for place, level in enumerate(levels):
            values = frame.loc[frame[factor] == level, measure].dropna().to_numpy(float)
            if len(values) >= 10 and np.ptp(values) > 1e-9:
                along = np.linspace(values.min(), values.max(), 100)
                density = gaussian_kde(values)(along)
                width = 0.43 * density / density.max()
                axes.fill_between(along, -place - width, -place + width, color=_COLOURS[0], alpha=0.45, linewidth=0)
            else:  # too few for a density
                axes.plot(values, np.full(len(values), -place), ".", color=_COLOURS[0], alpha=0.6)
            if len(values):
                axes.plot(values.mean(), -place, "|", color="black", markersize=11, markeredgewidth=1.6)
        axes.set(xlabel=measure, ylim=(0.4 - len(levels), 0.6))
        axes.grid(axis="x", alpha=0.3)
    row[0].set_yticks(-np.arange(len(levels)), [_short(level, 45) for level in levels])
    return figure


def interaction(rows: pd.DataFrame, across: str, lines: str, measures: Sequence[str]) -> Figure:
    """The mean of each measure, with its interval, along the factor `across`, one line for each level of `lines`."""
    rows = rows.dropna(subset=[across, lines])
    levels = _levels(rows, across)
    numeric = across == "size"
    places = {level: level if numeric else place for place, level in enumerate(levels)}
    names = list(rows[lines].unique())[:MAX_LINES]
    figure = Figure((10, 3), layout="constrained")
    row = figure.subplots(1, len(measures), squeeze=False)[0]
    for axes, measure in zip(row, measures, strict=True):
        for index, (name, colour) in enumerate(zip(names, _COLOURS, strict=False)):
            own = statistics.means(rows[(rows[lines] == name) & rows[across].isin(levels)], [across], measure)
            own = own.set_axis([places[level] for level in own.index]).sort_index()
            x = own.index + (0 if numeric else 0.03 * (index - (len(names) - 1) / 2))
            axes.vlines(x, own[f"{measure}_low"], own[f"{measure}_high"], color=colour, alpha=0.4)
            axes.plot(x, own[measure], "o-", color=colour, markersize=3.5, label=_short(name, 32))
        if numeric:
            axes.set_xscale("log")
            axes.minorticks_off()
        labels = [_short(level, 24) for level in levels]
        style = _SLANTED if sum(map(len, labels)) > 32 else {}
        axes.set_xticks(list(places.values()), labels, **style)
        axes.set(xlabel="size, billions of parameters" if numeric else across.replace("_", " "), ylabel=measure)
        axes.grid(axis="y", alpha=0.3)
    figure.legend(row[0].lines, [line.get_label() for line in row[0].lines], loc="outside right upper")
    return figure


def heat_map(table: pd.DataFrame, label: str, *, signed: bool = False) -> Figure:
    """A table of two factors, each cell coloured and numbered."""
    table = table.iloc[:MAX_LEVELS, :MAX_LEVELS]
    values = table.to_numpy(float)
    names = [_short(name, 45) for name in table.columns]
    longest = max(map(len, names))
    height = 1.1 + 0.3 * len(table)
    style = {}
    if longest > 6:
        style = _SLANTED
        height += 0.045 * longest
    figure = Figure((min(3.2 + 0.55 * len(names), 12), height), layout="constrained")
    axes = figure.subplots()
    top = np.abs(np.nan_to_num(values)).max() or 1.0
    if signed:
        mesh = axes.pcolormesh(values, cmap="RdBu", vmin=-top, vmax=top)
    else:
        mesh = axes.pcolormesh(values, cmap="Oranges", vmin=0, vmax=top)
    for (y, x), value in np.ndenumerate(values):
        if not math.isnan(value):
            text = f"{value:.2f}" if signed else f"{value:.0f}"
            colour = "white" if abs(value) > 0.65 * top else "black"
            axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", fontsize=8, color=colour)
    axes.set_xticks(np.arange(len(names)) + 0.5, names, **style)
    axes.set_yticks(np.arange(len(table)) + 0.5, [_short(name, 40) for name in table.index])
    axes.set(xlabel=str(table.columns.name))
    axes.invert_yaxis()
    figure.colorbar(mesh, label=label)
    return figure


def budget(plays: pd.DataFrame, maps: pd.DataFrame) -> Figure:
    """Return against simulations a move, one panel a map, for the plays of one kind of planner."""
    maps = maps[maps["map"].isin(plays["map"])].head(MAX_LEVELS)
    models = list(plays["model"].dropna().unique())
    if len(models) > MAX_LINES:
        plays = plays.assign(model=plays["model"].where(plays["model"].isna(), "all providers"))
        models = ["all providers"]
    styles = [(plays["model"] == model, model, colour, "-") for model, colour in zip(models, cycle(_COLOURS))]
    styles += [(plays["agent"] == control, control, *style) for control, style in _CONTROL_STYLES.items()]
    columns = min(3, len(maps))
    lines = math.ceil(len(maps) / columns)
    figure = Figure((2 + 2.8 * columns, max(2.4 * lines, 0.22 * len(styles))), layout="constrained")
    legend = {}
    for place, map_ in enumerate(maps.to_dict("records")):
        axes = figure.add_subplot(lines, columns, place + 1)
        unit = map_["optimum"] if map_["shares"] else 1.0
        for chosen, name, colour, dashes in styles:
            x, mean, half = _curve(plays[chosen & (plays["map"] == map_["map"])], unit)
            axes.fill_between(x, mean - half, mean + half, color=colour, alpha=0.15, linewidth=0)
            (legend[_short(name, 32)],) = axes.plot(x, mean, dashes, color=colour, marker="o", markersize=2.5)
        axes.set_xscale("log", base=2)
        budgets = sorted(plays["budget"].unique())
        axes.set_xticks(budgets, [f"{value:.0f}" for value in budgets])
        axes.minorticks_off()
        axes.set(title=fill(_short(map_["map"], 70), 36), xlabel="simulations a move")
        if map_["shares"]:
            axes.set(ylabel="share of the optimum", ylim=(-0.03, 1.05))
        else:
            axes.set(ylabel="return")
        axes.grid(alpha=0.3)
    figure.legend(legend.values(), legend.keys(), loc="outside right upper")
    return figure


def _curve(plays: pd.DataFrame, unit: float) -> tuple[Floats, Floats, Floats]:
    """The budgets, and the mean and half its interval at each. A play that providers share counts as one draw."""
    shared = plays.groupby(["planner", "grouping"])["mean_return"].transform("size")
    half = (plays["return_high"] - plays["mean_return"]) / unit
    groups = plays.assign(square=shared * half**2).groupby("budget")
    mean = groups["mean_return"].mean() / unit
    return mean.index.to_numpy(float), mean.to_numpy(), (np.sqrt(groups["square"].sum()) / groups.size()).to_numpy()


def _levels(frame: pd.DataFrame, factor: str) -> list[Any]:
    """In the order of the settings, unless the factor has one of its own."""
    levels = list(frame[factor].dropna().unique())
    if factor in ("abstractability", "size"):
        levels.sort()
    if factor == "map_size":
        levels.sort(key=lambda size: math.prod(map(int, re.findall(r"\d+", size))))
    return levels[:MAX_LEVELS]


def _short(name: object, width: int) -> str:
    text = f"{name:g}" if isinstance(name, float) else printable(" ".join(str(name).split()))
    return text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-width // 2 :]}"
