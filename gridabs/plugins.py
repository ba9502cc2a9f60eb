"""Providers and planners as plug-ins: found by name, and saying what their results depend on."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import json
import os
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gridabs._util import checks
from gridabs._util.json_data import Json, to_json
from gridabs._util.secrets import hide, redact
from gridabs._util.text import printable
from gridabs.errors import Cause, GridAbsError, InputError, LimitError, PlannerError, UnsupportedModelError
from gridabs.spec import Spec, read_value

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

__all__ = ["Description", "Spec"]

T = TypeVar("T")


@dataclass(frozen=True)
class Description:
    """What a provider or a planner says of itself, in its attribute `description`.

    A study runs the plug-in again when its description changes, and counts its calls if it has a model.

    Attributes:
        settings: All that its results depend on, apart from the MDP and the seed, as JSON-able data with no secret.
        model: The name of the language model that it calls, if it calls one.
        patience: Settings that decide only whether it succeeds, such as a timeout. They leave its seeds as they are.
        inner: The description of the plug-in that it wraps.
        calls: The calls of `model` that one grouping takes, if every first reply is usable.
        concurrency: How many threads may call it at once. Its results must not depend on that.

    Examples:
        >>> def by_table(mdp, rng): ...
        >>> by_table.description = Description({"table": "second edition"})
    """

    settings: Json = None
    model: str | None = None
    patience: Json = None
    inner: Description | None = None
    calls: int = 1
    concurrency: int = 1

    @classmethod
    def around(cls, inner: Description, settings: Json, samples: int = 1) -> Description:
        """The description of a wrapper with its own `settings`, which draws that many `samples` from `inner`."""
        return cls(settings, inner.model, inner=inner, calls=samples * inner.calls, concurrency=inner.concurrency)


def describe_fields(kind: str, plugin: DataclassInstance) -> Description:
    """The description of a plug-in whose fields are all that it depends on."""
    fields = {field.name: getattr(plugin, field.name) for field in dataclasses.fields(plugin)}
    return Description([kind, json.loads(to_json(fields))])


def description_of(plugin: object) -> Description:
    """What `plugin` says of itself; an empty description if it says nothing."""
    if isinstance(plugin, partial):
        return description_of(plugin.func)
    description = getattr(plugin, "description", None)
    return description if isinstance(description, Description) else Description()


def name_of(plugin: object) -> str:
    """What results call a provider or a planner: its `name`, or else that of its function or class."""
    if isinstance(plugin, str | Spec):
        return str(redact(str(plugin)))
    if isinstance(plugin, partial):
        name, _, argument = name_of(plugin.func).partition(":")
        return str(Spec(name, plugin.keywords, argument=argument))
    if own := getattr(plugin, "name", None) or getattr(plugin, "__name__", None):
        return str(own)
    return type(plugin).__name__ if callable(plugin) else "given"


def is_bug(error: Exception) -> bool:
    """Whether an error from a user's plug-in is a fault of its code. A bad argument that it passes us is one too."""
    if isinstance(error, LimitError | UnsupportedModelError):
        return False
    return isinstance(error, InputError) or not isinstance(error, GridAbsError)


def guarded(kind: str, plugin: object, function: Callable[..., T], *arguments: object) -> T:
    """Call a `function` of a user's planner or learner, and report a bug in it as that `plugin`'s failure."""
    try:
        return function(*arguments)
    except Exception as error:
        if not is_bug(error):
            raise
        raise PlannerError(f"{kind} {name_of(plugin)} raised {blame(error, plugin)}", cause=Cause.RAISED) from error


def options_of(plugin: object) -> list[object]:
    """Where a plug-in may keep its secrets: the keywords of a `partial`, or an object's attributes."""
    if isinstance(plugin, partial):
        return [plugin.keywords, *options_of(plugin.func)]
    attributes = getattr(plugin, "__dict__", {})
    inner = attributes.get("provider")
    own = {name: value for name, value in attributes.items() if isinstance(value, str)}
    return [own, *(options_of(inner) if callable(inner) else ())]


def blame(error: Exception, plugin: object) -> str:
    """An exception in a user's `plugin`, and the innermost place outside any library that it passed through."""
    import traceback

    libraries = ("site-packages", f"{Path(__file__).parent}{os.sep}", str(Path(contextlib.__file__).parent))
    environment = {name: value for name, value in os.environ.items() if name != "PWD"}  # which is no password
    text = printable(hide(f"{type(error).__name__}: {error}", [environment, *options_of(plugin)]))
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not any(library in frame.filename for library in libraries):
            return f"{text} ({Path(frame.filename).name}, line {frame.lineno})"
    return text


@dataclass(frozen=True)
class Registry:
    """The plug-ins of one kind: built in, installed, or in the user's own module.

    Attributes:
        kind: `provider`, `planner` or `learner`. Installed packages add to the entry-point group `gridabs.<kind>s`.
        built_in: From name to "module:attribute", so that only what is used gets imported.
    """

    kind: str
    built_in: Mapping[str, str]

    def targets(self) -> dict[str, str]:
        """The "module:attribute" of every built-in and installed name."""
        from importlib.metadata import entry_points

        installed = {point.name: point.value for point in entry_points(group=f"gridabs.{self.kind}s")}
        return installed | dict(self.built_in)

    def parameters(self, name: str) -> list[str]:
        """The parameters of the built-in or installed class `name`; none for any other name."""
        target = self.built_in.get(name) or self.targets().get(name)
        found = None if target is None else self._import(target)
        return list(inspect.signature(found).parameters) if inspect.isclass(found) else []

    def parse(self, text: str) -> Spec:
        """Read a typed name. A class whose first parameter is `provider` wraps whatever follows its name."""

        def wrapper_options(name: str) -> list[str] | None:
            parameters = self.parameters(name)
            return parameters[1:] if parameters[:1] == ["provider"] else None

        return Spec.parse(checks.instance(self.kind, text, str), wrapper_options)

    def create(self, spec: str | Spec, /, **options: Any) -> Any:
        """Make a plug-in from its name.

        A module goes before an installed plug-in of its name, but not before a built-in one.

        Args:
            spec: `name`, `name:argument,option=value,...` or `module:attribute`.
            **options: Further options. A class is called with them, and a function gets them at each call.

        Returns:
            The provider or planner.
        """
        if not isinstance(spec, Spec):
            spec = self.parse(spec)
        options = dict(spec.with_options(options).options)
        found, arguments = self._find(spec)
        if inspect.isclass(found):
            self._check_call(spec, found, arguments, options)
            return found(*arguments, **options)
        if not callable(found):
            raise InputError(f"{self.kind} {name_of(spec)!r} must name a class or a function", subject=spec.head)
        if arguments:
            raise InputError(
                f"{self.kind} {spec.name} is a function, so name its option, as in {spec.name}:OPTION={arguments[0]}"
            )
        return partial(found, **options) if options else found

    def target_of(self, spec: Spec) -> str:
        """The "module:attribute" that `spec` names."""
        if self._names_module(spec):
            return spec.head
        targets = self.built_in if spec.name in self.built_in else self.targets()
        return targets[checks.one_of(self.kind, spec.name, targets)]

    def _names_module(self, spec: Spec) -> bool:
        """Whether `spec` is `module:attribute`, and not a name with its argument."""
        if not spec.argument or spec.name in self.built_in:
            return False
        if spec.name not in self.targets():
            return True
        try:
            return callable(pkgutil.resolve_name(spec.head))
        except (ImportError, AttributeError, ValueError):
            return False

    def _find(self, spec: Spec) -> tuple[object, list[object]]:
        """What `spec` names, and its positional arguments."""
        target = self.target_of(spec)
        found = self._import(target)
        if target == spec.head:
            return found, []
        if spec.inner is not None:
            return found, [spec.inner]
        if spec.argument:
            return found, [read_value(spec.argument)]
        return found, []

    def _check_call(self, spec: Spec, found: type, arguments: list[object], options: Mapping[str, object]) -> None:
        signature = inspect.signature(found)
        try:
            signature.bind(*arguments, **options)
        except TypeError as error:
            for option in options:
                checks.one_of(f"option of {spec.name}", option, signature.parameters)
            raise InputError(f"{self.kind} {name_of(spec)!r}: {error}", subject=spec.head) from None

    def _import(self, target: str) -> object:
        try:
            return pkgutil.resolve_name(target)
        except GridAbsError:
            raise
        except Exception as error:
            message = f"cannot import {self.kind} {name_of(target)!r}: {type(error).__name__}: {error}"
            if isinstance(error, ModuleNotFoundError):
                message += f"; if you meant a name, {checks.suggestion(target.partition(':')[0], self.targets())}"
            raise InputError(message, subject=target) from error
