"""STRIPS planning problems in PDDL."""

import os
from pathlib import Path
from typing import TypeAlias

from gridabs._util import checks
from gridabs.errors import InputError, LimitError
from gridabs.mdp import GAMMA, MDP

__all__ = ["from_pddl", "load_pddl"]

Source: TypeAlias = str | os.PathLike[str]

MAX_CHARACTERS = 1_000_000


def load_pddl(problem: Source, domain: Source | None = None, **options: float) -> MDP:
    """The MDP of a problem in a file.

    Args:
        problem: The problem's file.
        domain: The domain's file; by default the `domain.pddl` beside the problem.
        **options: `gamma` and `step_cost`.

    Returns:
        The model, as from `from_pddl`.
    """
    for option in options:
        checks.one_of("option of a PDDL problem", option, ("gamma", "step_cost"))
    problem_text = _read("problem", problem)
    domain_text = _read("domain", Path(problem).with_name("domain.pddl") if domain is None else domain)
    return from_pddl(problem_text, domain_text, **options)


def from_pddl(problem: str, domain: str, *, gamma: float = GAMMA, step_cost: float = 0.0) -> MDP:
    """The MDP of a STRIPS problem.

    Args:
        problem: The problem's text.
        domain: The domain's text.
        gamma: The discount.
        step_cost: What is taken off every move.

    Returns:
        The model of the reachable states, with their `facts`. Entering a goal pays 1.
    """
    checks.require_extra("pddl", "pddl")
    from gridabs.sources.pddl.grounding import to_mdp
    from gridabs.sources.pddl.reading import read_task

    for kind, text in (("problem", problem), ("domain", domain)):
        if len(checks.instance(kind, text, str)) > MAX_CHARACTERS:
            raise LimitError(f"the {kind} is longer than the limit of {MAX_CHARACTERS:,} characters")
    return to_mdp(read_task(problem, domain), checks.real("step_cost", step_cost), gamma=gamma)


def _read(kind: str, path: Source) -> str:
    try:
        # PDDL itself is ASCII, so other bytes can only be in comments, or in a place that the parser reports.
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except (OSError, TypeError, ValueError) as error:
        hint = "; name it with domain= or --domain" if kind == "domain" else ""
        raise InputError(f"cannot read the PDDL {kind}: {error}{hint}") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text
