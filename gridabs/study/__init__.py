"""Whole studies: from a settings file, through a store that loses nothing, to tables and a report."""

from pathlib import Path
from typing import TYPE_CHECKING

from gridabs import checks
from gridabs.errors import InputError
from gridabs.study.backlog import Estimate
from gridabs.study.design import Plan
from gridabs.study.importing import plan_import
from gridabs.study.reading import plan
from gridabs.study.runner import Summary, estimate, run
from gridabs.study.store import FILE

if TYPE_CHECKING:
    from gridabs.study.tables import Results

__all__ = ["Estimate", "Plan", "Summary", "estimate", "plan", "plan_import", "report", "results", "run"]


def results(folder: str | Path) -> "Results":
    """The study in `folder` as pandas data frames."""
    checks.require_extra("study", "pandas", "statsmodels")
    from gridabs.study.tables import Results

    return Results(folder)


def report(folder: str | Path, out: str | Path | None = None) -> Path:
    """Write the report of the study in `folder` to `out`, by default report.html there, and return its path."""
    checks.require_extra("study", "pandas", "statsmodels", "jinja2")
    from gridabs.study.page import write_report

    path = checks.path("folder", folder) / "report.html" if out is None else checks.path("out", out)
    if path.name == FILE:
        raise InputError(f"{path} would replace a store; give the report another name")
    write_report(results(folder), path)
    return path
