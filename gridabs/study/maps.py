"""The maps of a study: loading them from settings, and keeping them in the store."""

import dataclasses
import hashlib
import io
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gridabs import checks
from gridabs.abstraction import Abstraction, as_abstraction, refine
from gridabs.envs import kind_of, load
from gridabs.envs.catalog import LAYOUTS
from gridabs.errors import InputError
from gridabs.evaluation.horizon import Optimum, move_limit
from gridabs.mdp import MDP
from gridabs.study.keys import digest, grouping_key
from gridabs.study.plugins import label
from gridabs.study.settings import MapEntry, sweep
from gridabs.study.store import to_json

_KEYS = ("source", "layout", "label", "max_steps", "slip", "step_cost", "gamma", "start", "goal", "format", "domain")


@dataclass(frozen=True, eq=False)
class Map:
    label: str
    key: str
    mdp: MDP
    max_steps: int

    def controls(self) -> dict[str, Abstraction]:
        return {"identity": as_abstraction(self.mdp, None), "exact": refine(self.mdp)}

    def describe(self) -> dict[str, Any]:
        mdp, controls = self.mdp, self.controls()
        optimum = Optimum.of(mdp, self.max_steps)
        return {
            "map": self.label,
            "key": self.key,
            "states": mdp.n_states,
            "map_size": f"{mdp.n_states} states" if mdp.walls is None else "x".join(map(str, mdp.walls.shape)),
            "exact_clusters": len(controls["exact"]),
            "abstractability": kind_of(mdp),
            "gamma": mdp.gamma,
            "max_steps": self.max_steps,
            "optimum": optimum.value,
            "shares": optimum.shares,
            **{name: grouping_key(self.key, abstraction) for name, abstraction in controls.items()},
        }


def load_maps(entry: MapEntry, folder: Path, max_steps: int | None) -> Iterator[Map]:
    """Each map that `entry` sweeps. `max_steps` is the study's, which the entry's own overrides."""
    given: dict[str, Any] = dict(entry.model_extra or {})
    if "name" in given:
        raise InputError("unknown key 'name'; a map has a source (an id or a file), and may have a label")
    if bool(entry.source) == bool(entry.layout):
        for key in given:
            checks.one_of("key", key, _KEYS)
        raise InputError("a map needs either source (an id or a file) or layout (its rows)")
    for key in {"start", "goal"} & given.keys():
        if isinstance(given[key], list) and not any(isinstance(item, list) for item in given[key]):
            given[key] = [given[key]]  # a cell, not a sweep
    swept = [key for key, value in given.items() if len(sweep(value)) > 1]
    for source in entry.source or entry.layout:
        for options in sweep(given):
            own_limit = options.get("max_steps", max_steps)
            mdp = _load(source, bool(entry.layout), folder, {k: v for k, v in options.items() if k != "max_steps"})
            key = fingerprint(mdp)
            name = entry.label or (f"layout {key[:6]}" if entry.layout or "\n" in source else source)
            shown = swept if entry.label else [k for k in options if k in swept or k not in ("max_steps", "domain")]
            limit = move_limit(mdp) if own_limit is None else checks.whole("max_steps", own_limit)
            name = label(name, {k: options[k] for k in shown})
            yield Map(name, key, load(mdp, name=name), limit)


def _load(source: str, is_layout: bool, folder: Path, options: dict[str, Any]) -> MDP:
    if options.get("domain") is not None:
        options["domain"] = folder / Path(str(options["domain"])).expanduser()
    path = folder / Path(source).expanduser()
    # A file in the working folder must not stand in for one that is missing beside the settings.
    is_file = source not in LAYOUTS and (os.path.exists(path) or os.path.exists(source) or path.suffix)  # noqa: PTH110
    try:
        return load(source.splitlines() if is_layout or "\n" in source else path if is_file else source, **options)
    except InputError as error:
        for key in options:
            if repr(key) in str(error):
                checks.one_of("key", key, _KEYS)
        raise


def fingerprint(mdp: MDP) -> str:
    """A digest of all that a provider or a planner can learn of `mdp`, apart from its name."""
    arrays, details = _split(mdp)
    del details["name"]
    hashes = {name: [array.shape, hashlib.sha256(array.tobytes()).hexdigest()] for name, array in arrays.items()}
    return digest(hashes, details)


def pack(mdp: MDP) -> bytes:
    """`mdp` as an .npz file, without pickles."""
    arrays, details = _split(mdp)
    file = io.BytesIO()
    np.savez_compressed(file, details=np.frombuffer(to_json(details).encode(), np.uint8), **arrays)
    return file.getvalue()


def unpack(packed: bytes) -> MDP:
    arrays = dict(np.load(io.BytesIO(packed), allow_pickle=False))
    return MDP(**json.loads(arrays.pop("details").tobytes()), **arrays)


def _split(mdp: MDP) -> tuple[dict[str, Any], dict[str, Any]]:
    fields = {field.name: getattr(mdp, field.name) for field in dataclasses.fields(mdp) if field.init}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    details = {name: value for name, value in fields.items() if name not in arrays and value is not None}
    return arrays, json.loads(json.dumps(details, default=list))
