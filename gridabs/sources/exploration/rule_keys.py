"""Exploring by a rule's text, which is worked out for whole batches of states."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from gridabs.features.reading import features_of
from gridabs.features.rules import Expression
from gridabs.sources.exploration.explorer import Explorer, Outcome, Step

MAX_OUTCOMES_AHEAD = 100_000  # of one move; one with more is stepped again, and its keys are found one by one


class RuleExplorer(Explorer):
    """Steps each batch of states ahead of time, to find the keys of all that they lead to at once."""

    advice = "give a key that merges more"

    def __init__(
        self, step: Step, n_actions: int, rule: Expression, constants: Mapping[str, float], max_states: int
    ) -> None:
        super().__init__(self._look_up, n_actions, self._key_of, max_states)
        self._own_step = step
        self._rule = rule
        self._constants = constants
        self._outcomes: dict[tuple[Any, int], list[Outcome]] = {}
        self._keys: dict[Any, int] = {}
        self._codes: dict[str, int] = {}  # a named value's number, by first appearance, since not all are known yet

    def prepare(self, states: Sequence[Any]) -> None:
        self._outcomes = {}
        self._keys = {}
        ahead: dict[Any, None] = {}
        for state in states:
            for action in range(self._n_actions):
                with suppress(Exception):  # the move is then made again, where its fault is explained
                    outcomes = list(islice(self._own_step(state, action), MAX_OUTCOMES_AHEAD))
                    if len(outcomes) < MAX_OUTCOMES_AHEAD:
                        ahead |= {target: None for chance, target, _, ends in outcomes if chance and not ends}
                        self._outcomes[state, action] = outcomes
        self._find_keys(list(ahead))

    def key_for(self, state: Any, has_ended: bool) -> Hashable:
        return None if has_ended else self._key_of(state)

    def _look_up(self, state: Any, action: int) -> Iterable[Outcome]:
        outcomes = self._outcomes.get((state, action))
        return self._own_step(state, action) if outcomes is None else outcomes

    def _key_of(self, state: Any) -> int:
        if state not in self._keys:
            self._find_keys([state])
        return self._keys[state]

    def _find_keys(self, states: list[Any]) -> None:
        if not states:
            return
        features = features_of(states)
        arrays = dict(features)
        for name, names in features.value_names.items():
            codes = [self._codes.setdefault(own, len(self._codes)) for own in names]
            arrays[name] = np.array(codes, np.int32)[arrays[name]]
        hashes = self._rule.hashes(arrays, self._constants, np.ones(len(states), np.bool_))
        self._keys.update(zip(states, hashes.tolist(), strict=True))
