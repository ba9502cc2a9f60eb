"""Having Fast Downward's translator ground a task. It is under the GPL, and runs only as a program of its own."""

import importlib.util
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
from functools import lru_cache
from pathlib import Path

from gridabs._util import checks
from gridabs._util.text import printable
from gridabs.errors import InputError, LimitError
from gridabs.sources.pddl.syntax import Block, blocks_in, text_of
from gridabs.sources.pddl.task import Task
from gridabs.sources.pddl.types import typed_list

MAX_OUTPUT = 100_000_000  # bytes
GOAL = "@goal"  # the name of the actions that stand for the goal, before their numbers
DONE = "@done"  # a fact of our own, which every action makes true

_OUT_OF_MEMORY = 20
_OUT_OF_TIME = (21, -signal.SIGKILL)
_INVALID = 31
_LIMITED = """
import resource, runpy, sys
for kind in (resource.RLIMIT_CPU, resource.RLIMIT_AS):
    hard = resource.getrlimit(kind)[1]
    limit = int(sys.argv.pop(1))
    resource.setrlimit(kind, (limit if hard < 0 else min(limit, hard), hard))
runpy.run_module("fast_downward.translate", run_name="__main__")
"""


class _Invalid(Exception):
    """The translator's complaint."""


def goal_parts(task: Task) -> list[Block]:
    """The goal's facts together, and each other condition apart, since the translator would multiply those out."""
    facts = [condition for condition in task.goal if task.is_basic(condition)]
    return [Block(["and", *facts]), *(condition for condition in task.goal if not task.is_basic(condition))]


def translate(task: Task, time_limit: float, memory_limit: int) -> str:
    """The translator's output, in which outcome k of schema i is the action `NAME@i@k`."""
    try:
        return _run(*_texts(task), time_limit, memory_limit)
    except _Invalid as complaint:
        raise _explained(task, str(complaint)) from None


def _texts(task: Task) -> tuple[str, str]:
    """A domain and a problem whose states are all those of `task`.

    The translator drops actions that change nothing, and the whole task if it can tell whether the goal will be met.
    So every action makes `DONE` true, which is the goal that it sees, and the true one is in actions' preconditions.
    """
    actions = [f"(:action {DONE} :effect ({DONE}))"]
    for index, part in enumerate(goal_parts(task)):
        actions.append(f"(:action {GOAL}{index} :precondition {text_of(part)} :effect ({DONE}))")
    for index, schema in enumerate(task.schemas):
        fields = (
            f":parameters {text_of(Block(typed_list(schema.parameters)))} :precondition {text_of(schema.precondition)}"
        )
        for number, outcome in enumerate(schema.outcomes):
            effects = " ".join(map(text_of, outcome.effects))
            actions.append(f"(:action {schema.name}@{index}@{number} {fields} :effect (and ({DONE}) {effects}))")
    types = [f"{kind} - {parent}" for kind, parents in task.types.parents.items() for parent in sorted(parents)]
    sections = [
        f"(:types {' '.join(types)})",
        text_of(Block([":constants", *typed_list(task.types.objects)])),
        text_of(Block([":predicates", Block([DONE]), *task.predicates])),
        *map(text_of, task.derived),
        *actions,
    ]
    initial = text_of(Block([":init", *task.initial]))
    return (
        "\n".join(["(define (domain d)", *sections, ")"]),
        f"(define (problem p) (:domain d) {initial} (:goal ({DONE})))",
    )


@lru_cache(maxsize=2)
def _run(domain: str, problem: str, time_limit: float, memory_limit: int) -> str:
    package = importlib.util.find_spec("fast_downward.translate")
    assert package is not None and package.origin is not None
    # It needs no other package, and starts sooner without them. A preloaded library could use up its memory.
    environment = {**os.environ, "PYTHONPATH": str(Path(package.origin).parents[2]), "PYTHONHASHSEED": "0"}
    environment.pop("LD_PRELOAD", None)
    seconds = math.ceil(time_limit)
    command = [sys.executable, "-S", "-c", _LIMITED, str(seconds + 1), str(memory_limit), "domain", "problem"]
    command += ["--keep-unimportant-variables", "--skip-variable-reordering"]
    command += ["--invariant-generation-max-time", str(seconds // 2 + 1)]
    too_slow = LimitError(f"translating the problem takes more than {time_limit:g} s; raise time_limit")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "domain").write_text(domain, "ascii")
        Path(folder, "problem").write_text(problem, "ascii")
        try:
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, text=True, timeout=time_limit, check=False
            )
        except subprocess.TimeoutExpired:
            raise too_slow from None
        if done.returncode == 0:
            output = Path(folder, "output.sas")
            if output.stat().st_size > MAX_OUTPUT:
                raise LimitError(f"the ground problem takes more than {MAX_OUTPUT:,} bytes, which is the limit")
            return output.read_text("ascii")
    if done.returncode in _OUT_OF_TIME:
        raise too_slow
    if done.returncode == _OUT_OF_MEMORY or "MemoryError" in done.stderr:
        raise LimitError(f"translating the problem takes more than {memory_limit:,} bytes; raise memory_limit")
    if done.returncode == _INVALID:
        raise _Invalid(done.stdout)
    raise _Invalid(done.stderr.strip().rpartition("\n")[2] or f"it ended with the status {done.returncode}")


def _explained(task: Task, complaint: str) -> InputError:
    """One line, with the place in the user's own files."""
    if "not stratifiable" in complaint:
        return InputError("the domain: a derived predicate depends on its own negation")
    plain = re.sub(r"@\d+@\d+'", "'", complaint)  # with the user's own names for actions
    lines = [line for line in plain.splitlines() if not re.match(r"\s*(->)?Parsing|Syntax:|\s*$", line)]
    got = next((line.removeprefix("Got: ") for line in lines if line.startswith("Got: ")), None)
    problem = " ".join(line for line in lines if not line.startswith("Got: ")).rstrip(".")
    if arity := re.fullmatch(r"Predicate '(.*)' of arity (\d+) used with (\d+) arguments", problem):
        problem = f"{arity[1]} takes {arity[2]} arguments, not {arity[3]}"
    elif got is not None and re.search("Undefined|Undeclared|predicate name", problem):
        is_predicate = "predicate" in problem
        known = [text_of(own[0]) for own in task.predicates if own] if is_predicate else list(task.types.objects)
        hint = checks.suggestion(got, known) if known and not got.startswith("?") else "declare it"
        problem = f"unknown {'predicate' if is_predicate else 'name'} {got!r}; {hint}"
    else:
        problem = f"the translator says: {problem}" + (f", in {got}" if got else "")

    suspects = [*task.sources]
    if action := re.search(r"Parsing action '[^']*@(\d+)@\d+'", complaint):
        suspects = [task.schemas[int(action[1])].source]
    elif GOAL in complaint:
        suspects = task.goal
    elif "init block" in complaint:
        suspects = task.initial
    elif "derived predicate" in complaint:
        suspects = task.derived
    blocks = (block for suspect in suspects for block in blocks_in(suspect))
    where = next((block for block in blocks if got in block or text_of(block) == got), None) if got else None
    place = where.place if where is not None else suspects[0].place if action else "the problem or its domain"
    return InputError(printable(f"{place}: {problem}"[:400]))
