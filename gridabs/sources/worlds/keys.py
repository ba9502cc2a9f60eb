"""Exploring a world by a key: a function of one state, or a rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gridabs._util.arrays import Flags, Floats, Numbers
from gridabs.errors import InputError
from gridabs.features.rules import Expression
from gridabs.sources.exploration.explorer import CHECKED_TWINS, WALK, Explorer, Key, Outcome
from gridabs.sources.worlds.stepping import CHUNK, Dynamics, Stepped, as_fields, step_all
from gridabs.sources.worlds.table import StateTable

CHECKED_AFTER = (1, 2, 4, 8, 16, WALK)  # moves of a walk


class RuleKey:
    """A rule as the `VectorKey` of a world. All endings have one key."""

    def __init__(self, world: Dynamics, rule: Expression) -> None:
        self._world = world
        self._rule = rule
        self._is_vector = {name: isinstance(value, tuple) for name, value in world.starts[0]._asdict().items()}

    def __call__(self, vectors: list[Numbers], ends: Flags, possible: Flags) -> Numbers:
        shape = np.broadcast_shapes((1,) * ends.ndim, *(vector.shape[:-1] for vector in vectors))
        features = {}
        for (name, is_vector), vector in zip(self._is_vector.items(), vectors, strict=True):
            rows = np.broadcast_to(vector, (*shape, vector.shape[-1])).reshape(-1, vector.shape[-1])
            features[name] = rows if is_vector else rows[:, 0]
        shared = tuple(axis for axis, size in enumerate(shape) if size == 1)  # outcomes that many states have
        active = np.any(possible & ~ends, axis=shared, keepdims=True).ravel()
        return np.where(ends, 0, self._rule.hashes(features, self._world.constants, active).reshape(shape))

    def check(self, table: StateTable, outcomes_a_state: int) -> None:
        """Refuse the rule if a state on a seeded walk behaves unlike the one that stands for its key."""
        rng = np.random.default_rng(0)
        live = np.flatnonzero(~table.ended[: table.count])
        first_keys = self._keys_of(table.fields(live))
        order = first_keys.argsort()
        count = min(CHECKED_TWINS // 2, max(CHUNK // outcomes_a_state // 4, 2))
        walkers = table.fields(rng.choice(live, count))
        stepped = step_all(self._world, walkers)
        for moves in range(1, WALK + 1):
            walkers = _moved(walkers, stepped, rng)
            stepped = step_all(self._world, walkers)
            if moves in CHECKED_AFTER:
                keys = self._keys_of(walkers)
                places = order[first_keys[order].searchsorted(keys).clip(max=len(live) - 1)]
                self._compare(walkers, stepped, table.fields(live[places]), first_keys[places] == keys)

    def _compare(self, states: list[Numbers], stepped: list[Stepped], firsts: list[Numbers], known: Flags) -> None:
        own = self._signatures(stepped)
        theirs = self._signatures(step_all(self._world, firsts))
        alike: Flags = np.asarray(np.isclose(own[:, :, None], theirs[:, None], rtol=1e-9, atol=1e-12).all(axis=3))
        unmatched = (own[..., 0] > 0) & ~alike.any(axis=2) | (theirs[..., 0] > 0) & ~alike.any(axis=1)
        for walker, action in np.argwhere(unmatched & known[:, None])[:1]:
            raise InputError(
                f"the key is not exact: {self._shown(firsts, walker)} and {self._shown(states, walker)} have the same "
                f"key, but differ in action {action}"
            )
        for walker in np.flatnonzero(~known)[:1]:
            raise InputError(f"the key is not exact: {self._shown(states, walker)} can be reached, but its key was not")

    def _signatures(self, stepped: list[Stepped]) -> Floats:
        """[n, n_actions, 3] Whether it is possible, its mean reward, and the mean of a number that is a key's own."""
        columns = []
        for one in stepped:
            marks = (self(one.fields, one.ends, one.probability != 0) >> 11) / 2.0**52
            columns.append([(one.probability * part).sum(axis=1) for part in (1, one.reward, marks)])
        return np.array(columns).transpose(2, 0, 1)

    def _keys_of(self, fields: list[Numbers]) -> Numbers:
        vectors = [array.reshape(len(array), -1) for array in fields]
        return self(vectors, np.zeros(len(fields[0]), np.bool_), np.asarray(True))

    def _shown(self, fields: list[Numbers], place: int) -> str:
        values = [array[place].tolist() for array in fields]
        return repr(self._world.starts[0]._make(tuple(own) if isinstance(own, list) else own for own in values))


def _moved(fields: list[Numbers], stepped: list[Stepped], rng: np.random.Generator) -> list[Numbers]:
    """The states after one of their possible outcomes each, all equally likely. They keep clear of endings."""
    moved = [array.copy() for array in fields]
    best = np.zeros(len(fields[0]))
    for one in stepped:
        draws = rng.random(one.ends.shape) * ((one.probability != 0) & ~one.ends)
        rows = np.flatnonzero(draws.max(axis=1) > best)
        best = np.maximum(best, draws.max(axis=1))
        for array, vector in zip(moved, one.fields, strict=True):
            chosen = np.broadcast_to(vector, (*draws.shape, vector.shape[-1]))[rows, draws[rows].argmax(axis=1)]
            array[rows] = chosen if array.ndim == 2 else chosen[:, 0]
    return moved


class KeyedExplorer(Explorer):
    """The explorer, with the steps of each batch of states worked out at once."""

    advice = "give a key that merges more"

    def __init__(self, world: Dynamics, key: Key) -> None:
        super().__init__(self._look_up, len(world.action_names), key)
        self._world = world
        self._index: dict[Any, int] = {}
        self._stepped: list[tuple[int, list[Outcome]]] = []  # by action: the outcomes of a state, and those of all

    def prepare(self, states: Sequence[Any]) -> None:
        if not states:
            return
        fields = as_fields(states)
        self._index = {state: index for index, state in enumerate(states)}
        self._stepped = []
        for one in step_all(self._world, fields):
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
