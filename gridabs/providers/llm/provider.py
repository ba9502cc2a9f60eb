"""The provider that asks a language model."""

import os
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from gridabs import checks
from gridabs.abstraction import Abstraction
from gridabs.chat import MODEL_FAULTS, Call, Chat, Fault
from gridabs.errors import GridAbsError, ProviderError
from gridabs.mdp import MDP
from gridabs.providers.llm.feedback import conflicts, feedback_prompt
from gridabs.providers.llm.formats import FORMATS, Clusters, Groups
from gridabs.providers.llm.prompts import DEFAULT_PROMPT, Composition, Prompt
from gridabs.providers.llm.repairing import LEFTOVERS, repair

RESTATE = (
    "Below is a reply to a request to group numbered states.\n\n<reply>\n{}\n</reply>\n\n"
    'Copy the reply\'s final grouping into a JSON object with one key, "clusters", a list of lists of state numbers. '
    "Add nothing and correct nothing. If the reply gives no grouping, leave the list empty."
)


class LLM:
    """Ask `model`, an Ollama model's name or any LangChain chat model, to group the states.

    `prompt`, `prompts` and `answer_format` (`clusters`, `labels` or `free`) are as in `Prompt`. In each of up to
    `feedback` further rounds, the model is shown merged states that behave differently. `leftovers` is as in `repair`.
    The other options are those of `gridabs.chat.Chat`.
    """

    def __init__(
        self,
        model: object,
        *,
        prompt: int | Mapping[str, Any] | Composition | None = None,
        prompts: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        answer_format: str = "clusters",
        feedback: int = 0,
        leftovers: str = "apart",
        base_url: str | None = None,
        timeout: float = 600,
        attempts: int = 3,
        max_tokens: int | None = None,
        temperature: float | None = None,
        think: bool | str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.prompt = Prompt(prompt, prompts, answer_format)
        self.feedback = checks.whole("feedback", feedback, 0, 100)
        self.leftovers = checks.one_of("leftovers", leftovers, LEFTOVERS)
        self.chat = Chat(
            model, base_url=base_url, timeout=timeout, attempts=attempts, max_tokens=max_tokens,
            temperature=temperature, think=think, options=options,
        )  # fmt: skip

    @property
    def composition(self) -> Composition:
        return self.prompt.composition

    @property
    def name(self) -> str:
        number, answer_format = self.prompt.number, self.prompt.answer_format
        details = [] if number == DEFAULT_PROMPT else ["own prompt" if number is None else f"prompt {number}"]
        details += [answer_format] * (answer_format != "clusters") + self._aids
        return f"llm:{self.chat.name}" + f" ({', '.join(details)})" * bool(details)

    @property
    def _aids(self) -> list[str]:
        return [f"feedback {self.feedback}"] if self.feedback else []

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def describe(self) -> dict[str, Any]:
        """The settings that can change an answer, as JSON-able data with no address and no secret."""
        return self.chat.describe() | self.prompt.describe() | {"feedback": self.feedback, "leftovers": self.leftovers}

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        task = self.prompt.render(mdp)
        calls: list[Call] = []
        rounds: list[dict[str, Any]] = []
        try:
            rounds.append(self._ask(task, mdp.n_states, rng, calls))
            for _ in range(self.feedback):
                latest = Abstraction.from_clusters(rounds[-1]["clusters"], mdp.n_states)
                if not (pairs := conflicts(mdp, latest)):
                    break
                rounds.append(self._ask(feedback_prompt(task, mdp, latest, pairs), mdp.n_states, rng, calls))
        except GridAbsError as error:
            cause = (error.record or {}).get("cause")
            # A model that has no better answer keeps its last one. Any other fault must not pass for a finished round.
            if not rounds or cause not in MODEL_FAULTS:
                error.record = self._record(task, calls, rounds) | {"cause": cause}
                raise
        record = self._record(task, calls, rounds) | rounds[-1]
        return Abstraction.from_clusters(rounds[-1]["clusters"], mdp.n_states, record)

    def _ask(self, prompt: str, n_states: int, rng: np.random.Generator, calls: list[Call]) -> dict[str, Any]:
        form, rationale = FORMATS[self.prompt.answer_format], self.prompt.rationale

        def read(answer: str) -> dict[str, Any]:
            call, groups = calls[-1], form.read(answer)
            stated = self._restate(answer, n_states, call.seed, calls) if groups is None else groups
            try:
                partition = repair(stated, n_states, self.leftovers)
            except ProviderError as error:
                raise Fault("no_states", str(error)) from None
            said = {"reply": call.reply, "thinking": call.thinking, "stated": stated, "restated": groups is None}
            return said | partition._asdict()

        schema, tokens = form.schema(n_states, rationale), form.tokens(n_states, rationale)
        return self.chat.ask(prompt, rng, read, schema=schema, tokens=tokens, calls=calls)

    def _restate(self, answer: str, n_states: int, seed: int, calls: list[Call]) -> Groups:
        """Have the model copy its free answer into the schema. It may not bring in a state that the answer lacks."""
        named = {int(number) for number in re.findall(r"(?<!\d)\d{1,9}(?!\d)", answer)}
        for low, high in set(
            re.findall(r"(?<!\d)(\d{1,9})[ ,]{0,2}(?:-|\u2013|\.\.+|to|through)[ ,]{0,2}(\d{1,9})", answer)
        ):
            named.update(range(int(low), min(int(high), n_states)))
        if min(named, default=n_states) >= n_states:
            return []
        form = Clusters()
        try:
            groups = self.chat.ask(
                RESTATE.format(answer), np.random.default_rng(seed), form.read, greedy=True, calls=calls,
                schema=form.schema(n_states, False, may_be_empty=True), tokens=form.tokens(n_states, False),
            ) or []  # fmt: skip
        except GridAbsError as error:
            if calls[-1].cause not in {*MODEL_FAULTS, "too_long"}:
                raise
            raise Fault("unreadable", f"restating the reply failed: {calls[-1].error}") from error
        if added := {state for group in groups for state in group} - named:
            raise Fault("unreadable", f"restating brought in state {min(added)}, which the reply does not name")
        return groups

    def _record(self, task: str, calls: list[Call], rounds: list[dict[str, Any]]) -> dict[str, Any]:
        last = calls[-1]
        return self.describe() | {
            "provider": self.name,
            "aids": self._aids,
            "digest": last.digest,
            "options": last.options,
            "prompt": task,
            "reply": last.reply,
            "thinking": last.thinking,
            "rounds": rounds,
            "calls": [asdict(call) for call in calls],
            "failures": [call.cause for call in calls if call.cause],
            "prompt_tokens": sum(call.prompt_tokens or 0 for call in calls),
            "reply_tokens": sum(call.reply_tokens or 0 for call in calls),
            "seconds": sum(call.seconds for call in calls),
        }
