"""Which of a provider's samples is played and reported as its best."""

import math
from collections.abc import Mapping

from gridabs.errors import Record


def best_sample(scores: Mapping[int, Record]) -> int:
    """The number of the first sample with the highest similarity; where that is withheld, the least value loss."""

    def rank(number: int) -> tuple[float, float, int]:
        similarity = scores[number]["similarity"]
        if similarity is not None:
            return -similarity, 0, number
        loss = scores[number]["value_loss"]
        return 0, math.inf if loss is None else loss, number

    return min(scores, key=rank)
