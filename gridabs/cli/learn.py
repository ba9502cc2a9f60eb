"""`gridabs learn`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from gridabs import learners
from gridabs._util.tables import Table, number
from gridabs.abstraction import as_abstraction
from gridabs.cli import common
from gridabs.evaluation.work import SpeedUp, effort, speed_up_over
from gridabs.plugins import name_of
from gridabs.providers import abstract


@common.with_model_options
def learn(
    context: typer.Context,
    source: common.Map,
    provider: Annotated[
        list[str] | None, typer.Option(help="exact, random, my_module:my_function, ... Repeat it for more.")
    ] = None,
    learner: Annotated[
        str, typer.Option(help="q-learning, sarsa, r-max or my_module:my_learner, as in q-learning:epsilon=0.2.")
    ] = "q-learning",
    steps: Annotated[
        int | None, typer.Option(help="Of each run; by default twice what the identity needs to keep 0.9.")
    ] = None,
    runs: Annotated[int, typer.Option(help="Independent runs for each grouping.")] = 11,
    out: Annotated[Path | None, typer.Option(help="Also draw the curves to this .png, .svg or .pdf file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the measures and the curves as JSON.")] = False,
    max_steps: common.MaxSteps = None,
    seed: common.Seed = 0,
    workers: Annotated[int | None, typer.Option(help="Threads; all cores unless given.")] = None,
) -> None:
    """Learn MAP through each provider's grouping, exact unless given, and say how many steps that saves."""
    common.prepare_picture(out)
    settings: dict[str, Any] = {"runs": runs, "max_steps": max_steps, "seed": seed, "workers": workers}
    rows = []
    curves = []
    with common.progress_bar() as progress:
        mdp = common.load_model(context)
        groupings = {"identity": as_abstraction(mdp, None)}
        groupings |= {name_of(name): abstract(mdp, name, seed=seed) for name in provider or ["exact"]}
        identity = effort(mdp, learner, groupings["identity"], **settings)
        if steps is None:
            steps = identity.cap if identity.work is None else max(round(2 * identity.work), 100)
        for done, (name, grouping) in enumerate(groupings.items()):
            progress("learning", done, len(groupings))
            curves.append(replace(learners.learn(mdp, learner, grouping, steps=steps, **settings), name=name))
            rows.append(speed_up_over(identity, mdp, learner, grouping, **settings))

    records: list[dict[str, object]] = [
        {"provider": name, "clusters": len(grouping), "area": curve.area, "end": curve.end, "effort": row.grouping.work}
        for (name, grouping), curve, row in zip(groupings.items(), curves, rows, strict=True)
    ]
    if as_json:
        for record, curve, row in zip(records, curves, rows, strict=True):
            record |= {"speed_up": row.ratio, "is_lower_bound": row.is_lower_bound}
            record |= {"steps": curve.steps.tolist(), "kept": curve.kept.tolist()}
        print(json.dumps({"map": mdp.name, "learner": name_of(learner), "caveats": mdp.caveats, "rows": records}))
    else:
        title = f"{name_of(learner)} on {mdp.name}: {runs:,} runs of {steps:,} steps"
        print(_table(title, records, rows, mdp.caveats).text())
    if out is not None:
        curves[0].figure(*curves[1:]).savefig(out)


def _table(title: str, records: list[dict[str, object]], speed_ups: list[SpeedUp], caveats: list[str]) -> Table:
    cells = []
    for record, speed_up in zip(records, speed_ups, strict=True):
        work = "-" if speed_up.grouping.work is None else f"{speed_up.grouping.work:,.0f}"
        cells.append([*(number(record[name]) for name in ("provider", "clusters", "area", "end")), work, str(speed_up)])
    notes = [
        "Value kept runs from 0, which needs no knowledge, to 1 for the optimum. Area is its mean over the steps. "
        "Effort is the median number of steps until it is 0.9, and speed-up the identity's effort over that.",
        *(f"The model is {caveat}." for caveat in caveats),
    ]
    return Table(title, ["provider", "clusters", "area", "value kept at the end", "effort", "speed-up"], cells, notes)
