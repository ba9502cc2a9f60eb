"""The maps of a study."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gridabs._util import checks
from gridabs.abstraction import Abstraction, refine
from gridabs.errors import InputError, UnknownNameError
from gridabs.evaluation.jobs import Control
from gridabs.mdp import MDP
from gridabs.solving.horizon import Optimum, move_limit
from gridabs.sources.grid.catalog import LAYOUTS
from gridabs.sources.grid.generators import kind_of
from gridabs.sources.gym_envs import is_id
from gridabs.sources.loading import is_file, load
from gridabs.spec import Spec
from gridabs.study.design.labels import label
from gridabs.study.design.recipes import Options
from gridabs.study.design.settings import MapEntry, beside, sweep
from gridabs.study.keys import grouping_key
from gridabs.study.packing import fingerprint
from gridabs.study.rows import MapRecord

_KEYS = (
    *("source", "layout", "label", "max_steps"),
    *("slip", "step_cost", "gamma", "start", "goal", "format", "legend", "domain"),
)


@dataclass(frozen=True, eq=False)
class Map:
    """A model, with the moves that an episode on it may take."""

    label: str
    key: str
    mdp: MDP
    max_steps: int

    def controls(self) -> dict[Control, Abstraction | None]:
        """What planners are given under each control."""
        return {control: control.grouping(self.mdp) for control in Control}

    def record(self) -> MapRecord:
        """What the store keeps of it in a plan."""
        mdp = self.mdp
        controls = self.controls()
        optimum = Optimum.of(mdp, self.max_steps)
        size = f"{mdp.n_states} states"
        if mdp.walls is not None and mdp.coordinates is not None:
            size = "x".join(map(str, mdp.walls.shape))
        return {
            "map": self.label,
            "key": self.key,
            "states": mdp.n_states,
            "map_size": size,
            "exact_clusters": len(refine(mdp)),
            "abstractability": kind_of(mdp),
            "gamma": mdp.gamma,
            "max_steps": self.max_steps,
            "optimum": optimum.value,
            "shares": optimum.shares,
            "identity": grouping_key(self.key, controls[Control.IDENTITY]),
            "exact": grouping_key(self.key, controls[Control.EXACT]),
        }


def load_maps(entry: MapEntry, folder: Path, max_steps: int | None) -> Iterator[Map]:
    """Each map that `entry` sweeps. `max_steps` is the study's, which the entry's own overrides."""
    given = _options_of(entry)
    swept = [key for key, value in given.items() if len(sweep(value)) > 1]
    shown = swept
    if not entry.label:
        shown = [key for key in given if key in swept or key not in ("max_steps", "domain", "legend")]
    for source in entry.source or entry.layout:
        is_layout = bool(entry.layout) or "\n" in source
        for choice in sweep(given):
            options = dict(choice)
            limit = options.pop("max_steps", max_steps)
            mdp = _load(source, is_layout, folder, options)
            key = fingerprint(mdp)
            name = entry.label or (f"layout {key[:6]}" if is_layout else source)
            name = label(name, {option: choice[option] for option in shown})
            if mdp.estimated:
                name += " (estimated)"
            limit = move_limit(mdp) if limit is None else checks.whole("max_steps", limit)
            yield Map(name, key, load(mdp, name=name), limit)


def _options_of(entry: MapEntry) -> Options:
    given: Options = dict(entry.model_extra or {})
    if "name" in given:
        message = "unknown key 'name'; a map has a source (an id or a file), and may have a label"
        raise InputError(message, subject="name")
    if bool(entry.source) == bool(entry.layout):
        for key in given:
            checks.one_of("key", key, _KEYS)
        raise InputError("a map needs either source (an id or a file) or layout (its rows)")
    for key in {"start", "goal"} & given.keys():
        if isinstance(given[key], list) and not any(isinstance(item, list) for item in given[key]):
            given[key] = [given[key]]  # a cell, not a sweep
    return given


def _load(source: str, is_layout: bool, folder: Path, options: Options) -> MDP:
    if not is_layout and "=" in source and not is_file(beside(folder, source)):
        spec = Spec.parse(source).with_options(options)
        source = spec.head
        options = dict(spec.options)
    if options.get("domain") is not None:
        options["domain"] = beside(folder, str(options["domain"]))
    if isinstance(options.get("track"), str) and "\n" not in options["track"]:
        options["track"] = beside(folder, options["track"])
    if isinstance(options.get("key"), str):
        sys.path += [str(place) for place in (Path.cwd(), folder.resolve()) if str(place) not in sys.path]
    try:
        return load(source.splitlines() if is_layout else _file_or_id(source, folder), **options)
    except UnknownNameError as error:
        has_own_options = is_id(source) and source not in LAYOUTS
        if error.subject in options and not has_own_options:
            checks.one_of("key", error.subject, _KEYS)
        raise


def _file_or_id(source: str, folder: Path) -> Path | str:
    path = beside(folder, source)
    # A file in the working folder must not stand in for one that is missing beside the settings.
    if source not in LAYOUTS and (is_file(path) or is_file(source) or (path.suffix and not is_id(source))):
        return path
    return source
