"""Names for pieces of work that follow from what they are, and so the same in any order and on any machine."""

import hashlib
import json

from gridabs.abstraction import Abstraction
from gridabs.evaluation.jobs import Control


def digest(*parts: object) -> str:
    """96 bits of a hash of JSON-able `parts`, in hexadecimal."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def seed_from(*parts: object) -> int:
    """48 bits, which a spreadsheet or a column of floats keeps whole."""
    return int(digest(*parts)[:12], 16)


def grouping_key(map_key: str, abstraction: Abstraction | None) -> str:
    """What a grouping of a map is filed under. The ground model has its name in place of a key."""
    if abstraction is None:
        return Control.GROUND.value
    return digest(map_key, hashlib.sha256(abstraction.labels.astype("<i4").tobytes()).hexdigest())


def task_key(*parts: object) -> str:
    """What replies are filed under: series/number/retry for a sample, and sweep/grouping for a play."""
    return "/".join(map(str, parts))
