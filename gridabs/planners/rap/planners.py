"""RAP and its baseline as planners. Their plans are played in the true model, and given up where they fail."""

import inspect
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gridabs import checks
from gridabs.abstraction import Abstraction, quotient
from gridabs.chat import Chat
from gridabs.mdp import MDP
from gridabs.planners.rap.questions import Questions
from gridabs.planners.rap.rewards import Judge
from gridabs.planners.rap.tasks import MDPTask
from gridabs.planners.rap.tree import MAX_DEPTH, search

Steps = list[tuple[int, int | None]]  # each action, with the state that it must lead to for the plan to hold


class RAP:
    """Search up to `depth` moves ahead for a goal, guided by `model`, an Ollama model's name or a LangChain model.

    `world` says who predicts the next state: the `mdp` itself or the `llm`. Under an abstraction, actions with the
    same signature are searched as one. The other options are those of `gridabs.chat.Chat`.
    """

    def __init__(
        self,
        model: object,
        *,
        world: str = "mdp",
        iterations: int = 10,
        depth: int = 16,
        exploration: float = 1.0,
        **options: Any,
    ) -> None:
        self.world = checks.one_of("world", world, ("mdp", "llm"))
        self.iterations, self.depth = checks.whole("iterations", iterations), checks.whole("depth", depth, 1, MAX_DEPTH)
        self.exploration = checks.real("exploration", exploration)
        self.judge = Judge(_chat(model, options))
        self.name = f"rap:{self.judge.chat.name} ({world} world)"

    def __call__(self, mdp: MDP, abstraction: Abstraction | None, rng: np.random.Generator) -> "_Follower":
        questions = Questions(mdp, self.judge.chat)
        signatures = None if abstraction is None else quotient(mdp, abstraction).pair_of
        world = partial(_sample, mdp, rng) if self.world == "mdp" else partial(questions.predict, rng)

        def plan(state: int) -> Steps:
            task = MDPTask(mdp, state, partial(questions.scores, self.judge), world, signatures)
            path = search(task, depth=self.depth, iterations=self.iterations, exploration=self.exploration).best()
            # Only the true model may notice that a move went elsewhere and plan again: the LLM's plan must stand alone.
            return [(node.action, node.state if self.world == "mdp" else None) for node in path or ()]

        return _Follower(mdp, plan, self.iterations)


class ChainOfThought:
    """One plan of up to `depth` moves, written by `model` after thinking step by step. It uses no abstraction."""

    def __init__(self, model: object, *, depth: int = 16, **options: Any) -> None:
        self.depth, self.chat = checks.whole("depth", depth, 1, MAX_DEPTH), _chat(model, options)
        self.name = f"cot:{self.chat.name}"

    def __call__(self, mdp: MDP, abstraction: Abstraction | None, rng: np.random.Generator) -> "_Follower":
        questions = Questions(mdp, self.chat)
        return _Follower(mdp, lambda state: [(move, None) for move in questions.plan(rng, state, self.depth) or ()], 1)


class _Follower:
    """The policy that follows a plan."""

    def __init__(self, mdp: MDP, plan: Callable[[int], Steps], cost: int) -> None:
        self._mdp, self._plan, self._cost = mdp, plan, cost
        self._steps: deque[tuple[int, int | None]] = deque()
        self._expected: int | None = None
        self.simulations = 0

    def __call__(self, state: int) -> int | None:
        if not self.simulations or self._expected not in (None, state):
            self._steps = deque(self._plan(state))
            self.simulations += self._cost
        if not self._steps:
            return None
        action, self._expected = self._steps.popleft()
        return action if action in self._mdp.actions(state) else None


def _sample(mdp: MDP, rng: np.random.Generator, state: int, action: int) -> int:
    chances, targets, _ = zip(*mdp.outcomes(state, action), strict=True)
    return int(rng.choice(targets, p=np.divide(chances, sum(chances))))


def _chat(model: object, options: dict[str, Any]) -> Chat:
    for name in options:
        checks.one_of("chat option", name, inspect.signature(Chat).parameters)
    return Chat(model, **options)
