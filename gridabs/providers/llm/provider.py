"""The provider that asks a language model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from gridabs._util import checks
from gridabs._util.json_data import Json
from gridabs.abstraction import Abstraction
from gridabs.chat import MODEL_FAULTS, Call, Chat
from gridabs.chat.schemas import Schema
from gridabs.errors import GridAbsError, InputError, Record
from gridabs.mdp import MDP
from gridabs.plugins import Description
from gridabs.providers.llm.lists import ListDialogue
from gridabs.providers.llm.prompts import DEFAULT_PROMPT, Composition, Prompt
from gridabs.providers.llm.repairing import LEFTOVERS
from gridabs.providers.llm.rules import RULE_FORMATS, RuleDialogue
from gridabs.spec import UNPRINTABLE, Spec

Answer = TypeVar("Answer", bound=Record)


class Dialogue(Protocol[Answer]):
    """How one form of answer is asked for, read and corrected."""

    @property
    def schema(self) -> Schema | None:
        """What binds the answer."""

    @property
    def tokens(self) -> int:
        """What the answer may need."""

    def ask(self, prompt: str, rng: np.random.Generator, calls: list[Call]) -> Answer:
        """One usable answer. Every attempt is appended to `calls`."""

    def grouping(self, answer: Answer) -> Abstraction:
        """What `answer` stands for."""

    def feedback(self, task: str, answer: Answer) -> str | None:
        """The next prompt; None if there is nothing to correct."""

    def final(self, rounds: list[Answer]) -> Answer:
        """The answer that counts."""


class LLM:
    """Ask a language model to group the states.

    Args:
        model: As for `gridabs.chat.Chat`: a name, such as `llama3.1:8b` or `openai:qwen3-32b`, or a LangChain model.
        prompt: A composition's number, or a mapping from part to id. See `Prompt`.
        prompts: A YAML file of your own prompt parts, or its contents.
        answer_format: `clusters`, `labels` or `free` for a list of the states; `rule` for a rule over their features,
            bound to be valid; `any-rule` for one that may use the whole language.
        feedback: The most further rounds, in which the model is shown merged states that behave differently.
        examples: The solved examples to show first: up to 3 built-in ones, or a list of maps' names.
        restate: Whether every free answer is restated, as in the thesis, and not only one that cannot be read.
        leftovers: Whether forgotten states go each `apart`, or `together`.
        base_url: As for `Chat`.
        api_key_env: As for `Chat`.
        concurrency: As for `Chat`.
        timeout: As for `Chat`.
        attempts: As for `Chat`.
        max_tokens: As for `Chat`.
        temperature: As for `Chat`.
        think: As for `Chat`.
        options: As for `Chat`.

    Examples:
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
        examples: int | Sequence[str] = 0,
        restate: bool = False,
        leftovers: str = "apart",
        base_url: str | None = None,
        api_key_env: str | None = None,
        concurrency: int | None = None,
        timeout: float = 600,
        attempts: int = 3,
        max_tokens: int | None = None,
        temperature: float | None = None,
        think: bool | str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.prompt = Prompt(prompt, prompts, answer_format, examples)
        self.restate = checks.instance("restate", restate, bool)
        if restate and answer_format != "free":
            raise InputError(
                "restate is for answer_format=free; any other answer is bound by a schema", subject="restate"
            )
        self.feedback = checks.whole("feedback", feedback, 0, 100)
        self.leftovers = checks.one_of("leftovers", leftovers, LEFTOVERS)
        self.chat = Chat(
            model, base_url=base_url, timeout=timeout, attempts=attempts, max_tokens=max_tokens,
            temperature=temperature, think=think, options=options, api_key_env=api_key_env, concurrency=concurrency,
        )  # fmt: skip
        # The name holds each option that can change an answer, where it is not the default.
        shown = {
            "prompt": self._typed_prompt(has_own_parts=prompts is not None),
            "prompts": UNPRINTABLE if isinstance(prompts, Mapping) else prompts,
            "answer_format": None if answer_format == "clusters" else answer_format,
            "feedback": self.feedback or None,
            "examples": self.prompt.examples or None,
            "restate": restate or None,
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
        # Restating leaves the first replies as they are, so a study reuses those.
        patience: list[Json] = [self.chat.attempts, self.chat.timeout, *(["restate"] if self.restate else [])]
        calls = 2 if self.restate else 1
        return Description(self.settings, self.chat.name, patience, calls=calls, concurrency=self.chat.concurrency)

    @property
    def aids(self) -> list[str]:
        """The help that the model gets."""
        examples = self.prompt.examples
        counts = {"examples": examples if isinstance(examples, int) else len(examples), "feedback": self.feedback}
        return [f"{aid} {count}" for aid, count in counts.items() if count]

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        task = self.prompt.render(mdp)
        dialogue = self.dialogue(mdp)
        calls: list[Call] = []
        rounds: list[Record] = []
        try:
            rounds.append(dialogue.ask(task, rng, calls))
            while len(rounds) <= self.feedback and (prompt := dialogue.feedback(task, rounds[-1])):
                rounds.append(dialogue.ask(prompt, rng, calls))
        except GridAbsError as error:
            if not calls:  # the journal failed, before there was anything to record
                raise
            # A model that has no better answer keeps its last one. Any other fault must not pass for a finished round.
            if not rounds or error.cause not in MODEL_FAULTS:
                error.record = {**self._record(task, calls, rounds), "cause": error.cause and error.cause.value}
                raise
        answer = dialogue.final(rounds)
        return Abstraction(dialogue.grouping(answer).labels, {**self._record(task, calls, rounds), **answer})

    def dialogue(self, mdp: MDP) -> Dialogue[Any]:
        """How it asks about `mdp`."""
        form = self.prompt.answer_format
        if form in RULE_FORMATS:
            return RuleDialogue(self.chat, mdp, form == "rule", self.prompt.rationale)
        return ListDialogue(self.chat, mdp, form, self.prompt.rationale, self.leftovers, self.restate)

    def _typed_prompt(self, has_own_parts: bool) -> Json:
        """The option `prompt` that gives this prompt; None for the default."""
        if self.prompt.number is None:
            return self.composition.model_dump(mode="json", exclude_defaults=True)
        is_default = self.prompt.number == DEFAULT_PROMPT and not has_own_parts
        return None if is_default else self.prompt.number

    def _record(self, task: str, calls: list[Call], rounds: list[Record]) -> Record:
        last = calls[-1]
        finished = [call for call in calls if call.finish]
        return {
            **self.settings,
            "provider": self.name,
            "aids": self.aids,
            "digest": last.digest,
            "options": last.options,
            "prompt": task,
            "reply": last.reply,
            "thinking": last.thinking,
            "rounds": rounds,
            "calls": [call.to_record() for call in calls],
            "failures": [call.cause.value for call in calls if call.cause],
            "prompt_tokens": _total([call.prompt_tokens for call in finished]),
            "reply_tokens": _total([call.reply_tokens for call in finished]),
            "seconds": sum(call.seconds for call in calls),
        }


def _total(counts: list[int | None]) -> int | None:
    """None if the server has not counted them all."""
    return None if None in counts else sum(filter(None, counts))
