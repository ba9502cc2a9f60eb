"""The ids that `gym.make` and `gym.make_vec` know."""

from typing import Any

import gymnasium as gym

from gridabs.envs.limits import SIZED_LIMIT
from gridabs.solving.horizon import time_limit
from gridabs.sources.grid.catalog import LAYOUTS, STATE_COUNTS
from gridabs.sources.ids import GENERATORS, WORLDS


def register_ids() -> None:
    """Register `GridAbs`, the worlds, the generators and the nine maps with Gymnasium."""
    # The environment checks the order of calls itself, so Gymnasium's wrappers for that would only cost time.
    shared: dict[str, Any] = {
        "vector_entry_point": "gridabs.envs:MDPVectorEnv",
        "order_enforce": False,
        "disable_env_checker": True,
    }
    gym.register("GridAbs", "gridabs.envs:MDPEnv", **SIZED_LIMIT, **shared)
    for name in (*WORLDS, *GENERATORS):
        gym.register(name, "gridabs.envs:MDPEnv", kwargs={"map": name}, **SIZED_LIMIT, **shared)
    for name, states in zip(LAYOUTS, STATE_COUNTS, strict=True):
        gym.register(name, "gridabs.envs:MDPEnv", max_episode_steps=time_limit(states), kwargs={"map": name}, **shared)
