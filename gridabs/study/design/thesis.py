"""The settings file of Dennis Lentschig's thesis, config.yml, in the terms of a study."""

import hashlib
import json
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from gridabs._util.documents import Document, Strict
from gridabs.providers.llm import Composition, Prompt
from gridabs.sources import load
from gridabs.sources.grid.catalog import LAYOUTS
from gridabs.study.design.settings import Count, Several
from gridabs.study.rows import Factors

NUMBERED_PROMPTS = 12
MODELS: list[Factors] = [
    {"name": f"{name}:{size}b", "family": family, "size": size}
    for name, family, sizes in (
        ("deepseek-r1", "deepseek-r1", (7, 8, 14, 32, 70)),
        ("llama3.1", "llama", (8, 70)),
        ("llama3.3", "llama", (70,)),
    )
    for size in sizes
]


class Search(Strict):
    """The section `mcts_variables`."""

    simulation_limit: Several[Count] = Field(default=[8, 16, 32, 64, 128, 256, 512])
    simulation_depth: Several[Count] = Field(default=[8, 16, 32, 64, 128])
    runs: Count = 150
    c: Annotated[float, Field(ge=0)] = 1.4
    gamma: Annotated[float, Field(ge=0, le=1)] = 0.85
    debug: bool = False


class Parts(Strict):
    """An item of `llm.compositions`."""

    instruction: str
    necessary_context: str
    background_contexts: Several[str] | None = None
    representation_key: str
    output: str

    def composition(self) -> Composition:
        """The same parts, as a prompt takes them."""
        return Composition.model_validate(self.model_dump() | {"background_contexts": self.background_contexts or []})


class Asking(Strict):
    """The section `llm`."""

    tries: Count = 20
    compositions: list[Parts] = Field(default=[])


class Config(Strict):
    """The whole file."""

    game: Several[str]
    mcts_variables: Search = Search()
    llm: Asking = Asking()


DEFAULT_CONFIG = {"game": [layout.replace(" ", "\n") for layout in LAYOUTS.values()]}


def translated(document: Document) -> Document:
    """The study that the thesis's config.yml describes. It names no models, so these are the thesis's eight."""
    config = document.validate(Config)
    search = config.mcts_variables
    maps = []
    for index, layout in enumerate(config.game):
        with document.at("game", index):
            load(layout.splitlines())
        maps.append(_map_entry(layout, search.gamma))

    asking: dict[str, Any] = {"name": "llm", "model": MODELS, "prompt": [], "answer_format": "free", "restate": True}
    library = None
    if (document.folder / "config_prompts.yml").is_file():
        asking["prompts"] = "config_prompts.yml"
        library = document.folder / "config_prompts.yml"
    for index, parts in enumerate(config.llm.compositions):
        given = parts.model_dump() | {"background_contexts": parts.background_contexts or []}
        with document.at("llm", "compositions", index):
            composition = Prompt(given, library).composition
        if index < NUMBERED_PROMPTS and composition == Prompt(index).composition:
            asking["prompt"].append(index)
        else:  # in a second list, the contexts are one value and no sweep
            asking["prompt"].append(given | {"background_contexts": [given["background_contexts"]]})

    settings = {
        "maps": maps,
        "providers": [asking] if asking["prompt"] else [],
        "samples": config.llm.tries,
        "planners": [
            {"name": "mcts", "simulations": search.simulation_limit, "depth": search.simulation_depth, "c": search.c}
        ],
        "episodes": search.runs,
        "rank_by": "composite",
    }
    return replace(document, data=settings, root=None)


def folder_name(layout: str) -> str:
    """What the thesis calls a map in its outputs, such as map_3x3_36a9049c34."""
    rows = _rows(layout)
    text = json.dumps([list(row) for row in rows], separators=(",", ":"))
    return f"map_{len(rows)}x{len(rows[0])}_{hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()[:10]}"


def _map_entry(layout: str, gamma: float) -> dict[str, object]:
    rows = _rows(layout)
    rules = {"gamma": gamma, "max_steps": 2 * len(rows) + 2}
    for name, own in LAYOUTS.items():
        if own.split() == rows:
            return {"source": name, "label": name, **rules}
    return {"layout": layout, "label": folder_name(layout), **rules}


def _rows(layout: str) -> list[str]:
    return ["".join(line.split()) for line in layout.splitlines() if line.strip()]
