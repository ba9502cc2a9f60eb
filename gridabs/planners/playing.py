"""Playing episodes with a planner."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Longs
from gridabs._util.estimates import deviation_of, half_width
from gridabs._util.threads import run_all, worker_count
from gridabs.abstraction import Abstraction, Grouping, as_abstraction
from gridabs.errors import Cause, InputError, PlannerError
from gridabs.mdp import MDP, check_mdp
from gridabs.planners.base import AgentFactory, CompiledPlanner, Planner, PythonPlanner
from gridabs.planners.names import as_planner
from gridabs.plugins import guarded, name_of
from gridabs.solving.horizon import checked_limit

MAX_EPISODES = 10**8


@dataclass(frozen=True, eq=False)
class Episodes:
    """What `play` returns.

    Attributes:
        returns: [episodes] The discounted return of each.
        steps: [episodes] Its moves.
        solved: [episodes] Whether it ended in a goal.
        simulations: The total that the planner ran.
        max_steps: The move limit.
        unanswered: The share of the planner's questions to a model that got no answer; None if it put none.
    """

    returns: Floats
    steps: Longs
    solved: Flags
    simulations: int
    max_steps: int
    unanswered: float | None = None

    @property
    def mean(self) -> float:
        """The mean return."""
        return float(self.returns.mean())

    @property
    def deviation(self) -> float | None:
        """The returns' sample standard deviation; None for a single episode."""
        return None if len(self.returns) == 1 else deviation_of(self.returns)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% confidence interval for the mean return; None for a single episode."""
        if len(self.returns) == 1:
            return None
        half = half_width(self.returns)
        return self.mean - half, self.mean + half

    @property
    def share_solved(self) -> float:
        """The share of the episodes that ended in a goal."""
        return float(self.solved.mean())

    def __repr__(self) -> str:
        text = f"{len(self.returns):,} episodes: mean return {self.mean:.4g}, {self.share_solved:.0%} solved"
        return f"<{text}, {self.unanswered:.0%} of the questions unanswered>" if self.unanswered else f"<{text}>"


@dataclass(frozen=True)
class Trajectory:
    """One episode, move by move.

    Attributes:
        states: [moves + 1] From the start on.
        actions: [moves] The action of each move.
        rewards: [moves] What it paid.
        total: The discounted return.
        solved: Whether it ended in a goal.
        simulations: The total that the planner ran.
        unanswered: As for `Episodes`.
        reasoning: What a planner that asks a model has to say of its plans.
    """

    states: list[int]
    actions: list[int]
    rewards: list[float]
    total: float
    solved: bool
    simulations: int
    unanswered: float | None = None
    reasoning: list[str] = field(default_factory=list)


class _Log:
    """What Python policies report in their attributes `questions`, `unanswered` and `reasoning`."""

    def __init__(self) -> None:
        self.latest: object = None
        self._questions = 0
        self._unanswered = 0

    def follow(self, policy: object) -> None:
        """Count the latest episode's policy, and turn to the next."""
        self._questions += getattr(self.latest, "questions", 0)
        self._unanswered += getattr(self.latest, "unanswered", 0)
        self.latest = policy

    def unanswered(self) -> float | None:
        """The share over all episodes, once they have ended."""
        self.follow(None)
        return self._unanswered / self._questions if self._questions else None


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
    """Play episodes in the true model, while a planner searches it or an abstraction of it.

    Args:
        mdp: The model.
        planner: A planner, or its name, such as `"mcts:64"`.
        abstraction: The grouping whose quotient is searched; None for the ground model.
        episodes: How many to play.
        max_steps: The move limit; by default `move_limit(mdp)`.
        seed: An episode's result depends only on this and on its own number.
        workers: Threads; by default all cores. A planner written in Python gets one.
        progress: Told the size of each batch of episodes that ends.

    Returns:
        The return, the moves and the success of each episode.

    Examples:
        >>> mdp = gridabs.load("GridAbs-9x9-perfect")
        >>> gridabs.play(mdp, "graph:16", gridabs.abstract(mdp, "exact"), episodes=10)
        <10 episodes: mean return 0.08735, 100% solved>
    """
    episodes = checks.whole("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.seed(seed)
    workers = worker_count(workers)
    max_steps = checked_limit(mdp, max_steps)
    planner = as_planner(planner)
    checks.optional_function("progress", progress)
    if not isinstance(planner, CompiledPlanner):
        workers = 1  # the user's code need not be thread-safe
    log = _Log()
    new_agent = _agents(mdp, planner, abstraction, seed, log)
    agents = [new_agent() for _ in range(min(workers, episodes))]
    results = _blank_results(episodes)
    most_batches = episodes if agents[0].lanes == 1 else max(episodes // (2 * agents[0].lanes), len(agents))
    n_batches = 1 if workers == 1 and progress is None else min(most_batches, 32 * workers)
    bounds = [episodes * batch // n_batches for batch in range(n_batches + 1)]
    batches = iter(list(pairwise(bounds)))  # shared, so that each thread takes the next

    def work(agent: _core.Agent) -> None:
        for first, end in batches:
            agent.play(seed, first, end, max_steps, *results)
            if progress is not None:
                progress(end - first)

    run_all(agents, work)
    return Episodes(*results, sum(agent.simulations for agent in agents), max_steps, log.unanswered())


def trajectory(
    mdp: MDP, planner: Planner | str, abstraction: Grouping = None, *, max_steps: int | None = None, seed: int = 0
) -> Trajectory:
    """The first episode that `play` would play with the same arguments.

    Args:
        mdp: The model.
        planner: A planner, or its name.
        abstraction: The grouping whose quotient is searched; None for the ground model.
        max_steps: The move limit; by default `move_limit(mdp)`.
        seed: As for `play`.

    Returns:
        Its states, actions and rewards.
    """
    max_steps = checked_limit(mdp, max_steps)
    log = _Log()
    agent = _agents(mdp, as_planner(planner), abstraction, checks.seed(seed), log)()
    returns, steps, solved = _blank_results(1)
    moves: list[tuple[int, int]] = []
    last_state = agent.play(seed, 0, 1, max_steps, returns, steps, solved, moves)
    pairs, outcomes = np.array(moves, np.int64).reshape(-1, 2).T
    return Trajectory(
        states=[*mdp.pair_state[pairs].tolist(), last_state],
        actions=mdp.action[pairs].tolist(),
        rewards=mdp.reward[outcomes].tolist(),
        total=float(returns[0]),
        solved=bool(solved[0]),
        simulations=agent.simulations,
        reasoning=list(getattr(log.latest, "reasoning", ())),
        unanswered=log.unanswered(),
    )


def _blank_results(episodes: int) -> tuple[Floats, Longs, Flags]:
    return np.zeros(episodes), np.zeros(episodes, np.int64), np.zeros(episodes, np.bool_)


def _agents(mdp: MDP, planner: Planner, abstraction: Grouping, seed: int, log: _Log) -> AgentFactory:
    check_mdp(mdp)
    abstraction = None if abstraction is None else as_abstraction(mdp, abstraction)
    if isinstance(planner, CompiledPlanner):
        return planner.agents(mdp, abstraction)
    return lambda: _core.PythonAgent(mdp.kernel, lambda episode: _policy(mdp, planner, abstraction, seed, episode, log))


def _policy(
    mdp: MDP, planner: PythonPlanner, abstraction: Abstraction | None, seed: int, episode: int, log: _Log
) -> Callable[[int], tuple[int | None, int]]:
    """A Python planner's policy for one episode, as the core calls it: from a state to a pair and the work done."""
    policy = guarded("planner", planner, planner, mdp, abstraction, np.random.default_rng([seed, episode]))
    log.follow(policy)
    counted = 0

    def choose(state: int) -> tuple[int | None, int]:
        nonlocal counted
        action = guarded("planner", planner, policy, state)
        simulations = getattr(policy, "simulations", 0) - counted
        counted += simulations
        if action is None:
            return None, simulations
        try:
            return mdp.pair(state, action), simulations
        except InputError as error:
            message = f"planner {name_of(planner)} chose an illegal action: {error}"
            raise PlannerError(message, cause=Cause.ILLEGAL_ACTION) from None

    return choose
