"""`gridabs prompt`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gridabs import providers
from gridabs.cli import common


def llm_option(text: str) -> Any:
    """An option in the help's panel for language models."""
    return typer.Option(help=text, rich_help_panel="LLM", show_default=False)


Number = Annotated[int | None, llm_option("The prompt's number, from 0 to 11; 11 unless given.")]
Prompts = Annotated[Path | None, llm_option("A YAML file of your own prompt parts and compositions.")]
AnswerFormat = Annotated[str | None, llm_option("clusters (the default), labels, free, rule or any-rule.")]
Examples = Annotated[int | None, llm_option("Solved examples to show first, up to 3.")]
Part = Annotated[
    list[str] | None,
    llm_option("PART=ID replaces a part of the prompt, as in representation=neighbours or context=test1,test3."),
]


@common.with_model_options
def prompt(
    context: typer.Context,
    source: common.Map,
    prompt: Number = None,
    prompts: Prompts = None,
    part: Part = None,
    answer_format: AnswerFormat = None,
    examples: Examples = None,
) -> None:
    """Print the exact prompt that an LLM gets for MAP. No server is needed."""
    print(providers.llm.Prompt(**prompt_options(context)).render(common.load_model(context)))


def prompt_options(context: typer.Context) -> dict[str, Any]:
    """The arguments of `Prompt` that a command was given."""
    given = {name: context.params[name] for name in ("prompt", "prompts", "answer_format", "examples")}
    options = {name: value for name, value in given.items() if value is not None}
    if context.params["part"]:
        changes = {}
        for change in context.params["part"]:
            kind, _, ids = change.partition("=")
            changes[kind] = ids.split(",") if "," in ids else ids or None
        options["prompt"] = providers.llm.Prompt(**options).composition.changed(changes)
    return options
