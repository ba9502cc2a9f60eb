"""Planning problems in PDDL and PPDDL."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from gridabs._util import checks
from gridabs.errors import InputError, LimitError
from gridabs.mdp import GAMMA, MDP
from gridabs.sources.pddl.syntax import Block, parse
from gridabs.sources.pddl.task import Task, definition

__all__ = ["from_pddl", "load_pddl"]

Source: TypeAlias = str | os.PathLike[str]

MAX_CHARACTERS = 10_000_000
_OPTIONS = ("gamma", "step_cost", "time_limit", "memory_limit")


def load_pddl(problem: Source, domain: Source | None = None, **options: Any) -> MDP:
    """The MDP of a problem in a file.

    Args:
        problem: The problem's file.
        domain: The domain's file. By default it is in the same file, or beside it under one of the usual names.
        **options: As for `from_pddl`.

    Returns:
        The model, as from `from_pddl`.
    """
    for option in options:
        checks.one_of("option of a PDDL problem", option, _OPTIONS)
    text = _read("problem", problem)
    if domain is None and definition(_parsed("problem", text), "domain") is not None:
        return from_pddl(text, text, **options)
    return from_pddl(text, _read("domain", _domain_of(Path(problem)) if domain is None else domain), **options)


def from_pddl(
    problem: str,
    domain: str,
    *,
    gamma: float = GAMMA,
    step_cost: float = 0.0,
    time_limit: float = 120,
    memory_limit: int = 1_900_000_000,
) -> MDP:
    """The MDP of a problem.

    Args:
        problem: The problem's text.
        domain: The domain's text.
        gamma: The discount.
        step_cost: What is taken off the reward for each unit of an action's cost, or for each move if there are none.
        time_limit: The seconds that the translator may take.
        memory_limit: The bytes that it may take.

    Returns:
        The model of the reachable states, with their `facts` and any `cost`. Entering a goal pays 1.
    """
    checks.require_extra("pddl", "fast_downward", "fast_downward.translate")
    from gridabs.sources.pddl import model, sas, translator

    gamma = checks.real("gamma", gamma, 0, 1)
    step_cost = checks.real("step_cost", step_cost)
    time_limit = checks.real("time_limit", time_limit, 0.001, 1e6)
    memory_limit = checks.whole("memory_limit", memory_limit, 100_000_000, 2**50)
    task = Task(_definition("problem", problem), _definition("domain", domain))
    return model.to_mdp(task, sas.read(translator.translate(task, time_limit, memory_limit)), step_cost, gamma)


def _parsed(kind: str, text: str) -> Block:
    if len(checks.instance(kind, text, str)) > MAX_CHARACTERS:
        raise LimitError(f"the {kind} is longer than the limit of {MAX_CHARACTERS:,} characters")
    return parse(text, kind)


def _definition(kind: str, text: str) -> Block:
    found = definition(_parsed(kind, text), kind)
    if found is None:
        raise InputError(f"the text given as the {kind} has no (define ({kind} NAME) ...)")
    return found


def _domain_of(problem: Path) -> Path:
    """Where the competitions and PDDLGym keep a problem's domain."""
    names = [f"{problem.stem}-domain.pddl", f"{problem.stem[:3]}-domain.pddl"]
    names += [f"domain_{problem.name}", f"domain-{problem.name}", "domain.pddl"]
    folder = problem.absolute().parent
    places = [*map(problem.with_name, names), folder.parent / f"{folder.name.removesuffix('_test')}.pddl"]
    return next(filter(os.path.isfile, places), problem.with_name("domain.pddl"))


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
