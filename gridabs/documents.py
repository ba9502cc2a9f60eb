"""A YAML file whose faults are reported by line."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, get_args

import pydantic
import yaml

from gridabs import checks
from gridabs.errors import InputError, LimitError
from gridabs.privacy import redact

Model = TypeVar("Model", bound=pydantic.BaseModel)
Place = tuple[str | int, ...]

MAX_BYTES = 2**20
MAX_VALUES = 200_000


class Strict(pydantic.BaseModel):
    """No unknown keys, and no guessing that `true` is 1."""

    model_config = pydantic.ConfigDict(extra="forbid", strict=True)


class _Loader(yaml.SafeLoader):
    """Reads scalars as YAML 1.2 does. To PyYAML, 1e-3 is text, 010 is 8, and `no` is false."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+(_[0-9]+)*",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda loader, node: int(node.value))


@dataclass(frozen=True)
class Document:
    data: Any
    name: str = "settings"
    folder: Path = Path()  # what file paths in it are relative to
    root: yaml.Node | None = None

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            with path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise LimitError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
            loader = _Loader(content)
            root = loader.get_single_node()
            if root is None:
                raise InputError(f"{path} is empty")
            _refuse_repeats(path, root)
            return cls(loader.construct_document(root), str(path), path.parent, root)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            # Not str(error), which quotes the line, password and all.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            begun = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
            raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}{begun}") from None
        except yaml.YAMLError:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
        except InputError:
            raise
        except ValueError:  # a value that its explicit tag does not fit
            raise InputError(f"{path} is not valid YAML: a value does not fit its !!tag") from None
        except RecursionError:
            raise LimitError(f"{path} is nested too deeply") from None

    def validate(self, model: type[Model]) -> Model:
        """The data as a `model`, or an error that names the first fault. An unknown key goes before a missing one."""
        try:
            return model.model_validate(self.data)
        except pydantic.ValidationError as error:
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place = fault["loc"]
        key = ".".join(part for part in place if isinstance(part, str))
        if fault["type"] == "extra_forbidden":
            problem = f"unknown key {place[-1]!r}; {checks.suggestion(str(place[-1]), _keys(model, place[:-1]))}"
        elif fault["type"] == "missing":
            near = difflib.get_close_matches(str(place[-1]), map(str, fault["input"]), 1)
            problem = f"unknown key {near[0]!r}; did you mean {place[-1]}?" if near else f"the key {key} is missing"
        elif fault["type"] == "model_type":
            problem = f"{key or 'the file'} must hold keys with values"
        else:
            problem = f"{key}: {fault['msg'].removeprefix('Value error, ')}"
            if fault["type"] in ("int_type", "float_type") and isinstance(fault["input"], str):
                problem += ", written without quotes"
        raise InputError(f"{self.where(place, problem)}: {problem}")

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Put the line of `place` before any `InputError`."""
        try:
            yield
        except InputError as error:
            message = redact(str(error))
            raise type(error)(f"{self.where(place, message)}: {message}") from None

    def where(self, place: Place, message: str = "") -> str:
        """The line of `place` or, if `message` names a word beneath it, the line of that word."""
        if (node := self.root) is None:
            return self.name
        line = node.start_mark.line
        for step in place:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        node, line = value, key.start_mark.line
        words = {found.value: found for found in reversed(list(_walk(node))) if isinstance(found, yaml.ScalarNode)}
        named = [
            word for word in re.findall("'([^']+)'", message)[:1] + re.findall(r"\w+", message)[:2] if word in words
        ]
        return f"{self.name}, line {(words[named[0]].start_mark.line if named else line) + 1}"


def _walk(root: yaml.Node) -> Iterator[yaml.Node]:
    nodes = [root]
    for node in nodes:
        yield node
        if isinstance(node, yaml.CollectionNode):
            nodes += node.value if isinstance(node, yaml.SequenceNode) else chain.from_iterable(node.value)
        if len(nodes) > MAX_VALUES:  # aliases can multiply without end
            raise LimitError(f"the file holds more than the limit of {MAX_VALUES:,} values")


def _refuse_repeats(path: Path, root: yaml.Node) -> None:
    """PyYAML would silently keep the last of two equal keys."""
    for node in _walk(root):
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                problem = (
                    f"the key {key.value!r} is given twice" if isinstance(key.value, str) else "a key must be a word"
                )
                raise InputError(f"{path}, line {key.start_mark.line + 1}: {problem}")
            seen.add(key.value)


def _keys(model: Any, place: Place) -> list[str]:
    for step in place:
        is_model = hasattr(model, "model_fields")
        model = model.model_fields[step].annotation if is_model else get_args(model)[isinstance(step, str)]
    return list(model.model_fields)
