"""The model of a Gymnasium environment that has no table, found by stepping copies of it."""

import copy
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from gridabs._util import checks
from gridabs._util.progress import Progress
from gridabs.errors import GridAbsError, InputError
from gridabs.features.recorded import RecordedObservations
from gridabs.mdp import MDP
from gridabs.plugins import blame
from gridabs.sources.exploration.assembly import GAMMA
from gridabs.sources.exploration.copies import Copier, Env, detached
from gridabs.sources.exploration.explorer import Explorer, Key, Outcome, ending_of, size_of
from gridabs.sources.exploration.functions import as_key, checked_limit
from gridabs.sources.exploration.minigrid import MiniGridReader, is_minigrid
from gridabs.sources.exploration.reader import Reader

OPTIONS = ("key", "seed", "samples", "gamma", "name", "max_states", "progress")

MAX_STATES = 200_000  # each keeps a copy of the environment
DEFAULT_SAMPLES = 200
MAX_SAMPLED_STEPS = 5_000_000
STARTS_A_SAMPLE = 100  # there is one start distribution, so it can have many more draws
REPEATED_STEPS = 500  # made again at the end, which shows chance from a source that is not watched
COMPARED_OBSERVATIONS = 2000  # after which every 16th is


class Visit(NamedTuple):
    """A copy of the environment in one of its states."""

    key: Hashable
    env: Env
    observation: Any


@dataclass(frozen=True)
class Exploration:
    """An environment's model, and how to tell which of its states a running environment is in.

    Attributes:
        mdp: The model.
        reader: What was used to read the environment.
        numbers: By `Ending`, from each key to its state.
        seed: The seed of the exploration.
    """

    mdp: MDP
    reader: Reader
    numbers: list[dict[Hashable, int]]
    seed: int

    def state_of(self, env: Env, terminated: bool = False, reward: float = 0.0) -> int:
        """The state of the unwrapped `env`, after a move that has `terminated` or not and paid `reward`."""
        key = self.reader.key(env)
        numbers = self.numbers[ending_of(terminated, reward)]
        if key in numbers:
            return numbers[key]
        if terminated and self.mdp.estimated and numbers:  # nothing follows an ending, so any like it will do
            return next(iter(numbers.values()))
        advice = "give more samples=" if self.mdp.estimated else "its key= may leave out part of its state"
        raise InputError(f"{self.mdp.name} has come to {key!r}, which exploring never found; {advice}")


def explore_env(
    env: Env,
    *,
    key: Key | str | None = None,
    seed: int | None = None,
    samples: int | None = None,
    gamma: float = GAMMA,
    name: str | None = None,
    max_states: int | None = None,
    progress: Progress | None = None,
) -> Exploration:
    """Explore copies of the unwrapped `env`, which stays as it is. `gridabs.load` explains the options."""
    name = (env.spec.id if env.spec else type(env).__name__) if name is None else name
    gamma = checks.real("gamma", gamma, 0, 1)
    samples = None if samples is None else checks.whole("samples", samples, 2, 10**6)
    max_states = None if max_states is None else checked_limit(max_states)
    checks.optional_function("progress", progress)
    if seed is None:  # a level that has been reset stays that level
        seed = max(getattr(env, "_np_random_seed", None) or 0, 0)
    seed = checks.whole("seed", seed, 0, 2**128)  # as wide as those that Gymnasium draws
    reader = _reader(env, name, key)
    try:
        try:
            explorer = _EnvExplorer(env, reader, seed, None, max_states or MAX_STATES)
            start = explorer.run(explorer.starts(samples or DEFAULT_SAMPLES), progress, seed)
        except _IsRandom:
            if samples is None and reader.has_levels:
                raise InputError("it moves at random; pass samples=, such as 100, to estimate its model") from None
            samples = samples or DEFAULT_SAMPLES
            limit = max_states or MAX_SAMPLED_STEPS // (samples * reader.n_actions) + 1
            explorer = _EnvExplorer(env, reader, seed, samples, limit)
            start = explorer.run(explorer.starts(samples), progress, seed)
    except GridAbsError as error:
        raise error.reworded(f"{name}: {error}") from error.__cause__
    details = reader.details([visit.key for visit in explorer.states], explorer.first)
    observations = RecordedObservations(env.observation_space, [visit.observation for visit in explorer.states])
    mdp = explorer.model(
        start,
        gamma=gamma,
        name=name,
        samples=explorer.samples_used,
        observations=observations if explorer.observes_states else None,
        **details,
    )
    return Exploration(mdp, reader, explorer.numbers, seed)


def _reader(env: Env, name: str, key: Key | str | None) -> Reader:
    if key is None and not is_minigrid(env):
        raise InputError(
            f"{name} has no transition table P; to explore it, pass key=, a function from the unwrapped environment "
            "to what identifies its state"
        )
    if not isinstance(env.action_space, gym.spaces.Discrete) or env.action_space.start != 0:
        raise InputError(f"{name} must have Discrete actions that start at 0, not {env.action_space}")
    kind = MiniGridReader if is_minigrid(env) else Reader
    return kind(int(env.action_space.n), None if key is None else as_key(key))


class _IsRandom(BaseException):
    """A step has depended on chance. It is no fault, so it passes the handlers of those."""


class _EnvExplorer(Explorer):
    """Steps each pair once, or `samples` times."""

    advice = "give a key= that tells fewer states apart, or fewer samples"
    key_fault = "the key does not identify the state, or the environment draws from a generator that is not its own"
    walks = 0  # each step copies the environment

    def __init__(self, env: Env, reader: Reader, seed: int, samples: int | None, max_states: int) -> None:
        step = self._step_once if samples is None else self._step_often
        super().__init__(step, reader.n_actions, lambda visit: visit.key, max_states)
        self.samples_used = samples
        self.observes_states = True  # whether equal keys have come with equal observations
        self.first = detached(env, {})
        self._reader = reader
        self._samples = samples
        self._observed = 0
        # By key, the copies that have it. What the key leaves out, such as a face-down card, differs between them.
        self._pools: dict[Hashable, list[Visit]] = {}
        self._start = self._reset(self.first, seed)
        self.first.np_random  # noqa: B018  # made now if it is not yet, so that all copies share it
        self._copier = Copier(self.first, reader.is_fixed)
        self._draws = self._copier.draws()

    def starts(self, samples: int) -> Iterator[tuple[float, Visit]]:
        """The start of a level; for any other environment, what many resets give."""
        visits = [self._start]
        if not self._reader.has_levels:
            visits += [self._reset(self._copier.copy(self.first), None) for _ in range(20)]
            if self._copier.draws() != self._draws or len({visit.key for visit in visits}) > 1:
                count = STARTS_A_SAMPLE * samples
                visits = [self._reset(self._copier.copy(self.first), None) for _ in range(count)]
        counts = Counter(visit.key for visit in visits)
        if len(counts) > 1 and self.samples_used is None:
            self.samples_used = len(visits)
        for visit in visits:
            self._keep(visit)
        # Every visit is passed on, so that those with one key are compared.
        return ((counts.pop(visit.key, 0) / len(visits), visit) for visit in visits)

    def shown(self, state: Visit) -> str:
        return super().shown(state.key)

    def size_of(self, state: Visit) -> int:
        return size_of(state.key)

    def meet_again(self, number: int, state: Visit) -> None:
        super().meet_again(number, state)
        self._observed += 1
        if self._observed % 16 == 0 or self._observed < COMPARED_OBSERVATIONS:
            self.observes_states &= data_equivalence(state.observation, self.states[number].observation, exact=True)

    def may_differ(self, state: Visit, other: Visit) -> bool:
        return self._samples is None

    def check(self, rng: np.random.Generator, report: Progress) -> None:
        if self._samples is None:
            for pair in rng.integers(len(self._next_state), size=REPEATED_STEPS).tolist():
                number, action, _ = self._pairs[3 * pair : 3 * pair + 3]
                ahead, reward, terminated = self._try(self.states[number], action)
                target = self.numbers[ending_of(terminated, reward)].get(ahead.key)
                if (target, reward) != (self._next_state[pair], self._reward[pair]):
                    raise _IsRandom
        super().check(rng, report)

    def difference(self, one: list[Hashable], other: list[Hashable]) -> int | None:
        """Here each action has to match itself, or a plan could not be played in the environment."""
        return next((action for action, own in enumerate(one) if own != other[action]), None)

    def _step_once(self, visit: Visit, action: int) -> list[Outcome]:
        if action == 0:  # anew, since other code may have drawn from the generators of the process
            self._draws = self._copier.draws()
        ahead, reward, terminated = self._try(visit, action)
        if action == self._n_actions - 1 and self._copier.draws() != self._draws:
            raise _IsRandom
        return [(1.0, ahead, reward, terminated)]

    def _step_often(self, visit: Visit, action: int) -> Iterator[Outcome]:
        assert self._samples is not None
        pool = list(self._pools[visit.key])
        for sample in range(self._samples):
            ahead, reward, terminated = self._try(pool[sample % len(pool)], action)
            if not terminated:
                self._keep(ahead)
            yield 1 / self._samples, ahead, reward, terminated

    def _keep(self, visit: Visit) -> None:
        if self._samples is not None:
            pool = self._pools.setdefault(visit.key, [])
            if len(pool) < self._samples:
                pool.append(visit)

    def _try(self, visit: Visit, action: int) -> tuple[Visit, float, bool]:
        env = self._copier.copy(visit.env)
        observation, reward, terminated = self._reader.step(env, action)
        return Visit(self._reader.key(env), env, observation), reward, terminated

    def _reset(self, env: Env, seed: int | None) -> Visit:
        try:
            observation, _ = env.reset(seed=seed)
            return Visit(self._reader.key(env), env, copy.deepcopy(observation))
        except Exception as error:
            raise InputError(f"resetting it and reading its key raised {blame(error, None)}") from error
