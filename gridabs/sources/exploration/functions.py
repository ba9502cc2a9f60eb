"""The model of a step function, and that of an agent that cannot see."""

import dataclasses
import pkgutil
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from gridabs._util import checks
from gridabs._util.progress import Progress
from gridabs.errors import InputError, UnsupportedModelError
from gridabs.features.reading import features_of
from gridabs.features.rules import Expression
from gridabs.features.table import MAX_ENTRIES, Constants, Features
from gridabs.mdp import MAX_ACTIONS, MDP, check_mdp
from gridabs.mdp import MAX_STATES as MAX_MODEL_STATES
from gridabs.plugins import name_of
from gridabs.sources.exploration.assembly import GAMMA
from gridabs.sources.exploration.explorer import MAX_STATES, Explorer, Key, Outcome, Step
from gridabs.sources.exploration.rule_keys import RuleExplorer

_DETAILS = ("name", "action_names", "constants", "description", "walls")
_FUNCTION_NAME = re.compile(r"(?!rule:)[\w.]+:\w+")


def explore(
    start: Any,
    step: Step,
    n_actions: int,
    gamma: float = GAMMA,
    key: Key | str | None = None,
    *,
    max_states: int = MAX_STATES,
    seed: int = 0,
    progress: Progress | None = None,
    **details: Any,
) -> MDP:
    """Build a model by trying every action in every state that can be reached, numbered breadth first.

    Args:
        start: A state, or a list of (probability, state). A state is any hashable value. The fields of a named tuple
            or a frozen dataclass become features.
        step: From a state and an action to a list of (probability, next state, reward, terminated), which is empty
            if the state lacks the action.
        n_actions: Actions are numbered from 0 to `n_actions - 1`.
        gamma: The discount.
        key: A rule's text, a `Rule`, or a function that is equal for states that behave alike. Only the first state
            with each key is expanded, which gives the abstract model alone. It is refused if a sample shows a fault.
        max_states: The states after which it gives up.
        seed: Of that sample.
        progress: Told of the stage, the states expanded and those found. By default a terminal shows a bar.
        **details: The model's `name`, `action_names`, `constants`, `description` or `walls`.

    Returns:
        The model.

    Examples:
        >>> def step(place, action):
        ...     ahead = max(place + (1 if action else -1), 0)
        ...     return [(1.0, ahead, 1 if ahead == 3 else 0, ahead == 3)]
        >>> gridabs.explore(0, step, n_actions=2, name="line")
        <line: 4 states, 2 actions, gamma 0.95>
    """
    if not callable(step):
        raise InputError("step must be a function from a state and an action to a list of outcomes", subject="step")
    for option in details:
        checks.one_of("option of explore", option, _DETAILS)
    gamma = checks.real("gamma", gamma, 0, 1)
    n_actions = checks.whole("n_actions", n_actions, 1, MAX_ACTIONS)
    explorer: Explorer
    if rule := as_rule(key):
        constants = Constants(details.get("constants") or {})
        explorer = RuleExplorer(step, n_actions, rule, constants, checked_limit(max_states))
    else:
        explorer = Explorer(step, n_actions, None if key is None else as_key(key), checked_limit(max_states))
    distribution = explorer.run(_starts(start), checks.optional_function("progress", progress), checks.seed(seed))
    details.setdefault("name", name_of(step))
    key_name = None if key is None else rule.text if rule else name_of(key)
    return explorer.model(distribution, gamma=gamma, features=features_of(explorer.states), key=key_name, **details)


def beliefs(mdp: MDP, *, max_states: int = MAX_STATES) -> MDP:
    """Conformant planning: the model of an agent that must reach a goal without ever seeing where it is.

    A state is the set of states that the agent may be in, at first all but the holes. A goal absorbs. The episode
    ends, paying 1, once the agent is sure to be in a goal, and ends unpaid if it may have fallen into a hole.

    Args:
        mdp: A deterministic model with a goal.
        max_states: As for `explore`.

    Returns:
        A model with the same actions, whose feature `possible` [n_sets, n_states] marks the members of each set.

    Examples:
        >>> len(gridabs.planners.AStar().search(beliefs(gridabs.load("GridAbs-3x3-perfect"))))
        6
    """
    if not (check_mdp(mdp).deterministic and mdp.goal.any()):
        raise UnsupportedModelError(f"beliefs need a deterministic model with a goal, which {mdp.name} is not")
    limit = min(checked_limit(max_states), MAX_ENTRIES // 4 // mdp.n_states)
    goals = frozenset(np.flatnonzero(mdp.goal).tolist())
    holes = frozenset(np.flatnonzero(mdp.terminal & ~mdp.goal).tolist())
    leads_to: list[dict[int, int]] = [{goal: goal for goal in goals} for _ in range(mdp.n_actions)]
    for state, action, target in zip(
        mdp.pair_state.tolist(), mdp.action.tolist(), mdp.next_state.tolist(), strict=True
    ):
        leads_to[action].setdefault(state, target)

    def step(possible: tuple[int, ...], action: int) -> Iterator[Outcome]:
        ahead = set(map(leads_to[action].get, possible))
        if None not in ahead:  # every member has the action
            is_there = ahead <= goals
            yield 1.0, tuple(sorted(ahead)), 1.0 if is_there else 0.0, is_there or not holes.isdisjoint(ahead)

    explorer = Explorer(step, mdp.n_actions, max_states=limit)
    explorer.advice = "take a smaller model"
    start = explorer.run([(1.0, tuple(sorted(set(range(mdp.n_states)) - holes)))])
    members = np.zeros((len(explorer.states), mdp.n_states), np.int32)
    for row, possible in zip(members, explorer.states, strict=True):
        row[list(possible)] = 1
    model = explorer.model(
        start,
        gamma=mdp.gamma,
        name=f"beliefs of {mdp.name}",
        action_names=mdp.action_names,
        features=Features({"possible": members}),
    )
    return dataclasses.replace(model, goal=model.terminal & ~members[:, ~mdp.goal].any(axis=1))


def as_rule(key: object) -> Expression | None:
    """The rule that `key` is or spells; None if it is or names a function."""
    if isinstance(key, str):
        return None if _FUNCTION_NAME.fullmatch(key) else Expression(key.removeprefix("rule:"))
    expression = getattr(key, "expression", None)
    return expression if isinstance(expression, Expression) else None


def as_key(key: Key | str) -> Key:
    """`key` itself, or the function that it names as `my_module:my_function`."""
    found: object = key
    if isinstance(key, str) and _FUNCTION_NAME.fullmatch(key):
        try:
            found = pkgutil.resolve_name(key)
        except Exception as error:
            raise InputError(f"cannot import the key {key}: {type(error).__name__}: {error}", subject="key") from error
    if not callable(found):
        raise InputError(f"key must be a function, or name one as my_module:my_function, not {key!r}", subject="key")
    return found


def checked_limit(max_states: int) -> int:
    """Return `max_states` if a model can have that many."""
    return checks.whole("max_states", max_states, 1, MAX_MODEL_STATES)


def _starts(start: Any) -> list[tuple[float, Any]]:
    if not isinstance(start, list):
        return [(1.0, start)]
    if not start or not all(isinstance(item, tuple | list) and len(item) == 2 for item in start):
        raise InputError("start must be a hashable state, such as a tuple, or a list of (probability, state)")
    starts = [(checks.real("a start's probability", chance, 0, 1), state) for chance, state in start]
    total = sum(chance for chance, _ in starts)
    if abs(total - 1) > 0.01:
        raise InputError(f"the probabilities of the starts sum to {total:.8g}, not 1")
    return [(chance, state) for chance, state in starts if chance]
