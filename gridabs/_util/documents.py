"""A YAML file whose faults are reported by line."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import pydantic
import yaml

from gridabs._util import checks
from gridabs._util.secrets import hide
from gridabs.errors import InputError, LimitError, UnknownNameError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Model = TypeVar("Model", bound=pydantic.BaseModel)
Place = tuple[str | int, ...]  # the keys and indices that lead to a value

MAX_BYTES = 2**20
MAX_VALUES = 200_000


class Strict(pydantic.BaseModel):
    """No unknown keys, and no guessing that `true` is 1."""

    model_config = pydantic.ConfigDict(extra="forbid", strict=True)


class _Loader(yaml.SafeLoader):
    """Reads scalars as YAML 1.2 does. To PyYAML, 1e-3 is text, 010 is 8, and `no` is false."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


_SCALAR_PATTERNS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+(_[0-9]+)*",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
for _tag, _pattern in _SCALAR_PATTERNS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda loader, node: int(node.value))


@dataclass(frozen=True)
class Document:
    """Data from a file or from a caller, with what is needed to say where in it a fault lies."""

    data: Any
    name: str = "settings"
    folder: Path = Path()  # what file paths in it are relative to
    root: yaml.Node | None = None

    @classmethod
    def read(cls, path: Path) -> "Document":
        """Read the YAML file at `path`."""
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
        except (ValueError, LookupError, AttributeError, TypeError):  # a value that its explicit tag does not fit
            raise InputError(f"{path} is not valid YAML: a value does not fit its !!tag") from None
        except RecursionError:
            raise LimitError(f"{path} is nested too deeply") from None

    def validate(self, model: type[Model]) -> Model:
        """The data as a `model`, or an error that names the first fault. An unknown key goes before a missing one."""
        try:
            return model.model_validate(self.data)
        except pydantic.ValidationError as error:
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        with self.at(*fault["loc"]):
            raise _explained(model, fault)

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Put the line of `place` before any `InputError`, or that of its subject if that stands beneath `place`."""
        try:
            yield
        except InputError as error:
            raise error.reworded(f"{self._where(place, error.subject)}: {hide(str(error), self.data)}") from None

    def _where(self, place: Place, subject: str | None) -> str:
        if self.root is None:
            return self.name
        node = self.root
        line = node.start_mark.line
        for step in place:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        node = value
                        line = key.start_mark.line
        for found in _walk(node):
            if isinstance(found, yaml.ScalarNode) and found.value == subject:
                line = found.start_mark.line
                break
        return f"{self.name}, line {line + 1}"


def _explained(model: type[pydantic.BaseModel], fault: "ErrorDetails") -> InputError:
    """One of pydantic's faults, in the terms of the file."""
    place = fault["loc"]
    key = ".".join(part for part in place if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        hint = checks.suggestion(str(place[-1]), _keys(model, place[:-1]))
        return UnknownNameError(f"unknown key {place[-1]!r}; {hint}", subject=str(place[-1]))
    if fault["type"] == "missing":
        if near := difflib.get_close_matches(str(place[-1]), map(str, fault["input"]), 1):
            return UnknownNameError(f"unknown key {near[0]!r}; did you mean {place[-1]}?", subject=near[0])
        return InputError(f"the key {key} is missing")
    if fault["type"] == "model_type":
        return InputError(f"{key or 'the file'} must hold keys with values")
    problem = f"{key}: {fault['msg'].removeprefix('Value error, ')}"
    if fault["type"] in ("int_type", "float_type") and isinstance(fault["input"], str):
        problem += ", written without quotes"
    return InputError(problem, subject=key.rpartition(".")[2])


def _walk(root: yaml.Node) -> Iterator[yaml.Node]:
    nodes = [root]
    for node in nodes:
        yield node
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            nodes += chain.from_iterable(node.value)
        if len(nodes) > MAX_VALUES:  # aliases can multiply without end
            raise LimitError(f"the file holds more than the limit of {MAX_VALUES:,} values")


def _refuse_repeats(path: Path, root: yaml.Node) -> None:
    """PyYAML would silently keep the last of two equal keys."""
    for node in _walk(root):
        if not isinstance(node, yaml.MappingNode):
            continue
        seen = set()
        for key, _ in node.value:
            where = f"{path}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{where}: a key must be a word")
            if key.value in seen:
                raise InputError(f"{where}: the key {key.value!r} is given twice")
            seen.add(key.value)


def _keys(model: Any, place: Place) -> list[str]:
    """The keys that `model` allows at `place`."""
    for step in place:
        if hasattr(model, "model_fields"):
            model = model.model_fields[step].annotation
        else:
            model = get_args(model)[1 if isinstance(step, str) else 0]  # of a dict's values, or a list's items
    return list(model.model_fields)
