"""Whole studies: from a settings file, through a store that loses nothing, to tables and a report."""

from pathlib import Path
from typing import TYPE_CHECKING

from gridabs._util import checks
from gridabs.errors import InputError
from gridabs.study.design.importing import plan_import
from gridabs.study.design.plans import Plan
from gridabs.study.design.reading import plan
from gridabs.study.execution.backlog import Estimate
from gridabs.study.execution.runner import Summary, estimate, run
from gridabs.study.store import FILE

if TYPE_CHECKING:
    from gridabs.study.analysis.tables import Results

__all__ = ["Estimate", "Plan", "Summary", "estimate", "plan", "plan_import", "report", "results", "run"]


def results(folder: str | Path) -> "Results":
    """Read a study's results.

    Args:
        folder: The folder that the study ran in.

    Returns:
        Its tables, as pandas data frames.
    """
    checks.require_extra("study", "pandas")
    from gridabs.study.analysis.tables import Results

    return Results(folder)


def report(folder: str | Path, out: str | Path | None = None) -> Path:
    """Write a study's report as one HTML file.

    Args:
        folder: The folder that the study ran in.
        out: The file to write; report.html in `folder` unless given.

    Returns:
        The path of the file.
    """
    checks.require_extra("study", "pandas", "jinja2")
    from gridabs.study.analysis.page import write_report

    path = checks.path("folder", folder) / "report.html" if out is None else checks.path("out", out)
    if path.name == FILE:
        raise InputError(f"{path} would replace a store; give the report another name")
    write_report(results(folder), path)
    return path
