"""Binding an answer with a JSON schema, and reading it."""

import re
from typing import Any, TypeVar

import pydantic

from gridabs.chat.calls import Fault

Shape = TypeVar("Shape", bound=pydantic.BaseModel)

# Bounds make a small model come to an end, but those of a few thousand crash Ollama's runner.
MAX_TEXT = 1500
MAX_BOUND = 1000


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
    *thoughts, rest = re.split(r"(?i)</think(?:ing)?>", reply)
    if re.search(r"(?i)<think(?:ing)?>", rest):
        thoughts, rest = [*thoughts, rest], ""
    return re.sub(r"(?i)<think(?:ing)?>", "", "\n".join(thoughts)).strip(), rest.strip()


def read_json(answer: str, shape: type[Shape]) -> Shape:
    """Read complete JSON, bare or in a code fence, with no value coerced to another type."""
    fenced = re.fullmatch(r"(?s)```(?:json)?(.*)```", answer)
    try:
        return shape.model_validate_json(fenced[1] if fenced else answer, strict=True)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the reply"
        raise Fault("malformed", f"the answer is not the JSON that was asked for ({place}: {first['msg']})") from None
