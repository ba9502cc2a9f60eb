"""Asking for a list of all states."""

import re
from typing import TypedDict

import numpy as np

from gridabs.abstraction import Abstraction
from gridabs.chat import MODEL_FAULTS, Call, Chat, Fault
from gridabs.errors import Cause, GridAbsError, ProviderError
from gridabs.mdp import MDP
from gridabs.providers.llm.feedback import counterexamples, feedback_prompt
from gridabs.providers.llm.formats import FORMATS, Clusters, Groups
from gridabs.providers.llm.repairing import repair

RESTATE = (
    "Below is a reply to a request to group numbered states.\n\n<reply>\n{}\n</reply>\n\n"
    'Copy the reply\'s final grouping into a JSON object with one key, "clusters", a list of lists of state numbers. '
    "Add nothing and correct nothing. If the reply gives no grouping, leave the list empty."
)


class Round(TypedDict):
    """One usable answer, as a record holds it."""

    reply: str
    thinking: str
    stated: Groups  # before repair
    restated: bool
    clusters: Groups
    repairs: dict[str, int]


class ListDialogue:
    """The rounds in which a model lists the states of `mdp` by group.

    Args:
        chat: The model.
        mdp: The model that it is asked about.
        form: One of the `FORMATS`.
        rationale: Whether the answer has room for reasons.
        leftovers: As for `repair`.
        restate: Whether even an answer that can be read is restated.
    """

    def __init__(self, chat: Chat, mdp: MDP, form: str, rationale: bool, leftovers: str, restate: bool) -> None:
        self._chat = chat
        self._mdp = mdp
        self._form = FORMATS[form]
        self._leftovers = leftovers
        self._restates_all = restate
        self.schema = self._form.schema(mdp.n_states, rationale)
        self.tokens = self._form.tokens(mdp.n_states, rationale)

    def ask(self, prompt: str, rng: np.random.Generator, calls: list[Call]) -> Round:
        """Ask until an answer names some states."""

        def read(answer: str) -> Round:
            call = calls[-1]
            groups = self._form.read(answer)
            if self._restates_all:
                groups = None
            stated = self._restate(answer, call.seed, calls) if groups is None else groups
            try:
                partition = repair(stated, self._mdp.n_states, self._leftovers)
            except ProviderError as error:
                raise Fault(Cause.NO_STATES, str(error)) from None
            return Round(
                reply=call.reply,
                thinking=call.thinking,
                stated=stated,
                restated=groups is None,
                clusters=partition.clusters,
                repairs=partition.repairs,
            )

        return self._chat.ask(prompt, rng, read, schema=self.schema, tokens=self.tokens, calls=calls)

    def grouping(self, answer: Round) -> Abstraction:
        """What `answer` stands for."""
        return Abstraction.from_clusters(answer["clusters"], self._mdp.n_states)

    def feedback(self, task: str, answer: Round) -> str | None:
        """The next prompt; None if the grouping is exact."""
        latest = self.grouping(answer)
        pairs = counterexamples(self._mdp, latest)
        return feedback_prompt(task, self._mdp, latest, pairs) if pairs else None

    def final(self, rounds: list[Round]) -> Round:
        """The last."""
        return rounds[-1]

    def _restate(self, answer: str, seed: int, calls: list[Call]) -> Groups:
        """Have the model copy its free answer into the schema. It may not bring in a state that the answer lacks."""
        n_states = self._mdp.n_states
        named = _named_states(answer, n_states)
        if min(named, default=n_states) >= n_states:
            return []
        form = Clusters()
        try:
            groups = self._chat.ask(
                RESTATE.format(answer), np.random.default_rng(seed), form.read, greedy=True, calls=calls,
                schema=form.schema(n_states, False, may_be_empty=True), tokens=form.tokens(n_states, False),
            ) or []  # fmt: skip
        except GridAbsError as error:
            if error.cause not in {*MODEL_FAULTS, Cause.TOO_LONG}:
                raise
            raise Fault(Cause.UNREADABLE, f"restating the reply failed: {calls[-1].error}") from error
        if added := {state for group in groups for state in group} - named:
            raise Fault(Cause.UNREADABLE, f"restating brought in state {min(added)}, which the reply does not name")
        return groups


def _named_states(answer: str, n_states: int) -> set[int]:
    """Every number in `answer`, and the states within its ranges, such as 3 to 7."""
    named = {int(number) for number in re.findall(r"(?<!\d)\d{1,9}(?!\d)", answer)}
    ranges = re.findall(r"(?<!\d)(\d{1,9})[ ,]{0,2}(?:-|\u2013|\.\.+|to|through)[ ,]{0,2}(\d{1,9})", answer)
    for low, high in set(ranges):
        named.update(range(int(low), min(int(high), n_states)))
    return named
