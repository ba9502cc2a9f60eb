"""Learners that are written in Python."""

import operator
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, owners
from gridabs.abstraction import Abstraction
from gridabs.errors import Cause, PlannerError
from gridabs.learners.experience import Experience
from gridabs.mdp import MDP
from gridabs.plugins import guarded, name_of


class LearningAgent(Protocol):
    """One run of your own learner. Clusters and actions are those of `AbstractionWrapper`."""

    def act(self, cluster: int, actions: list[int]) -> int:
        """Choose one of the `actions` that are on offer in `cluster`."""

    def update(self, cluster: int, action: int, reward: float, next_cluster: int, terminated: bool) -> None:
        """Learn that `action` in `cluster` has paid `reward` and led to `next_cluster`, and maybe `terminated`."""

    def values(self) -> npt.ArrayLike:
        """[n_clusters, n_actions] The policy that is judged takes the first best action on offer."""


PythonLearner: TypeAlias = Callable[[MDP, Abstraction | None, "np.random.Generator"], LearningAgent]
"""Called at the start of each run, with None for the bare environment."""


class OwnLearner:
    """A `PythonLearner`, with the methods of a compiled one."""

    cancelled = False

    def __init__(self, learner: PythonLearner, experience: Experience) -> None:
        self._learner = learner
        self._experience = experience
        self._driver = _core.PythonLearner(experience)
        self._driver.agent = self
        self._cluster = 0

    def restart(self, seed: int, run: int) -> None:
        """Start the run `run` of `seed` with a new agent."""
        self._driver.restart(seed, run)
        arguments = self._experience.mdp, self._experience.abstraction, np.random.default_rng([seed, run])
        self._agent: LearningAgent = self._guarded(lambda: self._learner(*arguments))

    def train(self, until: int) -> int:
        """Go on `until` that many steps have been taken."""
        return self._driver.train(until)

    def policy(self) -> Flags:
        """[n_pairs] The ground pairs that it would now play."""
        return self._driver.policy()

    def act(self, state: int) -> int:
        """The entry that the agent chooses in `state`."""
        translation = self._experience.translation
        first = translation.first.item(state)
        offered = translation.action[first : translation.first.item(state + 1)].tolist()
        self._cluster = self._experience.labels.item(state)
        action = self._guarded(lambda: self._agent.act(self._cluster, list(offered)))
        try:
            return int(first + offered.index(operator.index(action)))
        except (TypeError, ValueError):
            message = (
                f"learner {name_of(self._learner)} chose {action!r} in cluster {self._cluster}, not one of {offered}"
            )
            raise PlannerError(message, cause=Cause.ILLEGAL_ACTION) from None

    def update(self, entry: int, reward: float, state: int) -> None:
        """Tell the agent that `entry` has paid `reward` and led to `state`."""
        seen = self._experience
        move = seen.translation.action.item(entry), reward, seen.labels.item(state), seen.mdp.terminal.item(state)
        self._guarded(lambda: self._agent.update(self._cluster, *move))

    def values(self) -> Floats:
        """[n_slots] The agent's value of each slot."""
        seen = self._experience
        table = self._guarded(lambda: checks.numeric("values", self._agent.values()))
        shape = len(seen.first_slot) - 1, seen.mdp.n_actions
        if table.shape != shape or np.isnan(table).any():
            raise PlannerError(f"learner {name_of(self._learner)} must give values of the shape {shape}, without NaN")
        return np.ascontiguousarray(table[owners(seen.first_slot), seen.slot_action], np.float64)

    def _guarded(self, call: Callable[[], Any]) -> Any:
        return guarded("learner", self._learner, call)
