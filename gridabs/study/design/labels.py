"""What the tables call a map, a provider or a planner, and the factors by which they compare it with others."""

import json
from collections.abc import Mapping
from pathlib import Path

from gridabs._util.secrets import redact
from gridabs._util.text import printable
from gridabs.providers.llm import LLM, Composition
from gridabs.study.design.recipes import DELIVERY_OPTIONS, Recipe
from gridabs.study.rows import Factors


def label(name: str, options: Mapping[str, object]) -> str:
    """Such as `mcts, simulations 64`, with no secret."""
    words = [f"{key} {_text(value)}" for key, value in redact(options).items() if key not in DELIVERY_OPTIONS]
    return printable(", ".join([redact(name), *words]))


def planner_factors(recipe: Recipe, budget: int | None) -> Factors:
    """A planner's or a learner's kind, its simulations a move, and its other options."""
    factors: Factors = {"kind": recipe.spec.name if recipe.built_in else recipe.name, "budget": budget}
    for key, value in recipe.hide(recipe.options).items():
        if key not in ("simulations", *DELIVERY_OPTIONS):
            factors[f"{recipe.role}_{key}"] = value if isinstance(value, int | float) else _text(value)
    return factors


def provider_label_and_factors(recipe: Recipe, innermost: object, family: object) -> tuple[str, Factors]:
    """A provider's label and factors. `innermost` is what the recipe's last layer makes, and `family` its model's."""
    *wrappers, core = recipe.layers
    prefix = "".join(f"{label(wrapper.name, wrapper.options)}: " for wrapper in wrappers)
    if not isinstance(innermost, LLM):
        name = prefix + label(core.name, core.options)
        return name, {"model": name}

    parts = part_names(innermost.composition)
    number = innermost.prompt.number
    prompt = "/".join(parts.values()) if number is None else str(number)
    hidden = recipe.hide(core.options)
    given = {
        key: value for key, value in hidden.items() if key not in ("model", "prompt", "timeout", *DELIVERY_OPTIONS)
    }
    options = {key: _text(value) for key, value in given.items()}
    shown = {"prompt": prompt, **given}
    suffix = f" ({', '.join(innermost.aids)})" if innermost.aids else ""
    if innermost.feedback:
        shown.pop("feedback", None)
    if isinstance(shown.get("examples"), int):
        del shown["examples"]

    # A checker's work is credited to neither the model nor its family.
    model = f"{prefix}{innermost.chat.name}{suffix}"
    factors: Factors = {"model": model}
    if family:
        factors["family"] = f"{prefix}{family}{suffix}"
    return label(model, shown), {**factors, "prompt": prompt, **parts, **options}


def part_names(parts: Composition) -> dict[str, str]:
    """The factors of a prompt."""
    return {
        "instruction": parts.instruction,
        "necessary_context": parts.necessary_context,
        "background": "+".join(parts.background_contexts or ()) or "none",
        "representation": parts.representation_key,
        "output": parts.output,
    }


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Path):
        return value.name
    if isinstance(value, dict) and "name" in value and value.keys() <= {"name", "family", "size"}:
        return str(value["name"])
    return json.dumps(value)
