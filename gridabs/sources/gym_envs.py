"""The model of a Gymnasium environment: its own, that of its table, or one that is explored."""

import dataclasses
import importlib
import re
from collections.abc import Iterator
from contextlib import closing
from typing import Any, TypeAlias

import gymnasium as gym

from gridabs._util import checks
from gridabs._util.secrets import hide
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.sources.exploration import environments
from gridabs.sources.gym_tables import from_table

AnyEnv: TypeAlias = gym.Env[Any, Any] | gym.vector.VectorEnv[Any, Any, Any]
Options: TypeAlias = dict[str, Any]

_TABLE_OPTIONS = ("gamma", "name", "start", "goal")
# These change what an agent sees, does or earns, which the model beneath them does not show.
_ALTERING_WRAPPERS = (
    gym.ObservationWrapper,
    gym.ActionWrapper,
    gym.RewardWrapper,
    gym.vector.VectorObservationWrapper,
    gym.vector.VectorActionWrapper,
    gym.vector.VectorRewardWrapper,
)
_HARMLESS_MODULES = ("gymnasium.wrappers.common", "gymnasium.wrappers.rendering", "stable_baselines3.common.monitor")
_MINIGRID_ID = re.compile(r"(MiniGrid|BabyAI)-.*-v\d+")
_MODULE_AND_ID = re.compile(r"[A-Za-z_][\w.]+:[\w/-]+(\.[\w-]+-v\d+)?")


def is_id(name: str) -> bool:
    """Whether `name` is for `gym.make`: an id that is registered or MiniGrid's, or `module:id`."""
    return name in gym.registry or bool(_MINIGRID_ID.fullmatch(name) or _MODULE_AND_ID.fullmatch(name))


def from_id(name: str, options: Options) -> MDP:
    """The model of the environment that `gym.make` makes of `name`, with those `options` that are not ours."""
    ours = {key: value for key, value in options.items() if key in (*_TABLE_OPTIONS, *environments.OPTIONS)}
    theirs = {key: value for key, value in options.items() if key not in ours}
    try:
        if name not in gym.registry and _MINIGRID_ID.fullmatch(name):
            importlib.import_module("minigrid")
        env = gym.make(name, **theirs)
    except (gym.error.Error, ImportError, KeyError, TypeError) as error:
        raise InputError(hide(f"cannot make {name}: {error}", theirs)) from None
    with closing(env):
        return from_env(env, ours)


def from_env(env: AnyEnv, options: Options) -> MDP:
    """The model of `env`."""
    *wrappers, inner = layers(env)
    model = own_model(env)
    if model is not None:
        _refuse_altering(wrappers)
        return renamed(model, options)
    if needs_exploring(env):
        return explored(env, options).mdp
    _refuse_altering(wrappers)
    if isinstance(inner, gym.Env):
        allow(options, "an environment with a table", _TABLE_OPTIONS)
        return from_table(inner, **options)
    members = getattr(inner, "envs", None) or (make() for make in getattr(inner, "env_fns", ()))
    models = (from_env(member, options) for member in members)
    first = next(models, None)
    if first is None or not all(_same_dynamics(first, other) for other in models):
        raise InputError(f"{inner} must hold copies of one environment with a known model")
    return first


def own_model(env: AnyEnv) -> MDP | None:
    """The model that `env`, or one of our wrappers around it, already has."""
    models = (getattr(layer, "mdp", None) for layer in reversed(list(layers(env))))
    return next((model for model in models if isinstance(model, MDP)), None)


def needs_exploring(env: AnyEnv) -> bool:
    """Whether `env` is a single environment with neither a model nor a table."""
    return isinstance(env, gym.Env) and own_model(env) is None and not hasattr(env.unwrapped, "P")


def explored(env: AnyEnv, options: Options) -> environments.Exploration:
    """Explore what is beneath the wrappers of `env`, none of which may change what it does."""
    *wrappers, inner = layers(env)
    _refuse_altering(wrappers)
    for wrapper in wrappers:
        if not type(wrapper).step.__module__.startswith(("gymnasium.core", *_HARMLESS_MODULES)):
            raise _altering(wrapper)
    assert isinstance(inner, gym.Env)
    allow(options, "an environment without a table", environments.OPTIONS)
    return environments.explore_env(inner, **options)


def layers(env: AnyEnv) -> Iterator[AnyEnv]:
    """`env` and everything that it wraps, outermost first."""
    yield env
    while isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        env = env.env
        yield env


def renamed(mdp: MDP, options: Options) -> MDP:
    """`mdp` with any other `gamma` or `name` among the `options`."""
    allow(options, "an MDP", ("gamma", "name"))
    return dataclasses.replace(mdp, **options) if options else mdp


def allow(options: Options, source: str, names: tuple[str, ...]) -> None:
    """Refuse any of `options` that is not among the `names` that a kind of `source` takes."""
    for option in options:
        checks.one_of(f"option for {source}:", option, names)


def _refuse_altering(wrappers: list[AnyEnv]) -> None:
    for wrapper in wrappers:
        if isinstance(wrapper, _ALTERING_WRAPPERS):
            raise _altering(wrapper)


def _altering(wrapper: AnyEnv) -> InputError:
    return InputError(
        f"{type(wrapper).__name__} changes the environment in a way that its model does not show; "
        "use the environment beneath it"
    )


def _same_dynamics(one: MDP, other: MDP) -> bool:
    names = ("first_pair", "action", "first_outcome", "next_state", "probability", "reward", "terminal")
    return all(getattr(one, name).tobytes() == getattr(other, name).tobytes() for name in names)
