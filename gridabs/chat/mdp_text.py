"""An MDP in words, for a language model. Every sentence is read off the model's tables, so it is true of them."""

import json
import math
from collections import Counter
from functools import cached_property

import numpy as np

from gridabs._util.arrays import Flags
from gridabs._util.json_data import Json
from gridabs._util.text import and_list
from gridabs.errors import LimitError
from gridabs.features.views import FeatureViews
from gridabs.mdp import MDP, check_mdp

MAX_ITEMS = 250_000  # outcomes, cells or matrix entries: more than any context window holds

_DIRECTIONS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


class MDPText:
    """The ways to show `mdp`. It is shown as a grid only if the picture and the usual rules give its whole table."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = check_mdp(mdp)

    def action(self, action: int) -> str:
        """The action's name."""
        return f"action {action}" if self.mdp.action_names is None else self.mdp.action_names[action]

    def state(self, state: int) -> str:
        """The state's facts, or its number with its features."""
        parts = ", ".join(self.mdp.features.describe(state))
        if self.mdp.facts is not None:
            return parts or "nothing holds"
        return f"state {state} ({parts})" if parts else f"state {state}"

    def moves(self, state: int) -> str:
        """Where each action leads from `state`, with chances and rewards."""
        if self.mdp.terminal[state]:
            return "a goal, where the episode ends" if self.mdp.goal[state] else "the episode ends here"
        moves = []
        for action in self.mdp.actions(state).tolist():
            outcomes = [_outcome(*outcome) for outcome in self.mdp.outcomes(state, action)]
            moves.append(f"{self.action(action)} -> {' or '.join(outcomes)}")
        return "; ".join(moves) or "no action is possible"

    @property
    def is_grid(self) -> bool:
        """Whether the model is shown as a map."""
        return self._grid_rules is not None

    def goal(self) -> str:
        """A sentence that names the goals."""
        goals = self._states(self.mdp.goal)
        if len(goals) == 1:
            return f"The goal is state {goals[0]}."
        return f"The goals are states {and_list(goals)}." if goals else "There is no goal state."

    def goal_place(self) -> str:
        """The goal's corner where it has one; otherwise as `goal`."""
        goals = self._states(self.mdp.goal)
        if self.is_grid and len(goals) == 1:
            row, column = self._cells[goals[0]]
            rows = self._rows()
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
        """The map, or else the whole table, as JSON."""
        goals = self._states(self.mdp.goal)
        starts = self._states(self.mdp.start > 0)
        shown: dict[str, Json] = {"goal": goals[0] if len(goals) == 1 else goals}
        if self.is_grid:
            shown["grid"] = self._rows()
            lead = self._legend()
        else:
            self._check_size(len(self.mdp.next_state))
            shown["states"] = {str(state): self._entry(state) for state in range(self.mdp.n_states)}
            lead = "An action is shown with the state that it leads to, or with each of its outcomes."
        shown["start"] = starts[0] if len(starts) == 1 else starts
        return f"{self._introduced(lead)}\n{json.dumps(shown, ensure_ascii=False)}"

    def as_neighbours(self) -> str:
        """One line a state, with where its actions lead."""
        self._check_size(len(self.mdp.next_state))
        lines = [self._introduced(f"Each line gives a state and where its actions lead. {self._ends()}")]
        for state in range(self.mdp.n_states):
            name = str(state)
            if self.mdp.facts is not None:
                name += f" [{self.state(state)}]"
            elif self._has_own_features:
                name += f" [{', '.join(self.mdp.features.describe(state))}]"
            lines.append(f"{name}: {self.moves(state)}")
        return "\n".join(lines)

    def as_matrix(self) -> str:
        """The adjacency matrix."""
        mdp = self.mdp
        self._check_size(mdp.n_states**2)
        matrix = np.zeros((mdp.n_states, mdp.n_states), np.uint8)
        matrix[mdp.pair_state.repeat(np.diff(mdp.first_outcome)), mdp.next_state] = 1
        matrix[mdp.terminal] = 0
        lead = "Row i has a 1 in column j if one action can lead from state i to state j, counting from 0."
        return "\n".join([f"{lead} {self._ends()}", *(" ".join(map(str, row)) for row in matrix.tolist())])

    def _entry(self, state: int) -> Json:
        entry: dict[str, Json] = {} if self.mdp.facts is None else {"facts": list(self.mdp.facts[state])}
        if self._has_own_features:
            entry["features"] = self.mdp.features.describe(state)
        if self.mdp.terminal[state]:
            return {**entry, "ends the episode": True}
        actions: dict[str, Json] = {}
        for action in self.mdp.actions(state).tolist():
            outcomes = [
                {"to": target, "probability": float(f"{chance:.6g}"), "reward": reward}
                for chance, target, reward in self.mdp.outcomes(state, action)
            ]
            is_plain = len(outcomes) == 1 and not outcomes[0]["reward"]
            actions[self.action(action)] = outcomes[0]["to"] if is_plain else outcomes
        return {**entry, "actions": actions}

    @property
    def _has_own_features(self) -> bool:
        return bool(self.mdp.features) and not isinstance(self.mdp.features, FeatureViews)

    def _introduced(self, lead: str) -> str:
        return lead if self.mdp.description is None else f"{self.mdp.description} {lead}"

    def _ends(self) -> str:
        starts = self._states(self.mdp.start > 0)
        which = "state" if len(starts) == 1 else "one of the states"
        return f"The agent starts in {which} {and_list(starts)}. {self.goal()}"

    def _legend(self) -> str:
        marks = {mark for row in self._rows() for mark in row}
        keys = ["Each number is a state"]
        if "X" in marks:
            keys.append("X is a wall")
        if "?" in marks:
            keys.append("? is a cell that cannot be reached")
        return f"The map is shown row by row from the top. {and_list(keys)}.{self._grid_rules}"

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
        goal_rewards = np.unique(mdp.reward[moving & arrives]).tolist()
        step_rewards = np.unique(mdp.reward[moving & ~arrives]).tolist()
        if len(goal_rewards) != 1 or len(step_rewards) > 1:
            return None
        rules = ""
        if holes := self._states(mdp.terminal & ~mdp.goal):
            noun = "states" if len(holes) > 1 else "state"
            rules += f" Holes end the episode short of the goal: {noun} {and_list(holes)}."
        if slip:
            rules += f" With probability {slip:.6g} a move slips at a right angle, to either side alike."
        if goal_rewards != [1] or any(step_rewards):
            others = f", any other {step_rewards[0]:g}" if step_rewards else ""
            rules += f" A move into a goal pays {goal_rewards[0]:g}{others}."
        return rules

    def _slip(self) -> float | None:
        """The one chance of slipping sideways that explains every move, if there is one."""
        at = {cell: state for state, cell in enumerate(self._cells)}
        slip = 0.0
        moves = []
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
                expected = slip / 2 * sides.count(target)
                if target == ahead:
                    expected += 1 - slip
                if not math.isclose(chances[target], expected, abs_tol=1e-9):
                    return None
        return slip

    def _check_size(self, items: int) -> None:
        if items > MAX_ITEMS:
            raise LimitError(f"showing {self.mdp.name} takes {items:,} entries, past a prompt's limit of {MAX_ITEMS:,}")

    @staticmethod
    def _states(mask: Flags) -> list[int]:
        return [int(state) for state in np.flatnonzero(mask)]


def _outcome(chance: float, target: int, reward: float) -> str:
    text = str(target)
    if chance != 1:
        text += f" with probability {chance:.6g}"
    if reward != 0:
        text += f" (reward {reward:g})"
    return text
