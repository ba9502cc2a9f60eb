"""The answers that the thesis published, as a study that needs no model."""

import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pydantic

from gridabs._util import checks
from gridabs._util.documents import Document
from gridabs.abstraction import Abstraction
from gridabs.errors import Cause, InputError, LimitError, ProviderError, Record
from gridabs.mdp import MDP
from gridabs.providers.llm import Prompt
from gridabs.scores import published_similarity
from gridabs.study.design import thesis
from gridabs.study.design.labels import part_names
from gridabs.study.design.plans import Plan, Series
from gridabs.study.design.plugins import Plugin
from gridabs.study.design.reading import plan_of
from gridabs.study.design.recipes import Recipe
from gridabs.study.keys import digest
from gridabs.study.rows import Factors

MAX_FILE_BYTES = 2**27

_FILE = re.compile(r"(\d+)_(.+)_out\.json")
# The thesis's files name these three without a tag.
_TAGGED = {"deepseek-r1": "deepseek-r1:7b", "llama3.1": "llama3.1:8b", "llama3.3": "llama3.3:70b"}


class _Answers(pydantic.BaseModel, strict=True):
    raw_responses: list[str | None]
    cleaned_responses: list[pydantic.JsonValue]
    scores: list[float | None]


def plan_import(folder: str | Path, *, episodes: int | None = None) -> Plan:
    """A plan that scores and plays the thesis's published answers.

    The maps and the planners are those of the repository's config.yml, or else the thesis's own.

    Args:
        folder: The thesis's repository, its `outputs`, or the `llm_scoring` in that.
        episodes: Episodes for each play, in place of the thesis's.

    Returns:
        What `run` and `estimate` take.
    """
    root = checks.path("folder", folder).resolve()
    places = [root / "outputs/llm_scoring", root / "llm_scoring", root]
    scoring = next((place for place in places if any(place.glob("map_*/*_out.json"))), None)
    if scoring is None:
        raise InputError(f"{folder} holds no answers; expected outputs/llm_scoring/map_SIZE_HASH/PROMPT_MODEL_out.json")
    configs = [path for place in scoring.parents[:2] if (path := place / "config.yml").is_file()]
    document = Document.read(configs[0]) if configs else Document(thesis.DEFAULT_CONFIG)
    config = document.validate(thesis.Config)
    settings = thesis.translated(dataclasses.replace(document, data=document.data | {"llm": {}})).data
    names = [thesis.folder_name(layout) for layout in config.game]
    files = sorted(scoring.glob("map_*/*_out.json"))
    present = {file.parent.name for file in files}
    if unknown := sorted(present - set(names)):
        source = document.name if configs else "the thesis; put the config.yml that lists it beside the outputs folder"
        raise InputError(f"{scoring / unknown[0]} is for a map that is not in {source}")

    entries = {name: entry for name, entry in zip(names, settings["maps"], strict=True) if name in present}
    settings["maps"] = list(entries.values())
    if episodes is not None:
        settings["episodes"] = episodes
    del settings["samples"]
    plan = plan_of(Document(settings))
    maps = dict(zip(entries, plan.maps, strict=True))

    providers: dict[tuple[str, int], Plugin] = {}
    series: dict[tuple[str, int, str], Series] = {}
    for file in files:
        model, prompt = _model_and_prompt(file)
        provider = providers.setdefault((model, prompt), _provider(model, prompt, config))
        map_ = maps[file.parent.name]
        answers = _answers(file)
        if (model, prompt, map_.label) in series:
            raise InputError(f"{file.parent} has two files for {provider.label}; remove one")
        key = digest(map_.key, provider.label, answers)
        series[model, prompt, map_.label] = Series(map_, provider, len(answers), key, key, answers=answers)
    order = sorted(providers, key=lambda pair: (re.sub(r"\d+", lambda digits: digits[0].zfill(9), pair[0]), pair[1]))
    listed = [series[at] for pair in order for map_ in plan.maps if (at := (*pair, map_.label)) in series]
    return dataclasses.replace(plan, providers=[providers[pair] for pair in order], series=listed, imported=True)


def published(mdp: MDP, rng: np.random.Generator, answer: Record) -> Abstraction:
    """The grouping that the thesis made of an answer, with its score as published and as worked out again."""
    try:
        again = published_similarity(mdp, answer["clusters"])
    except InputError as error:
        message = f"the published grouping is no partition: {error}"
        raise ProviderError(message, {"cause": "no partition"}, cause=Cause.NO_PARTITION) from None
    record = {"clusters": answer["clusters"], "published_score": answer["score"], "published_similarity": again}
    return Abstraction.from_clusters(answer["clusters"], mdp.n_states, record)


def _model_and_prompt(file: Path) -> tuple[str, int]:
    if not (found := _FILE.fullmatch(file.name)):
        raise InputError(f"{file} is not named PROMPT_MODEL_out.json")
    # Windows allows no colon in a file's name, so archivers put one of these in its place.
    model = re.sub(r"(_|%3A|\uf03a)(?=[\d.]+b$)", ":", found[2])
    return _TAGGED.get(model, model), int(found[1])


def _provider(model: str, prompt: int, config: thesis.Config) -> Plugin:
    factors: Factors = {"model": model, "prompt": str(prompt)}
    for known in thesis.MODELS:
        if known["name"] == model:
            factors["family"] = known["family"]
            factors["size"] = known["size"]
    if prompt < len(config.llm.compositions):
        factors |= part_names(config.llm.compositions[prompt].composition())
    elif prompt < thesis.NUMBERED_PROMPTS and not config.llm.compositions:
        factors |= part_names(Prompt(prompt).composition)
    return Plugin(f"{model}, prompt {prompt}", Recipe("provider", f"{__name__}:published", {}), factors=factors)


def _answers(file: Path) -> tuple[Record, ...]:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise LimitError(f"{file} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        found = _Answers.model_validate(json.loads(file.read_bytes()))
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{file}: {'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {error}") from None
    columns = (found.raw_responses, found.cleaned_responses, found.scores)
    if not len(found.raw_responses) == len(found.cleaned_responses) == len(found.scores):
        raise InputError(f"{file}: raw_responses, cleaned_responses and scores must be equally long")
    return tuple(
        {"reply": reply, "clusters": clusters, "score": score} for reply, clusters, score in zip(*columns, strict=True)
    )
