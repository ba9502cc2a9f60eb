"""The forms that an answer can take: what the model is told, the schema that binds it, and how it is read."""

from typing import Annotated, Protocol

import pydantic

from gridabs.chat import MAX_TEXT, Fault, array_schema, below_schema, object_schema, read_json, text_schema
from gridabs.chat.schemas import Schema
from gridabs.errors import Cause
from gridabs.providers.llm.parsing import is_unfinished, parse_groups

Groups = list[list[int]]


class _Clusters(pydantic.BaseModel):
    clusters: Groups


class _Labels(pydantic.BaseModel):
    group_of: dict[Annotated[str, pydantic.Field(pattern=r"^(0|[1-9][0-9]{0,8})$")], int]


class AnswerFormat(Protocol):
    """One form. `rationale` says whether the answer has room for reasons."""

    def request(self, n_states: int, rationale: bool) -> str:
        """What the prompt says of the form."""

    def schema(self, n_states: int, rationale: bool) -> Schema | None:
        """The JSON schema that binds the answer, if any does."""

    def tokens(self, n_states: int, rationale: bool) -> int:
        """The most tokens that an answer may need."""

    def read(self, answer: str) -> Groups | None:
        """The groups that `answer` states; None if it has to be restated."""


class Clusters:
    """`{rationale, clusters}`, with the states' numbers bounded."""

    def request(self, n_states: int, rationale: bool) -> str:
        return (
            f'Answer with a JSON object that has {_reasons(rationale)}"clusters", a list of lists of state numbers. '
            f"Each of the states 0 to {n_states - 1} goes into exactly one list."
        )

    def schema(self, n_states: int, rationale: bool, *, may_be_empty: bool = False) -> Schema:
        cluster = array_schema(below_schema(n_states), 1, n_states)
        return _answer(rationale, clusters=array_schema(cluster, 0 if may_be_empty else 1, n_states))

    def tokens(self, n_states: int, rationale: bool) -> int:
        return _other_tokens(rationale) + 12 * n_states

    def read(self, answer: str) -> Groups | None:
        return read_json(answer, _Clusters).clusters


class Labels:
    """One required key for each state, so that none can be left out or named twice."""

    def request(self, n_states: int, rationale: bool) -> str:
        return (
            f'Answer with a JSON object that has {_reasons(rationale)}"group_of", an object that maps each of the '
            f"states 0 to {n_states - 1} to the number of its group. Write the grouping in this form only."
        )

    def schema(self, n_states: int, rationale: bool) -> Schema:
        return _answer(
            rationale, group_of=object_schema(**{str(state): below_schema(n_states) for state in range(n_states)})
        )

    def tokens(self, n_states: int, rationale: bool) -> int:
        return _other_tokens(rationale) + 14 * n_states

    def read(self, answer: str) -> Groups | None:
        groups: dict[int, list[int]] = {}
        for state, label in read_json(answer, _Labels).group_of.items():
            groups.setdefault(label, []).append(int(state))
        return list(groups.values())


class Free:
    """Any text, as in the thesis. What `parse_groups` declines is None here, and must be restated."""

    def request(self, n_states: int, rationale: bool) -> str:
        return ""

    def schema(self, n_states: int, rationale: bool) -> None:
        return None

    def tokens(self, n_states: int, rationale: bool) -> int:
        return 2048 + 12 * n_states

    def read(self, answer: str) -> Groups | None:
        if is_unfinished(answer):
            raise Fault(Cause.UNFINISHED, "the reply stops in the middle of a list")
        return parse_groups(answer)


# Those that list states.
FORMATS: dict[str, AnswerFormat] = {"clusters": Clusters(), "labels": Labels(), "free": Free()}


def _other_tokens(rationale: bool) -> int:
    """What an answer needs beside its states."""
    return 256 + MAX_TEXT if rationale else 256


def _reasons(rationale: bool) -> str:
    return '"rationale", your reasons in a few sentences, and then ' if rationale else "one key, "


def _answer(rationale: bool, **grouping: Schema) -> Schema:
    """The rationale comes first, so that the model reasons before it groups."""
    reasons = {"rationale": text_schema()} if rationale else {}
    return object_schema(**reasons, **grouping)
