"""Working a rule out in many states at once, to the values that Python would give in each."""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gridabs._util.arrays import Flags
from gridabs.errors import RuleError
from gridabs.features.rules import values
from gridabs.features.rules.syntax import MAX_DEPTH, MAX_INTEGER, error_at
from gridabs.features.rules.values import Number, Value

MAX_NUMBERS = 10_000  # in any one value
MAX_STEPS = 100_000  # operations on numbers, for one state

_OPERATIONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}


class Evaluator:
    """Each method takes the states in which Python would get that far as `active`. Only there is a fault an error.

    Args:
        text: The rule.
        look_up: From a name to its value.
        describe: From a state's place in the arrays to words for it.

    Attributes:
        steps: The operations on numbers so far.
    """

    def __init__(self, text: str, look_up: Callable[[ast.Name], Value], describe: Callable[[int], str]) -> None:
        self._text = text
        self._look_up = look_up
        self._describe = describe
        self.steps = 0

    def value(self, node: ast.expr, active: Flags) -> Value:
        """That of `node`."""
        found = self._value(node, active)
        self._spend(node, self._size(node, found))
        return found

    def _value(self, node: ast.expr, active: Flags) -> Value:
        match node:
            case ast.Constant(value=int(number)):
                return Number.of(int(number), int(number), int(number))
            case ast.Name():
                return self._look_up(node)
            case ast.Tuple(elts=items):
                return tuple(self.value(item, active) for item in items)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return Number.of_flags(~values.is_true(self.value(operand, active)))
            case ast.UnaryOp(op=sign, operand=operand):
                own = self._number(operand, self.value(operand, active))
                return Number.of(-own.array, -own.highest, -own.lowest) if isinstance(sign, ast.USub) else own
            case ast.BinOp(left=left, right=right):
                return self._binary(node, self.value(left, active), self.value(right, active), active)
            case ast.BoolOp():
                return self._logical(node, active)
            case ast.Compare():
                return self._compared(node, active)
            case ast.IfExp(test=test, body=body, orelse=other):
                holds = values.is_true(self.value(test, active))
                branches = self.value(body, active & holds), self.value(other, active & ~holds)
                return values.choose(holds, *self._alike(node, branches, "both branches"))
            case ast.Subscript():
                return self._indexed(node, active)
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return self._called(node, name, [self.value(argument, active) for argument in arguments], active)
        raise self._error(node, "a slice must stand alone in its brackets")

    def _binary(self, node: ast.BinOp, left: Value, right: Value, active: Flags) -> Value:
        kind = type(node.op)
        if isinstance(left, Number) and isinstance(right, Number):
            if kind in _OPERATIONS:
                return self._arithmetic(node, _OPERATIONS[kind], left, right, active)
            return self._divided(node, left, right, active)
        if kind is ast.Add and isinstance(left, tuple) and isinstance(right, tuple):
            return left + right
        items, count = (left, right) if isinstance(left, tuple) else (right, left)
        if kind is ast.Mult and isinstance(items, tuple) and isinstance(count, Number):
            return items * min(max(self._constant(node, count), 0), MAX_NUMBERS + 1 if len(items) < 100 else 101)
        raise self._error(node, "a tuple can only be joined to another with +, or repeated with *")

    def _arithmetic(
        self, node: ast.expr, operation: Callable[[Any, Any], Any], left: Number, right: Number, active: Flags
    ) -> Number:
        corners = [
            operation(one, other) for one in (left.lowest, left.highest) for other in (right.lowest, right.highest)
        ]
        kind = values.type_for(*corners, left.lowest, left.highest, right.lowest, right.highest)
        with np.errstate(over="ignore"):
            result = np.asarray(operation(left.array.astype(kind, copy=False), right.array.astype(kind, copy=False)))
        if max(map(abs, corners)) > MAX_INTEGER:
            roughly = operation(left.array.astype(np.float64), right.array.astype(np.float64))
            overflows = (np.abs(roughly - result) > 2.0**62) | (result == -MAX_INTEGER - 1)
            self._refuse(node, overflows & active, "the result does not fit in 64 bits")
        return Number.of(result, *(min(max(end, -MAX_INTEGER), MAX_INTEGER) for end in (min(corners), max(corners))))

    def _divided(self, node: ast.BinOp, left: Number, right: Number, active: Flags) -> Number:
        kind = values.type_for(left.lowest, left.highest, right.lowest, right.highest)
        dividend = left.array.astype(kind, copy=False)
        divisor = right.array.astype(kind, copy=False)
        if right.lowest <= 0 <= right.highest:
            self._refuse(node, (divisor == 0) & active, "this divides by zero")
            divisor = divisor + (divisor == 0)
        with np.errstate(over="ignore"):
            if isinstance(node.op, ast.Mod):
                return Number.of(dividend % divisor, min(right.lowest + 1, 0), max(right.highest - 1, 0))
            size = max(abs(left.lowest), abs(left.highest))
            return Number.of(dividend // divisor, 0 if min(left.lowest, right.lowest) >= 0 else -size, size)

    def _logical(self, node: ast.BoolOp, active: Flags) -> Value:
        result = self.value(node.values[0], active)
        for operand in node.values[1:]:
            goes_on = values.is_true(result) == isinstance(node.op, ast.And)
            both = self.value(operand, active & goes_on), result
            result = values.choose(goes_on, *self._alike(node, both, "the operands"))
        return result

    def _compared(self, node: ast.Compare, active: Flags) -> Number:
        left = self.value(node.left, active)
        holds = np.asarray(True)
        for comparison, operand in zip(node.ops, node.comparators, strict=True):
            right = self.value(operand, active & holds)
            holds = holds & self._comparison(node, comparison, left, right)
            left = right
        return Number.of_flags(holds)

    def _comparison(self, node: ast.expr, comparison: ast.cmpop, left: Value, right: Value) -> Flags:
        is_search = isinstance(comparison, ast.In | ast.NotIn)
        _, *others = self._alike(node, [left, *(self._tuple(node, right) if is_search else [right])], "compared items")
        if isinstance(comparison, ast.Lt | ast.GtE):
            found = values.is_less(left, right)
        elif isinstance(comparison, ast.Gt | ast.LtE):
            found = values.is_less(right, left)
        else:
            found = np.asarray(False)
            for other in others:
                found = found | values.is_equal(left, other)
        return ~found if isinstance(comparison, ast.GtE | ast.LtE | ast.NotEq | ast.NotIn) else found

    def _indexed(self, node: ast.Subscript, active: Flags) -> Value:
        items = self._tuple(node.value, self.value(node.value, active))
        if isinstance(node.slice, ast.Slice):
            parts = node.slice.lower, node.slice.upper, node.slice.step
            start, stop, step = (
                None if part is None else self._constant(part, self.value(part, active)) for part in parts
            )
            if step == 0:
                raise self._error(node, "a slice's step cannot be 0")
            return items[start:stop:step]
        index = self._constant(node.slice, self.value(node.slice, active))
        if not -len(items) <= index < len(items):
            raise self._error(node, f"there is no item {index} among {len(items)}")
        return items[index]

    def _called(self, node: ast.Call, name: str, arguments: list[Value], active: Flags) -> Value:
        if name == "zip":
            return tuple(zip(*map(self._tuple, node.args, arguments), strict=False))
        if name in ("min", "max") and len(arguments) > 1:
            return self._extreme(node, name, arguments)
        if len(arguments) != 1:
            raise self._error(
                node, f"{name} takes one argument" + ("" if name == "abs" else ", a tuple such as (a, b)")
            )
        if name == "abs":
            own = self._number(node.args[0], arguments[0])
            return Number.of(np.abs(own.array), max(own.lowest, -own.highest, 0), max(-own.lowest, own.highest))
        items = self._tuple(node.args[0], arguments[0])
        if name == "rotations":
            self._spend(node, len(items) ** 2)
            return tuple(items[shift:] + items[:shift] for shift in range(len(items)))
        if name == "sum":
            total = Number.of(0, 0, 0)
            for item in items:
                total = self._arithmetic(node, operator.add, total, self._number(node.args[0], item), active)
            return total
        return self._sorted(node, items) if name == "sorted" else self._extreme(node, name, items)

    def _extreme(self, node: ast.expr, name: str, items: Sequence[Value]) -> Value:
        if not items:
            raise self._error(node, f"an empty tuple has no {name}")
        best, *others = self._alike(node, items, "compared items")
        for other in others:
            best = values.ordered(best, other)[name == "max"]
        return best

    def _sorted(self, node: ast.expr, items: Sequence[Value]) -> Value:
        result = list(self._alike(node, items, "sorted items"))
        width = self._size(node, result[0]) if result else 0
        couples = []
        for couple in values.sorting_network(len(result)):
            self._spend(node, 2 * width)
            couples.append(couple)
        for first, second in couples:
            result[first], result[second] = values.ordered(result[first], result[second])
        return tuple(result)

    def _alike(self, node: ast.expr, items: Sequence[Value], what: str) -> Sequence[Value]:
        if len(set(map(values.shape_of, items))) > 1:
            raise self._error(node, f"{what} must have one shape: all numbers, or tuples that are equally long")
        return items

    def _number(self, node: ast.expr, value: Value) -> Number:
        if not isinstance(value, Number):
            raise self._error(node, "a number is needed here, not a tuple")
        return value

    def _tuple(self, node: ast.expr, value: Value) -> tuple[Value, ...]:
        if isinstance(value, Number):
            raise self._error(node, "a tuple is needed here, not a number")
        return value

    def _constant(self, node: ast.expr, value: Value) -> int:
        array = self._number(node, value).array
        if array.ndim:
            raise self._error(node, "an index, or a count of repeats, must be the same in all states")
        return int(array)

    def _size(self, node: ast.expr, value: Value) -> int:
        """Its numbers and tuples. Repeated items are shared, so counting stops at the limit."""
        size = 0
        waiting = [(value, 0)]
        while waiting:
            item, depth = waiting.pop()
            size += 1
            if size + len(waiting) > MAX_NUMBERS or depth > MAX_DEPTH:
                raise self._error(node, f"a value may hold {MAX_NUMBERS:,} items")
            if isinstance(item, tuple):
                waiting += [(part, depth + 1) for part in item]
        return size

    def _spend(self, node: ast.expr, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise self._error(node, f"a rule may take {MAX_STEPS:,} steps for each state")

    def _refuse(self, node: ast.expr, faulty: Flags, problem: str) -> None:
        if faulty.any():
            raise self._error(node, f"{problem} in the state with {self._describe(int(faulty.argmax()))}")

    def _error(self, node: ast.expr, problem: str) -> RuleError:
        return error_at(self._text, node, problem)
