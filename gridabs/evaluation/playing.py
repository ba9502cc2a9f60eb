"""Playing episodes with a planner."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import numpy.typing as npt

from gridabs import _core, checks, planners
from gridabs.abstraction import Abstraction, Grouping, as_abstraction
from gridabs.errors import GridAbsError, InputError
from gridabs.evaluation.horizon import move_limit
from gridabs.mdp import MDP, Flags, Floats, check_mdp
from gridabs.planners.base import AgentFactory, CompiledPlanner, Planner, PythonPlanner
from gridabs.plugins import blame, name_of

MAX_EPISODES = 10**8
MAX_WORKERS = 1024


@dataclass(frozen=True, eq=False)
class Episodes:
    """What `play` returns. The arrays have one entry an episode."""

    returns: Floats  # discounted
    steps: npt.NDArray[np.int64]
    solved: Flags  # whether it ended in a goal
    simulations: int  # the total that was run
    max_steps: int

    @property
    def mean(self) -> float:
        """The mean return."""
        return float(self.returns.mean())

    @property
    def deviation(self) -> float | None:
        """The returns' sample standard deviation; None for a single episode."""
        # Scaled, because the squares of a far goal's tiny returns would underflow.
        scale = np.abs(self.returns).max() or 1.0
        return float((self.returns / scale).std(ddof=1) * scale) if len(self.returns) > 1 else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% confidence interval for the mean return; None for a single episode."""
        from scipy.special import stdtrit

        if (deviation := self.deviation) is None:
            return None
        half = float(stdtrit(len(self.returns) - 1, 0.975)) * deviation / math.sqrt(len(self.returns))
        return self.mean - half, self.mean + half

    def __repr__(self) -> str:
        return f"<{len(self.returns):,} episodes: mean return {self.mean:.4g}, {self.solved.mean():.0%} solved>"


@dataclass(frozen=True)
class Trajectory:
    """One episode, move by move."""

    states: list[int]  # one more than the actions
    actions: list[int]
    rewards: list[float]
    total: float  # the discounted return
    solved: bool
    simulations: int


def play(
    mdp: MDP,
    planner: Planner | str,
    abstraction: Grouping = None,
    *,
    episodes: int = 150,
    max_steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Episodes:
    """Play `episodes` in `mdp`, with `planner` searching the quotient of `abstraction` (None: the ground model).

    An episode's result depends only on `seed` and its own number, never on `workers` (by default, all cores).
    `max_steps` defaults to `move_limit(mdp)`. `progress` is told of each batch of episodes that ends.
    """
    episodes, seed = checks.whole("episodes", episodes, 1, MAX_EPISODES), checks.seed(seed)
    workers = all_cores() if workers is None else checks.whole("workers", workers, 1, MAX_WORKERS)
    max_steps = move_limit(mdp) if max_steps is None else checks.whole("max_steps", max_steps)
    planner, progress = as_planner(planner), checks.optional_function("progress", progress)
    if not isinstance(planner, CompiledPlanner):
        workers = 1  # the user's code need not be thread-safe
    new_agent = _agents(mdp, planner, abstraction, seed)
    agents = [new_agent() for _ in range(min(workers, episodes))]
    results = _blank_results(episodes)
    n_batches = 1 if workers == 1 and progress is None else min(episodes, 32 * workers)
    batches = iter(list(pairwise(episodes * batch // n_batches for batch in range(n_batches + 1))))

    def work(agent: _core.Agent) -> None:
        for first, end in batches:
            agent.play(seed, first, end, max_steps, *results)
            if progress is not None:
                progress(end - first)

    _run(agents, work)
    return Episodes(*results, sum(agent.simulations for agent in agents), max_steps)


def trajectory(
    mdp: MDP, planner: Planner | str, abstraction: Grouping = None, *, max_steps: int | None = None, seed: int = 0
) -> Trajectory:
    """The first episode that `play` would play with the same arguments."""
    max_steps = move_limit(mdp) if max_steps is None else checks.whole("max_steps", max_steps)
    agent = _agents(mdp, as_planner(planner), abstraction, checks.seed(seed))()
    returns, steps, solved = _blank_results(1)
    moves: list[tuple[int, int]] = []
    last = agent.play(seed, 0, 1, max_steps, returns, steps, solved, moves)
    pairs, outcomes = np.array(moves, np.int64).reshape(-1, 2).T
    states = [*mdp.pair_state[pairs].tolist(), last]
    return Trajectory(
        states,
        mdp.action[pairs].tolist(),
        mdp.reward[outcomes].tolist(),
        float(returns[0]),
        bool(solved[0]),
        agent.simulations,
    )


def all_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_planner(planner: Planner | str) -> Planner:
    found: Planner = planners.create(planner) if isinstance(planner, str) else planner
    if isinstance(found, type) or not (isinstance(found, CompiledPlanner) or callable(found)):
        raise InputError(f"expected a planner such as planners.MCTS(), or its name, not {planner!r}")
    return found


def _blank_results(episodes: int) -> tuple[Floats, npt.NDArray[np.int64], Flags]:
    return np.zeros(episodes), np.zeros(episodes, np.int64), np.zeros(episodes, np.bool_)


def _agents(mdp: MDP, planner: Planner, abstraction: Grouping, seed: int) -> AgentFactory:
    check_mdp(mdp)
    abstraction = None if abstraction is None else as_abstraction(mdp, abstraction)
    if isinstance(planner, CompiledPlanner):
        return planner.agents(mdp, abstraction)
    return lambda: _core.PythonAgent(mdp.kernel, lambda episode: _policy(mdp, planner, abstraction, seed, episode))


def _policy(
    mdp: MDP, planner: PythonPlanner, abstraction: Abstraction | None, seed: int, episode: int
) -> Callable[[int], tuple[int | None, int]]:
    """A Python planner's policy for one episode, as the core calls it."""

    def call(function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return function(*arguments)
        except GridAbsError:
            raise
        except Exception as error:
            raise GridAbsError(f"planner {name_of(planner)} raised {blame(error)}") from error

    policy = call(planner, mdp, abstraction, np.random.default_rng([seed, episode]))
    counted = 0

    def choose(state: int) -> tuple[int | None, int]:
        nonlocal counted
        action, before = call(policy, state), counted
        counted = getattr(policy, "simulations", 0)
        try:
            return None if action is None else mdp.pair(state, action), counted - before
        except InputError as error:
            raise InputError(f"planner {name_of(planner)} chose an illegal action: {error}") from None

    return choose


def _run(agents: list[_core.Agent], work: Callable[[_core.Agent], None]) -> None:
    """Run the first agent here, where Ctrl-C arrives, and each other on a thread of its own."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(len(agents)) as pool:
        try:
            others = [pool.submit(work, agent) for agent in agents[1:]]
            work(agents[0])
            for other in others:
                other.result()
        finally:
            for agent in agents:
                agent.cancelled = True
