"""The `gridabs` command."""

import io
import sys
from typing import Annotated

import typer

from gridabs._util.text import printable
from gridabs._version import __version__
from gridabs.cli import evaluate, explain, learn, plan, prompt, show, study
from gridabs.errors import GridAbsError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (evaluate.evaluate, explain.explain, show.show, plan.plan, learn.learn, prompt.prompt):
    app.command()(command)
app.add_typer(study.study, name="study")


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Group the states of an MDP, score the grouping, and see whether it helps planning."""


def main() -> None:
    """Run the command in `sys.argv`. An error that a user can cause ends it with one line."""
    sys.path.append("")  # so that my_module:my_function is found in the working folder
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that lacks a character still gets the results
    try:
        app(prog_name="gridabs")
    except (GridAbsError, OSError, MemoryError) as error:
        sys.exit(f"error: {printable(' '.join(str(error).split())) or type(error).__name__}")
