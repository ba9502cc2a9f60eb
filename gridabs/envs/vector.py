"""Many copies of an MDP as one compiled Gymnasium vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
import numpy.typing as npt
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Longs
from gridabs.envs.limits import BY_SIZE
from gridabs.envs.observations import Observer, observer_for
from gridabs.envs.rendering import METADATA, Renderer
from gridabs.envs.single import chosen_start, model_for
from gridabs.errors import InputError
from gridabs.solving.horizon import time_limit

Reset: TypeAlias = tuple[Any, dict[str, Any]]
Step: TypeAlias = tuple[Any, Floats, Flags, Flags, dict[str, Any]]
Seeds: TypeAlias = int | Sequence[int | None] | None

MAX_ENVS = 2**24
NO_LIMIT = 2**63 - 1
_MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP, AutoresetMode.DISABLED)


class MDPVectorEnv(gym.vector.VectorEnv[Longs, npt.ArrayLike, Any]):
    """Copies of an `MDPEnv`, which give what they would under `SyncVectorEnv`. `gym.make_vec` makes one.

    Args:
        map: An `MDP`, or any source of `gridabs.load`.
        num_envs: The number of copies.
        max_episode_steps: By default max(100, 10 x states); -1 turns truncation off.
        autoreset_mode: Gymnasium's `AutoresetMode`, or its value.
        render_mode: `ansi`, `rgb_array` or `human`.
        observation: As for `MDPEnv`.
        **options: Those of `gridabs.load`, such as `slip`.

    Examples:
        >>> envs = gym.make_vec("GridAbs", num_envs=2, map=["S.G"])
        >>> states, info = envs.reset(seed=0)
        >>> envs.step([3, 2])[0].tolist()
        [1, 0]
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        map: object = None,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        observation: str = "state",
        **options: Any,
    ) -> None:
        self.num_envs = checks.whole("num_envs", num_envs, 1, MAX_ENVS)
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = AutoresetMode(checks.one_of("autoreset_mode", autoreset_mode, (m.value for m in _MODES)))
        self.mdp = model_for(map, options)
        if max_episode_steps is None or (isinstance(max_episode_steps, int) and max_episode_steps == BY_SIZE):
            limit = time_limit(self.mdp.n_states)
        elif isinstance(max_episode_steps, int) and max_episode_steps == -1:
            limit = NO_LIMIT
        else:
            limit = checks.whole("max_episode_steps", max_episode_steps, 1, NO_LIMIT)
        self.autoreset_mode = autoreset_mode
        self.render_mode = render_mode
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.observation_kind = observation
        self._observer = observer_for(self.mdp, observation)
        self.single_observation_space = space_of(self._observer, self.mdp.n_states, self.num_envs)
        self.single_action_space = gym.spaces.Discrete(self.mdp.n_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._renderer = Renderer(self.mdp, render_mode)
        self._view = _core.View(self.mdp)
        self._batch = _core.Batch(self.num_envs, limit, _MODES.index(autoreset_mode))
        self._seeded_by: object = None

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> Reset:
        """Start new episodes.

        Args:
            seed: Copy `i` is seeded with `seed + i`, or from a list [num_envs].
            options: Its key `reset_mask`, booleans [num_envs], resets only some copies. `start`, a state or a (row,
                column), is where these episodes start.

        Returns:
            The observations, and the info.
        """
        which = reset_mask(options, self.num_envs)
        start = chosen_start(self.mdp, options or {})
        if not (self._batch.started or which.all()):
            raise InputError("the first reset() must reset every environment")
        seeds, given = self._seeds(seed)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        elif self.np_random is not self._seeded_by:  # never seeded, or given another generator since
            self._batch.seed(self.np_random.integers(2**63, size=self.num_envs, dtype=np.uint64), which)
        self._seeded_by = self._np_random
        self._batch.seed(seeds, given & which)
        result = self._batch.reset(self._view, which, start)
        if self.render_mode == "human":
            self.render()
        return result if self._observer is None else self._observer.in_step(result)

    def step(self, actions: npt.ArrayLike) -> Step:
        """Play `actions` [num_envs]. Returns observations, rewards, terminated, truncated and info."""
        result = self._batch.step(self._view, actions)
        if self.render_mode == "human":
            self.render()
        return result if self._observer is None else self._observer.in_step(result)

    def action_masks(self) -> npt.NDArray[np.int8]:
        """[num_envs, n_actions] The actions that each copy's state has."""
        return _core.action_masks(self._view, self._states(), None, None)

    def render(self) -> tuple[Any, ...]:
        """One frame for each copy."""
        return tuple(self._renderer.frames(self._states().tolist()))

    def _states(self) -> Longs:
        if not self._batch.started:
            raise InputError("call reset() first")
        return self._batch.states

    def _seeds(self, seed: Seeds) -> tuple[npt.NDArray[np.uint64], Flags]:
        """Each copy's seed, and whether it has one."""
        count = self.num_envs
        if not isinstance(seed, list | tuple | np.ndarray):
            first = 0 if seed is None else checks.whole("seed", seed, 0, 2**64 - count)
            return np.arange(count, dtype=np.uint64) + np.uint64(first), np.full(count, seed is not None)
        seed = checks.listed("seed", seed)
        if len(seed) != count:
            raise InputError(f"seed must be a number, or a list of {count} of them")
        seeds = [0 if each is None else checks.seed(each) for each in seed]
        return np.array(seeds, np.uint64), np.array([each is not None for each in seed])


def space_of(observer: Observer | None, size: int, num_envs: int) -> gym.Space[Any]:
    """The space of one of `num_envs` observations of `size` states or clusters."""
    if observer is None:
        return gym.spaces.Discrete(size)
    observer.check_batch(num_envs)
    return observer.space


def reset_mask(options: Mapping[str, Any] | None, count: int) -> Flags:
    """[count] The environments that `options` asks to reset. It leaves the key in place, for wrappers to read."""
    if options is None or "reset_mask" not in checks.instance("options", options, dict):
        return np.ones(count, np.bool_)
    mask = checks.numeric("reset_mask", options["reset_mask"])
    if mask.dtype != np.bool_ or mask.shape != (count,):
        raise InputError(f"reset_mask must be {count} booleans, not {mask.dtype} in the shape {mask.shape}")
    return mask.astype(np.bool_)
