"""A study's providers and planners, as recipes that any process can follow."""

import ast
import dataclasses
import inspect
import json
import pkgutil
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from gridabs import planners, providers
from gridabs.chat import Chat
from gridabs.documents import Document
from gridabs.errors import GridAbsError, InputError
from gridabs.evaluation.playing import as_planner
from gridabs.mdp import MDP
from gridabs.planners.base import CompiledPlanner
from gridabs.plugins import split_argument
from gridabs.privacy import redact, secrets
from gridabs.providers.registry import registry as provider_registry
from gridabs.study.keys import digest
from gridabs.study.settings import ModelEntry, PluginEntry, sweep

# The lanes that are not a server's URL.
CORES, INTERPRETER, DEFAULT_SERVER = "the cores", "the interpreter", "the default server"

_REGISTRIES = {"provider": provider_registry, "planner": planners.registry}


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """How to make a plug-in. It has no repr, since its options may hold a password."""

    role: str  # provider or planner
    name: str
    options: dict[str, Any]
    folders: tuple[str, ...] = ()  # where the user's modules may be
    inner: "Recipe | None" = None  # the option `provider`
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __hash__(self) -> int:
        return hash(self.token)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.token == other.token

    @property
    def built_in(self) -> bool:
        return self.name.partition(":")[0] in _REGISTRIES[self.role].built_in

    def hide(self, data: Any) -> Any:
        """Text or JSON-able data, redacted, and without the secrets among the options."""
        return redact(data, [secret for layer in self.layers() for _, secret in secrets(layer.options)])

    def layers(self) -> list["Recipe"]:
        """Outermost first."""
        return [self, *(self.inner.layers() if self.inner else ())]


@lru_cache(maxsize=256)
def make(recipe: Recipe, server: str | None = None) -> Any:
    """The plug-in, with `server` as the innermost one's base_url."""
    sys.path += [folder for folder in recipe.folders if folder not in sys.path]
    extra = {"provider": make(recipe.inner, server)} if recipe.inner else {"base_url": server} if server else {}
    try:
        return _REGISTRIES[recipe.role].create(recipe.name, **recipe.options | extra)
    except GridAbsError:
        raise
    except Exception as error:
        raise InputError(recipe.hide(f"{recipe.role} {recipe.name} raised {type(error).__name__}: {error}")) from None


@dataclass(frozen=True, eq=False, repr=False)
class Plugin:
    label: str
    recipe: Recipe
    key: str = ""  # of all that can change a result
    seed: str = ""  # of what it is, apart from wrappers, the wording of its code and the patience of its calls
    lanes: tuple[str, ...] = (INTERPRETER,)
    model: str | None = None  # the LLM that it asks
    cost: float = 1.0  # simulations a move, where it has such a budget
    precious: bool = False  # whether each result is worth a commit of its own
    factors: dict[str, Any] = field(default_factory=dict)

    @property
    def unkeyed(self) -> object:
        """What tells it from another with its seed, though no key holds it: its servers, or its secrets."""
        core = self.recipe.layers()[-1]
        return set(self.lanes) if core.built_in else core.options

    def prompt(self, mdp: MDP) -> str | None:
        """What its LLM is asked about `mdp`."""
        asker = make(self.recipe.layers()[-1], server_of(self.lanes[0]))
        with suppress(GridAbsError):  # a map that cannot be described fails each sample, with the reason
            return asker.prompt.render(mdp) if isinstance(asker, providers.LLM) else None
        return None


def server_of(lane: str) -> str | None:
    return None if lane in (CORES, INTERPRETER, DEFAULT_SERVER) else lane


def label(name: str, options: Mapping[str, Any]) -> str:
    return ", ".join([redact(name), *(f"{key} {_text(value)}" for key, value in redact(options).items())])


def load_plugins(
    role: str, entry: PluginEntry, folder: Path, models: list[str] | None, servers: list[str] | None
) -> Iterator[Plugin]:
    """Each provider or planner that `entry` sweeps. `models` and `servers` override those that it names."""
    for name in entry.name:
        spec, own_servers = _normalised(role, {"name": name, **(entry.model_extra or {})}, models)
        varied = {key for key, value in spec.items() if len(sweep(value)) > 1}
        for choice in sweep(spec):
            recipe, traits = _recipe(role, choice, folder)
            plugin = _plugin(recipe, traits, servers or own_servers)
            if entry.label:
                swept = {key: value for key, value in choice.items() if key in varied}
                plugin = dataclasses.replace(plugin, label=label(entry.label, swept))
                plugin.factors.update({"model": plugin.label} if role == "provider" and not plugin.model else {})
            yield plugin


def _normalised(role: str, given: Any, models: list[str] | None) -> tuple[Any, list[str]]:
    """`given` in its long form, and apart from it the servers, which share the calls instead of being swept."""
    if isinstance(given, list):
        items = [_normalised(role, item, models) for item in given]
        if len({frozenset(servers) for _, servers in items}) > 1:
            raise InputError("the providers in one list must have the same base_url; give each an entry of its own")
        return [spec for spec, _ in items], items[0][1] if items else []
    spec = {"name": given} if isinstance(given, str) else given
    if not isinstance(spec, dict) or not isinstance(spec.get("name"), str):
        raise InputError("the option 'provider' must be a name, or keys with a name among them")
    name, _, argument = spec["name"].partition(":")
    if name not in _REGISTRIES[role].built_in:
        return spec, []
    parameters = inspect.signature(pkgutil.resolve_name(_REGISTRIES[role].built_in[name])).parameters
    value, typed = split_argument(argument)
    given_by_name = [*typed, *list(parameters)[: bool(value)]]
    if twice := [key for key in given_by_name if key in spec or given_by_name.count(key) > 1]:
        raise InputError(f"the option {twice[0]} of {role} {name} is given twice")
    if value and "provider" in parameters:  # options that a wrapper does not take are for the provider inside
        inner = {key: typed.pop(key) for key in list(typed) if key not in parameters}
        value, typed = "", {"provider": {"name": value, **inner}, **typed}
    elif value and "model" in parameters:
        value, typed = "", {"model": value, **typed}
    spec = spec | typed | {"name": f"{name}:{value}" if value else name}
    if models and name == "llm":
        described = {
            model["name"]: model for model in sweep(spec.get("model")) if isinstance(model, dict) and "name" in model
        }
        spec["model"] = [described.get(model, model) for model in models]
    if isinstance(spec.get("prompts"), dict):
        raise InputError("the option 'prompts' must name a file")
    servers = [server for server in sweep(spec.pop("base_url", None)) if server is not None]
    if not all(isinstance(server, str) and server for server in servers):
        raise InputError("the option 'base_url' must be an address or a list of them")
    if "provider" in spec:
        spec["provider"], inner_servers = _normalised(role, spec["provider"], models)
        if servers and inner_servers:
            raise InputError(f"the option base_url of {role} {name} is given twice")
        servers = servers or inner_servers
    return spec, servers


def _recipe(role: str, choice: dict[str, Any], folder: Path) -> tuple[Recipe, dict[str, Any]]:
    """The recipe, and the family and size of its model."""
    options = dict(choice)
    recipe = Recipe(role, options.pop("name"), options, (str(Path.cwd()), str(folder.resolve())))
    traits: dict[str, Any] = {}
    if recipe.built_in:
        if "provider" in options:
            inner, traits = _recipe(role, options.pop("provider"), folder)
            recipe = dataclasses.replace(recipe, inner=inner)
        if isinstance(options.get("model"), dict):
            traits = Document(options["model"], "model").validate(ModelEntry).model_dump()
            options["model"] = traits.pop("name")
        if isinstance(options.get("prompts"), str):
            options["prompts"] = (folder / Path(options["prompts"]).expanduser()).resolve()
    return recipe, traits


def _plugin(recipe: Recipe, traits: dict[str, Any], servers: list[str]) -> Plugin:
    core = recipe.layers()[-1]
    asks = core.built_in and "model" in core.options
    lanes = tuple(servers or [DEFAULT_SERVER]) if asks else (INTERPRETER,)
    # Making it for each server checks their addresses.
    layers = [{layer: make(layer, server_of(lane)) for layer in recipe.layers()} for lane in lanes][0]  # noqa: RUF015
    made, model = layers[recipe], core.options["model"] if asks else None
    compiled = recipe.role == "planner" and isinstance(as_planner(made), CompiledPlanner)
    essence = [_essence(layer, found) for layer, found in layers.items()]
    details = [_details(layer, found) for layer, found in layers.items()]
    budget = getattr(made, "simulations", recipe.options.get("simulations"))
    budget = budget if isinstance(budget, int) else None
    if recipe.role == "planner":
        factors: dict[str, Any] = {
            "kind": recipe.name.partition(":")[0] if recipe.built_in else recipe.name,
            "budget": budget,
        }
        options = {key: value for key, value in recipe.hide(recipe.options).items() if key != "simulations"}
        factors |= {f"planner_{key}": v if isinstance(v, int | float) else _text(v) for key, v in options.items()}
        name = label(recipe.name, recipe.options)
    else:
        name, factors = _provider_factors(recipe, layers[core], traits)
    return Plugin(
        name,
        recipe,
        key=digest(essence, details),
        seed=digest(essence[-1]),
        lanes=(CORES,) if compiled else lanes,
        model=model,
        cost=budget or 100,
        precious=asks or not core.built_in,
        factors=traits | factors,
    )


def _provider_factors(recipe: Recipe, asker: Any, traits: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A provider's label, and the columns by which it is compared with others."""
    *wrappers, core = recipe.layers()
    prefix = "".join(f"{label(wrapper.name, wrapper.options)}: " for wrapper in wrappers)
    if not isinstance(asker, providers.LLM):
        name = prefix + label(core.name, core.options)
        return name, {"model": name}
    parts = part_names(asker.composition)
    prompt = "/".join(parts.values()) if asker.prompt.number is None else str(asker.prompt.number)
    others = {key: _text(value) for key, value in core.options.items() if key not in ("model", "prompt", "timeout")}
    # A checker's work is credited to neither the model nor its family.
    aids = f" (feedback {asker.feedback})" if asker.feedback else ""
    plain = {"model": asker.chat.name, "family": traits.get("family")}
    names = {key: f"{prefix}{name}{aids}" for key, name in plain.items() if name}
    shown = {key: value for key, value in others.items() if key != "feedback" or not aids}
    return label(names["model"], {"prompt": prompt} | shown), names | {"prompt": prompt} | parts | others


def part_names(composition: Any) -> dict[str, str]:
    return {
        "instruction": composition.instruction,
        "necessary_context": composition.necessary_context,
        "background": "+".join(composition.background_contexts or ()) or "none",
        "representation": composition.representation_key,
        "output": composition.output,
    }


def _essence(recipe: Recipe, made: Any) -> Any:
    """What a plug-in is. For the built-in ones that includes their defaults, so spelling one out changes nothing."""
    if recipe.built_in and isinstance(made, providers.LLM):
        return made.describe()
    if recipe.built_in and dataclasses.is_dataclass(made):
        fields = {field.name: getattr(made, field.name) for field in dataclasses.fields(made)}
        with suppress(TypeError):
            return [recipe.name.partition(":")[0], json.loads(json.dumps(fields))]
    # A token may be a credential or a piece of text, so it counts. Unlike a password, no digest gives one away.
    tokens = sorted(secret for key, secret in secrets(recipe.options) if key.lower().endswith("token"))
    return [redact(recipe.name), redact(json.loads(json.dumps(recipe.options, default=str))), tokens]


def _details(recipe: Recipe, made: Any) -> Any:
    """What else can change a result: a chat's patience, or the code of the user's module, comments apart."""
    if recipe.built_in:
        chat = getattr(made, "chat", None)
        return [chat.attempts, chat.timeout] if isinstance(chat, Chat) else None
    with suppress(TypeError, OSError, SyntaxError):  # compiled code has no source
        module = inspect.getmodule(made.func if isinstance(made, partial) else made)
        if module and not module.__name__.startswith("gridabs."):
            return ast.unparse(ast.parse(inspect.getsource(module)))
    return None


def _text(value: object) -> str:
    if isinstance(value, Path):
        return value.name
    if isinstance(value, dict):
        return (
            str(value["name"]) if value.keys() <= {"name", "family", "size"} and "name" in value else json.dumps(value)
        )
    return value if isinstance(value, str) else json.dumps(value)
