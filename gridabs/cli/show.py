"""`gridabs show`."""

from pathlib import Path
from typing import Annotated

import typer

from gridabs.cli import common
from gridabs.drawing import draw, draw_text
from gridabs.evaluation.jobs import Control
from gridabs.plugins import name_of
from gridabs.providers import abstract


@common.with_model_options
def show(
    context: typer.Context,
    source: common.Map,
    provider: Annotated[
        str, typer.Option(help="exact, identity (the states' numbers), random, llm:MODEL, my_module:my_function, ...")
    ] = "exact",
    what: Annotated[
        str,
        typer.Option("--show", help="clusters; or the values, the policy or the loss that come of planning with them."),
    ] = "clusters",
    out: Annotated[Path | None, typer.Option(help="A .png, .svg or .pdf file to draw to.", metavar="FILE")] = None,
    seed: common.Seed = 0,
) -> None:
    """Draw MAP with a provider's clusters, beside the exact abstraction, and mark the merges that cost value."""
    common.prepare_picture(out)
    with common.progress_bar():
        mdp = common.load_model(context)
        grouping = abstract(mdp, provider, seed=seed)
        compare = provider not in list(Control)
        if out is not None:
            draw(mdp, grouping, show=what, compare=compare, title=name_of(provider)).savefig(out)
            return
    print(draw_text(mdp, grouping, show=what, compare=compare, title=name_of(provider), color=common.wants_color()))
