"""Arguments and output that commands share."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import wraps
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
Seed = Annotated[int, typer.Option(help="The same seed gives the same results.")]
MaxSteps = Annotated[int | None, typer.Option(help="The move limit; by default it follows from the map.")]

PICTURES = (".png", ".svg", ".pdf")
_MODEL_OPTIONS = {
    "slip": Annotated[float | None, _model_option("The chance of moving sideways instead.")],
    "step_cost": Annotated[float | None, _model_option("What each move, or each unit of an action's cost, takes off.")],
    "gamma": Annotated[float | None, _model_option("The discount; unless given, 0.95 in a world and otherwise 0.85.")],
    "start": Annotated[str | None, _model_option("The start cell, counted from 0.", "ROW,COLUMN")],
    "goal": Annotated[str | None, _model_option("The goal cell, counted from 0.", "ROW,COLUMN")],
    "format": Annotated[str | None, _model_option("The map's format, where the file does not settle it.")],
    "legend": Annotated[
        list[str] | None, _model_option("What other symbols stand for, such as E=goal. Repeat it.", "SYMBOLS=MEANING")
    ],
    "domain": Annotated[Path | None, _model_option("The PDDL domain of a PDDL problem.")],
}


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that `load_model` reads to the signature from which Typer makes a command."""
    own = inspect.signature(command)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _MODEL_OPTIONS.items()
    ]

    @wraps(command)
    def extended(**arguments: object) -> None:
        command(**{name: arguments[name] for name in own.parameters})

    vars(extended)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *added])
    return extended


def load_model(context: typer.Context) -> MDP:
    """Load a command's `source` with those of the model options above that were given."""
    options = {name: context.params[name] for name in _MODEL_OPTIONS if context.params[name] is not None}
    legend = options.pop("legend", ())
    for name in {"start", "goal"} & options.keys():
        try:
            row, column = map(int, options[name].split(","))
        except ValueError:
            raise InputError(f"--{name} must be ROW,COLUMN, such as 0,3, not {options[name]!r}") from None
        options[name] = (row, column)
    for entry in legend:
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
