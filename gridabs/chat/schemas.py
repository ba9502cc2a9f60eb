"""Binding an answer with a JSON schema, and reading it."""

import json
import re
from typing import TypeAlias, TypeVar

import pydantic

from gridabs._util.json_data import Json
from gridabs.chat.faults import Fault
from gridabs.errors import Cause

Schema: TypeAlias = dict[str, Json]
Shape = TypeVar("Shape", bound=pydantic.BaseModel)

# Bounds make a small model come to an end, but those of a few thousand crash Ollama's runner.
MAX_TEXT = 1500
MAX_BOUND = 1000

_TAG = "(?:think(?:ing)?|thoughts?|reasoning|scratchpad)"
_OPENING = rf"(?i)[<\[\u25c1]{_TAG}[>\]\u25b7]|<\|begin_of_thought\|>"
_CLOSING = rf"(?i)(?:[<\[\u25c1]/{_TAG}[>\]\u25b7]|<\|end_of_thought\|>)"


def object_schema(**properties: Schema) -> Schema:
    """The schema of an object.

    Args:
        **properties: The schema of each key.

    Returns:
        A JSON schema in which every key is required, in the order given.
    """
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array_schema(items: Schema, least: int, most: int) -> Schema:
    """The schema of a list.

    Args:
        items: The schema of each item.
        least: The fewest items.
        most: The most. A bound too large for Ollama is left out.

    Returns:
        A JSON schema.
    """
    schema: Schema = {"type": "array", "items": items, "minItems": least}
    if most <= MAX_BOUND:
        schema["maxItems"] = most
    return schema


def below_schema(count: int) -> Schema:
    """The schema of an index.

    Args:
        count: One more than the highest.

    Returns:
        The JSON schema of a whole number from 0 to `count` - 1.
    """
    return {"type": "integer", "minimum": 0, "maximum": count - 1}


def text_schema(characters: int = MAX_TEXT) -> Schema:
    """The schema of a text.

    Args:
        characters: The longest, which is capped at `MAX_TEXT`.

    Returns:
        A JSON schema.
    """
    return {"type": "string", "maxLength": min(characters, MAX_TEXT)}


def split_thinking(reply: str) -> tuple[str, str]:
    """Part a model's thinking from its answer.

    Args:
        reply: The whole text, in which thinking stands between tags such as `<think>`.

    Returns:
        The thinking and the answer. Thinking that never closes leaves no answer.
    """
    if re.match(r'\s*\{\s*"', reply) and reply.rstrip().endswith("}") and not re.search(_CLOSING + r"\s*\{", reply):
        return "", reply.strip()  # JSON, in whose strings a tag is only text
    *thoughts, rest = re.split(_CLOSING, reply)
    if re.search(_OPENING, rest):
        thoughts.append(rest)
        rest = ""
    return re.sub(_OPENING, "", "\n".join(thoughts)).strip(), rest.strip()


def read_json(answer: str, shape: type[Shape]) -> Shape:
    """Read complete JSON, with no value coerced to another type. Anything else raises a `Fault`.

    Args:
        answer: The JSON, bare or in a code fence.
        shape: The pydantic model that it must fit.

    Returns:
        An instance of `shape`.
    """
    fenced = re.fullmatch(r"(?s)```(?:json)?(.*)```", answer)
    text = fenced[1] if fenced else answer
    try:
        read = shape.model_validate_json(text, strict=True)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the reply"
        message = f"the answer is not the JSON that was asked for ({place}: {first['msg']})"
        raise Fault(Cause.MALFORMED, message) from None
    json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    return read


def _refuse_repeated_keys(pairs: list[tuple[str, object]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise Fault(Cause.MALFORMED, "the answer gives one key twice")
