"""The sentences that a report opens with."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import pandas as pd

from gridabs._util.text import share_text
from gridabs.errors import Cause, Record
from gridabs.study.analysis.comparing import same_rows
from gridabs.study.analysis.tables import Results


def findings(results: Results, ranking: pd.DataFrame) -> Iterator[Record]:
    """For each model of a `ranking` by merit: its name, whether it beats chance, and the rest of its sentence."""
    for row in ranking.to_dict("records"):
        yield {"model": row["model"], "wins": row["beats_chance"], "text": _finding(row)}


def _finding(row: Mapping[Hashable, Any]) -> str:
    total = row["samples"] + row["failed"]
    if not row["samples"]:
        return "gave no grouping: all its samples failed." if total else "has no sample yet."
    if pd.isna(row["over_chance"]):
        return "cannot be judged: it has no merit on any map on which the others have one."
    figures = f"merit {share_text(row['merit'])}"
    if pd.notna(row["merit_low"]) and row["merit_low"] < row["merit_high"]:
        figures += f" (95% interval {share_text(row['merit_low'])} to {share_text(row['merit_high'])})"
    figures += f" on {row['maps']:,} {'map' if row['maps'] == 1 else 'maps'}, against {share_text(row['chance_merit'])}"
    figures += f" for shuffled groupings{' with the same help' if row['aid'] else ''}"
    if pd.notna(row["p"]):
        figures += "; p < 0.001" if row["p"] < 0.001 else f"; p = {row['p']:.3f}"

    if row["beats_chance"]:
        text = f"beats chance: {figures}."
    elif row["reduction"] == 0:
        text = "merges nothing, so its merit is 0."
    elif row["over_chance"] >= 0.05 or row["p"] < 0.5:
        text = f"is ahead, but not by enough to rule out luck: {figures}."
    elif row["over_chance"] < 0.005:
        text = f"is no better than chance: {figures}."
    else:
        text = f"cannot be told from chance: {figures}."
    if row["aid"]:
        text += f" Its help was: {row['aid']}."
    if row["failed"]:
        text += f" {row['failed']:,} of its {total:,} samples failed, and count as 0."
    return text


def caveats(results: Results) -> Iterator[str]:
    """What could make the answer misleading."""
    samples, plays = results.missing()
    if samples or plays:
        yield f"The study is unfinished: {samples:,} samples and at least {plays:,} plays are still to run."
    rows = results.rows
    ranked = set(same_rows(rows, "model", "merit")["map"])
    if left_out := [name for name in rows["map"].unique() if name not in ranked]:
        yield f"Not every provider has a merit on {', '.join(left_out)}, so the ranking leaves that out for all."
    if maps := unsettled(results.plays):
        yield (
            f"Plays failed on {', '.join(maps)}. The measures that need them are unknown, and missing from rankings "
            "and tests, until `gridabs study run --retry-failed` succeeds."
        )
    for planner, share in results.plays.groupby("planner")["unanswered"].max().items():
        if share > 0:
            yield f"{planner}: in one play, the model left {share:.0%} of the questions unanswered; see plays.csv."
    if len(results.maps) == 1 and len(results.providers):
        yield "With one map, a verdict is about that map alone, and needs several different groupings of it."
    if results.plan["imported"]:
        yield "These are the thesis's published answers, scored again. It kept only those that it could read."
    if len({run["gridabs"] for run in results.runs}) > 1:
        yield "More than one version of gridabs has worked on this study; see the versions at the end."
    replies = results.replies[results.replies["digest"] != ""]
    digests = replies["digest"].groupby(replies["provider"].map(results.providers.set_index("provider")["model"]))
    for model, count in digests.nunique().items():
        if count > 1:
            yield f"{count} different sets of weights answered under the name {model}; replies.csv has their digests."


def unsettled(plays: pd.DataFrame) -> list[str]:
    """The maps whose averages lack a play that its planner did not refuse."""
    failed = plays["error"].notna() & (plays["cause"] != Cause.REFUSED) & (plays["agent"] != "sample")
    return list(plays.loc[failed, "map"].unique())
