"""`gridabs plan`."""

from pathlib import Path
from typing import Annotated

import typer

from gridabs._util.tables import number
from gridabs._util.text import printable
from gridabs.cli import common
from gridabs.drawing import draw, draw_text
from gridabs.mdp import MDP
from gridabs.planners.names import registry
from gridabs.planners.playing import Trajectory, trajectory
from gridabs.plugins import name_of
from gridabs.providers import abstract


def plan(
    context: typer.Context,
    source: common.Map,
    planner: Annotated[
        str | None,
        typer.Option(
            help="astar, greedy, graph, shared, mcts, oga, kvda, elastic, hierarchical, rap:MODEL, cot:MODEL or "
            "my_module:my_planner; "
            "options follow as in mcts:512 or mcts:512,depth=8. "
            "Default: astar, or graph on a stochastic model."
        ),
    ] = None,
    provider: Annotated[str | None, typer.Option(help="Plan with this provider's grouping.")] = None,
    out: Annotated[Path | None, typer.Option(help="Also draw the plan to this .png, .svg or .pdf file.")] = None,
    reasoning: Annotated[
        bool, typer.Option("--reasoning", help="Print what the model of rap or cot made of it.")
    ] = False,
    max_steps: common.MaxSteps = None,
    seed: common.Seed = 0,
    slip: common.Slip = None,
    step_cost: common.StepCost = None,
    gamma: common.Gamma = None,
    start: common.Start = None,
    goal: common.Goal = None,
    format: common.Format = None,
    legend: common.Legend = None,
    domain: common.Domain = None,
) -> None:
    """Play one episode of MAP with a planner, and print and draw its moves."""
    common.prepare_picture(out)
    with common.progress_bar():
        mdp = common.load_model(context)
        planner = planner or ("astar" if mdp.deterministic and mdp.goal.any() else "graph")
        grouping = None if provider is None else abstract(mdp, provider, seed=seed)
        spec = registry.parse(planner)
        made = registry.create(spec)
        played = trajectory(mdp, made, grouping, max_steps=max_steps, seed=seed)
    print(printable(_summary(mdp, spec.name, played, getattr(made, "work_unit", "simulations"))))
    names = [str(action) if mdp.action_names is None else mdp.action_names[action] for action in played.actions]
    print(*map(printable, names), sep="\n" if mdp.coordinates is None else " ")
    if played.unanswered:
        print(f"The model left {played.unanswered:.0%} of the questions unanswered; there, all choices counted alike.")
    if reasoning:
        print("", *map(printable, played.reasoning or ["This planner gives no reasons."]), sep="\n")
    if mdp.coordinates is not None:
        print(f"\n{draw_text(mdp, grouping, path=played.states, color=common.wants_color())}")
    if out is not None:
        draw(mdp, grouping, path=played.states, title=provider and name_of(provider)).savefig(out)


def _summary(mdp: MDP, planner: str, played: Trajectory, work_unit: str) -> str:
    verb = "reached" if played.solved else "did not reach"
    return (
        f"{planner} {verb} a goal of {mdp.name} in {len(played.actions):,} moves: "
        f"return {number(played.total)}, {played.simulations:,} {work_unit}"
    )
