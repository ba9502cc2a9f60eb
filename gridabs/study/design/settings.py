"""The settings of a study, and the sweeps that their lists stand for."""

import math
import os
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue

from gridabs._util.documents import Strict
from gridabs._util.json_data import Json
from gridabs._util.secrets import redact
from gridabs._util.threads import MAX_CONCURRENCY
from gridabs.errors import InputError, LimitError
from gridabs.evaluation.jobs import MAX_SAMPLES
from gridabs.learners.runs import MAX_RUNS
from gridabs.planners.playing import MAX_EPISODES
from gridabs.study.choosing import RankBy

T = TypeVar("T")
MAX_SWEEP = 20_000

Several = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
"""A list, or a lone value that stands for a list of one."""

Count = Annotated[int, Field(ge=1, le=2**31 - 1)]


class Entry(Strict):
    """An item of `maps`, `providers` or `planners`. Its other keys are options, checked by whatever takes them."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]

    label: str | None = None


class MapEntry(Entry):
    """An item of `maps`."""

    source: Several[str] = Field(default=[])
    layout: Several[str] = Field(default=[])


class PluginEntry(Entry):
    """An item of `providers`, `planners` or `learners`."""

    name: Several[str] = Field(min_length=1)

    def with_models(self, models: list[str]) -> "PluginEntry":
        """With `models` in place of its own, if it is the `llm` provider."""
        return self.model_copy(update={"model": models}) if self.name == ["llm"] else self


class ModelEntry(Strict):
    """A language model, with what the report plots it by."""

    name: str
    family: str | None = None
    size: float | None = Field(None, gt=0, description="in billions of parameters")


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class Settings(Strict):
    """A settings file. docs/reference/studies.md explains its keys."""

    maps: Several[Annotated[MapEntry, _short_for("source")]] = Field(min_length=1)
    providers: Several[Annotated[PluginEntry, _short_for("name")]] = Field(default=[])
    samples: int = Field(1, ge=1, le=MAX_SAMPLES)
    planners: Several[Annotated[PluginEntry, _short_for("name")]] = Field(
        default=[PluginEntry.model_validate({"name": ["mcts", "graph"]})]
    )
    episodes: int = Field(150, ge=1, le=MAX_EPISODES)
    learners: Several[Annotated[PluginEntry, _short_for("name")]] = Field(default=[])
    runs: int = Field(11, ge=1, le=MAX_RUNS)
    max_steps: Count | None = None
    concurrency: int | None = Field(None, ge=1, le=MAX_CONCURRENCY)
    rank_by: RankBy = "merit"
    play: Literal["best", "all"] = "best"
    seed: int = Field(0, ge=0, lt=2**64)

    def public(self) -> dict[str, Json]:
        """As JSON-able data, without secrets."""
        data = self.model_dump(exclude_none=True)
        for key in ("maps", "providers", "planners", "learners"):
            data[key] = [{name: value for name, value in entry.items() if value != []} for entry in data[key]]
        return dict(redact(data))


def sweep(value: Any) -> list[Any]:
    """Every value that `value` stands for: a list is its items, and a mapping the product of its values.

    A list inside a list is one value.
    """
    if isinstance(value, list):
        choices = [[item] if isinstance(item, list) else sweep(item) for item in value]
        _check_size(sum(map(len, choices)))
        return [choice for items in choices for choice in items]
    if isinstance(value, dict):
        choices = [sweep(item) for item in value.values()]
        for key, items in zip(value, choices, strict=True):
            if not items:
                raise InputError(
                    f"the list of {key!r} is empty, so it sweeps nothing; an empty list as a value is [[]]"
                )
        _check_size(math.prod(map(len, choices)))
        return [dict(zip(value, chosen, strict=True)) for chosen in product(*choices)]
    return [value]


def beside(folder: Path, name: str) -> Path:
    """The file `name`, for settings in `folder`. A `~` that names no user stays, where pathlib would raise."""
    return folder / os.path.expanduser(name)  # noqa: PTH111


def _check_size(size: int) -> None:
    if size > MAX_SWEEP:
        raise LimitError(f"this sweeps {size:,} combinations, more than the limit of {MAX_SWEEP:,}")
