"""The report's charts, as matplotlib figures."""

import math
from collections.abc import Mapping, Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.stats import gaussian_kde

from gridabs._util.arrays import Floats
from gridabs.evaluation.jobs import Control
from gridabs.solving.kept import Scale
from gridabs.study import statistics
from gridabs.study.analysis.style import MAX_LEVELS, MAX_LINES, NEUTRAL, SLANTED, Palette, levels_of, short, words

_CONTROL_STYLES = {
    Control.GROUND: ("#8a8a8a", "-"),
    Control.IDENTITY: ("#8a8a8a", "--"),
    Control.EXACT: ("#000000", ":"),
}
# For lines that are no models, and so get none of their colours.
_MARKERS = "o^sDv<>PX*"
_DASHES = ("-", "--", ":", "-.")


def value_against_reduction(table: pd.DataFrame, controls: pd.DataFrame, colours: Palette) -> Figure:
    """Each model of a ranking, joined to its shuffles, and the two controls."""
    shown = table.dropna(subset=["value_kept", "reduction"]).head(2 * MAX_LINES).to_dict("records")
    figure = Figure((5.2, 4 + 0.18 * (len(shown) + 3)), layout="constrained")
    axes = figure.subplots()
    keys = []
    for row in shown:
        colour = colours[row["model"]]
        x = row["reduction"]
        axes.plot([x, x], [row["chance_value_kept"], row["value_kept"]], color=colour, linewidth=1, alpha=0.6)
        axes.plot(x, row["chance_value_kept"], "x", color=colour, markersize=5)
        marker = "^" if row["aid"] else "o"
        keys += axes.plot(x, row["value_kept"], marker, color=colour, markersize=7, label=short(row["model"], 60))
    keys.append(Line2D([], [], color=NEUTRAL, marker="x", linestyle="", label="chance: the same clusters, shuffled"))
    for (control, own), marker in zip(controls.groupby("agent"), "sD", strict=False):
        place = own["reduction"].mean(), 1.0
        keys += axes.plot(*place, marker, color="black", mfc="none", markersize=11, label=f"control: {control}")
    axes.set(xlim=(-0.05, 1.03), ylim=(-0.05, 1.07), xlabel="reduction: the share of the states merged away")
    axes.set(ylabel="value kept")
    axes.grid(alpha=0.3)
    figure.legend(keys, [str(key.get_label()) for key in keys], loc="outside lower left")
    return figure


def ranking(table: pd.DataFrame, by: str, measure: str, colours: Palette) -> Figure:
    """Each level's mean and interval, best on top. Merit comes with that of chance."""
    shown = table.dropna(subset=measure).head(MAX_LEVELS)
    names = [fill(short(level, 60), 30) for level in shown[by]]
    if by != "model":
        names = [f"{name} (aided)" if aid else name for name, aid in zip(names, shown["aid"], strict=True)]
    figure = Figure((5.2, 0.8 + 0.32 * len(shown)), layout="constrained")
    axes = figure.subplots()
    places = -np.arange(len(shown))
    own = [_colour(by, level, colours) for level in shown[by]]
    axes.hlines(places, shown[f"{measure}_low"], shown[f"{measure}_high"], color=own)
    axes.scatter(shown[measure], places, color=own, zorder=3)
    if measure == "merit":
        axes.plot(shown["chance_merit"], places, "x", color="black", markersize=5, zorder=4)
    axes.set_yticks(places, names)
    axes.set(xlabel="merit (x: by chance)" if measure == "merit" else words(measure), ylim=(0.4 - len(shown), 0.6))
    axes.grid(axis="x", alpha=0.3)
    return figure


def violins(frames: dict[str, pd.DataFrame], factor: str, colours: Palette) -> Figure:
    """For each measure in `frames`, its distribution at each level of `factor`, with the mean marked."""
    levels = levels_of(next(iter(frames.values()))[factor])
    figure = Figure((2.6 + 2.6 * len(frames), 0.9 + 0.33 * len(levels)), layout="constrained")
    row = figure.subplots(1, len(frames), sharey=True, squeeze=False)[0]
    for axes, (measure, frame) in zip(row, frames.items(), strict=True):
        for place, level in enumerate(levels):
            colour = _colour(factor, level, colours)
            values = frame.loc[frame[factor] == level, measure].dropna().to_numpy(float)
            if len(values) >= 10 and np.ptp(values) > 1e-9:
                along = np.linspace(values.min(), values.max(), 100)
                density = gaussian_kde(values)(along)
                width = 0.43 * density / density.max()
                axes.fill_between(along, -place - width, -place + width, color=colour, alpha=0.45, linewidth=0)
            else:  # too few for a density
                axes.plot(values, np.full(len(values), -place), ".", color=colour, alpha=0.6)
            if len(values):
                axes.plot(values.mean(), -place, "|", color="black", markersize=11, markeredgewidth=1.6)
        axes.set(xlabel=words(measure), ylim=(0.4 - len(levels), 0.6))
        axes.grid(axis="x", alpha=0.3)
    row[0].set_yticks(-np.arange(len(levels)), [fill(short(level, 60), 30) for level in levels])
    return figure


def interaction(rows: pd.DataFrame, across: str, lines: str, measures: Sequence[str], colours: Palette) -> Figure:
    """Each measure's mean along the factor `across`, with its interval over maps, for each level of `lines`."""
    rows = rows.dropna(subset=[across, lines])
    levels = levels_of(rows[across])
    numeric = across == "size"
    places = {level: level if numeric else place for place, level in enumerate(levels)}
    names = levels_of(rows[lines])[:MAX_LINES]
    figure = Figure((max(3.3 * len(measures), 5.2), 3 + 0.18 * len(names)), layout="constrained")
    row = figure.subplots(1, len(measures), squeeze=False)[0]
    for axes, measure in zip(row, measures, strict=True):
        for index, name in enumerate(names):
            chosen = rows[(rows[lines] == name) & rows[across].isin(levels)]
            own = statistics.means(chosen.groupby([across, "map"])[[measure]].mean().reset_index(), [across], measure)
            own = own.set_axis([places[level] for level in own.index]).sort_index()
            x = own.index + (0 if numeric else 0.03 * (index - (len(names) - 1) / 2))
            colour = _colour(lines, name, colours)
            marker = "o" if lines == "model" else _MARKERS[index]
            axes.vlines(x, own[f"{measure}_low"], own[f"{measure}_high"], color=colour, alpha=0.3)
            dashes = "-" if lines == "model" else _DASHES[index % len(_DASHES)]
            axes.plot(x, own[measure], dashes, color=colour, marker=marker, markersize=4.5, label=short(name, 60))
        if numeric:
            axes.set_xscale("log")
            axes.minorticks_off()
        labels = [short(level, 24) for level in levels]
        axes.set_xticks(list(places.values()), labels, **(SLANTED if sum(map(len, labels)) > 32 else {}))
        axes.set(xlabel="size, billions of parameters" if numeric else words(across), ylabel=words(measure))
        axes.grid(axis="y", alpha=0.3)
    figure.legend(row[0].lines, [line.get_label() for line in row[0].lines], loc="outside lower left")
    return figure


def heat_map(table: pd.DataFrame, label: str, text: str, *, signed: bool = False) -> Figure:
    """A table of two factors, each cell coloured, and numbered in the format `text`."""
    table = table.loc[levels_of(table.index), levels_of(table.columns)]
    values = table.to_numpy(float)
    names = [short(name, 45) for name in table.columns]
    rows = [fill(short(name, 60), 30) for name in table.index]
    longest = max(map(len, names))
    height = max(1.1 + 0.33 * len(table), 0.6 + 0.075 * len(label))
    style = {}
    if longest > 7:
        style = SLANTED
        height += 0.045 * longest
    margin = 0.07 * min(max(map(len, rows)), 30)
    figure = Figure((min(1.6 + margin + 0.6 * len(names), 12), height), layout="constrained")
    axes = figure.subplots()
    top = np.abs(np.nan_to_num(values)).max() or 1.0
    mesh = axes.pcolormesh(values, cmap="RdBu" if signed else "Oranges", vmin=-top if signed else 0, vmax=top)
    for (y, x), value in np.ndenumerate(values):
        if not math.isnan(value):
            colour = "white" if abs(value) > 0.65 * top else "black"
            axes.text(x + 0.5, y + 0.5, format(value, text), ha="center", va="center", fontsize=8, color=colour)
    axes.set_xticks(np.arange(len(names)) + 0.5, names, **style)
    axes.set_yticks(np.arange(len(table)) + 0.5, rows)
    axes.set(xlabel=words(str(table.columns.name)))
    axes.invert_yaxis()
    figure.colorbar(mesh, label=label)
    return figure


def budget(plays: pd.DataFrame, scales: Mapping[str, Scale], colours: Palette) -> Figure:
    """Return against simulations a move, one panel a map, for the plays of one kind of planner."""
    maps = list(plays["map"].unique())[:MAX_LEVELS]
    models = levels_of(plays["model"])
    if len(models) > MAX_LINES:
        plays = plays.assign(model=plays["model"].where(plays["model"].isna(), "all providers"))
        models = ["all providers"]
    styles = [(plays["model"] == model, model, colours.get(model, NEUTRAL), "-") for model in models]
    styles += [(plays["agent"] == control, f"control: {control}", *style) for control, style in _CONTROL_STYLES.items()]
    columns = min(3, len(maps))
    lines = math.ceil(len(maps) / columns)
    figure = Figure((max(3 * columns, 5), 2.3 * lines + 0.19 * math.ceil(len(styles) / columns)), layout="constrained")
    legend = {}
    for place, map_ in enumerate(maps):
        axes = figure.add_subplot(lines, columns, place + 1)
        scale = scales.get(map_)
        for chosen, name, colour, dashes in styles:
            x, mean, half = _curve(plays[chosen & (plays["map"] == map_)], scale)
            band = np.clip([mean - half, mean + half], *((0, 1) if scale else (-np.inf, np.inf)))
            axes.fill_between(x, *band, color=colour, alpha=0.15, linewidth=0)
            (legend[short(name, 40)],) = axes.plot(x, mean, dashes, color=colour, marker="o", markersize=2.5)
        axes.set_xscale("log", base=2)
        budgets = sorted(plays["budget"].unique())
        axes.set_xticks(budgets, [f"{value:.0f}" for value in budgets])
        axes.minorticks_off()
        axes.set(title=fill(short(map_, 70), 36), xlabel="simulations a move", ylabel="return")
        if scale:
            axes.set(ylabel="value kept", ylim=(-0.05, 1.05))
        axes.grid(alpha=0.3)
    figure.legend(legend.values(), legend.keys(), loc="outside lower left", ncols=columns)
    return figure


def _curve(plays: pd.DataFrame, scale: Scale | None) -> tuple[Floats, Floats, Floats]:
    """The budgets, and the mean and half its interval at each. A play that providers share counts as one draw."""
    shared = plays.groupby(["planner", "grouping"])["mean_return"].transform("size")
    half = (plays["return_high"] - plays["mean_return"]) / (scale.room if scale else 1)
    groups = plays.assign(square=shared * half**2).groupby("budget")
    mean = groups["value_kept" if scale else "mean_return"].mean()
    return mean.index.to_numpy(float), mean.to_numpy(), (np.sqrt(groups["square"].sum()) / groups.size()).to_numpy()


def _colour(factor: str, level: object, colours: Palette) -> str:
    return colours[level] if factor == "model" else NEUTRAL
