"""The provider that asks a language model."""

import os
import re
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from gridabs._util import checks
from gridabs._util.json_data import Json
from gridabs.abstraction import Abstraction
from gridabs.chat import MODEL_FAULTS, Call, Chat, Fault
from gridabs.errors import Cause, GridAbsError, ProviderError, Record
from gridabs.mdp import MDP
from gridabs.plugins import Description
from gridabs.providers.llm.feedback import counterexamples, feedback_prompt
from gridabs.providers.llm.formats import FORMATS, Clusters, Groups
from gridabs.providers.llm.prompts import DEFAULT_PROMPT, Composition, Prompt
from gridabs.providers.llm.repairing import LEFTOVERS, repair
from gridabs.spec import UNPRINTABLE, Spec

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


class LLM:
    """Ask a language model to group the states.

    Args:
        model: An Ollama model's name, or any LangChain chat model.
        prompt: A composition's number, or a mapping from part to id. See `Prompt`.
        prompts: A YAML file of your own prompt parts, or its contents.
        answer_format: `clusters`, `labels` or `free`.
        feedback: The most further rounds, in which the model is shown merged states that behave differently.
        leftovers: Whether forgotten states go each `apart`, or `together`.
        base_url: As for `gridabs.chat.Chat`.
        timeout: As for `Chat`.
        attempts: As for `Chat`.
        max_tokens: As for `Chat`.
        temperature: As for `Chat`.
        think: As for `Chat`.
        options: As for `Chat`.

    Example:
        >>> LLM("llama3.1:8b", prompt=4, feedback=2).name
        'llm:llama3.1:8b,prompt=4,feedback=2'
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
        # The name holds each option that can change an answer, where it is not the default.
        shown = {
            "prompt": self._typed_prompt(has_own_parts=prompts is not None),
            "prompts": UNPRINTABLE if isinstance(prompts, Mapping) else prompts,
            "answer_format": None if answer_format == "clusters" else answer_format,
            "feedback": self.feedback or None,
            "leftovers": None if leftovers == "apart" else leftovers,
            "max_tokens": max_tokens,
            "temperature": temperature,
            "think": think,
            "options": options or None,
        }
        named = {key: value for key, value in shown.items() if value is not None}
        self.name = str(Spec("llm", named, argument=self.chat.name))

    @property
    def composition(self) -> Composition:
        """The ids of its prompt's parts."""
        return self.prompt.composition

    @property
    def settings(self) -> dict[str, Json]:
        """The settings that can change an answer, as JSON-able data with no address and no secret."""
        return self.chat.settings | self.prompt.settings | {"feedback": self.feedback, "leftovers": self.leftovers}

    @property
    def description(self) -> Description:
        """What its results depend on."""
        return Description(self.settings, self.chat.name, patience=[self.chat.attempts, self.chat.timeout])

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        task = self.prompt.render(mdp)
        calls: list[Call] = []
        rounds: list[Round] = []
        try:
            rounds.append(self._ask(task, mdp.n_states, rng, calls))
            for _ in range(self.feedback):
                latest = Abstraction.from_clusters(rounds[-1]["clusters"], mdp.n_states)
                pairs = counterexamples(mdp, latest)
                if not pairs:
                    break
                rounds.append(self._ask(feedback_prompt(task, mdp, latest, pairs), mdp.n_states, rng, calls))
        except GridAbsError as error:
            # A model that has no better answer keeps its last one. Any other fault must not pass for a finished round.
            if not rounds or error.cause not in MODEL_FAULTS:
                error.record = {**self._record(task, calls, rounds), "cause": error.cause and error.cause.value}
                raise
        record = {**self._record(task, calls, rounds), **rounds[-1]}
        return Abstraction.from_clusters(rounds[-1]["clusters"], mdp.n_states, record)

    def _typed_prompt(self, has_own_parts: bool) -> Json:
        """The option `prompt` that gives this prompt; None for the default."""
        if self.prompt.number is None:
            return self.composition.model_dump(mode="json", exclude_defaults=True)
        is_default = self.prompt.number == DEFAULT_PROMPT and not has_own_parts
        return None if is_default else self.prompt.number

    def _ask(self, prompt: str, n_states: int, rng: np.random.Generator, calls: list[Call]) -> Round:
        form = FORMATS[self.prompt.answer_format]

        def read(answer: str) -> Round:
            call = calls[-1]
            groups = form.read(answer)
            stated = self._restate(answer, n_states, call.seed, calls) if groups is None else groups
            try:
                partition = repair(stated, n_states, self.leftovers)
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

        schema = form.schema(n_states, self.prompt.rationale)
        tokens = form.tokens(n_states, self.prompt.rationale)
        return self.chat.ask(prompt, rng, read, schema=schema, tokens=tokens, calls=calls)

    def _restate(self, answer: str, n_states: int, seed: int, calls: list[Call]) -> Groups:
        """Have the model copy its free answer into the schema. It may not bring in a state that the answer lacks."""
        named = _named_states(answer, n_states)
        if min(named, default=n_states) >= n_states:
            return []
        form = Clusters()
        try:
            groups = self.chat.ask(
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

    def _record(self, task: str, calls: list[Call], rounds: list[Round]) -> Record:
        last = calls[-1]
        return {
            **self.settings,
            "provider": self.name,
            "aids": [f"feedback {self.feedback}"] if self.feedback else [],
            "digest": last.digest,
            "options": last.options,
            "prompt": task,
            "reply": last.reply,
            "thinking": last.thinking,
            "rounds": rounds,
            "calls": [call.to_record() for call in calls],
            "failures": [call.cause.value for call in calls if call.cause],
            "prompt_tokens": sum(call.prompt_tokens or 0 for call in calls),
            "reply_tokens": sum(call.reply_tokens or 0 for call in calls),
            "seconds": sum(call.seconds for call in calls),
        }


def _named_states(answer: str, n_states: int) -> set[int]:
    """Every number in `answer`, and the states within its ranges, such as 3 to 7."""
    named = {int(number) for number in re.findall(r"(?<!\d)\d{1,9}(?!\d)", answer)}
    ranges = re.findall(r"(?<!\d)(\d{1,9})[ ,]{0,2}(?:-|\u2013|\.\.+|to|through)[ ,]{0,2}(\d{1,9})", answer)
    for low, high in set(ranges):
        named.update(range(int(low), min(int(high), n_states)))
    return named
