"""An MDP as bytes, for the store and for a cluster's workers."""

import hashlib
import io
import json
from typing import Any

import numpy as np

from gridabs._util.json_data import Json, to_json
from gridabs.mdp import MDP, fields_of
from gridabs.study.keys import digest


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
    """The MDP that `pack` made these bytes of."""
    arrays = dict(np.load(io.BytesIO(packed), allow_pickle=False))
    details = json.loads(arrays.pop("details").tobytes())
    return MDP(**details, **arrays)


def _split(mdp: MDP) -> tuple[dict[str, Any], dict[str, Json]]:
    """The fields that are arrays, and the others as JSON-able data."""
    fields = fields_of(mdp)
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    details = {name: value for name, value in fields.items() if name not in arrays and value is not None}
    return arrays, json.loads(json.dumps(details, default=list))
