"""A world that steps many states at once, and the model of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Flags
from gridabs.errors import LimitError
from gridabs.features.reading import features_of
from gridabs.features.table import Features
from gridabs.mdp import MDP
from gridabs.plugins import name_of
from gridabs.sources.exploration.assembly import GAMMA, Moves, assemble
from gridabs.sources.exploration.explorer import Key
from gridabs.sources.exploration.functions import as_key, as_rule
from gridabs.sources.worlds.keys import KeyedExplorer, RuleKey
from gridabs.sources.worlds.stepping import CHUNK, Outcomes, as_fields, step_all
from gridabs.sources.worlds.table import StateTable

MAX_STATES = 2**23
MAX_OUTCOMES = 2**27
_ADVICE = "build only its abstract model with key=, a rule or a function that is equal for states that behave alike"


@dataclass(frozen=True)
class World:
    """An MDP as a function on arrays, which is far quicker than `explore` where it can be written so.

    Attributes:
        starts: Equally likely states. A state is a named tuple of whole numbers, and of tuples of them.
        step: From n states and an action to their k outcomes each, as in `explore`. A field of the states has the
            shape [n, 1] or [n, 1, length]. Each result must broadcast to [n, k], or for a vector to [n, k, length].
            Where all of a state's probabilities are 0, it lacks the action. Every ending is a goal.
        action_names: One for each action.
        constants: As for `MDP`.
        description: As for `MDP`.
        walls: [rows, columns] The map that the fields `row` and `column` refer to; or None.
        n_states: How many there are, if that is known, so that too many are refused at once.

    Examples:
        >>> gridabs.sources.worlds.robots(size=3, count=2).to_mdp(name="two robots")
        <two robots: 81 states, 8 actions, gamma 0.95>
    """

    starts: Sequence[Any]
    step: Callable[[Any, int], Outcomes]
    action_names: Sequence[str]
    constants: Mapping[str, float] = field(default_factory=dict)
    description: str | None = None
    walls: Flags | None = None
    n_states: int | None = None

    def to_mdp(self, *, gamma: float = GAMMA, name: str = "world", key: Key | str | None = None) -> MDP:
        """The model of the states that can be reached, numbered breadth first.

        Args:
            gamma: The discount.
            name: What tables and messages call the model.
            key: As for `explore`: a rule, or a function of one state.

        Returns:
            The model.
        """
        details = {
            "gamma": checks.real("gamma", gamma, 0, 1),
            "name": name,
            "action_names": tuple(self.action_names),
            "constants": self.constants,
            "description": self.description,
            "walls": self.walls,
        }
        if key is None:
            return _model(self, None, details)
        if rule := as_rule(key):
            return _model(self, RuleKey(self, rule), details | {"key": rule.text})
        explorer = KeyedExplorer(self, as_key(key))
        start = explorer.run([(1 / len(self.starts), state) for state in self.starts])
        return explorer.model(start, all_goals=True, features=features_of(explorer.states), key=name_of(key), **details)


def _model(world: World, key: RuleKey | None, details: dict[str, Any]) -> MDP:
    if key is None and (world.n_states or 0) > MAX_STATES:
        raise LimitError(
            f"{details['name']} has {world.n_states:,} states, past the limit of {MAX_STATES:,}; {_ADVICE}"
        )
    table = StateTable(as_fields(world.starts), key)
    found: list[Moves] = []
    n_outcomes = 0
    done = 0
    at_once = 1
    while done < table.count:
        end = min(done + at_once, table.count)
        live = done + np.flatnonzero(~table.ended[done:end])
        done = end
        if not len(live):
            continue
        stepped = step_all(world, table.fields(live))
        found.append(table.moves(live, stepped))
        at_once = max(1, CHUNK * len(live) // sum(one.probability.size for one in stepped))
        n_outcomes += len(found[-1].next_state)
        # The states that wait will have about as many each.
        if table.count > MAX_STATES or n_outcomes * table.count / done > MAX_OUTCOMES:
            raise LimitError(
                f"{details['name']} is past the limit of {MAX_STATES:,} states or {MAX_OUTCOMES:,} outcomes; {_ADVICE}"
            )
    if key is not None:
        key.check(table, outcomes_a_state=CHUNK // at_once)
    ended = table.ended[: table.count]
    moves = Moves(*map(np.concatenate, zip(*found, strict=True)))
    start = np.bincount(table.starts, minlength=table.count) / len(table.starts)
    features = Features(dict(zip(world.starts[0]._fields, table.fields(np.arange(table.count)), strict=True)))
    return assemble(moves, ended, start, len(world.action_names), ended, features=features, **details)
