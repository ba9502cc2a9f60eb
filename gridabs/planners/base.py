"""What a planner is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from gridabs import _core
from gridabs.abstraction import Abstraction
from gridabs.mdp import MDP
from gridabs.plugins import Description, describe_fields

Policy: TypeAlias = Callable[[int], int | None]
"""From the true state to the action to play, or None to give up. It may keep a running count in `simulations`."""

PythonPlanner: TypeAlias = Callable[[MDP, Abstraction | None, "np.random.Generator"], Policy]
"""Called at the start of each episode, with None for the ground model."""

AgentFactory: TypeAlias = Callable[[], _core.Agent]

MAX_SIMULATIONS = 2**24
MAX_DEPTH = 2**20


@dataclass(frozen=True)
class CompiledPlanner(ABC):
    """A planner that runs inside the core, and so on several threads. Its fields are all its settings."""

    name: ClassVar[str] = "compiled"
    work_unit: ClassVar[str] = "simulations"  # what its count of simulations counts

    @property
    def description(self) -> Description:
        """What its results depend on."""
        return describe_fields(self.name, self)

    def revision(self, mdp: MDP) -> int:
        """How often its play on `mdp` has changed between releases. A study compares only plays of one revision."""
        return 0

    @abstractmethod
    def agents(self, mdp: MDP, abstraction: Abstraction | None) -> AgentFactory:
        """Do the work that all episodes in `mdp` under `abstraction` share. Returns a maker of one agent a thread."""


Planner: TypeAlias = CompiledPlanner | PythonPlanner
