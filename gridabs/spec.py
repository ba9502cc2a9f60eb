"""The one grammar in which maps, providers and planners are typed and printed.

    mcts                                a name
    mcts:512                            with its first argument
    mcts:512,depth=8   mcts:depth=8     with options
    repaired:random,matching=onto       a wrapper takes its own options, and leaves the others to what it wraps
    repaired:(exact:matching=same)      brackets keep options inside
    rule:up[0], sum(up)                 a rule's text runs to the end

A value is `true`, `false`, `null`, a number, JSON that starts with a bracket or a quote, or else text up to the next
`,name=`.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np

from gridabs._util.secrets import find_secrets, redact
from gridabs.errors import InputError, LimitError

WrapperOptions: TypeAlias = Callable[[str], Collection[str] | None]
"""From a name to its own options if it wraps another spec, and otherwise to None."""

MAX_NESTING = 16
UNPRINTABLE = "<own>"  # stands for a value that has no text, such as a function

_OPTION = re.compile(r"(\w+)=(?!=)")
_NEXT_OPTION = re.compile(r",(?=\w+=(?!=))|\Z")
_END_OF_NAME = re.compile(r":|,(?=\w+=)|\Z")
_BRACKET_OR_STRING = re.compile(r'"(?:\\.|[^"\\])*"|[()]')
_WORDS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True, repr=False)
class Spec:
    """A name with its options. `str` gives the text that `parse` reads, without any password.

    Attributes:
        name: What is named, up to the first colon.
        options: Values by keyword.
        inner: What a wrapper wraps.
        argument: The text between the colon and the options, if there is no `inner`.

    Examples:
        >>> spec = Spec.parse("mcts:512,depth=8")
        >>> spec.name, spec.argument, spec.options
        ('mcts', '512', {'depth': 8})
        >>> print(Spec("repaired", {"matching": "onto"}, Spec("random", {"clusters": 3})))
        repaired:(random:clusters=3),matching=onto
    """

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)
    inner: Spec | None = None
    argument: str = ""

    @classmethod
    def parse(cls, text: str, wrapper_options: WrapperOptions = lambda name: None) -> Spec:
        """Read `text`, and return its spec. `wrapper_options` says which names wrap another, and what they take."""
        return _parse(text, wrapper_options, depth=0)

    @property
    def head(self) -> str:
        """The name with its argument, as in `my_module:my_function` or a Windows path."""
        return f"{self.name}:{self.argument}" if self.argument else self.name

    @property
    def innermost(self) -> Spec:
        """What is left inside all wrappers."""
        return self if self.inner is None else self.inner.innermost

    def with_options(self, options: Mapping[str, object]) -> Spec:
        """This spec with further `options`, none of which it may have already."""
        if twice := self.options.keys() & options.keys():
            raise InputError(f"the option {min(twice)} of {self.name} is given twice", subject=min(twice))
        return replace(self, options={**self.options, **options})

    def __str__(self) -> str:
        parts = [f"{key}={write_value(value)}" for key, value in redact(self.options).items()]
        if self.inner is not None:
            inner = str(self.inner)
            parts.insert(0, f"({inner})" if "=" in inner else inner)
        elif self.argument:
            parts.insert(0, self.argument)
        return f"{self.name}:{','.join(parts)}" if parts else self.name

    def __repr__(self) -> str:
        return f"<Spec {self}>"


def read_value(text: str) -> bool | int | float | str | None:
    """The word or number that `text` spells, or else the text itself."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def write_value(value: object) -> str:
    """The text that reads as `value`."""
    if isinstance(value, PurePath):
        value = str(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str) and read_value(value) is value and not re.search(r'[,()"]|^[\[{]', value):
        return value
    try:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    except (TypeError, ValueError):
        return UNPRINTABLE


def _parse(text: str, wrapper_options: WrapperOptions, depth: int) -> Spec:
    if depth > MAX_NESTING:
        raise LimitError(f"a name may wrap others at most {MAX_NESTING} deep")
    name, rest = _cut(text, _END_OF_NAME)
    if name == "rule":
        return Spec(name, argument=rest)
    own = wrapper_options(name)
    if _OPTION.match(rest) or not rest:
        return Spec(name, _read_options(rest))
    if own is None:
        argument, rest = _cut(rest, _NEXT_OPTION)
        return Spec(name, _read_options(rest), argument=argument)
    if rest.startswith("("):
        inside, rest = _cut_bracket(rest)
        return Spec(name, _read_options(rest), _parse(inside, wrapper_options, depth + 1))

    # Options that the wrapper does not take go back to the text of what it wraps, which may be a wrapper too.
    inside, rest = _cut(rest, _NEXT_OPTION)
    options = {}
    for key, value in _read_options(rest).items():
        if key in own:
            options[key] = value
        else:
            inside += f",{key}={write_value(value)}"
    return Spec(name, options, _parse(inside, wrapper_options, depth + 1))


def _read_options(text: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    while text:
        found = _OPTION.match(text)
        if found is None:
            raise InputError("after a closing bracket, only options such as ,name=value can follow")
        if found[1] in options:
            raise InputError(f"the option {found[1]} is given twice", subject=found[1])
        options[found[1]], text = _cut_value(text[found.end() :])
    for secret in find_secrets(options):
        if secret.name:  # one inside a URL can be left out of the name
            raise InputError(
                f"{secret.name} cannot be part of a name, which results show; read it from the environment"
            )
    return options


def _cut(text: str, separator: re.Pattern[str]) -> tuple[str, str]:
    """What stands before and after the first `separator`."""
    before, after = separator.split(text, maxsplit=1)
    return before, after


def _cut_value(text: str) -> tuple[object, str]:
    """The value that `text` starts with, and the options after it."""
    if text.startswith(("[", "{", '"')):
        with contextlib.suppress(ValueError, RecursionError):  # then it is text, such as [::1]:11434
            value, end = json.JSONDecoder().raw_decode(text)
            if after := _NEXT_OPTION.match(text, end):
                return value, text[after.end() :]
    word, rest = _cut(text, _NEXT_OPTION)
    return read_value(word), rest


def _cut_bracket(text: str) -> tuple[str, str]:
    """What stands inside the bracket that `text` starts with, and the options after it."""
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text):
        if token[0] == "(":
            depth += 1
        elif token[0] == ")":
            depth -= 1
        if depth == 0:
            return text[1 : token.start()], text[token.end() :].removeprefix(",")
    raise InputError("a bracket in the name is never closed")
