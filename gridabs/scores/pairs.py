"""How far two partitions agree on which pairs of states to merge."""

from typing import NamedTuple

import numpy as np

from gridabs.abstraction import Abstraction


class Agreement(NamedTuple):
    """Three measures over the pairs of states."""

    adjusted_rand: float
    precision: float  # the share of the candidate's merged pairs that the reference merges; 1 if it merges none
    recall: float  # the share of the reference's merged pairs that the candidate merges; 1 if it merges none


def agreement(candidate: Abstraction, reference: Abstraction) -> Agreement:
    """How far `candidate` merges the pairs that `reference` merges, and no others."""
    common = Abstraction(candidate.labels.astype(np.int64) * len(reference) + reference.labels)
    both, merged, wanted = map(_merged_pairs, (common, candidate, reference))
    everything = len(common.labels) * (len(common.labels) - 1) // 2
    # Whole numbers to the last step, since the terms nearly cancel on large models.
    room = everything * (merged + wanted) - 2 * merged * wanted
    return Agreement(
        2 * (everything * both - merged * wanted) / room if room else 1.0,
        both / merged if merged else 1.0,
        both / wanted if wanted else 1.0,
    )


def _merged_pairs(partition: Abstraction) -> int:
    sizes = np.bincount(partition.labels)
    return int(np.sum(sizes * (sizes - 1))) // 2
