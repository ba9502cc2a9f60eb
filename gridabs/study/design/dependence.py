"""What a plug-in's results depend on, in the two parts that a study's seeds and keys are made from."""

import dataclasses
import inspect
import json
import sys
from collections.abc import Iterable
from functools import partial

from gridabs._util.json_data import Json, to_json
from gridabs._util.secrets import find_secrets, redact
from gridabs.plugins import Description, description_of
from gridabs.study.design.compiled_code import compiled_code_of
from gridabs.study.design.recipes import DELIVERY_OPTIONS, Recipe, make
from gridabs.study.design.user_code import code_of, imported_code
from gridabs.study.keys import digest

# Stores file these under their options as written. Another rule would give them other keys and seeds.
_KEYED_AS_WRITTEN = ("repaired", "rap", "cot")


def key_of(recipe: Recipe, server: str | None) -> str:
    """A digest of all that can change a result of `recipe`, as this process makes it."""
    layers = {layer: make(layer, server) for layer in recipe.layers}
    essences = [essence(layer, plugin) for layer, plugin in layers.items()]
    return digest(essences, [_details(layer, plugin) for layer, plugin in layers.items()])


def essence(recipe: Recipe, plugin: object) -> Json:
    """What a plug-in is, which its seeds follow from. A built-in one's includes its defaults."""
    if recipe.built_in and recipe.spec.name not in _KEYED_AS_WRITTEN:
        return description_of(plugin).settings
    options = json.loads(
        json.dumps(_without_delivery(recipe.options.items()) if recipe.built_in else recipe.options, default=str)
    )
    # What may be a credential may as well be a piece of text, so it counts. No digest gives away a long random key.
    doubtful = sorted(secret.value for secret in find_secrets(recipe.options) if not secret.is_sure)
    return [redact(recipe.name), redact(options), doubtful]


def _without_delivery(items: Iterable[tuple[str, object]]) -> dict[str, object]:
    return {key: value for key, value in items if key not in DELIVERY_OPTIONS}


def _details(recipe: Recipe, plugin: object) -> Json:
    """What else can change a result: the patience of its calls, or the user's code and what that says of itself."""
    description = description_of(plugin)
    if recipe.built_in:
        return description.patience
    function = plugin.func if isinstance(plugin, partial) else plugin
    code = code_of(inspect.getmodule(function))
    named_code = code_of(sys.modules.get(recipe.module))
    further: dict[str, object] = {}
    if named_code != code:  # that module may have made it of parts from elsewhere
        further["named"] = named_code
    if imported := imported_code(recipe.module):
        further["imported"] = imported
    if named_code is None and (compiled := compiled_code_of(plugin)):
        further["compiled"] = compiled
    if description != Description():
        further["description"] = dataclasses.asdict(description, dict_factory=_without_delivery)
    if not further:
        return code
    return [code, json.loads(to_json(further))]
