"""The time limit of an id whose model can have any size.

`gym.make` tells an entry point nothing of the limit that it was asked for. So such an id is registered with the
limit `BY_SIZE`, and with a last wrapper that replaces this one, and no other.
"""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, WrapperSpec

from gridabs.solving.horizon import time_limit

BY_SIZE = 2**53 - 1  # never reached, and whole in JSON


class DefaultTimeLimit(gym.wrappers.TimeLimit[Any, Any]):
    """A limit that nobody asked for. It gives way to that of a user's id whose entry point has made this."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """As `TimeLimit.reset`."""
        if self._is_overruled():
            self._max_episode_steps = BY_SIZE
        return super().reset(seed=seed, options=options)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """The spec, with this limit if it applies."""
        return self.env.spec if self._is_overruled() else super().spec

    def _is_overruled(self) -> bool:
        made_as = self.unwrapped.spec
        registered = None if made_as is None else gym.registry.get(made_as.id)
        return registered is not None and registered.max_episode_steps not in (None, BY_SIZE)


def fit_limit(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """`env`, with the limit that suits its model in place of `BY_SIZE`."""
    if isinstance(env, gym.wrappers.TimeLimit) and env._max_episode_steps == BY_SIZE:
        return DefaultTimeLimit(env.env, time_limit(env.get_wrapper_attr("mdp").n_states))
    return env


class _SingleOnly(tuple[WrapperSpec, ...]):
    """Wrappers that `gym.make` applies. `gym.make_vec` refuses a spec that counts any, and needs none of these."""

    def __len__(self) -> int:
        return 0


SIZED_LIMIT: dict[str, Any] = {
    "max_episode_steps": BY_SIZE,
    "additional_wrappers": _SingleOnly([WrapperSpec("DefaultTimeLimit", f"{__name__}:fit_limit", {})]),
}
"""The arguments of `gym.register` for such an id."""
