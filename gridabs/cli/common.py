"""Arguments and output that commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from gridabs._util import checks, progress
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.sources import load


def _model_option(text: str, metavar: str | None = None) -> object:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Model", show_default=False)


Map = Annotated[
    str, typer.Argument(metavar="MAP", help="An id, with any options as in ID:size=4; a map file; or a PDDL problem.")
]
Slip = Annotated[float | None, _model_option("The chance of moving sideways instead.")]
StepCost = Annotated[float | None, _model_option("What each move costs.")]
Gamma = Annotated[float | None, _model_option("The discount; 0.85 unless given.")]
Start = Annotated[str | None, _model_option("The start cell, counted from 0.", "ROW,COLUMN")]
Goal = Annotated[str | None, _model_option("The goal cell, counted from 0.", "ROW,COLUMN")]
Format = Annotated[str | None, _model_option("The map's format, where the file does not settle it.")]
Legend = Annotated[
    list[str] | None, _model_option("What other symbols stand for, such as E=goal. Repeat it.", "SYMBOLS=MEANING")
]
Domain = Annotated[Path | None, _model_option("The PDDL domain of a PDDL problem.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same results.")]
MaxSteps = Annotated[int | None, typer.Option(help="The move limit; by default it follows from the map.")]

PICTURES = (".png", ".svg", ".pdf")
_LOAD_OPTIONS = ("slip", "step_cost", "gamma", "start", "goal", "format", "domain")


def load_model(context: typer.Context) -> MDP:
    """Load a command's `source` with those of the model options above that were given."""
    options = {name: context.params[name] for name in _LOAD_OPTIONS if context.params.get(name) is not None}
    for name in {"start", "goal"} & options.keys():
        try:
            row, column = map(int, options[name].split(","))
        except ValueError:
            raise InputError(f"--{name} must be ROW,COLUMN, such as 0,3, not {options[name]!r}") from None
        options[name] = (row, column)
    for entry in context.params.get("legend") or ():
        symbols, _, meaning = entry.rpartition("=")
        if not symbols:
            raise InputError(f"--legend must be SYMBOLS=MEANING, such as E=goal, not {entry!r}")
        options.setdefault("legend", {})[symbols] = meaning
    return load(context.params["source"], **options)


def prepare_picture(out: Path | None) -> None:
    """Check where a picture is to go before the work for it, which may take minutes."""
    if out is not None:
        checks.one_of("picture type", out.suffix.lower(), PICTURES)
        out.parent.mkdir(parents=True, exist_ok=True)


def wants_color() -> bool:
    """Whether the output is a terminal that shows colours."""
    from rich.console import Console

    console = Console()
    return console.color_system is not None and not console.no_color


@contextmanager
def progress_bar() -> Iterator[progress.Progress]:
    """As `progress.progress_bar`. Meanwhile, what a plug-in prints cannot spoil the results."""
    with progress.progress_bar() as report, redirect_stdout(sys.stderr):
        yield report
