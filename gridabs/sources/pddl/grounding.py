"""From a STRIPS task to the MDP of its reachable states."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from gridabs import _core
from gridabs.errors import LimitError
from gridabs.features.facts import Facts
from gridabs.mdp import MDP
from gridabs.sources.pddl.reading import Atom, Schema, Task

MAX_STATES = 1_000_000
MAX_MOVES = 16_000_000
MAX_FACTS = 4_095
MAX_OPERATORS = 50_000
MAX_BINDINGS = 500_000


def to_mdp(task: Task, step_cost: float, **details: Any) -> MDP:
    """Entering a goal pays 1. A state that has no action is terminal."""
    changing = {atom[0] for schema in task.schemas for _, atom in schema.effect}
    fixed = {atom for atom in task.initial if atom[0] not in changing}
    index: defaultdict[Atom, int] = defaultdict(count().__next__)
    initial = [index[atom] for atom in sorted(task.initial - fixed)]
    goal = [index[atom] for atom in task.goal if not _is_fixed_truth(atom, fixed)]
    names = []
    operators = []
    tried = count()
    for schema in task.schemas:
        for binding in _bindings(schema, changing, fixed, tried):
            parts = (
                (schema.precondition, True),
                (schema.precondition, False),
                (schema.effect, False),
                (schema.effect, True),
            )
            operators.append(
                tuple(
                    [index[_bind(atom, binding)] for sign, atom in literals if sign == wanted and atom[0] in changing]
                    for literals, wanted in parts
                )
            )
            names.append(_text((schema.name, *binding.values())))
            _refuse_past(len(operators), MAX_OPERATORS, "ground actions")
            _refuse_past(len(index), MAX_FACTS, "facts that can change")
    _refuse_past(len(index), MAX_FACTS, "facts that can change")

    space = _core.StateSpace(operators, len(index), MAX_STATES, MAX_MOVES)
    bits, is_goal, first_pair, operator, next_state = space.explore(initial, goal)
    used = np.bincount(operator, minlength=1) > 0
    return MDP(
        n_actions=max(int(used.sum()), 1),
        first_pair=first_pair,
        action=(used.cumsum(dtype=np.int32) - 1)[operator],
        first_outcome=np.arange(len(operator) + 1, dtype=np.int32),
        next_state=next_state,
        probability=np.ones(len(operator)),
        reward=np.where(is_goal[next_state], 1 - step_cost, -step_cost),
        terminal=np.diff(first_pair) == 0,
        goal=is_goal,
        start=np.eye(1, len(bits))[0],
        action_names=tuple(names[kept] for kept in np.flatnonzero(used)) or None,
        facts=Facts(list(map(_text, index)), bits, list(map(_text, sorted(fixed)))),
        goal_facts=tuple(map(_text, task.goal)),
        **{"name": task.name, **details},
    )


def _bindings(schema: Schema, changing: set[str], fixed: set[Atom], tried: Iterator[int]) -> Iterator[dict[str, str]]:
    """Each choice of objects that the facts that never change allow. A fact is checked as soon as it is bound."""
    variables = list(schema.parameters)
    due = defaultdict(list)
    for sign, atom in schema.precondition:
        if atom[0] not in changing:
            due[max((variables.index(term) + 1 for term in atom if term in variables), default=0)].append((sign, atom))

    def extend(binding: dict[str, str]) -> Iterator[dict[str, str]]:
        _refuse_past(next(tried), MAX_BINDINGS, "ways to fill in its actions")
        if any(_is_fixed_truth(_bind(atom, binding), fixed) != sign for sign, atom in due[len(binding)]):
            return
        if len(binding) == len(variables):
            yield binding
            return
        variable = variables[len(binding)]
        for thing in schema.parameters[variable]:
            yield from extend({**binding, variable: thing})

    return extend({})


def _is_fixed_truth(atom: Atom, fixed: set[Atom]) -> bool:
    return atom[1] == atom[2] if atom[0] == "=" else atom in fixed


def _bind(atom: Atom, binding: dict[str, str]) -> Atom:
    return tuple(map(binding.get, atom, atom))


def _text(atom: Atom) -> str:
    return f"({' '.join(atom)})"


def _refuse_past(size: int, limit: int, things: str) -> None:
    if size > limit:
        raise LimitError(f"the problem has more than {limit:,} {things}, which is the limit")
