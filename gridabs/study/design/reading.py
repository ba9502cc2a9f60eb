"""From settings to a plan. Every fault is found here, before any work starts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from gridabs._util import checks
from gridabs._util.documents import Document
from gridabs._util.threads import checked_concurrency
from gridabs.errors import InputError, LimitError
from gridabs.study.design.entries import load_plugins
from gridabs.study.design.maps import Map, load_maps
from gridabs.study.design.objects import as_written
from gridabs.study.design.plans import Plan
from gridabs.study.design.plugins import Plugin
from gridabs.study.design.settings import MAX_SWEEP, Settings
from gridabs.study.design.thesis import translated

Item = TypeVar("Item", Map, Plugin)


def plan(
    settings: str | Path | Mapping[str, Any],
    *,
    models: Sequence[str] | None = None,
    servers: Sequence[str] | None = None,
    concurrency: int | None = None,
) -> Plan:
    """Check the settings of a study, and spell out what they sweep.

    Args:
        settings: A YAML file, the thesis's config.yml, or a mapping with the same keys, which may hold paths,
            `GridMap`s, and functions that can be imported.
        models: Models to ask in place of the `model` of the `llm` providers.
        servers: Servers to call in place of every `base_url`.
        concurrency: The calls at once to each server, in place of what the settings say.

    Returns:
        What `run` and `estimate` take.

    Examples:
        >>> plan({"maps": "GridAbs-3x3-perfect", "providers": ["exact", "random"], "samples": 5})
        Maps: 1. Providers: 2. Samples: 10. Planner settings: 2.
    """
    if isinstance(settings, str | Path):
        document = Document.read(checks.path("settings", settings))
    else:
        document = Document(as_written(settings))
    if isinstance(document.data, dict) and "game" in document.data and "maps" not in document.data:
        document = translated(document)
    return plan_of(document, _listed("models", models), _listed("servers", servers), checked_concurrency(concurrency))


def plan_of(
    document: Document,
    models: list[str] | None = None,
    servers: list[str] | None = None,
    concurrency: int | None = None,
) -> Plan:
    """As `plan`, for settings that have been read."""
    settings = document.validate(Settings)
    plugins = partial(load_plugins, folder=document.folder, servers=servers, rank_by=settings.rank_by)
    maps = _load(
        document, "maps", settings.maps, partial(load_maps, folder=document.folder, max_steps=settings.max_steps)
    )
    providers = _load(document, "providers", settings.providers, partial(plugins, "provider", models=models))
    planners = _load(document, "planners", settings.planners, partial(plugins, "planner", models=None))
    learners = _load(document, "learners", settings.learners, partial(plugins, "learner", models=None))
    providers, planners = (
        [own.at_concurrency(concurrency, settings.concurrency) for own in listed] for listed in (providers, planners)
    )
    if models and not any(provider.has_servers for provider in providers):
        raise InputError(f"{document.name} has no llm provider whose models could be replaced")
    if models:  # so that the report shows the settings that were run
        settings = settings.model_copy(
            update={"providers": [entry.with_models(models) for entry in settings.providers]}
        )
    return Plan.of(settings, maps, providers, _distinct(planners), _distinct(learners))


def _distinct(plugins: list[Plugin]) -> list[Plugin]:
    """One that is spelt in two ways counts once."""
    return list({plugin.key: plugin for plugin in plugins}.values())


def _load(document: Document, key: str, entries: Sequence[Any], load: Callable[[Any], Iterable[Item]]) -> list[Item]:
    """What the `entries` under `key` sweep. One that is listed twice counts once."""
    found: dict[str, Item] = {}
    seeded: dict[str, Plugin] = {}
    for index, entry in enumerate(entries):
        with document.at(key, index):
            for item in load(entry):
                if isinstance(item, Plugin):
                    _refuse_shared_results(seeded.setdefault(item.seed, item), item)
                first = found.setdefault(item.label, item)
                if first.key != item.key or getattr(first, "max_steps", 0) != getattr(item, "max_steps", 0):
                    raise InputError(f"two different {key} would both be called {item.label}; give each its own label")
                if len(found) > MAX_SWEEP:
                    raise LimitError(f"there are more {key} than the limit of {MAX_SWEEP:,}")
    return list(found.values())


def _refuse_shared_results(one: Plugin, other: Plugin) -> None:
    """Both have one seed."""
    if one.unkeyed != other.unkeyed:
        raise InputError(
            f"{one.label} and {other.label} would share their results, which depend on neither servers "
            "nor secrets. To share calls, give both one list as base_url; to compare, give each model "
            "its own name (`ollama cp`), or run two studies"
        )


def _listed(kind: str, names: Sequence[str] | None) -> list[str] | None:
    if names is None:
        return None
    if isinstance(names, str):
        return [names]
    return [checks.instance(kind, name, str) for name in checks.listed(kind, names)] or None
