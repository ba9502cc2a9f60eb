"""Learning curves."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gridabs._util import checks
from gridabs._util.arrays import Floats, Longs
from gridabs._util.text import printable
from gridabs.abstraction import Grouping
from gridabs.errors import LimitError
from gridabs.learners.experience import experience_of
from gridabs.learners.names import Learner, as_learner
from gridabs.learners.runs import MAX_RUNS, Judge, Trainee, each_run, learning_agents
from gridabs.mdp import MDP, check_mdp
from gridabs.plugins import name_of
from gridabs.solving.horizon import checked_limit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MAX_STEPS = 10**12
MAX_POINTS = 10**7


@dataclass(frozen=True, eq=False)
class Curves:
    """What `learn` returns. `area`, `start` and `end` are means over the runs.

    Attributes:
        steps: [checkpoints] The steps taken, from 0.
        kept: [runs, checkpoints] The value kept by the policy that the learner would then play.
        name: What a figure calls them.
    """

    steps: Longs
    kept: Floats
    name: str

    @property
    def mean(self) -> Floats:
        """[checkpoints] The mean curve."""
        return np.asarray(self.kept.mean(axis=0))

    @property
    def area(self) -> float:
        """The area under the curve, as a share of the whole: 1 for a learner that is optimal at once."""
        return float((self.mean[1:] + self.mean[:-1]) @ np.diff(self.steps) / (2 * self.steps[-1]))

    @property
    def start(self) -> float:
        """The value kept at the first checkpoint after learning has begun."""
        return float(self.mean[1])

    @property
    def end(self) -> float:
        """The value kept after the last step."""
        return float(self.mean[-1])

    def to_frame(self) -> pd.DataFrame:
        """One row for each run and checkpoint, with the columns `run`, `steps` and `kept`."""
        checks.require_extra("study", "pandas")
        import pandas as pd

        run, checkpoint = np.indices(self.kept.shape).reshape(2, -1)
        return pd.DataFrame({"run": run, "steps": self.steps[checkpoint], "kept": self.kept.ravel()})

    def figure(self, *others: Curves) -> Figure:
        """The mean curve with the middle half of the runs around it, and likewise any `others`."""
        from gridabs._util.figures import Drawing

        figure = Drawing(figsize=(6.4, 4), layout="constrained")
        axes = figure.subplots()
        every = [checks.instance("others", curves, Curves) for curves in (self, *others)]
        for curves in every:
            (line,) = axes.plot(curves.steps, curves.mean)
            low, high = np.quantile(curves.kept, [0.25, 0.75], axis=0)
            axes.fill_between(curves.steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        axes.set(xlabel="steps", ylabel="value kept", ylim=(-0.02, 1.02))
        for text in axes.legend(axes.lines, [printable(curves.name) for curves in every]).get_texts():
            text.set_parse_math(False)
        return figure

    def __repr__(self) -> str:
        measures = f"area {self.area:.3f}, start {self.start:.3f}, end {self.end:.3f}"
        return f"<{len(self.kept):,} runs of {self.steps[-1]:,} steps: {measures}>"


def learn(
    mdp: MDP,
    learner: Learner | str = "q-learning",
    abstraction: Grouping = None,
    *,
    steps: int = 100_000,
    runs: int = 20,
    checkpoints: int = 51,
    max_steps: int | None = None,
    translate: bool = True,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Curves:
    """Let a learner loose behind `AbstractionWrapper`, and evaluate its policy exactly as it goes.

    Args:
        mdp: The model.
        learner: A learner, or its name, such as `"q-learning:epsilon=0.2"`.
        abstraction: The grouping that it sees; None for the bare environment.
        steps: Of each run.
        runs: Independent ones.
        checkpoints: Evenly spaced, from 0 to `steps`.
        max_steps: The move limit of an episode; by default `move_limit(mdp)`.
        translate: As for `AbstractionWrapper`.
        seed: A run's result depends only on this and on its own number.
        workers: Threads; by default all cores. A learner written in Python gets one.
        progress: Told the steps that have been taken since it was last told.

    Returns:
        The value kept in each run at each checkpoint.

    Examples:
        >>> mdp = gridabs.load("GridAbs-9x9-perfect")
        >>> gridabs.learn(mdp, "q-learning", gridabs.abstract(mdp, "exact"), steps=20_000).end
        1.0
    """
    steps = checks.whole("steps", steps, 1, MAX_STEPS)
    runs = checks.whole("runs", runs, 1, MAX_RUNS)
    checkpoints = min(checks.whole("checkpoints", checkpoints, 2), steps + 1)
    if runs * checkpoints > MAX_POINTS:
        raise LimitError(f"{runs:,} runs of {checkpoints:,} checkpoints are past the limit of {MAX_POINTS:,} points")
    seed = checks.seed(seed)
    checks.optional_function("progress", progress)
    learner = as_learner(learner)
    experience = experience_of(check_mdp(mdp), abstraction, checked_limit(mdp, max_steps), translate)
    trainees = learning_agents(learner, experience, runs, workers)
    ladder = np.linspace(0, steps, checkpoints).round().astype(np.int64)
    judge = Judge(mdp)

    def curve(trainee: Trainee) -> list[float]:
        kept = []
        done = 0
        for until in ladder.tolist():
            trainee.train(until)
            kept.append(judge.kept(trainee))
            if progress is not None:
                progress(until - done)
            done = until
        return kept

    seen = "" if experience.abstraction is None else f", {len(experience.abstraction):,} clusters"
    return Curves(ladder, np.array(each_run(trainees, runs, seed, curve)), name_of(learner) + seen)
