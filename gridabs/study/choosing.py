"""Which of a provider's samples is played and reported as its best."""

import math
from collections.abc import Mapping
from typing import Literal, TypeAlias

from gridabs.errors import Record

RankBy: TypeAlias = Literal[
    "merit", "value_kept", "policy_kept", "mean_value_kept", "adjusted_rand", "similarity", "composite"
]


def choosing_measure(rank_by: str) -> str:
    """The measure by which samples are chosen. The composite needs plays, so its similarity chooses."""
    return "similarity" if rank_by == "composite" else rank_by


def best_sample(scores: Mapping[int, Record], rank_by: str) -> int:
    """The number of the first best sample. Where the measure is withheld, similarity and then value loss stand in."""

    def rank(number: int) -> tuple[int, float, int]:
        score = scores[number]
        for place, measure in enumerate((choosing_measure(rank_by), "similarity")):
            if score[measure] is not None:
                return place, -score[measure], number
        return 2, math.inf if score["value_loss"] is None else score["value_loss"], number

    return min(scores, key=rank)
