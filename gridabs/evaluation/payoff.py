"""The speed-ups of `evaluate`, within a budget. Work is counted and not timed, so that results repeat."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from gridabs.abstraction import Abstraction, as_abstraction
from gridabs.errors import InputError, LimitError
from gridabs.evaluation import work
from gridabs.evaluation.jobs import is_huge, score_once
from gridabs.mdp import MDP
from gridabs.planners.base import CompiledPlanner
from gridabs.scores import Score

# Costs are in steps of Q-learning, of which a core takes some 40 million a second.
BUDGET = 30_000_000  # for all runs of one agent with one grouping, unless one alone takes more
MOST_FOR_A_RUN = 300_000_000
MOST_STEPS_A_PAIR = 20_000  # so that a small model on which nothing gets there is not kept waiting
CHECKS_COST = 6  # of all of a run's checks, for each outcome of the model

# Past either of these, a run gets only the budget.
MANY_STATES = 10_000
MANY_OUTCOMES = 1_000_000


@dataclass(frozen=True)
class Untried:
    """In place of a speed-up.

    Attributes:
        reason: Why it was not measured.
        is_lossy: Whether that is because the grouping keeps too little value.
    """

    reason: str
    is_lossy: bool = False
    ratio = None

    def to_dict(self) -> dict[str, Any]:
        """The reason, as JSON-able data."""
        return {"withheld": self.reason}

    def __str__(self) -> str:
        return "too lossy" if self.is_lossy else "-"


Payoff: TypeAlias = work.SpeedUp | Untried


class Trial:
    """One agent's speed-ups on one model. They take as many runs as the budget allows, up to `effort`'s default."""

    def __init__(self, mdp: MDP, agent: work.Agent, max_steps: int, seed: int, workers: int) -> None:
        self._mdp = mdp
        self._agent = work.as_agent(agent)
        self._settings: dict[str, Any] = {"max_steps": max_steps, "seed": seed, "workers": workers}
        self._is_planner = isinstance(self._agent, CompiledPlanner)
        # A planner's step renews all that it knows of a state.
        self._step_cost = 2 + len(mdp.next_state) / mdp.n_states / 4 if self._is_planner else 1
        self._obstacle: Untried | None = None

    def speed_up(self, grouping: Abstraction, score: Score) -> Payoff:
        """That of `grouping`, whose measures are in `score`."""
        try:
            identity = self._obstacle or self._identity
        except InputError as error:
            identity = self._obstacle = Untried(str(error))
        if isinstance(identity, Untried):
            return identity
        runs = len(identity.runs)
        if runs * self._cost(work.patience_after(identity)) > BUDGET and self._is_lossy(grouping, score):
            return Untried(f"it keeps under {work.GOOD:.0%} of the value, and trying would take long", is_lossy=True)
        return work.speed_up_over(identity, self._mdp, self._agent, grouping, runs=runs, **self._settings)

    @cached_property
    def _identity(self) -> work.Effort:
        mdp = self._mdp
        if is_huge(mdp):
            raise LimitError("on a model of this size they take minutes; gridabs.speed_up measures them")
        is_large = mdp.n_states > MANY_STATES or len(mdp.next_state) > MANY_OUTCOMES
        cap = min(
            work.CAP, MOST_STEPS_A_PAIR * mdp.n_pairs, round((BUDGET if is_large else MOST_FOR_A_RUN) / self._step_cost)
        )
        identity = as_abstraction(mdp, None)
        first = work.effort(mdp, self._agent, identity, runs=1, cap=cap, **self._settings)
        affordable = int(BUDGET / self._cost(cap if first.work is None else first.work))
        runs = min(affordable - 1 + affordable % 2, work.default_runs(self._agent))  # odd, so that one is the median
        return first if runs <= 1 else work.effort(mdp, self._agent, identity, runs=runs, cap=cap, **self._settings)

    def _cost(self, steps: float) -> float:
        return steps * self._step_cost + CHECKS_COST * len(self._mdp.next_state) + 1

    def _is_lossy(self, grouping: Abstraction, score: Score) -> bool:
        """A planner tends to the quotient's best policy. A learner may as well tend to the weighted quotient's."""
        if score.value_kept is None or score.value_kept >= work.GOOD:
            return False
        return self._is_planner or (score_once(self._mdp, grouping, ["policy_kept"]).policy_kept or 0) < work.GOOD
