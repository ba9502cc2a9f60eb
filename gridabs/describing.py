"""An MDP in words, for a language model. Every sentence is read off the model's tables, so it is true of them."""

import json
import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from gridabs.errors import LimitError
from gridabs.mdp import MDP, check_mdp

MAX_ITEMS = 250_000  # outcomes, cells or matrix entries: more than any context window holds

_DIRECTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class Description:
    """The ways to show `mdp`. It is shown as a grid only if the picture and the usual rules give its whole table."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = check_mdp(mdp)

    def action(self, action: int) -> str:
        return f"action {action}" if self.mdp.action_names is None else self.mdp.action_names[action]

    def state(self, state: int) -> str:
        """The state's facts, or its number with its place."""
        if self.mdp.facts is not None:
            return ", ".join(self.mdp.facts[state]) or "nothing holds"
        if self.mdp.coordinates is not None:
            return "state {} (row {}, column {})".format(state, *self.mdp.coordinates[state])
        return f"state {state}"

    def moves(self, state: int) -> str:
        """Where each action leads from `state`, with chances and rewards."""
        if self.mdp.terminal[state]:
            return "a goal, where the episode ends" if self.mdp.goal[state] else "the episode ends here"
        moves = []
        for action in self.mdp.actions(state).tolist():
            outcomes = [
                f"{target}" + f" with probability {chance:.6g}" * (chance != 1) + f" (reward {pay:g})" * (pay != 0)
                for chance, target, pay in self.mdp.outcomes(state, action)
            ]
            moves.append(f"{self.action(action)} -> {' or '.join(outcomes)}")
        return "; ".join(moves) or "no action is possible"

    @property
    def is_grid(self) -> bool:
        return self._grid_rules is not None

    def goal(self) -> str:
        goals = self._states(self.mdp.goal)
        if len(goals) == 1:
            return f"The goal is state {goals[0]}."
        return f"The goals are states {listed(goals)}." if goals else "There is no goal state."

    def goal_place(self) -> str:
        """The goal's corner where it has one; otherwise as `goal`."""
        goals = self._states(self.mdp.goal)
        if self.is_grid and len(goals) == 1:
            (row, column), rows = self._cells[goals[0]], self._rows()
            vertical = {0: "top", len(rows) - 1: "bottom"}.get(row)
            horizontal = {0: "left", len(rows[0]) - 1: "right"}.get(column)
            if vertical and horizontal:
                return f"The goal lies in the {vertical} {horizontal} corner of the map."
        return self.goal()

    def as_text(self) -> str:
        """Rows of state numbers; for a model that is not a grid, `as_neighbours`."""
        if not self.is_grid:
            return self.as_neighbours()
        rows = "\n".join(" ".join(map(str, row)) for row in self._rows())
        return f"{self._legend()} {self._ends()}\n{rows}"

    def as_json(self) -> str:
        goals, starts = self._states(self.mdp.goal), self._states(self.mdp.start > 0)
        shown: dict[str, Any] = {"goal": goals[0] if len(goals) == 1 else goals}
        if self.is_grid:
            shown["grid"], lead = self._rows(), self._legend()
        else:
            self._check_size(len(self.mdp.next_state))
            shown["states"] = {state: self._entry(state) for state in range(self.mdp.n_states)}
            lead = "An action is shown with the state that it leads to, or with each of its outcomes."
        shown["start"] = starts[0] if len(starts) == 1 else starts
        return f"{lead}\n{json.dumps(shown, ensure_ascii=False)}"

    def as_neighbours(self) -> str:
        self._check_size(len(self.mdp.next_state))
        facts = self.mdp.facts is not None
        lines = [
            f"{state}{f' [{self.state(state)}]' if facts else ''}: {self.moves(state)}"
            for state in range(self.mdp.n_states)
        ]
        return "\n".join([f"Each line gives a state and where its actions lead. {self._ends()}", *lines])

    def as_matrix(self) -> str:
        mdp = self.mdp
        self._check_size(mdp.n_states**2)
        matrix = np.zeros((mdp.n_states, mdp.n_states), np.uint8)
        matrix[mdp.pair_state.repeat(np.diff(mdp.first_outcome)), mdp.next_state] = 1
        matrix[mdp.terminal] = 0
        lead = "Row i has a 1 in column j if one action can lead from state i to state j, counting from 0."
        return "\n".join([f"{lead} {self._ends()}", *(" ".join(map(str, row)) for row in matrix.tolist())])

    def _entry(self, state: int) -> dict[str, Any]:
        entry: dict[str, Any] = {} if self.mdp.facts is None else {"facts": list(self.mdp.facts[state])}
        if self.mdp.terminal[state]:
            return entry | {"ends the episode": True}
        entry["actions"] = {}
        for action in self.mdp.actions(state).tolist():
            outcomes = self.mdp.outcomes(state, action)
            full = [{"to": to, "probability": float(f"{chance:.6g}"), "reward": pay} for chance, to, pay in outcomes]
            entry["actions"][self.action(action)] = full[0]["to"] if len(full) == 1 and not full[0]["reward"] else full
        return entry

    def _ends(self) -> str:
        starts = self._states(self.mdp.start > 0)
        which = "state" if len(starts) == 1 else "one of the states"
        return f"The agent starts in {which} {listed(starts)}. {self.goal()}"

    def _legend(self) -> str:
        marks = {mark for row in self._rows() for mark in row}
        keys = ["Each number is a state", *(["X is a wall"] * ("X" in marks))]
        keys += ["? is a cell that cannot be reached"] * ("?" in marks)
        return f"The map is shown row by row from the top. {listed(keys)}.{self._grid_rules}"

    def _rows(self) -> list[list[int | str]]:
        assert self.mdp.walls is not None
        rows: list[list[int | str]] = [["X" if wall else "?" for wall in row] for row in self.mdp.walls.tolist()]
        for state, (row, column) in enumerate(self._cells):
            rows[row][column] = state
        return rows

    @cached_property
    def _cells(self) -> list[tuple[int, int]]:
        return [] if self.mdp.coordinates is None else [(row, column) for row, column in self.mdp.coordinates.tolist()]

    @cached_property
    def _grid_rules(self) -> str | None:
        """What a reader needs beyond the picture, or None if the picture would mislead."""
        mdp = self.mdp
        if mdp.walls is None or mdp.coordinates is None or sorted(mdp.action_names or ()) != sorted(_DIRECTIONS):
            return None
        self._check_size(max(mdp.walls.size, len(mdp.next_state)))
        inside = np.all((mdp.coordinates >= 0) & (mdp.coordinates < mdp.walls.shape))
        if not inside or len(set(self._cells)) < mdp.n_states or (slip := self._slip()) is None:
            return None
        moving = ~mdp.terminal[mdp.pair_state].repeat(np.diff(mdp.first_outcome))
        arrives = mdp.goal[mdp.next_state]
        prizes, others = (np.unique(mdp.reward[moving & side]).tolist() for side in (arrives, ~arrives))
        if len(prizes) != 1 or len(others) > 1:
            return None
        rules = ""
        if holes := self._states(mdp.terminal & ~mdp.goal):
            rules += f" Holes end the episode short of the goal: state{'s' * (len(holes) > 1)} {listed(holes)}."
        if slip:
            rules += f" With probability {slip:.6g} a move slips at a right angle, to either side alike."
        if prizes != [1] or any(others):
            rules += f" A move into a goal pays {prizes[0]:g}" + "".join(f", any other {x:g}" for x in others) + "."
        return rules

    def _slip(self) -> float | None:
        """The one chance of slipping sideways that explains every move, if there is one."""
        at = {cell: state for state, cell in enumerate(self._cells)}
        slip, moves = 0.0, []
        for state in self._states(~self.mdp.terminal):
            if len(self.mdp.actions(state)) < 4:
                return None
            row, column = self._cells[state]
            for action in range(4):
                down, right = _DIRECTIONS[self.action(action)]
                steps = ((down, right), (right, down), (-right, -down))
                ahead, *sides = (at.get((row + dy, column + dx), state) for dy, dx in steps)
                chances: Counter[int] = Counter()
                for chance, target, _ in self.mdp.outcomes(state, action):
                    chances.update({target: chance})
                if ahead != state:
                    slip = round(1 - chances[ahead], 12)
                moves.append((ahead, sides, chances))
        for ahead, sides, chances in moves:
            for target in {ahead, *sides, *chances}:
                expected = (1 - slip) * (target == ahead) + slip / 2 * sides.count(target)
                if not math.isclose(chances[target], expected, abs_tol=1e-9):
                    return None
        return slip

    def _check_size(self, items: int) -> None:
        if items > MAX_ITEMS:
            raise LimitError(f"showing {self.mdp.name} takes {items:,} entries, past a prompt's limit of {MAX_ITEMS:,}")

    @staticmethod
    def _states(mask: np.ndarray[Any, Any]) -> list[int]:
        return [int(state) for state in np.flatnonzero(mask)]


def listed(items: Iterable[object]) -> str:
    """`a, b and c`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
