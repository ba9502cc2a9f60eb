"""What a grouping gains in planning, averaged over a sweep of planners."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from gridabs.errors import Cause, Record
from gridabs.evaluation.jobs import Control
from gridabs.study.statistics import Mean, relative_gain

_DIFFERENCES = ("deviation", "gain", "gain_over_identity", "relative_gain")
COLUMNS = [
    *(f"{agent}_return" for agent in ("best", *Control)),
    *(f"{name}{end}" for name in _DIFFERENCES for end in ("", "_low", "_high")),
]


def gains(plays: pd.DataFrame, planners: int, episodes: int) -> pd.DataFrame:
    """One row for each map and provider in `plays`, a sweep of that many `planners`."""
    rows = [row for name, own in plays.groupby("map", sort=False) for row in _on_map(name, own, planners, episodes)]
    return pd.DataFrame(rows, columns=["map", "provider", *COLUMNS]).astype(dict.fromkeys(COLUMNS, float))


def kept_gains(plays: pd.DataFrame, rooms: Mapping[str, float], planners: int, episodes: int) -> pd.DataFrame:
    """As `gains`, with every return as value kept. `rooms` has, for each map, the return that 1 of that stands for."""
    kept = plays.assign(mean_return=plays["value_kept"], return_sd=plays["return_sd"] / plays["map"].map(rooms))
    found = gains(kept, planners, episodes)
    columns = {f"{agent}_kept": found[f"{agent}_return"] for agent in ("best", *Control)}
    for name in ("deviation", "gain", "gain_over_identity"):
        columns |= {f"{name}_kept{end}": found[f"{name}{end}"].clip(-1, 1) for end in ("", "_low", "_high")}
    return found[["map", "provider"]].assign(**columns)


def _on_map(name: object, plays: pd.DataFrame, planners: int, episodes: int) -> Iterator[Record]:
    # A planner that refuses this map, such as A* with slip, is no part of its sweep. Any other failure leaves the
    # average of its grouping unknown.
    refused = plays["agent"].isin(list(Control)) & (plays["cause"] == Cause.REFUSED)
    unfit = plays.loc[refused, "planner"].unique()
    planners -= len(unfit)
    usable = plays[~plays["planner"].isin(unfit) & plays["mean_return"].notna()]
    unknown = Mean(math.nan, math.nan)
    # One object a grouping, by which `Mean.minus` knows that equal partitions shared their episodes.
    averages = {
        grouping: Mean(own["mean_return"].mean(), math.hypot(*own["return_sd"]) / math.sqrt(episodes) / planners)
        for grouping, own in usable.drop_duplicates(["grouping", "planner"]).groupby("grouping")
        if len(own) == planners
    }
    keys = dict(zip(plays["agent"], plays["grouping"], strict=True))
    controls = {control: averages.get(keys.get(control, ""), unknown) for control in Control}
    ground = controls[Control.GROUND]
    exact = controls[Control.EXACT]
    best = plays[plays["agent"] == "best"].drop_duplicates("provider")
    for provider, grouping in zip(best["provider"], best["grouping"], strict=True):
        own = averages.get(grouping, unknown)
        values = [own.value, *(mean.value for mean in controls.values())]
        for difference in (exact.minus(own), own.minus(ground), own.minus(controls[Control.IDENTITY])):
            values += [difference.value, *difference.interval(episodes - 1)]
        values += relative_gain(own, exact, ground, episodes - 1)
        yield {"map": name, "provider": provider, **dict(zip(COLUMNS, values, strict=True))}
