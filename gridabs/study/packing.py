"""An MDP as bytes, for the store and for a cluster's workers."""

import hashlib
import io
import json
from typing import Any

import numpy as np

from gridabs._util.json_data import Json, to_json
from gridabs.features.table import Features
from gridabs.features.views import FeatureViews
from gridabs.mdp import MDP, fields_of
from gridabs.study.keys import digest

_FEATURE = "feature."


def fingerprint(mdp: MDP) -> str:
    """A digest of all that a provider or a planner can learn of `mdp`, apart from its name."""
    arrays, details = _split(mdp, with_features=not mdp.features.implied)
    del details["name"]
    hashes = {name: [array.shape, hashlib.sha256(array.tobytes()).hexdigest()] for name, array in arrays.items()}
    return digest(hashes, details)


def pack(mdp: MDP) -> bytes:
    """`mdp` as an .npz file, without pickles."""
    arrays, details = _split(mdp, with_features=not isinstance(mdp.features, FeatureViews))
    file = io.BytesIO()
    np.savez_compressed(file, details=np.frombuffer(to_json(details).encode(), np.uint8), **arrays)
    return file.getvalue()


def unpack(packed: bytes) -> MDP:
    """The MDP that `pack` made these bytes of."""
    arrays = dict(np.load(io.BytesIO(packed), allow_pickle=False))
    details = json.loads(arrays.pop("details").tobytes())
    if "features" in details:
        value_names = details["features"]
        features = {name: arrays.pop(_FEATURE + name) for name in value_names}
        details["features"] = Features(features, {name: names for name, names in value_names.items() if names})
    return MDP(**details, **arrays)


def _split(mdp: MDP, with_features: bool) -> tuple[dict[str, Any], dict[str, Json]]:
    """The fields that are arrays, and the others as JSON-able data. No study needs an environment's observations."""
    fields = fields_of(mdp) | {"features": None, "constants": None, "observations": None}
    if mdp.constants != mdp.features.constants:
        fields["constants"] = dict(mdp.constants)
    if with_features:
        fields["features"] = {name: mdp.features.value_names.get(name) for name in mdp.features}
        fields |= {_FEATURE + name: array for name, array in mdp.features.items()}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    details = {name: value for name, value in fields.items() if name not in arrays and value is not None}
    return arrays, json.loads(json.dumps(details, default=list))
