"""Environments as an agent meets them through an abstraction."""

from typing import Any

import gymnasium as gym
import numpy as np
import numpy.typing as npt
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Longs
from gridabs.abstraction import Abstraction, translation
from gridabs.envs.live import StateNumbers
from gridabs.envs.observations import observer_for
from gridabs.envs.single import MDPEnv
from gridabs.envs.vector import MDPVectorEnv, Reset, Seeds, Step, reset_mask, space_of
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.providers.asking import ProviderLike, abstract
from gridabs.sources.gym_envs import AnyEnv, allow, explored, layers, needs_exploring
from gridabs.sources.gym_tables import MAX_ADDED_STATES
from gridabs.sources.loading import load


class OptionActions:
    """Marks a wrapper whose actions are options, which mean the same in every state and so are never translated."""

    mdp: MDP


class AbstractionWrapper(_core.Translator, gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Shows clusters in place of states, for any environment that `gridabs.load` takes.

    Actions are translated as `gridabs.abstraction.translate` says, so that under an exact abstraction the wrapped
    environment is a true MDP with the same optimal value. `info["ground_state"]` holds the state.

    Args:
        env: The environment.
        abstraction: A provider's name, a provider, which is asked once, or the clusters themselves.
        seed: The provider's seed, 0 unless given; and as for `load`, that of an environment that has to be explored.
        translate: With False, only the observations change. Then even an exact abstraction need not be an MDP.
        observation: As for `MDPEnv`; by default the environment's kind, or `state`. A cluster looks as its lowest
            member does.
        **options: For an environment that has to be explored, those of `load`, such as `key`.

    Attributes:
        mdp: The ground model.
        abstraction: The grouping that is shown.

    Examples:
        >>> env = gridabs.AbstractionWrapper(gym.make("GridAbs-9x9-perfect"), "exact")
        >>> env.observation_space
        Discrete(30)
        >>> env.reset(seed=0)
        (0, {'ground_state': 0})
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        abstraction: ProviderLike = "exact",
        *,
        seed: int | None = None,
        translate: bool = True,
        observation: str | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(env, gym.Env):
            hint = "use VectorAbstractionWrapper" if isinstance(env, gym.vector.VectorEnv) else "gym.make makes one"
            raise InputError(f"AbstractionWrapper needs a single environment, not a {type(env).__name__}; {hint}")
        self._arguments = {"translate": translate, "observation": observation, **options}
        if needs_exploring(env):
            exploration = explored(env, {"seed": seed, **options})
            self._arguments["seed"] = exploration.seed
            env = StateNumbers(env, exploration)
            seed = None if seed is None else seed % 2**64  # a level's may be wider than a provider's
        else:
            allow(options, "a wrapper around a known model", ("seed", "translate", "observation"))
        source = env.unwrapped if _kind_shown(env) != "state" else None
        assert source is None or isinstance(source, MDPEnv)
        over_options = any(isinstance(layer, OptionActions) for layer in layers(env))
        self.mdp = _ground_model(env)
        self.abstraction = abstract(self.mdp, abstraction, seed=0 if seed is None else seed)
        observer = observer_for(self.mdp, _kind_shown(env) if observation is None else observation, self.abstraction)
        view = _view(self.mdp, self.abstraction, translate and not over_options)
        _core.Translator.__init__(self, view, source, None if observer is None else observer.one, over_options)
        gym.Wrapper.__init__(self, env)
        self.observation_space = space_of(observer, len(self.abstraction), 1)

    @property
    def _saved_kwargs(self) -> dict[str, Any]:  # type: ignore[override]
        # The spec holds plain clusters, since a provider may be neither repeatable nor fit to copy.
        return {"abstraction": self.abstraction.clusters, **self._arguments}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        """Reset the environment with `seed` and `options`. Returns the cluster and the info."""
        return self._observe(*self.env.reset(seed=seed, options=options))


class VectorAbstractionWrapper(gym.vector.VectorWrapper):
    """`AbstractionWrapper` for a vector environment. Directly around `gym.make_vec`'s own, a step stays one kernel.

    Args:
        env: A vector environment whose copies share one model.
        abstraction: A provider's name, a provider, which is asked once, or the clusters themselves.
        seed: The provider's seed.
        translate: With False, only the observations change.
        observation: As for `AbstractionWrapper`.

    Examples:
        >>> envs = gridabs.VectorAbstractionWrapper(gym.make_vec("GridAbs-9x9-perfect", num_envs=8), "exact")
        >>> envs.single_observation_space
        Discrete(30)
    """

    def __init__(
        self,
        env: gym.vector.VectorEnv[Any, Any, Any],
        abstraction: ProviderLike = "exact",
        *,
        seed: int = 0,
        translate: bool = True,
        observation: str | None = None,
    ) -> None:
        if not isinstance(env, gym.vector.VectorEnv):
            raise InputError(f"VectorAbstractionWrapper needs a vector environment, not a {type(env).__name__}")
        self._batch = env._batch if type(env) is MDPVectorEnv and env.render_mode != "human" else None
        if self._batch is None and not isinstance(env.single_observation_space, gym.spaces.Discrete):
            raise InputError(
                'the environments must show their states: make them with gym.make_vec("GridAbs", map=...), and give '
                "any observation= to this wrapper instead"
            )
        self.mdp = _ground_model(env)
        self.abstraction = abstract(self.mdp, abstraction, seed=seed)
        kind = _kind_shown(env) if observation is None else observation
        self._observer = observer_for(self.mdp, kind, self.abstraction)
        self._view = _view(self.mdp, self.abstraction, translate)
        super().__init__(env)
        self.single_observation_space = space_of(self._observer, len(self.abstraction), self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._states: Longs | None = None
        self._allowed: Flags | None = None  # the masks of ground actions that the environment gave
        self._ended = np.zeros(self.num_envs, np.bool_)  # whose next action is ignored

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> Reset:
        """Reset the environment with `seed` and `options`. Returns the clusters [num_envs] and the info."""
        which = reset_mask(options, self.num_envs)
        states, info = self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]
        self._ended[which] = False
        result = self._observe(states if self._batch is None else self._batch.states, info, which)
        return result if self._observer is None else self._observer.in_step(result)

    def step(self, actions: npt.ArrayLike) -> Step:
        """Play what `actions` [num_envs] mean. Returns clusters, rewards, terminated, truncated and info."""
        result = self._step_beneath(actions) if self._batch is None else self._batch.step(self._view, actions)
        return result if self._observer is None else self._observer.in_step(result)

    def _step_beneath(self, actions: npt.ArrayLike) -> Step:
        played = _core.translate_actions(self._view, self._ground_states(), actions, self._ended)
        states, rewards, terminated, truncated, info = self.env.step(played)
        if self.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            self._ended = np.logical_or(terminated, truncated)
        clusters, info = self._observe(states, info, np.ones(self.num_envs, np.bool_))
        if "final_obs" in info:
            ended = info["_final_obs"]
            shown = np.empty(self.num_envs, object)
            last = self._checked(np.where(ended, info["final_obs"], 0))
            shown[ended] = self.abstraction.labels[last[ended]]
            info |= {"final_obs": shown, "final_info": self._described(last, info["final_info"], ended)}
        return clusters, rewards, terminated, truncated, info

    def action_masks(self) -> npt.NDArray[np.int8]:
        """[num_envs, n_actions] The actions that can be chosen now."""
        return _core.action_masks(self._view, self._ground_states(), None, self._allowed)

    def _ground_states(self) -> Longs:
        if self._states is None:
            raise InputError("call reset() first")
        return self._states if self._batch is None else self._batch.states

    def _observe(self, states: npt.ArrayLike, info: dict[str, Any], which: Flags) -> Reset:
        self._states = self._checked(states)
        if "action_mask" in info and self._batch is None:
            kept = False if self._allowed is None else self._allowed
            self._allowed = np.where(which[:, None], self._ground_masks(info), kept)
        return self.abstraction.labels[self._states].astype(np.int64), self._described(self._states, info, which)

    def _described(self, states: Longs, info: dict[str, Any], which: Flags) -> dict[str, Any]:
        info = info | {"ground_state": np.where(which, states, 0), "_ground_state": which.copy()}
        if "action_mask" in info or not self._view.complete:
            allowed = self._ground_masks(info) if "action_mask" in info else None
            info |= {
                "action_mask": _core.action_masks(self._view, states, which, allowed),
                "_action_mask": which.copy(),
            }
        return info

    def _ground_masks(self, info: dict[str, Any]) -> Flags:
        return np.array(info["action_mask"], np.bool_, order="C").reshape(self.num_envs, self.mdp.n_actions)

    def _checked(self, given: npt.ArrayLike) -> Longs:
        states = np.array(given, np.int64)
        if states.shape != (self.num_envs,) or states.min() < 0 or states.max() >= self.mdp.n_states:
            raise InputError(f"the environments are in states that their model does not have: {states}")
        return states


def ground_spaces(env: AnyEnv, mdp: MDP) -> tuple[gym.Space[Any], gym.Space[Any]]:
    """The spaces in which `env` shows the states and the actions of its model `mdp`."""
    shown, _ = _spaces(env if isinstance(env, StateNumbers) else env.unwrapped)
    # A table's model may have added states for the endings of moves, which the environment never shows.
    if not (isinstance(shown, gym.spaces.Discrete) and 0 <= mdp.n_states - shown.n <= MAX_ADDED_STATES):
        shown = gym.spaces.Discrete(mdp.n_states)
    return shown, gym.spaces.Discrete(mdp.n_actions)


def _kind_shown(env: AnyEnv) -> str:
    inner = env.unwrapped
    return inner.observation_kind if isinstance(inner, MDPEnv | MDPVectorEnv) else "state"


def _spaces(env: AnyEnv) -> tuple[gym.Space[Any], gym.Space[Any]]:
    if isinstance(env, gym.vector.VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def _ground_model(env: AnyEnv) -> MDP:
    """The model of `env`, whose spaces must be its states and its actions."""
    if any(isinstance(layer, AbstractionWrapper | VectorAbstractionWrapper) for layer in layers(env)):
        raise InputError("the environment already shows clusters; wrap the one beneath it")
    if isinstance(env, OptionActions):
        return env.mdp
    mdp = load(env)
    expected = ground_spaces(env, mdp) if _kind_shown(env) == "state" else _spaces(env.unwrapped)
    for kind, space, wanted in zip(("observation", "action"), _spaces(env), expected, strict=True):
        if space is not wanted and space != wanted:
            raise InputError(f"the {kind} space is {space}, not the model's {wanted}; wrap in the other order")
    return mdp


def _view(mdp: MDP, abstraction: Abstraction, translate: bool) -> _core.View:
    if checks.instance("translate", translate, bool):
        return _core.View(mdp, abstraction.labels, translation.translate(mdp, abstraction))
    return _core.View(mdp, abstraction.labels, translation.untranslated(mdp))
