"""What an explored environment shows in each state."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym


@dataclass(frozen=True, eq=False)
class RecordedObservations:
    """An environment's observation `space`, and its observation in each state."""

    space: gym.Space[Any]
    values: Sequence[Any]  # [n_states]
