"""A rule, and the keys by which it merges states."""

import ast
import math
from collections.abc import Iterator, Mapping

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Flags, Longs, Numbers
from gridabs.features.rules.evaluator import Evaluator
from gridabs.features.rules.syntax import FUNCTIONS, MAX_INTEGER, error_at, parse
from gridabs.features.rules.values import Number, Value, leaves, type_for

BLOCK = 2**16  # states at once, whose arrays then stay in the cache
NUMBERS_AT_ONCE = 2**24  # so a long rule takes fewer


class Expression:
    """A rule's text, checked. Line breaks count as blanks.

    Attributes:
        text: The text.
        names: The features and constants that it reads.
    """

    def __init__(self, text: str) -> None:
        self.text = " ".join(checks.instance("a rule", text, str).splitlines()).strip()
        self._tree = parse(self.text)
        nodes = list(ast.walk(self._tree))
        functions = {node.func for node in nodes if isinstance(node, ast.Call)}
        self.names = list(
            dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node not in functions)
        )

    def keys(self, features: Mapping[str, Numbers], constants: Mapping[str, float], active: Flags) -> Longs:
        """[n_states] Numbers from 0 that are equal where the rule's values are.

        Args:
            features: Each [n_states] or [n_states, length].
            constants: By name.
            active: [n_states] The states that count. The keys of the others mean nothing.

        Returns:
            The values' digits side by side or, if those need more than 62 bits, their `hashes`.
        """
        keys = np.empty(len(active), np.int64)
        for block, value in self._blocks(features, constants, active):
            numbers = [number for number in leaves(value) if number.lowest < number.highest]
            room = math.prod(number.highest - number.lowest + 1 for number in numbers)
            if room > 2**62:
                keys[block] = _hashed(value) >> np.uint64(2)
                continue
            kind = type_for(room, *(end for number in numbers for end in (number.lowest, number.highest)))
            packed = np.zeros(len(active[block]), kind)
            for number in numbers:
                packed *= kind(number.highest - number.lowest + 1)
                packed += number.array.astype(kind) - kind(number.lowest)
            keys[block] = packed
        return keys

    def hashes(self, features: Mapping[str, Numbers], constants: Mapping[str, float], active: Flags) -> Longs:
        """As `keys`, but a value has the same 64 bits in every call."""
        hashes = np.empty(len(active), np.uint64)
        for block, value in self._blocks(features, constants, active):
            hashes[block] = _hashed(value)
        return hashes.view(np.int64)

    def _blocks(
        self, features: Mapping[str, Numbers], constants: Mapping[str, float], active: Flags
    ) -> Iterator[tuple[slice, Value]]:
        arrays = {name: features[name] for name in self.names if name in features}
        bounds = {name: (int(array.min()), int(array.max())) for name, array in arrays.items()}

        def evaluate(block: slice) -> tuple[Value, int]:
            known = {name: _value_of(array[block], *bounds[name]) for name, array in arrays.items()}

            def look_up(node: ast.Name) -> Value:
                return known[node.id] if node.id in known else self._constant(node, features, constants)

            def describe(place: int) -> str:
                parts = [f"{name} {array[block][place].tolist()}" for name, array in arrays.items()]
                return ", ".join(parts)[:200] or "any features"

            evaluator = Evaluator(self.text, look_up, describe)
            return evaluator.value(self._tree, active[block]), evaluator.steps

        size = 1024  # until the rule's own size is known
        start = 0
        while start < len(active):
            block = slice(start, start + size)
            value, steps = evaluate(block)
            yield block, value
            start += size
            size = min(BLOCK, max(NUMBERS_AT_ONCE // steps, 1024))

    def _constant(self, node: ast.Name, features: Mapping[str, Numbers], constants: Mapping[str, float]) -> Number:
        if node.id not in constants:
            known = [*features, *constants]
            hint = checks.suggestion(node.id, known)[:300] if known else "the model has neither"
            if node.id in FUNCTIONS:
                hint = f"call it, as in {node.id}(...)"
            raise error_at(self.text, node, f"there is no such feature or constant; {hint}")
        value = constants[node.id]
        if value % 1 or abs(value) > MAX_INTEGER:
            raise error_at(self.text, node, f"this constant is {value:g}, and a rule has only whole numbers of 64 bits")
        return Number.of(int(value), int(value), int(value))


def _value_of(array: Numbers, lowest: int, highest: int) -> Value:
    columns = array.T.astype(type_for(lowest, highest), order="C")
    if array.ndim == 1:
        return Number(columns, lowest, highest)
    return tuple(Number(column, lowest, highest) for column in columns)


def _hashed(value: Value) -> Numbers:
    """Two of a million values that differ collide with a chance of about 1e-7."""
    hashes = np.ones(1, np.uint64)
    for number in leaves(value):
        hashes = (hashes + number.array.astype(np.int64).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes
