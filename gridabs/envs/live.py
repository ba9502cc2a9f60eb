"""A running environment that has no table, seen through the states of its explored model."""

from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from gridabs.sources.exploration.environments import Exploration


class StateNumbers(gym.Wrapper[Any, Any, Any, Any]):
    """Shows the number of the state that `env` is in. A MiniGrid level is always reset to the layout of the model."""

    def __init__(self, env: gym.Env[Any, Any], exploration: Exploration) -> None:
        super().__init__(env)
        self.mdp = exploration.mdp
        self.observation_space = gym.spaces.Discrete(self.mdp.n_states)
        self._exploration = exploration

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """That of `env`, since the wrapper outside this one makes it again."""
        return self.env.spec

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """Returns the state and the info."""
        if not self._exploration.reader.has_levels:
            _, info = self.env.reset(seed=seed, options=options)
            return self._exploration.state_of(self.unwrapped), info
        # The level's seed makes the layout. What is drawn after that follows the caller's.
        earlier = self.unwrapped.np_random
        _, info = self.env.reset(seed=self._exploration.seed, options=options)
        self.unwrapped.np_random = earlier if seed is None else gym.utils.seeding.np_random(seed)[0]
        return self._exploration.state_of(self.unwrapped), info

    def step(self, action: Any) -> tuple[int, SupportsFloat, bool, bool, dict[str, Any]]:
        """Returns the state, and the environment's own reward, terminated, truncated and info."""
        _, reward, terminated, truncated, info = self.env.step(action)
        state = self._exploration.state_of(self.unwrapped, terminated, float(reward))
        return state, reward, terminated, truncated, info
