"""`gridabs explain`."""

import json
from typing import Annotated

import typer

from gridabs import evaluation
from gridabs.cli import common


@common.with_model_options
def explain(
    context: typer.Context,
    source: common.Map,
    provider: Annotated[
        str,
        typer.Option(help="rule-search, rule:TEXT, llm:MODEL,answer_format=rule, or any other to check its clusters."),
    ] = "rule-search",
    on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MAP", help="Check the rule on this map too, with only its own options. Repeat it for more."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rule and its checks as JSON.")] = False,
    seed: common.Seed = 0,
) -> None:
    """State MAP's abstraction as a rule, and check it: there, and on larger maps."""
    with common.progress_bar():
        result = evaluation.explain(common.load_model(context), provider, on=on or (), seed=seed)
    print(json.dumps(result.to_dict()) if as_json else result)
