"""Prompts as data: five parts, chosen by a composition."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import pydantic
from pydantic import AliasChoices, BeforeValidator, Field

from gridabs._util import checks
from gridabs._util.documents import Document
from gridabs._util.json_data import Json
from gridabs.chat.mdp_text import MDPText
from gridabs.mdp import MDP, check_mdp
from gridabs.providers.llm import rules
from gridabs.providers.llm.examples import checked_examples, solved
from gridabs.providers.llm.formats import FORMATS
from gridabs.wording import goal_text, world_text

DEFAULT_PROMPT = 11

_REPRESENTATIONS = {
    "text": MDPText.as_text,
    "json": MDPText.as_json,
    "neighbours": MDPText.as_neighbours,
    "matrix": MDPText.as_matrix,
}


class _Data(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Part(_Data):
    """The words of one part of a prompt."""

    val: str
    general: str | None = None  # replaces `val` for a model that is not a grid
    rationale: bool | None = None  # whether an output part asks for reasons; unless given, its words decide


def _by_id(parts: Any) -> Any:
    """Parts come as a mapping from id to text or fields or, as in the thesis, as a list of `{id, val}`."""
    if isinstance(parts, list):
        if not all(isinstance(part, dict) and "id" in part for part in parts):
            raise ValueError("each part in a list needs an id and a val")
        ids = [str(part["id"]) for part in parts]
        if len(set(ids)) < len(ids):
            raise ValueError(f"the id {max(ids, key=ids.count)!r} is used twice")
        parts = {part["id"]: {key: value for key, value in part.items() if key != "id"} for part in parts}
    if isinstance(parts, dict):
        return {name: {"val": part} if isinstance(part, str) else part for name, part in parts.items()}
    return {} if parts is None else parts


def _as_list(ids: Any) -> Any:
    if ids is None:
        return ()
    return [ids] if isinstance(ids, str) else ids


class Composition(_Data):
    """The id of each part of a prompt. One that is left out is that of the default prompt.

    Attributes:
        instruction: The task.
        necessary_context: What the model must know.
        background_contexts: Any number of hints. `background` and `context` are short for it.
        representation_key: How the map is shown: `text`, `json`, `neighbours` or `matrix`. Or `representation`.
        output: What the answer is to look like.
    """

    instruction: str = "gpt1"
    necessary_context: str = "domain2"
    background_contexts: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = Field(
        ("test1", "test3", "assumption"), validation_alias=AliasChoices("background_contexts", "background", "context")
    )
    representation_key: Literal["text", "json", "neighbours", "matrix"] = Field(
        "json", validation_alias=AliasChoices("representation_key", "representation")
    )
    output: str = "out4"

    def changed(self, parts: Mapping[str, Any]) -> "Composition":
        """The same composition, but for the `parts` given by name."""
        return self.model_copy(update=Document(parts, "prompt").validate(Composition).model_dump(exclude_unset=True))


Parts: TypeAlias = Annotated[dict[str, Part], BeforeValidator(_by_id)]


class Library(_Data):
    """The contents of a prompts file."""

    instruction: Parts = {}
    necessary_context: Parts = {}
    context: Parts = {}
    output: Parts = {}
    compositions: tuple[Composition, ...] = ()


class Prompt:
    """What a model is asked.

    Args:
        prompt: A composition's number, or a mapping from part to id.
        prompts: A YAML file, or its contents, whose parts add to or replace the built-in ones. Its compositions, if
            it has any, replace the twelve.
        answer_format: `clusters`, `labels`, `free`, `rule` or `any-rule`.
        examples: The solved examples to show first: up to 3 built-in ones, or a list of maps' names.
    """

    def __init__(
        self,
        prompt: int | Mapping[str, Any] | Composition | None = None,
        prompts: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        answer_format: str = "clusters",
        examples: int | Sequence[str] = 0,
    ) -> None:
        self.examples = checked_examples(examples)
        self.answer_format = checks.one_of("answer format", answer_format, [*FORMATS, *rules.RULE_FORMATS])
        built_in = _built_in()
        own = Library() if prompts is None else _library(prompts)
        compositions = own.compositions or built_in.compositions
        self.number: int | None = None
        if isinstance(prompt, Mapping | Composition):
            self.composition = Document(prompt, "prompt").validate(Composition)
        else:
            default = 0 if own.compositions else DEFAULT_PROMPT
            self.number = checks.whole("prompt", default if prompt is None else prompt, 0, len(compositions) - 1)
            self.composition = compositions[self.number]

        def part(kind: str, name: str) -> Part:
            known: dict[str, Part] = getattr(built_in, kind) | getattr(own, kind)
            return known[checks.one_of(f"{kind} part", name, known)]

        self.parts = [
            part("instruction", self.composition.instruction),
            part("necessary_context", self.composition.necessary_context),
            *(part("context", name) for name in self.composition.background_contexts),
            part("output", self.composition.output),
        ]

    @property
    def rationale(self) -> bool:
        """Whether the output part asks for reasons."""
        output = self.parts[-1]
        if output.rationale is not None:
            return output.rationale
        reasons = r"\b(rationale|reason|explain|explanation|justif|why\b)"
        text = output.val.lower()
        return bool(re.search(reasons, text)) and not re.search(
            rf"(\bno|\bnot|n't|\bwithout|\bnever)\b[^.;,]*{reasons}", text
        )

    @property
    def settings(self) -> dict[str, Json]:
        """The composition and the words of its parts, as JSON-able data."""
        return {
            "composition": self.composition.model_dump(mode="json"),
            "parts": [part.model_dump(exclude_none=True) for part in self.parts],
            "answer_format": self.answer_format,
            **({"examples": self.examples} if self.examples else {}),
        }

    def render(self, mdp: MDP) -> str:
        """The exact text that the model gets for `mdp`."""
        is_rule = self.answer_format in rules.RULE_FORMATS
        task = self._for_a_rule(check_mdp(mdp)) if is_rule else self._for_a_list(mdp)
        paragraphs = []
        for example, answer in solved(self.examples, mdp, self.answer_format) if self.examples else ():
            shown = (
                world_text(example)
                if is_rule
                else _REPRESENTATIONS[self.composition.representation_key](MDPText(example))
            )
            paragraphs.append(f"Here is a solved example of the task that follows.\n{shown}\nIts answer: {answer}")
        return "\n\n".join([*paragraphs, "Now the task itself.", task]) if paragraphs else task

    def _for_a_list(self, mdp: MDP) -> str:
        shown = MDPText(mdp)
        world = _REPRESENTATIONS[self.composition.representation_key](shown)
        sentences = {"$goal_place": shown.goal_place(), "$goal": shown.goal()}
        texts = [part.val if shown.is_grid or part.general is None else part.general for part in self.parts]
        instruction, *contexts, output = (
            re.sub(r"\$goal(_place)?\b", lambda found: sentences[found[0]], text.strip()) for text in texts
        )
        request = f"{output} {FORMATS[self.answer_format].request(mdp.n_states, self.rationale)}"
        return "\n\n".join([instruction, " ".join(contexts), world, request.strip()])

    def _for_a_rule(self, mdp: MDP) -> str:
        """The necessary context and the output part speak of a list of all states, so they give way to the features."""
        instruction, _, *contexts, _ = (
            re.sub(r"\$goal(_place)?\b", lambda _: goal_text(mdp), (part.general or part.val).strip())
            for part in self.parts
        )
        world = f"{world_text(mdp)}\n{goal_text(mdp)}"
        return "\n\n".join(
            filter(None, [instruction, " ".join(contexts), world, rules.LANGUAGE, rules.request(self.rationale)])
        )


def _library(source: object) -> Library:
    if isinstance(source, str | os.PathLike):
        path = os.path.expanduser(checks.path("prompts", source))  # noqa: PTH111 (pathlib raises for an unknown user)
        return Document.read(Path(path)).validate(Library)
    return Document(source, "prompts").validate(Library)


@cache
def _built_in() -> Library:
    return _library(Path(__file__).with_name("parts.yaml"))
