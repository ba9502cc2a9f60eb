"""Asking for a rule: the prompt's words on the language, the schema, and the feedback."""

import math
from typing import TypedDict

import numpy as np
import pydantic

from gridabs.abstraction import Abstraction, is_exact
from gridabs.chat import Call, Chat, Fault, object_schema, read_json, text_schema
from gridabs.errors import Cause, RuleError
from gridabs.mdp import MDP
from gridabs.providers.llm.grammar import rule_pattern
from gridabs.providers.rules.rule import Rule
from gridabs.scores import check

RULE_FORMATS = ("rule", "any-rule")  # the second does not bind the grammar
MAX_RATIONALE = 600
RULE_TOKENS = 512

LANGUAGE = (
    "State the grouping as a rule: one Python expression over the features and constants. States in which it has the "
    "same value are grouped together. They must have the same rewards, and reach each group with the same "
    "probabilities, though perhaps by different actions. Make as few groups as that allows: leave out features that do "
    "not matter, and sort those whose order does not. Use constants, so that the rule holds at any size. States in "
    "which the episode has ended are grouped apart in any case.\n"
    "A rule may use whole numbers, + - * // %, comparisons, and, or, not, `a if c else b`, tuples, indices, slices, "
    "abs, min, max, sum, sorted, zip, and rotations, which gives all cyclic shifts of a tuple. Commas join the parts "
    "of a rule, and + joins tuples."
)


class RuleRound(TypedDict):
    """One usable answer, as a record holds it."""

    reply: str
    thinking: str
    rule: str


class _Answer(pydantic.BaseModel):
    rule: str


def request(rationale: bool) -> str:
    """What the prompt says of the answer's form."""
    reasons = '"rationale", your reasons in two or three sentences, and then ' if rationale else "one key, "
    return f'Answer with a JSON object that has {reasons}"rule", the expression.'


class RuleDialogue:
    """The rounds in which a model states a rule for `mdp`.

    Args:
        chat: The model.
        mdp: The model that it is asked about.
        is_bound: Whether the schema binds the grammar.
        rationale: Whether the answer has room for reasons.
    """

    def __init__(self, chat: Chat, mdp: MDP, is_bound: bool, rationale: bool) -> None:
        self._chat = chat
        self._mdp = mdp
        reasons = {"rationale": text_schema(MAX_RATIONALE)} if rationale else {}
        rule = {"type": "string", "pattern": rule_pattern(mdp)} if is_bound else text_schema()
        self.schema = object_schema(**reasons, rule=dict(rule))
        self.tokens = RULE_TOKENS + 8 * len(mdp.features) + (MAX_RATIONALE if rationale else 0)

    def ask(self, prompt: str, rng: np.random.Generator, calls: list[Call]) -> RuleRound:
        """Ask until a rule can be worked out in every state."""

        def read(answer: str) -> RuleRound:
            try:
                rule = Rule(read_json(answer, _Answer).rule)
                rule(self._mdp)
            except RuleError as error:
                raise Fault(Cause.INVALID_RULE, str(error)) from None
            return RuleRound(reply=calls[-1].reply, thinking=calls[-1].thinking, rule=rule.text)

        return self._chat.ask(prompt, rng, read, schema=self.schema, tokens=self.tokens, calls=calls)

    def grouping(self, answer: RuleRound) -> Abstraction:
        """What `answer` stands for."""
        return Rule(answer["rule"])(self._mdp)

    def feedback(self, task: str, answer: RuleRound) -> str | None:
        """The next prompt, with the whole task in it; None if the rule cannot be bettered."""
        found = check(self._mdp, self.grouping(answer))
        if found.is_exact and found.mergeable is None:
            return None
        wanted = "a rule that makes fewer groups and is still exact" if found.is_exact else "a corrected rule"
        verdict = f"An earlier answer was `{answer['rule']}`. {found.text}"
        return f"{task}\n\n{verdict}\nGive {wanted}, in the form asked for above."

    def final(self, rounds: list[RuleRound]) -> RuleRound:
        """The last; but an exact rule is not given up for one that is wrong, or makes more groups."""
        if len(rounds) == 1:
            return rounds[0]

        def clusters_if_exact(answer: RuleRound) -> float:
            grouping = self.grouping(answer)
            return len(grouping) if is_exact(self._mdp, grouping) else math.inf

        return min(reversed(rounds), key=clusters_if_exact)
