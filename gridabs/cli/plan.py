"""`gridabs plan`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from gridabs._util.tables import number
from gridabs._util.text import printable
from gridabs.cli import common
from gridabs.drawing import draw, draw_text
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.planners.best_first import AStar
from gridabs.planners.names import registry
from gridabs.planners.playing import Trajectory, trajectory
from gridabs.plugins import name_of
from gridabs.providers import abstract
from gridabs.solving import sure_policy


@common.with_model_options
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
    out: Annotated[
        Path | None,
        typer.Option(
            help="Also draw the plan to this .png, .svg or .pdf file, or write it to any other, as PDDL has it."
        ),
    ] = None,
    reasoning: Annotated[
        bool, typer.Option("--reasoning", help="Print what the model of rap or cot made of it.")
    ] = False,
    max_steps: common.MaxSteps = None,
    seed: common.Seed = 0,
) -> None:
    """Play one episode of MAP with a planner, and print and draw its moves."""
    with common.progress_bar():
        mdp = common.load_model(context)
        _refuse_unsolvable(mdp)
        is_text = out is not None and _is_for_text(out, mdp)
        common.prepare_picture(None if is_text else out)
        planner = planner or ("astar" if mdp.deterministic and mdp.goal.any() else "graph")
        grouping = None if provider is None else abstract(mdp, provider, seed=seed)
        spec = registry.parse(planner)
        made = registry.create(spec)
        if max_steps is None and isinstance(made, AStar):  # which never comes back to a state
            max_steps = mdp.n_states
        played = trajectory(mdp, made, grouping, max_steps=max_steps, seed=seed)
    print(printable(_summary(mdp, spec.name, played, getattr(made, "work_unit", "simulations"))))
    names = [str(action) if mdp.action_names is None else mdp.action_names[action] for action in played.actions]
    print(*map(printable, names), sep="\n" if mdp.coordinates is None else " ")
    if not mdp.deterministic and mdp.goal.any():
        print(f"{'No' if sure_policy(mdp) is None else 'Some'} policy is sure to reach a goal.")
    if played.unanswered:
        print(f"The model left {played.unanswered:.0%} of the questions unanswered; there, all choices counted alike.")
    if reasoning:
        print("", *map(printable, played.reasoning or ["This planner gives no reasons."]), sep="\n")
    if mdp.coordinates is not None:
        print(f"\n{draw_text(mdp, grouping, path=played.states, color=common.wants_color())}")
    if out is not None and is_text:
        _write(out, mdp, played, names)
    elif out is not None:
        draw(mdp, grouping, path=played.states, title=provider and name_of(provider)).savefig(out)


def _refuse_unsolvable(mdp: MDP) -> None:
    has_goal = mdp.facts is not None or mdp.goal.any()
    if has_goal and np.all(mdp.steps_to(mdp.goal)[mdp.start > 0] < 0):
        raise InputError(f"{mdp.name} is unsolvable: no goal can be reached from the start")


def _is_for_text(out: Path, mdp: MDP) -> bool:
    """For a map, an unknown suffix is more likely a picture's."""
    suffix = out.suffix.lower()
    if suffix in common.PICTURES or (mdp.facts is None and suffix not in (".plan", ".txt")):
        return False
    if suffix == ".pddl":
        raise InputError(f"a plan is no PDDL file, and would replace {out}; name it as in {out.with_suffix('.plan')}")
    if not mdp.deterministic:
        raise InputError(f"{mdp.name} has uncertain moves, so no list of them is a plan; gridabs.solve gives a policy")
    return True


def _write(out: Path, mdp: MDP, played: Trajectory, names: list[str]) -> None:
    """In the format of the planning competitions."""
    if not played.solved:
        raise InputError(f"the planner did not reach a goal, so {out} was not written")
    lines = [name if name.startswith("(") else f"({name})" for name in names]
    lines.append(f"; cost = {_cost(mdp, played)} ({'unit' if mdp.cost is None else 'general'} cost)")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _cost(mdp: MDP, played: Trajectory) -> str:
    pairs = list(map(mdp.pair, played.states, played.actions))
    return f"{len(pairs) if mdp.cost is None else mdp.cost[pairs].sum():.15g}"


def _summary(mdp: MDP, planner: str, played: Trajectory, work_unit: str) -> str:
    verb = "reached" if played.solved else "did not reach"
    cost = "" if mdp.cost is None else f" at the cost {_cost(mdp, played)}"
    return (
        f"{planner} {verb} a goal of {mdp.name} in {len(played.actions):,} moves{cost}: "
        f"return {number(played.total)}, {played.simulations:,} {work_unit}"
    )
