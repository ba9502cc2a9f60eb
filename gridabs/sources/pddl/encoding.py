"""A translation as the tables that the kernel works through, over states that are rows of 64-bit words."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Ints, Numbers, offsets
from gridabs.features.facts import Field
from gridabs.sources.pddl.sas import Assignment, Condition, Effect, Operator, Variable

FEW = 3  # operators, which are quicker to test than to tell apart by a variable


class Encoding:
    """The tables of `_core.StateSpace`, which describes them.

    Args:
        variables: All of them.
        operators: In the order of their outcomes.
        outcome_of: For each operator. Of those with one outcome, any that applies stands for all.
        rules: Those of the derived variables.
        goal: Of each of its parts, one condition must hold.
        ignored: A variable that is no part of a state.

    Attributes:
        fields: Where each variable that is a part of a state lies.
    """

    def __init__(
        self,
        variables: list[Variable],
        operators: list[Operator],
        outcome_of: list[int],
        rules: list[Effect],
        goal: list[list[Condition]],
        ignored: int,
    ) -> None:
        self._variables = variables
        self._places: dict[int, Field] = {}
        basic = [index for index, variable in enumerate(variables) if variable.layer < 0 and index != ignored]
        self.n_words = self._lay_out(basic, 0)
        self.fields = dict(self._places)
        derived = [index for index, variable in enumerate(variables) if variable.layer >= 0]
        self.initial = np.zeros(self._lay_out(derived, self.n_words), np.uint64)
        _, masks = self._masks([[(index, variables[index].initial) for index in self._places]])
        self.initial[masks["word"]] = masks["bits"]

        self._conditions: dict[Condition, int] = {(): 0}
        self.outcome = np.array(outcome_of, np.int32)
        self.precondition = np.array([self._condition(own.precondition) for own in operators], np.int32)
        layers = defaultdict(list)
        for rule in rules:
            if rule.value != variables[rule.variable].initial:
                layers[variables[rule.variable].layer].append(rule)
        groups = [own.effects for own in operators] + [layers[layer] for layer in sorted(layers)]
        self.first_write, self.writes = self._writes(groups, ignored)
        self.first_goal = offsets(np.array(list(map(len, goal)), np.int32))
        self.goals = np.array([self._condition(condition) for part in goal for condition in part], np.int32)
        self.first_test, self.tests = self._masks(list(self._conditions))
        self._grow_tree([own.precondition for own in operators])

    def _lay_out(self, variables: list[int], word: int) -> int:
        """Give each of `variables` its bits, from the start of `word` on. Returns the next free word."""
        shift = 0
        for index in variables:
            width = (len(self._variables[index].facts) - 1).bit_length()
            if shift + width > 64:
                word += 1
                shift = 0
            self._places[index] = Field(word, shift, (1 << width) - 1)
            shift += width
        return word + 1

    def _masks(self, lists: Sequence[Sequence[Assignment]]) -> tuple[Ints, Numbers]:
        """For each list of assignments, one entry for each word that it touches; and the offsets of those."""
        places = np.array([self._places.get(index, (0, 0, 0)) for index in range(len(self._variables))], np.uint64)
        variable, value = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), np.uint64).reshape(-1, 2).T
        word, shift, mask = places[variable].T
        owner = np.repeat(np.arange(len(lists), dtype=np.uint64), list(map(len, lists)))
        keys, entry = np.unique(owner << np.uint64(32) | word, return_inverse=True)
        masks = np.zeros(len(keys), _core.MASKED)
        masks["word"][entry] = word
        np.bitwise_or.at(masks["mask"], entry, mask << shift)
        np.bitwise_or.at(masks["bits"], entry, value << shift)
        return offsets(np.bincount((keys >> np.uint64(32)).astype(np.int32), minlength=len(lists))), masks

    def _condition(self, condition: Condition) -> int:
        return self._conditions.setdefault(condition, len(self._conditions))

    def _writes(self, groups: list[list[Effect]], ignored: int) -> tuple[Ints, Numbers]:
        """Those of each group of effects, and their offsets."""
        conditions: list[int] = []
        assignments: list[list[Assignment]] = []
        ends = [0]
        for effects in groups:
            by_condition = defaultdict(list)
            for condition, variable, value in effects:
                if variable != ignored:
                    by_condition[condition].append((variable, value))
            conditions += map(self._condition, by_condition)
            assignments += by_condition.values()
            ends.append(len(conditions))
        first, writes = self._masks(assignments)
        writes["condition"] = np.repeat(conditions, np.diff(first))
        return first[ends], writes

    def _grow_tree(self, preconditions: list[Condition]) -> None:
        """A node switches on the next variable of its operators' preconditions. The least likely goes first."""
        rank = {own: place for place, own in enumerate(sorted(set(chain(*preconditions)), key=self._likelihood))}
        order = [sorted(own, key=rank.__getitem__) for own in preconditions]
        nodes: list[tuple[Sequence[int], int]] = [(range(len(order)), 0)]  # operators, and the depth
        candidates: list[int] = []
        switches = []
        children: list[int] = []
        ends = [(0, 0)]
        for operators, depth in nodes:
            by_variable = defaultdict(list)
            for operator in operators:
                by_variable[order[operator][depth][0] if depth < len(order[operator]) else None].append(operator)
            for variable, own in by_variable.items():
                if variable is None or len(own) <= FEW:
                    candidates += own
                    continue
                by_value = defaultdict(list)
                for operator in own:
                    by_value[order[operator][depth][1]].append(operator)
                first = len(children)
                switches.append((*self._places[variable], first))
                children += [-1] * len(self._variables[variable].facts)
                for value, below in by_value.items():
                    children[first + value] = len(nodes)
                    nodes.append((below, depth + 1))
            ends.append((len(candidates), len(switches)))
        self.first_candidate, self.first_switch = np.array(ends, np.int32).T.copy()
        self.candidates = np.array(candidates, np.int32)
        self.switches = np.array(switches, _core.SWITCH)
        self.children = np.array(children, np.int32)

    def _likelihood(self, assignment: Assignment) -> tuple[bool, int, Assignment]:
        """A guess: most facts of their own stay as they began, and any one of many values is rare."""
        variable = self._variables[assignment[0]]
        is_usual = assignment[1] == variable.initial and (len(variable.facts) == 2 or not variable.facts[assignment[1]])
        return is_usual, -len(variable.facts), assignment
