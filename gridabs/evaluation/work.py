"""Effort: the work that an agent needs until its policy is good. Speed-up: how much of it a grouping saves."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Floats
from gridabs._util.threads import worker_count
from gridabs.abstraction import Abstraction, Grouping, as_abstraction
from gridabs.errors import InputError
from gridabs.learners.curves import MAX_STEPS
from gridabs.learners.experience import experience_of
from gridabs.learners.names import Learner, as_learner
from gridabs.learners.runs import MAX_RUNS, Trainee, each_run, learning_agents
from gridabs.mdp import MDP, check_mdp
from gridabs.planners import names as planner_names
from gridabs.planners.base import MAX_DEPTH, MAX_SIMULATIONS, CompiledPlanner
from gridabs.planners.graph import GraphSearch
from gridabs.planners.shared import SharedMCTS
from gridabs.plugins import name_of
from gridabs.solving.horizon import checked_limit
from gridabs.solving.kept import keeps, scale_of

Agent: TypeAlias = Learner | SharedMCTS | GraphSearch | str

CAP = 50_000_000
RUNG = 2 ** (1 / 8)  # from one check to the next
RUNGS_TO_HOLD = 3
GOOD = 0.9  # the value kept at which a policy is good
PATIENCE = 4  # times the identity's effort, after which a grouping counts as never getting there


@dataclass(frozen=True, eq=False)
class Effort:
    """What `effort` returns.

    Attributes:
        runs: [runs] The work that each needed; infinity if it did not get there.
        cap: The work after which a run was given up.
        unit: `steps` or `look-ups`.
    """

    runs: Floats
    cap: int
    unit: str

    @property
    def work(self) -> float | None:
        """The median over the runs; None if that run did not get there."""
        median = float(np.median(self.runs))
        return median if math.isfinite(median) else None

    @property
    def interval(self) -> tuple[float, float]:
        """Two runs' work, which enclose the true median with at least 90% confidence if there are five runs or more."""
        count = len(self.runs)
        log_ways = np.cumsum(np.log(np.arange(count, 0, -1) / np.arange(1, count + 1)))
        at_most = np.cumsum(np.exp(np.append(0, log_ways) - count * math.log(2)))  # the binomial distribution
        outside = max(int(np.count_nonzero(at_most <= 0.05)) - 1, 0)
        ordered = np.sort(self.runs)
        return float(ordered[outside]), float(ordered[-1 - outside])

    def __repr__(self) -> str:
        if self.work is None:
            return f"<effort: not there within {self.cap:,} {self.unit}>"
        low, high = self.interval
        return f"<effort: {self.work:,.0f} {self.unit}, from {low:,.0f} to {high:,.0f}>"


@dataclass(frozen=True, eq=False)
class SpeedUp:
    """What `speed_up` returns.

    Attributes:
        identity: The effort with no states merged.
        grouping: That with the grouping.
    """

    identity: Effort
    grouping: Effort

    @property
    def ratio(self) -> float | None:
        """The identity's effort over the grouping's; None if the first is 0, or the grouping does not get there."""
        if self.grouping.work is None or self.identity.work == 0:
            return None
        return (self.identity.work or self.identity.cap) / max(self.grouping.work, 1)

    @property
    def is_clear(self) -> bool:
        """Whether the two efforts differ by more than luck and the spacing of the checks explain."""
        lower, higher = sorted([self.identity.interval, self.grouping.interval])
        return self.ratio is not None and lower[1] * RUNG < higher[0]

    @property
    def is_lower_bound(self) -> bool:
        """Whether the true ratio is higher, since the identity did not get there or the grouping needed no work."""
        return self.ratio is not None and (self.identity.work is None or self.grouping.work == 0)

    def to_dict(self) -> dict[str, Any]:
        """The ratio and both efforts, as JSON-able data. Work that did not suffice is None."""
        low, high = (end if math.isfinite(end) else None for end in self.grouping.interval)
        return {
            "speed_up": self.ratio,
            "is_lower_bound": self.is_lower_bound,
            "effort": self.grouping.work,
            "effort_low": low,
            "effort_high": high,
            "identity_effort": self.identity.work,
            "cap": self.grouping.cap,
            "unit": self.grouping.unit,
            "runs": len(self.grouping.runs),
        }

    def __str__(self) -> str:
        if self.ratio is not None:
            return f"{'over ' if self.is_lower_bound else ''}{ratio_text(self.ratio)}"
        if self.identity.work == 0:
            return "no work needed"
        return "neither gets there" if self.identity.work is None else "never gets there"

    def __repr__(self) -> str:
        return f"<speed-up: {self}>"


def effort(
    mdp: MDP,
    agent: Agent = "q-learning",
    abstraction: Grouping = None,
    *,
    runs: int | None = None,
    kept: float = GOOD,
    cap: int = CAP,
    max_steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> Effort:
    """The work that an agent does from the start, keeping all that it learns, until its policy is good.

    The policy is evaluated exactly each time that the work has grown by 9%. It must be good three times running,
    and the first counts.

    Args:
        mdp: The model.
        agent: A learner, `SharedMCTS` or `GraphSearch`, or a name of one. A planner's own budget and depth are ignored.
        abstraction: The grouping; None for the ground model. A planner searches its quotient.
        runs: Independent ones; by default 11, or 31 for shared MCTS, whose effort varies far more.
        kept: The value kept at which a policy is good.
        cap: The work after which a run is given up.
        max_steps: The move limit of an episode or a simulation; by default `move_limit(mdp)`.
        seed: A run's result depends only on this and on its own number.
        workers: Threads; by default all cores.

    Returns:
        The work of each run: look-ups for graph search, and otherwise steps.

    Examples:
        >>> gridabs.effort(gridabs.load(["G.S"]), "graph").work <= 8
        True
    """
    kept = checks.real("kept", kept, 0, 1)
    cap = checks.whole("cap", cap, 1, MAX_STEPS)
    seed = checks.seed(seed)
    made = as_agent(agent)
    runs = checks.whole("runs", default_runs(made) if runs is None else runs, 1, MAX_RUNS)
    trainees = _trainees(check_mdp(mdp), made, abstraction, checked_limit(mdp, max_steps), runs, workers)
    scale_of(mdp)  # before any thread needs it

    def work_needed(trainee: Trainee) -> float:
        good: list[int] = []
        until = 0
        while good or until <= cap * RUNG:
            done = trainee.train(until if good else min(until, cap))
            good = [*good, done] if keeps(mdp, trainee.policy(), kept) else []
            if len(good) == RUNGS_TO_HOLD:
                return good[0]
            until = math.floor(max(until, done) * RUNG) + 1
        return math.inf

    unit = "look-ups" if isinstance(made, GraphSearch) else "steps"
    return Effort(np.array(each_run(trainees, runs, seed, work_needed), np.float64), cap, unit)


def speed_up(
    mdp: MDP,
    agent: Agent,
    abstraction: Grouping,
    *,
    runs: int | None = None,
    cap: int = CAP,
    max_steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> SpeedUp:
    """How many times less `effort` an agent needs with a grouping than with no states merged.

    Args:
        mdp: The model.
        agent: As for `effort`.
        abstraction: The grouping. It is given up after four times the identity's effort.
        runs: As for `effort`.
        cap: As for `effort`.
        max_steps: As for `effort`.
        seed: As for `effort`.
        workers: As for `effort`.

    Returns:
        Both efforts, and their `ratio`.
    """
    grouping = as_abstraction(mdp, abstraction)
    settings: dict[str, Any] = {"runs": runs, "max_steps": max_steps, "seed": seed, "workers": workers}
    identity = effort(mdp, agent, as_abstraction(mdp, None), cap=cap, **settings)
    return speed_up_over(identity, mdp, agent, grouping, **settings)


def speed_up_over(identity: Effort, mdp: MDP, agent: Agent, grouping: Grouping, **settings: Any) -> SpeedUp:
    """`speed_up`, where the `identity`'s effort under the same `settings` is known."""
    abstraction = as_abstraction(mdp, grouping)
    if _merges_only_endings(mdp, abstraction):  # then any other ratio would be luck
        return SpeedUp(identity, identity)
    return SpeedUp(identity, effort(mdp, agent, abstraction, cap=patience_after(identity), **settings))


def patience_after(identity: Effort) -> int:
    """The work after which a grouping is given up, given the `identity`'s effort."""
    return identity.cap if identity.work is None else min(identity.cap, math.ceil(PATIENCE * identity.work) + 1)


def default_runs(agent: Agent) -> int:
    """More for shared MCTS, whose effort varies far more."""
    return 31 if isinstance(agent, SharedMCTS) else 11


def ratio_text(ratio: float) -> str:
    """Such as `2.5x`."""
    return f"{ratio:,.{1 if ratio < 20 else 0}f}x"


def _merges_only_endings(mdp: MDP, abstraction: Abstraction) -> bool:
    sizes = np.bincount(abstraction.labels)
    return bool(np.all(sizes[abstraction.labels[~mdp.terminal]] == 1))


def as_agent(agent: Agent) -> Learner | SharedMCTS | GraphSearch:
    """`agent` itself, or the one that it names."""
    is_planner = isinstance(agent, str) and agent.partition(":")[0] in planner_names.registry.built_in
    made = planner_names.create(agent) if is_planner and isinstance(agent, str) else agent
    if isinstance(made, SharedMCTS | GraphSearch):
        return made
    if is_planner or isinstance(made, CompiledPlanner):
        raise InputError(f"{name_of(agent)} keeps nothing between moves, so it has no effort; take shared or graph")
    return as_learner(made)


def _trainees(
    mdp: MDP,
    agent: Learner | SharedMCTS | GraphSearch,
    grouping: Grouping,
    max_steps: int,
    runs: int,
    workers: int | None,
) -> list[Trainee]:
    planner: CompiledPlanner
    if isinstance(agent, SharedMCTS):
        planner = replace(agent, depth=min(max_steps, MAX_DEPTH))
    elif isinstance(agent, GraphSearch):
        planner = replace(agent, simulations=MAX_SIMULATIONS)
    else:
        return learning_agents(agent, experience_of(mdp, grouping, max_steps), runs, workers)
    new_agent = planner.agents(mdp, None if grouping is None else as_abstraction(mdp, grouping))
    return [cast(Trainee, new_agent()) for _ in range(min(worker_count(workers), runs))]
