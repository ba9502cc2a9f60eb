"""A study's providers and planners, as recipes that any process can follow."""

from __future__ import annotations

import sys
import uuid
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeAlias

from gridabs._util.secrets import hide
from gridabs.errors import GridAbsError, InputError
from gridabs.learners.names import registry as learner_registry
from gridabs.planners.names import registry as planner_registry
from gridabs.plugins import Registry, options_of
from gridabs.providers.asking import registry as provider_registry
from gridabs.spec import Spec
from gridabs.study.design.user_code import reload_edited

Role: TypeAlias = Literal["provider", "planner", "learner"]
Options: TypeAlias = dict[str, Any]

DELIVERY_OPTIONS = ("concurrency", "api_key_env")  # how calls reach a server, on which no result depends
REGISTRIES: dict[Role, Registry] = {
    "provider": provider_registry,
    "planner": planner_registry,
    "learner": learner_registry,
}


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """How to make a plug-in. It has no repr, since its options may hold a password."""

    role: Role
    name: str  # as the settings write it
    options: Options
    folders: tuple[str, ...] = ()  # where the user's modules may be
    inner: Recipe | None = None  # the option `provider`
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # the same in the copy that a worker gets

    def __hash__(self) -> int:
        return hash(self.token)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.token == other.token

    @cached_property
    def spec(self) -> Spec:
        """Its name, parsed."""
        return REGISTRIES[self.role].parse(self.name)

    @property
    def built_in(self) -> bool:
        """Whether gridabs has the plug-in."""
        return self.spec.name in REGISTRIES[self.role].built_in

    @cached_property
    def module(self) -> str:
        """The name of the module that the plug-in is taken from."""
        return REGISTRIES[self.role].target_of(self.spec).partition(":")[0]

    @property
    def layers(self) -> list[Recipe]:
        """This recipe and those that it wraps, outermost first."""
        if self.inner is None:
            return [self]
        return [self, *self.inner.layers]

    @property
    def innermost(self) -> Recipe:
        """What is left inside all wrappers."""
        return self.layers[-1]

    def hide(self, data: Any, made: object = None) -> Any:
        """Text or JSON-able data without the secrets among the options, or those of the plug-in that was `made`."""
        return hide(data, [*(layer.options for layer in self.layers), *options_of(made)])


def refresh(recipe: Recipe) -> None:
    """Bring the user's modules up to date with their files, before the recipe is first made in this process."""
    core = recipe.innermost
    if core.built_in:
        return
    _extend_path(core)
    module = core.module
    try:
        reload_edited(module)
    except Exception as error:
        raise InputError(core.hide(f"cannot import {module} again: {type(error).__name__}: {error}")) from None


def _extend_path(recipe: Recipe) -> None:
    sys.path += [folder for folder in recipe.folders if folder not in sys.path]


@lru_cache(maxsize=256)
def make(recipe: Recipe, server: str | None = None) -> Any:
    """The plug-in, with `server` as the innermost one's base_url."""
    _extend_path(recipe)
    options = dict(recipe.options)
    if recipe.inner is not None:
        options["provider"] = make(recipe.inner, server)
    elif server is not None:
        options["base_url"] = server
    try:
        return REGISTRIES[recipe.role].create(recipe.name, **options)
    except GridAbsError:
        raise
    except Exception as error:
        raise InputError(recipe.hide(f"{recipe.role} {recipe.name} raised {type(error).__name__}: {error}")) from None
