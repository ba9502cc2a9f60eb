"""The ids that `gym.make` and `gym.make_vec` know."""

import inspect
from typing import Any

import gymnasium as gym

from gridabs.envs.single import MDPEnv
from gridabs.solving.horizon import time_limit
from gridabs.sources.grid.catalog import LAYOUTS, STATE_COUNTS


def register_ids() -> None:
    """Register `GridAbs` and the nine maps with Gymnasium."""
    # The environment checks the order of calls itself, so Gymnasium's wrappers for that would only cost time.
    shared: dict[str, Any] = {
        "vector_entry_point": "gridabs.envs:MDPVectorEnv",
        "order_enforce": False,
        "disable_env_checker": True,
    }
    gym.register("GridAbs", f"{__name__}:make_limited", **shared)
    for name, states in zip(LAYOUTS, STATE_COUNTS, strict=True):
        gym.register(name, "gridabs.envs:MDPEnv", max_episode_steps=time_limit(states), kwargs={"map": name}, **shared)


def make_limited(**options: Any) -> gym.Env[Any, Any]:
    """An `MDPEnv` under the time limit that suits its size, unless `gym.make` was given one."""
    env = MDPEnv(**options)
    # `gym.make` keeps its limit from the entry point and adds it outside ours, where a longer one would be ignored.
    caller = inspect.currentframe().f_back.f_locals  # type: ignore[union-attr]
    if caller.get("max_episode_steps") or getattr(caller.get("env_spec"), "max_episode_steps", None):
        return env
    return gym.wrappers.TimeLimit(env, time_limit(env.mdp.n_states))


make_limited.metadata = MDPEnv.metadata  # type: ignore[attr-defined]  # from which gym.make offers rgb_array_list
