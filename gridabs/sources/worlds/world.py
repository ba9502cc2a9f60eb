"""A world that steps many states at once, and the model of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Ints, Numbers
from gridabs.errors import LimitError
from gridabs.features.reading import features_of
from gridabs.features.table import Features
from gridabs.mdp import MDP
from gridabs.plugins import name_of
from gridabs.sources.exploration.assembly import GAMMA, Moves, assemble
from gridabs.sources.exploration.explorer import Explorer, Key, Outcome
from gridabs.sources.exploration.functions import as_key

Outcomes: TypeAlias = tuple[npt.ArrayLike, Any, npt.ArrayLike, npt.ArrayLike]
"""The probabilities, the next states, the rewards and whether the episode ends."""

MAX_STATES = 2**23
MAX_OUTCOMES = 2**27
_CHUNK = 2**20  # outcomes that are worked out at once
_ADVICE = "build only its abstract model with key=, a function that is equal for states that behave alike"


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

    Example:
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
            key: As for `explore`: a function of one state.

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
            return _whole_model(self, details)
        explorer = _KeyedExplorer(self, as_key(key))
        start = explorer.run([(1 / len(self.starts), state) for state in self.starts])
        return explorer.model(start, all_goals=True, features=features_of(explorer.states), key=name_of(key), **details)


class _Stepped(NamedTuple):
    """The outcomes of n states under one action."""

    probability: Floats  # [n, k]
    fields: list[Numbers]  # each broadcasts to [n, k, length], where a single number has the length 1
    reward: Floats  # [n, k]
    ends: Flags  # [n, k]


def _step_all(world: World, fields: list[Numbers]) -> list[_Stepped]:
    """Every action's outcomes, for states given as one array a field, [n] or [n, length]."""
    states = type(world.starts[0])(*(array[:, None] for array in fields))
    results = []
    for action in range(len(world.action_names)):
        chances, ahead, rewards, ends = world.step(states, action)
        vectors = [
            np.asarray(new)[..., None] if old.ndim == 1 else np.asarray(new)
            for old, new in zip(fields, ahead, strict=True)
        ]
        shapes = [np.shape(chances), np.shape(rewards), np.shape(ends), *(vector.shape[:-1] for vector in vectors)]
        shape = np.broadcast_shapes((len(fields[0]), 1), *shapes)
        chances, rewards = (np.broadcast_to(np.asarray(part, np.float64), shape) for part in (chances, rewards))
        results.append(_Stepped(chances, vectors, rewards, np.broadcast_to(np.asarray(ends, np.bool_), shape)))
    return results


def _as_fields(states: Sequence[Any]) -> list[Ints]:
    return [np.array(column, np.int32) for column in zip(*states, strict=True)]


def _whole_model(world: World, details: dict[str, Any]) -> MDP:
    if (world.n_states or 0) > MAX_STATES:
        raise LimitError(
            f"{details['name']} has {world.n_states:,} states, past the limit of {MAX_STATES:,}; {_ADVICE}"
        )
    table = _StateTable(_as_fields(world.starts))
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
        stepped = _step_all(world, table.fields(live))
        found.append(table.moves(live, stepped))
        at_once = max(1, _CHUNK * len(live) // sum(one.probability.size for one in stepped))
        n_outcomes += len(found[-1].next_state)
        # The states that wait will have about as many each.
        if table.count > MAX_STATES or n_outcomes * table.count / done > MAX_OUTCOMES:
            raise LimitError(
                f"{details['name']} is past the limit of {MAX_STATES:,} states or {MAX_OUTCOMES:,} outcomes; {_ADVICE}"
            )
    ended = table.ended[: table.count]
    moves = Moves(*map(np.concatenate, zip(*found, strict=True)))
    start = np.bincount(table.starts, minlength=table.count) / len(table.starts)
    features = Features(dict(zip(world.starts[0]._fields, table.fields(np.arange(table.count)), strict=True)))
    return assemble(moves, ended, start, len(world.action_names), ended, features=features, **details)


class _StateTable:
    """Numbers states by a 64-bit hash, so two of a million that differ collide with a chance of about 1e-7."""

    def __init__(self, starts: list[Ints]) -> None:
        self._is_vector = [array.ndim == 2 for array in starts]
        vectors = [array.reshape(len(array), -1) for array in starts]
        rng = np.random.default_rng(0)
        self._factors = [rng.integers(2**63, size=vector.shape[1]) * 2 + 1 for vector in vectors]
        self._numbering = _core.Numbering()
        self._vectors = [np.empty((0, vector.shape[1]), np.int32) for vector in vectors]
        self.ended = np.empty(0, np.bool_)
        self.count = 0
        self.starts, first = self._numbering.number_all(self._hashes(vectors))
        self._store(np.arange(len(first)), [vector[first] for vector in vectors], np.zeros(len(first), np.bool_))

    def fields(self, states: Numbers) -> list[Numbers]:
        """The fields of `states`, each [n] or [n, length]."""
        pairs = zip(self._vectors, self._is_vector, strict=True)
        return [vector[states] if is_vector else vector[states, 0] for vector, is_vector in pairs]

    def moves(self, states: Numbers, stepped: list[_Stepped]) -> Moves:
        """The moves of `states`. Any next state that is new gets a number."""
        widths = [one.probability.shape[1] for one in stepped]
        first_column = np.cumsum([0, *widths])
        chances = np.hstack([one.probability for one in stepped])
        possible = chances != 0
        hashes = np.hstack([np.where(one.ends, ~(own := self._hashes(one.fields)), own) for one in stepped])
        known = self.count
        targets, first = self._numbering.number_all(hashes[possible])

        row, column = np.divmod(np.flatnonzero(possible)[first], chances.shape[1])
        action = first_column.searchsorted(column, "right") - 1
        for own in np.unique(action):
            new = np.flatnonzero(action == own)
            one = stepped[own]
            at = row[new], column[new] - first_column[own]
            vectors = [np.broadcast_to(vector, (*one.ends.shape, vector.shape[-1]))[at] for vector in one.fields]
            self._store(known + new, vectors, one.ends[at])

        counts = np.add.reduceat(possible, first_column[:-1], axis=1, dtype=np.int32)
        place, actions = counts.nonzero()
        rewards = np.hstack([one.reward for one in stepped])[possible]
        pairs = states[place].astype(np.int32), actions.astype(np.int32), counts[place, actions]
        return Moves(*pairs, targets, chances[possible], rewards)

    def _hashes(self, vectors: list[Numbers]) -> Numbers:
        parts = [vector.astype(np.int64) @ factors for vector, factors in zip(vectors, self._factors, strict=True)]
        return np.asarray(sum(parts[1:], parts[0]))

    def _store(self, numbers: Numbers, vectors: list[Numbers], ends: Flags) -> None:
        self.count = max(self.count, int(numbers.max()) + 1)
        if self.count > len(self.ended):
            self.ended = np.pad(self.ended, (0, self.count))
            self._vectors = [np.pad(vector, ((0, self.count), (0, 0))) for vector in self._vectors]
        self.ended[numbers] = ends
        for stored, vector in zip(self._vectors, vectors, strict=True):
            stored[numbers] = vector


class _KeyedExplorer(Explorer):
    """The explorer, with the steps of each batch of states worked out at once."""

    advice = "give a key that merges more"

    def __init__(self, world: World, key: Key) -> None:
        super().__init__(self._look_up, len(world.action_names), key)
        self._world = world
        self._index: dict[Any, int] = {}
        self._stepped: list[tuple[int, list[Outcome]]] = []  # by action: the outcomes of a state, and those of all

    def prepare(self, states: Sequence[Any]) -> None:
        if not states:
            return
        fields = _as_fields(states)
        self._index = {state: index for index, state in enumerate(states)}
        self._stepped = []
        for one in _step_all(self._world, fields):
            count, width = one.ends.shape
            columns = []
            for old, vector in zip(fields, one.fields, strict=True):
                values = np.broadcast_to(vector, (count, width, vector.shape[-1])).reshape(count * width, -1)
                columns.append(values[:, 0].tolist() if old.ndim == 1 else map(tuple, values.tolist()))
            ahead = map(self._world.starts[0]._make, zip(*columns, strict=True))
            parts = one.probability.ravel().tolist(), ahead, one.reward.ravel().tolist(), one.ends.ravel().tolist()
            self._stepped.append((width, list(zip(*parts, strict=True))))

    def _look_up(self, state: Any, action: int) -> list[Outcome]:
        width, outcomes = self._stepped[action]
        first = width * self._index[state]
        return [outcome for outcome in outcomes[first : first + width] if outcome[0]]
