"""The two kinds of work, as they run on a thread or on a cluster's worker."""

import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gridabs import chat
from gridabs.abstraction import Abstraction
from gridabs.errors import GridAbsError, InputError, ServerError
from gridabs.evaluation import play, score
from gridabs.mdp import MDP, once_per_model
from gridabs.providers import abstract
from gridabs.study.design import Series, Sweep
from gridabs.study.keys import grouping_key, seed_from, task_key
from gridabs.study.plugins import Plugin, make
from gridabs.study.store import StoreError, now, printable, to_json

Row: TypeAlias = dict[str, Any]

_scoring = threading.Lock()


class Journal:
    """The replies that a task need not ask for again, as JSON, and the way to the store for those that it uses."""

    def __init__(self, known: dict[str, str], keep: Callable[[str, str], None]) -> None:
        self.known, self._keep = known, keep
        self._kept: set[str] = set()

    def get(self, key: str) -> Any:
        if key not in self.known:
            return None
        if key not in self._kept:
            self._keep(key, self.known[key])
            self._kept.add(key)
        return json.loads(self.known[key])

    def put(self, key: str, reply: Any) -> None:
        self.known[key] = to_json(reply)
        self.get(key)


@dataclass(frozen=True, slots=True, repr=False)
class Task:
    """All that a worker needs, apart from the map. It has no repr, since Dask would log the plug-in's password."""

    plugin: Plugin
    map_key: str
    seed: int
    place: Row  # the columns that say which row of the store it fills
    arguments: Row = field(default_factory=dict)

    @classmethod
    def sample(cls, series: Series, number: int, retry: int) -> "Task":
        # A retry draws anew, since the same seed would fail in the same way.
        seed = seed_from(series.seed, number, retry)
        place = {"series": series.key, "number": number, "retry": retry}
        given = {"answer": series.answers[number]} if series.answers else {}
        return cls(series.provider, series.map.key, seed, place, given)

    @classmethod
    def play(cls, sweep: Sweep, grouping: str, abstraction: Abstraction | None) -> "Task":
        arguments = {"abstraction": abstraction, "episodes": sweep.episodes, "max_steps": sweep.map.max_steps}
        place = {"sweep": sweep.key, "grouping": grouping}
        return cls(sweep.planner, sweep.map.key, seed_from(sweep.seed, grouping), place, arguments)

    @property
    def is_sample(self) -> bool:
        return "series" in self.place

    @property
    def key(self) -> str:
        return task_key(*self.place.values())

    @property
    def cost(self) -> float:
        """A guess at the work in simulations, which weighs tasks in the estimate of the time left."""
        moves = 1 if self.is_sample else self.arguments["episodes"] * self.arguments["max_steps"]
        return float(moves * self.plugin.cost)


Outcome: TypeAlias = dict[str, Row] | GridAbsError
"""The new row of each table, the one that marks the task as done last; or an error that ends the run."""


def perform(
    task: Task, mdp: MDP, server: str | None, journal: Journal, progress: Callable[[int], object] | None = None
) -> Outcome:
    """Do `task`, and never raise."""
    started = time.perf_counter()
    try:
        made = make(task.plugin.recipe, server)
        with chat.journaling(journal):
            rows = _sample(task, mdp, made) if task.is_sample else _play(task, mdp, made, progress)
    except BaseException as error:
        kind = ServerError if isinstance(error, ServerError) else GridAbsError
        cause = "" if isinstance(error, GridAbsError) else f"{task.plugin.label} raised {type(error).__name__}: "
        return kind(task.plugin.recipe.hide(f"{cause}{error}"))
    stamp = {"seed": task.seed, "work_seconds": time.perf_counter() - started, "finished_at": now()}
    if answer := task.arguments.get("answer"):
        reply = to_json({"reply": answer["reply"]})
        row = {"task": task.key, "seed": task.seed, "request": "", "received_at": now(), "reply": reply}
        rows = {"replies": row} | rows
    rows["samples" if task.is_sample else "plays"] |= task.place | stamp
    return rows


def scored(map_key: str, mdp: MDP, abstraction: Abstraction) -> Row:
    """The row of `abstraction` in the table of groupings."""
    key = grouping_key(map_key, abstraction)
    with _scoring:
        known = _scores(mdp)
        if key not in known:
            known[key] = to_json(score(mdp, abstraction).to_dict())
    return {"key": key, "score": known[key], "labels": to_json(abstraction.labels)}


@once_per_model
def _scores(mdp: MDP) -> dict[str, str]:
    return {}


def _sample(task: Task, mdp: MDP, provider: Any) -> dict[str, Row]:
    try:
        found = provider(mdp, **task.arguments) if task.arguments else abstract(mdp, provider, seed=task.seed)
    except (ServerError, StoreError):
        raise
    except GridAbsError as error:
        record = to_json(task.plugin.recipe.hide(error.record))
        cause = _cause(error, "no partition" if " returned " in str(error) else "refused")
        return {"samples": {"cause": cause, "error": _message(task, error), "record": record}}
    grouping = scored(task.map_key, mdp, found)
    return {
        "groupings": grouping,
        "samples": {"grouping": grouping["key"], "record": to_json(task.plugin.recipe.hide(found.record))},
    }


def _play(task: Task, mdp: MDP, planner: Any, progress: Callable[[int], object] | None) -> dict[str, Row]:
    try:
        played = play(mdp, planner, **task.arguments, seed=task.seed, workers=1, progress=progress)
    except (ServerError, StoreError):
        raise
    except GridAbsError as error:
        refused = isinstance(error, InputError) and "chose an illegal action" not in str(error)
        cause = "refused" if refused else _cause(error, "failed")
        return {"plays": {"cause": cause, "error": _message(task, error)}}
    summary = {
        "mean_return": played.mean,
        "return_sd": played.deviation,
        "mean_steps": float(played.steps.mean()),
        "solved": float(played.solved.mean()),
        "simulations": int(played.simulations),
    }
    return {"plays": summary}


def _cause(error: GridAbsError, otherwise: str) -> str:
    """A few words that failures of one kind share."""
    if stated := (error.record or {}).get("cause"):
        return printable(str(stated)).replace("_", " ")
    if error.__cause__ is not None:
        return f"raised {type(error.__cause__).__name__}"
    return otherwise


def _message(task: Task, error: GridAbsError) -> str:
    """Without the server's address, which differs between equal runs."""
    return printable(re.sub(r" at https?://\S+(?= failed)", "", task.plugin.recipe.hide(str(error))))
