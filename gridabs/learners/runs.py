"""Independent runs of an agent that keeps what it learns, and the worth of its policies along the way."""

import hashlib
from collections.abc import Callable
from typing import Protocol, TypeVar

from gridabs._util.arrays import Flags
from gridabs._util.threads import run_all, worker_count
from gridabs.learners.experience import Experience
from gridabs.learners.names import Learner
from gridabs.learners.own import OwnLearner
from gridabs.learners.tabular import CompiledLearner
from gridabs.mdp import MDP
from gridabs.solving.kept import scale_of, value_kept

T = TypeVar("T")

MAX_RUNS = 100_000


class Trainee(Protocol):
    """A learner, or a planner that keeps its statistics."""

    cancelled: bool

    def restart(self, seed: int, run: int) -> None:
        """Forget all, and start the run `run` of `seed`."""

    def train(self, until: int) -> int:
        """Go on `until` about that much work has been done in all, and return how much it is."""

    def policy(self) -> Flags:
        """[n_pairs] The ground pairs among which it would now draw."""


class Judge:
    """The value kept by policies of `mdp`. Each distinct one is evaluated once."""

    def __init__(self, mdp: MDP) -> None:
        scale_of(mdp)  # before any thread needs it
        self._mdp = mdp
        self._known: dict[bytes, float] = {}

    def kept(self, trainee: Trainee) -> float:
        """That of the policy that `trainee` would now play."""
        pairs = trainee.policy()
        key = hashlib.sha256(pairs.data).digest()
        if key not in self._known:
            self._known[key] = value_kept(self._mdp, pairs)
        return self._known[key]


def learning_agents(learner: Learner, experience: Experience, runs: int, workers: int | None) -> list[Trainee]:
    """One for each thread. The user's code gets one, since it need not be thread-safe."""
    count = min(worker_count(workers), runs)
    if isinstance(learner, CompiledLearner):
        return [learner.agent(experience) for _ in range(count)]
    return [OwnLearner(learner, experience)]


def each_run(trainees: list[Trainee], runs: int, seed: int, job: Callable[[Trainee], T]) -> list[T]:
    """The result of `job` for each run, in order. Which of the `trainees` does a run makes no difference."""
    results: dict[int, T] = {}
    numbers = iter(range(runs))  # shared, so that each thread takes the next

    def work(trainee: Trainee) -> None:
        for run in numbers:
            if trainee.cancelled:
                return
            trainee.restart(seed, run)
            results[run] = job(trainee)

    run_all(trainees, work)
    return [results[run] for run in range(runs)]
