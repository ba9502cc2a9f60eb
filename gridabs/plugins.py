"""Finding providers and planners by name: built in, installed, or in the user's own module."""

import contextlib
import inspect
import os
import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gridabs import checks
from gridabs.errors import GridAbsError, InputError
from gridabs.privacy import redact, secrets


@dataclass(frozen=True)
class Registry:
    kind: str  # "provider" or "planner"; installed packages add to the entry-point group gridabs.<kind>s
    built_in: Mapping[str, str]  # name to "module:attribute", so that only what is used gets imported

    def targets(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name: point.value for point in entry_points(group=f"gridabs.{self.kind}s")} | dict(self.built_in)

    def create(self, spec: str, /, **options: Any) -> Any:
        """Make the plug-in `name`, `name:argument,option=value,...` or `module:attribute`.

        A class is called with the options. A module goes before an installed plug-in of its name, not a built-in one.
        """
        name, colon, argument = checks.instance(self.kind, spec, str).partition(":")
        targets = self.built_in if name in self.built_in else self.targets()
        arguments = []
        if colon and name not in self.built_in and (name not in targets or _resolves(spec)):
            found = self._import(spec)
        else:
            found = self._import(targets[checks.one_of(self.kind, name, targets)])
            # What follows the name of a provider that wraps another is all the other's.
            wraps = inspect.isclass(found) and "provider" in inspect.signature(found).parameters
            value, typed = (argument, {}) if wraps else split_argument(argument)
            if twice := typed.keys() & options.keys():
                raise InputError(f"the option {min(twice)} of {self.kind} {name} is given twice")
            arguments, options = [_from_text(value)] * bool(value), options | typed
        if not inspect.isclass(found):
            if not callable(found):
                raise InputError(f"{self.kind} {name_of(spec)!r} must name a class or a function")
            if arguments:
                raise InputError(
                    f"{self.kind} {name} is a function, so name its option, as in {name}:OPTION={arguments[0]}"
                )
            return partial(found, **options) if options else found
        try:
            inspect.signature(found).bind(*arguments, **options)
        except TypeError as error:
            parameters = inspect.signature(found).parameters
            for option in options:
                checks.one_of(f"option of {name}", option, parameters)
            raise InputError(f"{self.kind} {name_of(spec)!r}: {error}") from None
        return found(*arguments, **options)

    def _import(self, target: str) -> Any:
        try:
            return pkgutil.resolve_name(target)
        except GridAbsError:
            raise
        except Exception as error:
            hint = checks.suggestion(target.partition(":")[0], self.targets())
            hint = f"; if you meant a name, {hint}" if isinstance(error, ModuleNotFoundError) else ""
            raise InputError(
                f"cannot import {self.kind} {name_of(target)!r}: {type(error).__name__}: {error}{hint}"
            ) from error


def on_first_use(package: str, **targets: str) -> Callable[[str], Any]:
    """A `__getattr__` for `package` that imports each name's "module" or "module:attribute" when it is asked for."""

    def find(name: str) -> Any:
        if name not in targets:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module, _, attribute = targets[name].partition(":")
        return pkgutil.resolve_name(f"{package}.{module}:{attribute}")

    return find


def name_of(plugin: object) -> str:
    """What results call a provider or a planner: its `name`, or else that of its function or class."""
    if isinstance(plugin, str):
        return str(redact(plugin))
    if isinstance(plugin, partial):
        return f"{name_of(plugin.func)}({', '.join(f'{key}={value!r}' for key, value in plugin.keywords.items())})"
    name = getattr(plugin, "name", None) or getattr(plugin, "__name__", None)
    return str(name or (type(plugin).__name__ if callable(plugin) else "given"))


def split_argument(argument: str) -> tuple[str, dict[str, Any]]:
    """The value and the options in `value,a=1,b=two`; either may be absent. Only a comma before `name=` separates."""
    value, *options = re.split(r"(?:^|,)(?=\w+=)", argument)
    given = [option.partition("=") for option in options]
    if len({name for name, _, _ in given}) < len(given):
        raise InputError(f"an option is given twice among {', '.join(name for name, _, _ in given)}")
    typed = {name: _from_text(text) for name, _, text in given}
    for name, _ in secrets(typed):
        raise InputError(f"{name} cannot be part of a name, which results show; read it from the environment")
    return value, typed


def blame(error: Exception) -> str:
    """An exception in a user's plug-in, and the innermost place outside any library that it passed through."""
    import traceback

    libraries = ("site-packages", f"{Path(__file__).parent}{os.sep}", str(Path(contextlib.__file__).parent))
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not any(part in f.filename for part in libraries)]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _resolves(spec: str) -> bool:
    try:
        return callable(pkgutil.resolve_name(spec))
    except (ImportError, AttributeError, ValueError):
        return False


def _from_text(argument: str) -> bool | int | float | str:
    if argument.lower() in ("true", "false"):
        return argument.lower() == "true"
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(argument)
    return argument
