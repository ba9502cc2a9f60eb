"""Reaching an MDP's goal, as a task for RAP's search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gridabs._util.arrays import Ints
from gridabs.mdp import MDP

GOAL_REWARD = 100.0


@dataclass(frozen=True)
class MDPTask:
    """Reaching a goal of an MDP, as a `Task`.

    A move's reward is half its score, and half 100 at a goal or else the share of goal facts met. A state is a number,
    or None where `world` predicts one that does not exist. That, and a hole, is a dead end.

    Attributes:
        mdp: The model.
        start: The first state.
        scores: From a state and its actions to a score for each.
        world: From a state and an action to the next state.
        signatures: [n_pairs] Of a state's actions that share one, only the first is searched.
    """

    mdp: MDP
    start: int
    scores: Callable[[int, list[int]], Sequence[float]]
    world: Callable[[int, int], int | None]
    signatures: Ints | None = None

    def initial(self) -> int:
        """The start."""
        return self.start

    def actions(self, state: int | None) -> dict[int, float]:
        """Each action of `state` with its cheap reward."""
        if state is None or self.mdp.terminal[state]:
            return {}
        actions = self.mdp.actions(state).tolist()
        if self.signatures is not None:
            own = self.signatures[self.mdp.first_pair[state] : self.mdp.first_pair[state + 1]].tolist()
            actions = [action for place, action in enumerate(actions) if own.index(own[place]) == place]
        return {action: score / 2 for action, score in zip(actions, self.scores(state, actions), strict=True)}

    def step(self, state: int, action: int, cheap: float) -> tuple[int | None, float]:
        """Where `action` leads from `state`, and its `cheap` reward plus the progress made."""
        target = self.world(state, action)
        return target, cheap + self._progress(target) / 2

    def is_terminal(self, state: int | None) -> bool:
        """Whether `state` is a goal."""
        return state is not None and bool(self.mdp.goal[state])

    def _progress(self, state: int | None) -> float:
        if self.is_terminal(state):
            return GOAL_REWARD
        if state is None or self.mdp.facts is None or not self.mdp.goal_facts:
            return 0.0
        wanted = set(self.mdp.goal_facts)
        return len(wanted.intersection(self.mdp.facts[state])) / len(wanted)
