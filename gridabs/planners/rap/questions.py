"""What the planners ask a language model about an MDP."""

import math
from collections import Counter
from functools import cached_property

import numpy as np
import pydantic

from gridabs._util.text import and_list
from gridabs.chat import MAX_TEXT, MODEL_FAULTS, Chat, array_schema, below_schema, object_schema, read_json, text_schema
from gridabs.chat.mdp_text import MDPText
from gridabs.chat.schemas import Schema, Shape
from gridabs.errors import LimitError, ProviderError, UnsupportedModelError
from gridabs.mdp import MDP
from gridabs.planners.rap.rewards import Judge

MAX_PREDICTED_STATES = 100_000


class _Number(pydantic.BaseModel):
    state: int


class _Change(pydantic.BaseModel):
    become_false: list[str]
    become_true: list[str]


class _Plan(pydantic.BaseModel):
    reasoning: str = ""
    plan: list[str]


class Questions:
    """Every prompt starts with the same account of the problem, which lets the server reuse its work.

    Attributes:
        tally: The `questions` on probabilities so far, and those `unanswered`.
        opinions: By state, a sentence on what the model made of it.
    """

    def __init__(self, mdp: MDP, chat: Chat) -> None:
        if not mdp.goal.any():
            raise UnsupportedModelError(f"{mdp.name} has no goal state, which planning with a language model needs")
        self.mdp = mdp
        self.chat = chat
        self.tally: Counter[str] = Counter()
        self.opinions: dict[int, str] = {}
        self.shown = MDPText(mdp)
        self.problem = self._by_facts() if mdp.facts is not None else self._by_map()

    def scores(self, judge: Judge, state: int, actions: list[int]) -> list[float]:
        """Each action's log-likelihood plus its self-evaluation."""
        names = [self.shown.action(action) for action in actions]
        situation = self._situation(state)
        likelihoods = judge.likelihoods(f"{situation}\nWhich action is best?", names, self.tally)
        asked = [f"{situation}\nIs {name} a good step towards the goal?" for name in names]
        approvals = [judge.self_evaluation(question, self.tally) for question in asked]
        ranked = sorted(zip(likelihoods, approvals, names, strict=True), reverse=True)
        self.opinions[state] = "; ".join(f"{name}: best {best:.2f}, good {good:.2f}" for best, good, name in ranked)
        return [math.log(chance) + approval for chance, approval in zip(likelihoods, approvals, strict=True)]

    def predict(self, rng: np.random.Generator, state: int, action: int) -> int | None:
        """The state that the model expects next; None if there is no such state, or no usable answer."""
        lead = f"{self._situation(state)}\nThe agent takes the action {self.shown.action(action)}."
        mdp = self.mdp
        if mdp.facts is None:
            prompt = f'{lead} In which state is it then? Answer with a JSON object that has one key, "state".'
            found = self._ask(prompt, rng, _Number, object_schema(state=below_schema(mdp.n_states)), 64)
            return int(found.state) if found and 0 <= found.state < mdp.n_states else None
        now = set(mdp.facts[state])
        schema = object_schema(become_false=_some_of(now), become_true=_some_of(self._all_facts - now))
        prompt = f'{lead} Answer with a JSON object that lists the facts that "become_false" and that "become_true".'
        change = self._ask(prompt, rng, _Change, schema, 64 + sum(len(fact) + 8 for fact in self._all_facts))
        if change is None:
            return None
        return self._state_of.get(frozenset(now.difference(change.become_false).union(change.become_true)))

    def plan(self, rng: np.random.Generator, state: int, depth: int) -> list[int] | None:
        """A whole plan after one chain of thought; None if there is no usable answer."""
        actions = {self.shown.action(action): action for action in np.unique(self.mdp.action).tolist()}
        prompt = (
            f"{self._situation(state)}\nThe actions are {and_list(actions)}. Find a plan of at most {depth} actions "
            'that reaches the goal. Answer with a JSON object that has "reasoning", where you think step by step, and '
            'then "plan", the list of actions.'
        )
        schema = object_schema(reasoning=text_schema(), plan=array_schema({"enum": list(actions)}, 1, depth))
        found = self._ask(prompt, rng, _Plan, schema, MAX_TEXT + 64 + depth * (8 + max(map(len, actions))))
        self.opinions[state] = found.reasoning if found else "It gave no usable answer."
        return [actions[name] for name in found.plan[:depth]] if found and set(found.plan) <= set(actions) else None

    def _ask(
        self, prompt: str, rng: np.random.Generator, shape: type[Shape], schema: Schema, tokens: int
    ) -> Shape | None:
        try:
            return self.chat.ask(prompt, rng, lambda answer: read_json(answer, shape), schema=schema, tokens=tokens)
        except ProviderError as error:
            if error.cause not in MODEL_FAULTS:
                raise  # a server's fault must not count as the model's failure to plan
            return None

    def _situation(self, state: int) -> str:
        lead = "Now these facts hold:" if self.mdp.facts is not None else "Now the agent is in"
        return f"{self.problem}\n\n{lead} {self.shown.state(state)}."

    def _by_map(self) -> str:
        lead = "An agent has to reach a goal."
        if self.shown.is_grid:
            lead += " It moves up, down, left or right, and stays in place at a wall or an edge."
        return f"{lead}\n{self.shown.as_text()}"

    def _by_facts(self) -> str:
        """The goal, and one true move of each kind, such as `stack`, to show what the actions do."""
        mdp = self.mdp
        assert mdp.facts is not None
        examples: dict[str, str] = {}
        actions, first_pairs = np.unique(mdp.action, return_index=True)
        for action, pair in zip(actions.tolist(), first_pairs.tolist(), strict=True):
            name = self.shown.action(action)
            before = set(mdp.facts[mdp.pair_state[pair]])
            after = set(mdp.facts[mdp.next_state[mdp.first_outcome[pair]]])
            lost = ", ".join(sorted(before - after)) or "nothing"
            gained = ", ".join(sorted(after - before)) or "nothing"
            kind = name.replace("(", " ").split()[0] if mdp.action_names and name.strip("( ") else name
            examples.setdefault(kind, f"- {name} can make {lost} false and {gained} true.")
        goal = mdp.goal_facts or mdp.facts[int(mdp.goal.argmax())]
        lead = "An agent has to reach a goal. Examples of what its actions do:"
        return "\n".join([lead, *examples.values(), f"The goal is reached when these facts hold: {', '.join(goal)}."])

    @cached_property
    def _state_of(self) -> dict[frozenset[str], int]:
        if self.mdp.n_states > MAX_PREDICTED_STATES:
            raise LimitError(f"world='llm' takes up to {MAX_PREDICTED_STATES:,} states, not {self.mdp.n_states:,}")
        return {frozenset(facts): state for state, facts in enumerate(self.mdp.facts or ())}

    @cached_property
    def _all_facts(self) -> set[str]:
        return set().union(*self._state_of)


def _some_of(facts: set[str]) -> Schema:
    return array_schema({"enum": sorted(facts)} if facts else {"type": "string"}, 0, len(facts))
