"""The `gridabs` command."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

import gridabs

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
# A module named after a command holds a function, or a Typer group, of the same name.
for module in pkgutil.iter_modules(__path__):
    command = getattr(importlib.import_module(f"{__name__}.{module.name}"), module.name, None)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=module.name)
    elif command is not None:
        app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(gridabs.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Group the states of an MDP, score the grouping, and see whether it helps planning."""


def main() -> None:
    sys.path.append("")  # so that my_module:my_function is found in the working folder
    try:
        app(prog_name="gridabs")
    except (gridabs.GridAbsError, OSError, MemoryError) as error:
        sys.exit(f"error: {' '.join(str(error).split()) or type(error).__name__}")
