"""Reading a reply's text."""

import re
from typing import TypeVar

import pydantic

from gridabs.chat.calls import Fault

Shape = TypeVar("Shape", bound=pydantic.BaseModel)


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
