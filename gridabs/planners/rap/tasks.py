"""Reaching an MDP's goal, as a task for RAP's search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gridabs.mdp import MDP, Ints

GOAL_REWARD = 100.0


@dataclass(frozen=True)
class MDPTask:
    """A move's reward is half its `scores` entry, and half 100 at a goal or else the share of goal facts met.

    A state is a number, or None where `world` predicts one that does not exist. That, and a hole, is a dead end.
    """

    mdp: MDP
    start: int
    scores: Callable[[int, list[int]], Sequence[float]]  # of a state's actions
    world: Callable[[int, int], int | None]  # the state that an action leads to
    signatures: Ints | None = None  # [n_pairs]; of a state's actions that share one, only the first is searched

    def initial(self) -> int:
        return self.start

    def actions(self, state: int | None) -> dict[int, float]:
        if state is None or self.mdp.terminal[state]:
            return {}
        actions = self.mdp.actions(state).tolist()
        if self.signatures is not None:
            own = self.signatures[self.mdp.first_pair[state] : self.mdp.first_pair[state + 1]].tolist()
            actions = [action for place, action in enumerate(actions) if own.index(own[place]) == place]
        return {action: score / 2 for action, score in zip(actions, self.scores(state, actions), strict=True)}

    def step(self, state: int, action: int, cheap: float) -> tuple[int | None, float]:
        target = self.world(state, action)
        return target, cheap + self._progress(target) / 2

    def is_terminal(self, state: int | None) -> bool:
        return state is not None and bool(self.mdp.goal[state])

    def _progress(self, state: int | None) -> float:
        if self.is_terminal(state):
            return GOAL_REWARD
        if state is None or self.mdp.facts is None or not self.mdp.goal_facts:
            return 0.0
        wanted = set(self.mdp.goal_facts)
        return len(wanted.intersection(self.mdp.facts[state])) / len(wanted)
