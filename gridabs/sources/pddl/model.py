"""From a task and its translation to the MDP of its reachable states."""

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Words, read_only
from gridabs.features.facts import Facts
from gridabs.features.variables import Variables
from gridabs.mdp import MDP, start_distribution, without_repeats
from gridabs.sources.pddl.encoding import Encoding
from gridabs.sources.pddl.sas import Condition, Operator, Translation
from gridabs.sources.pddl.syntax import text_of
from gridabs.sources.pddl.task import Task
from gridabs.sources.pddl.translator import DONE, GOAL, goal_parts

MAX_STATES = 1_000_000
MAX_OUTCOMES = 50_000_000
MAX_STATE_WORDS = 100_000_000  # of all states together, which only states of over 6,400 bits reach first


class _Outcome(NamedTuple):
    """One of a ground action."""

    action: int
    probability: float
    cost: float
    operators: list[Operator]


def to_mdp(task: Task, translation: Translation, step_cost: float, gamma: float) -> MDP:
    """Entering a goal pays 1, and each unit of cost takes off `step_cost`. A state that has no action is terminal."""
    names, outcomes = _ground_actions(task, translation.operators)
    encoding = _encoded(task, translation, outcomes)
    max_states = min(MAX_STATES, MAX_STATE_WORDS // encoding.n_words)
    states, is_goal, first, outcome, next_state = _core.StateSpace(encoding).explore(max_states, MAX_OUTCOMES)

    action = np.array([own.action for own in outcomes], np.int32)
    probability = np.array([own.probability for own in outcomes])
    cost = np.array([own.cost for own in outcomes])
    is_used = np.zeros(len(outcomes), np.bool_)
    is_used[outcome] = True
    used = np.unique(action[is_used])
    is_certain = len(used) == is_used.sum()
    if is_certain:
        first_outcome = np.arange(len(outcome) + 1, dtype=np.int32)
        first_pair = first
        leading = outcome
    else:
        first_outcome = np.flatnonzero(np.append((np.diff(action, prepend=-1) > 0)[outcome], True)).astype(np.int32)
        first_pair = np.searchsorted(first_outcome, first).astype(np.int32)
        leading = outcome[first_outcome[:-1]]
    reward = (0 - step_cost * cost)[outcome] if step_cost else np.zeros(len(outcome))
    reward[is_goal[next_state]] += 1
    mean_cost = np.bincount(action, probability * cost).astype(np.float64)[action]

    facts = _facts(task, translation, encoding, read_only(states))
    is_plain = all(map(task.is_basic, task.goal))
    mdp = MDP(
        n_actions=max(len(used), 1),
        first_pair=first_pair,
        action=read_only(np.searchsorted(used, action).astype(np.int32)[leading]),
        first_outcome=read_only(first_outcome),
        next_state=read_only(next_state),
        probability=read_only(np.ones(len(outcome)) if is_certain else probability[outcome]),
        reward=read_only(reward),
        cost=read_only(mean_cost[leading]) if task.has_costs else None,
        terminal=np.diff(first_pair) == 0,
        goal=is_goal,
        start=start_distribution(0, len(states)),
        gamma=gamma,
        name=task.name,
        action_names=tuple(names[kept] for kept in used) or None,
        facts=facts,
        goal_facts=tuple(sorted(set(map(text_of, task.goal)))) if is_plain else None,
        features=Variables(facts),
    )
    return mdp if is_certain else without_repeats(mdp)


def _ground_actions(task: Task, operators: list[Operator]) -> tuple[list[str], list[_Outcome]]:
    """Their names in sorted order, and the outcomes of one after another."""
    found = defaultdict(list)
    for operator in operators:
        if not operator.name.startswith((GOAL, DONE)):
            name, index, number = operator.name.rsplit("@", 2)
            found[(name, *operator.arguments), int(index), int(number)].append(operator)
    names: list[str] = []
    outcomes = []
    for (words, index), keys in groupby(sorted(found), key=lambda key: key[:2]):
        schema = task.schemas[index]
        costs = [task.cost(schema, outcome, words[1:]) for outcome in schema.outcomes]
        if None in costs:
            continue
        for key, outcome, cost in zip(keys, schema.outcomes, costs, strict=True):
            outcomes.append(_Outcome(len(names), outcome.probability, cost or 0.0, found[key]))
        names.append(f"({' '.join(words)})")
    return names, outcomes


def _encoded(task: Task, translation: Translation, outcomes: list[_Outcome]) -> Encoding:
    goal: list[list[Condition]] = [[] for _ in goal_parts(task)]
    for operator in translation.operators:
        if operator.name.startswith(GOAL):
            goal[int(operator.name.removeprefix(GOAL))].append(operator.precondition)
    return Encoding(
        translation.variables,
        operators=[operator for outcome in outcomes for operator in outcome.operators],
        outcome_of=[index for index, outcome in enumerate(outcomes) for _ in outcome.operators],
        rules=translation.rules,
        goal=goal,
        ignored=next(index for index, own in enumerate(translation.variables) if f"({DONE})" in own.facts),
    )


def _facts(task: Task, translation: Translation, encoding: Encoding, states: Words) -> Facts:
    variables = {field: translation.variables[index].facts for index, field in encoding.fields.items()}
    changing = {fact for facts in variables.values() for fact in facts}
    return Facts(variables, states, sorted(set(map(text_of, task.initial)) - changing))
