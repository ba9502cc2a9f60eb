"""From an entry of `providers` or `planners` to the plug-ins that it sweeps."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from gridabs._util import checks
from gridabs._util.documents import Document
from gridabs.errors import InputError
from gridabs.sources.loading import is_file
from gridabs.spec import Spec
from gridabs.study.choosing import choosing_measure
from gridabs.study.design.labels import label
from gridabs.study.design.plugins import Plugin
from gridabs.study.design.recipes import REGISTRIES, Options, Recipe, Role
from gridabs.study.design.settings import ModelEntry, PluginEntry, beside, sweep
from gridabs.study.rows import Factors


def load_plugins(
    role: Role, entry: PluginEntry, folder: Path, models: list[str] | None, servers: list[str] | None, rank_by: str
) -> Iterator[Plugin]:
    """Each plug-in that `entry` sweeps. `models` and `servers` override those that it names."""
    for name in entry.name:
        keys, own_servers = _long_form(role, {"name": name, **(entry.model_extra or {})}, models)
        varied = {key for key, value in keys.items() if len(sweep(value)) > 1}
        for choice in sweep(keys):
            recipe, traits = _recipe(role, _with_best_of(choice, rank_by) if role == "provider" else choice, folder)
            plugin = Plugin.of(recipe, traits, servers or own_servers)
            if entry.label:
                swept = {key: value for key, value in choice.items() if key in varied}
                plugin = plugin.relabelled(label(entry.label, swept))
            yield plugin


def _with_best_of(choice: Options, rank_by: str) -> Options:
    """`choice`, with its keys `best_of` and `best_by` as a wrapper around it."""
    inner = dict(choice)
    if isinstance(inner.get("provider"), dict):
        inner["provider"] = _with_best_of(inner["provider"], rank_by)
    if "best_by" in inner and "best_of" not in inner:
        raise InputError("best_by needs best_of", subject="best_by")
    count = checks.whole("best_of", inner.pop("best_of", 1))
    measure = inner.pop("best_by", choosing_measure(rank_by))
    if count == 1:
        return inner
    return {"name": "best-of", "provider": inner, "n": count} | ({} if measure == "merit" else {"score": measure})


def _long_form(role: Role, given: object, models: list[str] | None) -> tuple[Options, list[str]]:
    """`given` with each option under its key, and apart from it the servers, which share calls and are not swept."""
    keys = {"name": given} if isinstance(given, str) else given
    if not isinstance(keys, dict) or not isinstance(keys.get("name"), str):
        raise InputError("the option 'provider' must be a name, or keys with a name among them", subject="provider")
    spec = REGISTRIES[role].parse(keys["name"])
    kind = spec.name
    if kind not in REGISTRIES[role].built_in:
        return keys, []

    keys = _with_typed_options(role, spec, keys)
    if models and kind == "llm":
        keys["model"] = _replace_models(keys.get("model"), models)
    if isinstance(keys.get("prompts"), dict):
        raise InputError("the option 'prompts' must name a file", subject="prompts")
    servers = [server for server in sweep(keys.pop("base_url", None)) if server is not None]
    if not all(isinstance(server, str) and server for server in servers):
        raise InputError("the option 'base_url' must be an address or a list of them", subject="base_url")
    if "provider" not in keys:
        return keys, servers

    keys["provider"], inner_servers = _inner_long_form(role, keys["provider"], models)
    if servers and inner_servers:
        raise InputError(f"the option base_url of {role} {kind} is given twice")
    return keys, servers or inner_servers


def _inner_long_form(role: Role, given: object, models: list[str] | None) -> tuple[object, list[str]]:
    """As `_long_form`, for what a wrapper wraps, which may be a list."""
    if not isinstance(given, list):
        return _long_form(role, given, models)
    items = [_inner_long_form(role, item, models) for item in given]
    if len({frozenset(servers) for _, servers in items}) > 1:
        raise InputError("the providers in one list must have the same base_url; give each an entry of its own")
    servers = items[0][1] if items else []
    return [keys for keys, _ in items], servers


def _with_typed_options(role: Role, spec: Spec, keys: Options) -> Options:
    """`keys`, with what is typed into `spec`, the name of a built-in plug-in, moved to keys of its own."""
    first = REGISTRIES[role].parameters(spec.name)[:1]
    name = spec.head
    typed: Options = {}
    if spec.inner is not None:
        typed["provider"] = _as_keys(spec.inner)
    elif spec.argument and first == ["model"]:
        name = spec.name
        typed["model"] = spec.argument

    given = [*keys, *spec.options]
    if spec.inner is not None or spec.argument:
        given += first
    if twice := [key for key in given if given.count(key) > 1]:
        raise InputError(f"the option {twice[0]} of {role} {spec.name} is given twice")
    return {**keys, **typed, **spec.options, "name": name}


def _as_keys(spec: Spec) -> Options:
    keys: Options = {"name": spec.head, **spec.options}
    if spec.inner is not None:
        keys["provider"] = _as_keys(spec.inner)
    return keys


def _replace_models(listed: object, models: list[str]) -> list[object]:
    """`models`, each with the family and size that the settings have `listed` for it."""
    described = {model["name"]: model for model in sweep(listed) if isinstance(model, dict) and "name" in model}
    return [described.get(model, model) for model in models]


def _recipe(role: Role, choice: Options, folder: Path) -> tuple[Recipe, Factors]:
    """The recipe, and the family and size of its model."""
    options = dict(choice)
    recipe = Recipe(role, options.pop("name"), options, (str(Path.cwd()), str(folder.resolve())))
    traits: Factors = {}
    if not recipe.built_in:
        return recipe, traits
    if "provider" in options:
        inner, traits = _recipe(role, options.pop("provider"), folder)
        recipe = dataclasses.replace(recipe, inner=inner)
    if isinstance(options.get("model"), dict):
        traits = Document(options["model"], "model").validate(ModelEntry).model_dump()
        options["model"] = traits.pop("name")
    if isinstance(options.get("source"), str) and is_file(folder / options["source"]):
        options["source"] = (folder / options["source"]).resolve()
    if isinstance(options.get("prompts"), str):
        options["prompts"] = checks.path("prompts", beside(folder, options["prompts"])).resolve()
    return recipe, traits
