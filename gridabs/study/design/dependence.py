"""What a plug-in's results depend on, in the two parts that a study's seeds and keys are made from."""

import ast
import dataclasses
import inspect
import json
import sys
from functools import partial
from types import ModuleType

from gridabs._util.json_data import Json, to_json
from gridabs._util.secrets import find_secrets, redact
from gridabs.plugins import Description, description_of
from gridabs.study.design.recipes import REGISTRIES, Recipe

# Stores file these under their options as written. Another rule would give them other keys and seeds.
_KEYED_AS_WRITTEN = ("repaired", "rap", "cot")


def essence(recipe: Recipe, plugin: object) -> Json:
    """What a plug-in is, which its seeds follow from. A built-in one's includes its defaults."""
    if recipe.built_in and recipe.spec.name not in _KEYED_AS_WRITTEN:
        return description_of(plugin).settings
    options = json.loads(json.dumps(recipe.options, default=str))
    # A token may be a credential or a piece of text, so it counts. Unlike a password, no digest gives one away.
    tokens = sorted(secret for key, secret in find_secrets(recipe.options) if key.lower().endswith("token"))
    return [redact(recipe.name), redact(options), tokens]


def details(recipe: Recipe, plugin: object) -> Json:
    """What else can change a result: the patience of its calls, or the user's code and what that says of itself."""
    description = description_of(plugin)
    if recipe.built_in:
        return description.patience
    function = plugin.func if isinstance(plugin, partial) else plugin
    code = _code(inspect.getmodule(function))
    if description == Description():
        return code
    # The module that it was taken from may have made it of classes from elsewhere and functions of its own.
    module, _, _ = REGISTRIES[recipe.role].target_of(recipe.spec).partition(":")
    said = json.loads(to_json(dataclasses.asdict(description)))
    return [code, _code(sys.modules.get(module)), recipe.hide(said)]


def _code(module: ModuleType | None) -> str | None:
    """The code of a user's module, apart from comments and layout."""
    if module is None or module.__name__.startswith("gridabs."):
        return None
    try:
        return ast.unparse(ast.parse(inspect.getsource(module)))
    except (TypeError, OSError, SyntaxError):  # compiled code has no source
        return None
