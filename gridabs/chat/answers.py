"""Binding an answer with a JSON schema, and reading it."""

import json
import re
from typing import Any, TypeVar

import pydantic

from gridabs.chat.calls import Fault

Shape = TypeVar("Shape", bound=pydantic.BaseModel)

# Bounds make a small model come to an end, but those of a few thousand crash Ollama's runner.
MAX_TEXT = 1500
MAX_BOUND = 1000

_TAG = "(?:think(?:ing)?|thoughts?|reasoning|scratchpad)"
_OPENING = rf"(?i)[<\[\u25c1]{_TAG}[>\]\u25b7]|<\|begin_of_thought\|>"
_CLOSING = rf"(?i)(?:[<\[\u25c1]/{_TAG}[>\]\u25b7]|<\|end_of_thought\|>)"


def object_schema(**properties: Any) -> dict[str, Any]:
    """Every key is required, in the order given."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array_schema(items: dict[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": least} | ({"maxItems": most} if most <= MAX_BOUND else {})


def below_schema(count: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": 0, "maximum": count - 1}


def text_schema(characters: int = MAX_TEXT) -> dict[str, Any]:
    return {"type": "string", "maxLength": min(characters, MAX_TEXT)}


def split_thinking(reply: str) -> tuple[str, str]:
    """The thinking that a model wrote between tags, and its answer. Thinking that never closes leaves no answer."""
    if re.match(r'\s*\{\s*"', reply) and reply.rstrip().endswith("}") and not re.search(_CLOSING + r"\s*\{", reply):
        return "", reply.strip()  # JSON, in whose strings a tag is only text
    *thoughts, rest = re.split(_CLOSING, reply)
    if re.search(_OPENING, rest):
        thoughts, rest = [*thoughts, rest], ""
    return re.sub(_OPENING, "", "\n".join(thoughts)).strip(), rest.strip()


def read_json(answer: str, shape: type[Shape]) -> Shape:
    """Read complete JSON, bare or in a code fence, with no value coerced to another type."""
    fenced = re.fullmatch(r"(?s)```(?:json)?(.*)```", answer)
    text = fenced[1] if fenced else answer
    try:
        read = shape.model_validate_json(text, strict=True)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the reply"
        raise Fault("malformed", f"the answer is not the JSON that was asked for ({place}: {first['msg']})") from None
    json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    return read


def _refuse_repeated_keys(pairs: list[tuple[str, object]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise Fault("malformed", "the answer gives one key twice")
