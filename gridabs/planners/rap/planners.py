"""RAP and its baseline as planners. Their plans are played in the true model, and given up where they fail."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gridabs._util import checks
from gridabs._util.json_data import Json
from gridabs.abstraction import Abstraction, quotient
from gridabs.chat import Chat
from gridabs.mdp import MDP
from gridabs.planners.rap.questions import Questions
from gridabs.planners.rap.rewards import Judge
from gridabs.planners.rap.tasks import MDPTask
from gridabs.planners.rap.tree import MAX_DEPTH, Tree, search
from gridabs.plugins import Description
from gridabs.spec import Spec


class _Step(NamedTuple):
    action: int
    expected: int | None = None  # the state that it must lead to for the plan to hold; None for any


class RAP:
    """Tree search for a goal, in which a language model judges the actions.

    Under an abstraction, actions with the same signature are searched as one.

    Args:
        model: As for `gridabs.chat.Chat`.
        world: Who predicts the next state: the `mdp` itself, or the `llm`.
        iterations: Each selects a path, rolls it out and backs it up.
        depth: The longest plan.
        exploration: The weight of the exploration term.
        base_url: The server.
        **options: The other arguments of `gridabs.chat.Chat`.
    """

    def __init__(
        self,
        model: object,
        *,
        world: str = "mdp",
        iterations: int = 10,
        depth: int = 16,
        exploration: float = 1.0,
        base_url: str | None = None,
        **options: Any,
    ) -> None:
        self.world = checks.one_of("world", world, ("mdp", "llm"))
        self.iterations = checks.whole("iterations", iterations)
        self.depth = checks.whole("depth", depth, 1, MAX_DEPTH)
        self.exploration = checks.real("exploration", exploration)
        self.judge = Judge(_chat(model, base_url, options))

    @property
    def name(self) -> str:
        """What results call it."""
        return str(Spec("rap", {"world": self.world}, argument=self.judge.chat.name))

    @property
    def description(self) -> Description:
        """What its results depend on."""
        chat = self.judge.chat
        settings: list[Json] = ["rap", chat.settings, self.world, self.iterations, self.depth, self.exploration]
        return Description(settings, chat.name, concurrency=chat.concurrency)

    def __call__(self, mdp: MDP, abstraction: Abstraction | None, rng: np.random.Generator) -> "_Follower":
        questions = Questions(mdp, self.judge.chat)
        signatures = None if abstraction is None else quotient(mdp, abstraction).pair_of
        world = partial(_sample, mdp, rng) if self.world == "mdp" else partial(questions.predict, rng)

        reasoning: list[str] = []

        def plan(state: int) -> list[_Step]:
            task = MDPTask(mdp, state, partial(questions.scores, self.judge), world, signatures)
            tree = search(task, depth=self.depth, iterations=self.iterations, exploration=self.exploration)
            if questions.tally["unanswered"] == questions.tally["questions"] > 0:
                raise self.judge.silence()
            reasoning.extend(_explained(tree, questions))
            # Only the true model may notice that a move went elsewhere and plan again: the LLM's plan must stand alone.
            return [_Step(node.action, node.state if self.world == "mdp" else None) for node in tree.best() or ()]

        return _Follower(questions, plan, self.iterations, reasoning)


class ChainOfThought:
    """One plan, written by a language model after thinking step by step. It uses no abstraction.

    Args:
        model: As for `gridabs.chat.Chat`.
        depth: The longest plan.
        base_url: The server.
        **options: The other arguments of `gridabs.chat.Chat`.
    """

    def __init__(self, model: object, *, depth: int = 16, base_url: str | None = None, **options: Any) -> None:
        self.depth = checks.whole("depth", depth, 1, MAX_DEPTH)
        self.chat = _chat(model, base_url, options)

    @property
    def name(self) -> str:
        """What results call it."""
        return f"cot:{self.chat.name}"

    @property
    def description(self) -> Description:
        """What its results depend on."""
        chat = self.chat
        return Description(
            ["cot", chat.settings, self.depth], chat.name, [chat.attempts, chat.timeout], concurrency=chat.concurrency
        )

    def __call__(self, mdp: MDP, abstraction: Abstraction | None, rng: np.random.Generator) -> "_Follower":
        questions = Questions(mdp, self.chat)
        reasoning: list[str] = []

        def plan(state: int) -> list[_Step]:
            actions = questions.plan(rng, state, self.depth)
            reasoning.append(questions.opinions[state])
            return [_Step(action) for action in actions or ()]

        return _Follower(questions, plan, 1, reasoning)


class _Follower:
    """The policy that follows a plan. Each plan counts as `cost` simulations."""

    def __init__(
        self, questions: Questions, plan: Callable[[int], list[_Step]], cost: int, reasoning: list[str]
    ) -> None:
        self.reasoning = reasoning
        self._tally = questions.tally
        self._mdp = questions.mdp
        self._plan = plan
        self._cost = cost
        self._steps: deque[_Step] = deque()
        self._expected: int | None = None
        self.simulations = 0

    @property
    def questions(self) -> int:
        return self._tally["questions"]

    @property
    def unanswered(self) -> int:
        return self._tally["unanswered"]

    def __call__(self, state: int) -> int | None:
        if not self.simulations or self._expected not in (None, state):
            self._steps = deque(self._plan(state))
            self.simulations += self._cost
        if not self._steps:
            return None
        action, self._expected = self._steps.popleft()
        return action if action in self._mdp.actions(state) else None


def _explained(tree: Tree, questions: Questions) -> Iterator[str]:
    """The model's chances that each action is the best, and a good one: along the plan, or else at the start."""
    shown = questions.shown
    path = tree.best()
    for node in path or ():
        assert node.parent is not None
        state = node.parent.state
        yield f"In {shown.state(state)} it took {shown.action(node.action)}. {questions.opinions[state]}"
    if path is None:
        start = tree.root.state
        yield f"It found no way from {shown.state(start)}. {questions.opinions.get(start, '')}"


def _sample(mdp: MDP, rng: np.random.Generator, state: int, action: int) -> int:
    chances, targets, _ = zip(*mdp.outcomes(state, action), strict=True)
    return int(rng.choice(targets, p=np.divide(chances, sum(chances))))


def _chat(model: object, base_url: str | None, options: dict[str, Any]) -> Chat:
    for name in options:
        checks.one_of("chat option", name, inspect.signature(Chat).parameters)
    return Chat(model, base_url=base_url, **options)
