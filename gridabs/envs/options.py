"""An environment whose actions are options."""

from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs.abstraction.options.multitime import GroundActions, dead_end, ground_states
from gridabs.abstraction.options.option import BoundOption, Option, bind
from gridabs.envs.wrappers import AbstractionWrapper, OptionActions, ground_spaces
from gridabs.errors import InputError, LimitError
from gridabs.sources.gym_envs import layers
from gridabs.sources.loading import load


class OptionsWrapper(gym.ActionWrapper[Any, Any, int], gym.utils.RecordConstructorArgs, OptionActions):
    """One step runs one option to its end, in a gridabs environment or any with a table `P`.

    Action `i` is option `i`. The reward is the option's, discounted from its first move. `info` holds `action_mask`,
    `duration` in moves, `discount` (gamma**duration) and `undiscounted_reward`. Directly inside or outside an
    `AbstractionWrapper`, the agent sees clusters, while options still run on ground states and actions.

    Args:
        env: The environment.
        options: The options.
        ground_actions: With True, or "fallback" where no option can start, action `len(options) + a` is ground
            action `a`.
        gamma: The discount within an option; by default the model's.
        max_duration: The moves after which a running option is an error.

    Examples:
        >>> east = gridabs.abstraction.Option(initiation=[0, 1], policy=[3, 3, 3])
        >>> env = gridabs.OptionsWrapper(gym.make("GridAbs", map=["S.G"]), [east])
        >>> state, info = env.reset(seed=0)
        >>> env.step(0)[:3]
        (2, 0.85, True)
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        options: Iterable[Option | Mapping[str, Any]],
        *,
        ground_actions: GroundActions = False,
        gamma: float | None = None,
        max_duration: int = 1_000_000,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(f"OptionsWrapper needs a single environment, not a {type(env).__name__}")
        ground: gym.Env[Any, Any] = env.env if isinstance(env, AbstractionWrapper) else env
        mdp = load(ground)
        self.mdp = mdp
        shown = ground.observation_space, ground.action_space
        if shown != ground_spaces(ground, mdp) or any(
            isinstance(layer, AbstractionWrapper) for layer in layers(ground)
        ):
            raise InputError("options run on ground states and actions, which this environment does not show")
        # A spec holds them as dicts.
        options = [
            _from_dict(each) if isinstance(each, Mapping) else each for each in checks.listed("options", options)
        ]
        self._options = bind(mdp, options)
        self._ground = ground_states(mdp, self._options, ground_actions)
        if not (self._options or ground_actions):
            raise InputError("there are no options, and without ground_actions nothing else to choose")
        self.gamma = mdp.gamma if gamma is None else checks.real("gamma", gamma, 0, 1)
        self.ground_actions = ground_actions
        self.max_duration = checks.whole("max_duration", max_duration)
        super().__init__(env)
        self._size = len(self._options) + mdp.n_actions if ground_actions else len(self._options)
        self.action_space = gym.spaces.Discrete(self._size)
        self._available = np.zeros((mdp.n_states, len(self._options)), np.int8)
        for index, option in enumerate(self._options):
            self._available[:, index] = option.available
        self._rng = np.random.default_rng()
        self._state: int | None = None

    @property
    def _saved_kwargs(self) -> dict[str, Any]:  # type: ignore[override]
        options = [
            {"initiation": o.available.tolist(), "policy": o.chance.tolist(), "stop": o.stop.tolist(), "name": o.name}
            for o in self._options
        ]
        return {"options": options} | {key: getattr(self, key) for key in ("ground_actions", "gamma", "max_duration")}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """Reset the environment with `seed` and Gymnasium's `options`. Returns the state and the info."""
        shown, info = self.env.reset(seed=seed, options=options)
        if seed is not None:  # a stream apart, or the options' draws would repeat the environment's
            self._rng = np.random.default_rng(seed).spawn(1)[0]
        self._state = info["ground_state"] if isinstance(self.env, AbstractionWrapper) else int(shown)
        return shown, info | {"action_mask": self.action_masks()}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Run the option `action` to its end. Returns the state, reward, terminated, truncated and info."""
        state = self._current()
        action = self._allowed(action)
        option = self._options[action] if action < len(self._options) else None
        ground = self.env.env if isinstance(self.env, AbstractionWrapper) else self.env
        discounted = 0.0
        total = 0.0
        discount = 1.0
        duration = 0
        while True:
            move = action - len(self._options) if option is None else self._move(option, state)
            shown, reward, terminated, truncated, info = ground.step(move)
            state = int(shown)
            self._state = state
            discounted += discount * float(reward)
            total += float(reward)
            discount *= self.gamma
            duration += 1
            if option is None or terminated or truncated:
                break
            stop = option.stop.item(state)
            if stop == 1 or (stop > 0 and self._rng.random() < stop):
                break
            if duration == self.max_duration:
                raise LimitError(f"{option.name} has not stopped after {duration:,} moves, the wrapper's max_duration")
        if isinstance(self.env, AbstractionWrapper):
            shown, info = self.env._observe(shown, info)
        own = {"duration": duration, "discount": discount, "undiscounted_reward": total}
        return shown, discounted, terminated, truncated, info | own | {"action_mask": self.action_masks()}

    def action_masks(self) -> npt.NDArray[np.int8]:
        """[action_space.n] What can be chosen now."""
        state = self._current()
        mask = np.zeros(self._size, np.int8)
        mask[: len(self._options)] = self._available[state]
        if self._ground[state]:
            first = self.mdp.first_pair
            mask[len(self._options) :][self.mdp.action[first[state] : first[state + 1]]] = 1
        return mask

    def _current(self) -> int:
        if self._state is None:
            raise InputError("call reset() first")
        return self._state

    def _allowed(self, action: object) -> int:
        if isinstance(action, np.ndarray) and not action.ndim:
            action = action.item()
        action = checks.whole("action", action, 0, self._size - 1)
        state = self._current()
        mask = self.action_masks()
        if mask[action]:
            return action
        if self.mdp.terminal[state]:
            raise InputError("the episode has ended; call reset()")
        if not mask.any():
            raise dead_end(state)
        raise InputError(f"action {action} is not available in state {state}, which has {mask.nonzero()[0].tolist()}")

    def _move(self, option: BoundOption, state: int) -> int:
        first = self.mdp.first_pair.item(state)
        chances = option.chance[first : self.mdp.first_pair.item(state + 1)].tolist()
        if 1 in chances:
            return int(self.mdp.action.item(first + chances.index(1)))
        left = self._rng.random()
        chosen = -1
        for pair, chance in enumerate(chances, first):
            if chance:
                chosen = pair
                left = left - chance
                if left < 0:
                    break
        if chosen < 0:
            raise InputError(f"the environment has come to state {state}, which {option.name} cannot by its model")
        return int(self.mdp.action.item(chosen))


def _from_dict(fields: Mapping[str, Any]) -> Option:
    try:
        return Option(**fields)
    except TypeError as error:
        raise InputError(f"a dict must hold the arguments of an Option: {error}") from None
