"""`gridabs evaluate`."""

import json
from typing import Annotated

import typer

import gridabs
from gridabs.cli import common


def evaluate(
    context: typer.Context,
    source: common.Map,
    provider: Annotated[
        list[str] | None,
        typer.Option(
            help="exact, random, llm:MODEL, my_module:my_function, ... Repeat it for more. Default: exact and random."
        ),
    ] = None,
    planner: Annotated[
        list[str] | None,
        typer.Option(help="A planner's name, or NAME:SIMULATIONS. Repeat it for more. Default: mcts and graph."),
    ] = None,
    samples: Annotated[int, typer.Option(help="Groupings to ask of each provider.")] = 1,
    episodes: Annotated[int, typer.Option(help="Episodes for each grouping and planner.")] = 150,
    max_steps: common.MaxSteps = None,
    seed: common.Seed = 0,
    workers: Annotated[int | None, typer.Option(help="Threads; all cores unless given.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every measure and record as JSON.")] = False,
    slip: common.Slip = None,
    step_cost: common.StepCost = None,
    gamma: common.Gamma = None,
    start: common.Start = None,
    goal: common.Goal = None,
    format: common.Format = None,
    domain: common.Domain = None,
) -> None:
    """Score each provider's grouping of MAP, and plan with it."""
    with common.progress_bar() as progress:
        result = gridabs.evaluate(
            common.load_model(context),
            provider or ("exact", "random"),
            planners=planner or None,
            samples=samples,
            episodes=episodes,
            max_steps=max_steps,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    print(json.dumps(result.to_dict()) if as_json else result)
