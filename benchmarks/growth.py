"""Times every feature at three sizes, each with ten times the outcomes of the last, and marks what grows too fast.

    python -m benchmarks.growth [PATTERN]

A time is the best of up to three runs, each on a new model at gamma 0.99. The last column is the longest that
Ctrl-C would have had to wait. PATTERN picks lines by a regular expression, and GRIDABS_BENCH_SIDES the maps' sides.
"""

import dataclasses
import io
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import pairwise, product

import gymnasium as gym
import numpy as np

import gridabs
from benchmarks.inputs import SEED
from gridabs import abstraction, evaluation

PATIENCE = 60  # seconds for one line
TOO_FAST = 15
NOTICEABLE = 0.05  # seconds
SIDES = tuple(map(int, os.environ.get("GRIDABS_BENCH_SIDES", "32 100 316").split()))


def sparse(side):
    """Four actions, each with three outcomes anywhere, and a few endings."""
    rng = np.random.default_rng(SEED)
    size = side * side
    pair = np.arange(4 * size).repeat(3)
    target = rng.integers(size, size=len(pair))
    ends = np.arange(1, size, 200)
    chances = rng.dirichlet([1] * 3, 4 * size).ravel()
    return gridabs.MDP.from_outcomes(pair // 4, pair % 4, target, chances, np.isin(target, ends), terminal=ends)


def dense(side):
    rng = np.random.default_rng(SEED)
    size = 4 * side
    return gridabs.from_arrays(rng.dirichlet([1] * size, (2, size)), rng.random((size, 2)))


MODELS = {
    "mirrored": lambda side: gridabs.load("GridAbs-Random", size=side, kind="perfect", seed=SEED),
    "maze": lambda side: gridabs.load("GridAbs-Maze", size=side, seed=SEED),
    "slippery rooms": lambda side: gridabs.load("GridAbs-Rooms", size=side, seed=SEED, slip=0.2),
    "sparse": sparse,
    "dense": dense,
}


def guess(mdp):
    return gridabs.Abstraction(np.random.default_rng(SEED).integers(mdp.n_states // 2, size=mdp.n_states))


def runs(mdp):
    """States that are numbered alike are near each other, so this is wrong as a careful guess is."""
    return gridabs.Abstraction(np.arange(mdp.n_states) // 4)


def step_wrapped(mdp):
    env = gridabs.AbstractionWrapper(gym.make("GridAbs", map=mdp), runs(mdp))
    env.reset(seed=0)
    for _ in range(10_000):
        env.step(1)


def step_vector(mdp):
    envs = gridabs.VectorAbstractionWrapper(gym.make_vec("GridAbs", 256, map=mdp), "exact")
    envs.reset(seed=0)
    for _ in range(1000):
        envs.step(np.ones(256, np.int64))


def name_of(mdp):
    return f"GridAbs-Random:size={len(mdp.walls)},kind=perfect,seed={SEED}"


def commanding(*words):
    return lambda mdp: subprocess.check_output([sys.executable, "-m", "gridabs", words[0], name_of(mdp), *words[1:]])


def explore(mdp):
    def step(state, action):
        return [(1, min(2 * state + action, mdp.n_states), -1, state == mdp.n_states)]

    gridabs.explore(1, step, 2)


def from_a_log(mdp):
    pairs = np.random.default_rng(SEED).integers(mdp.n_pairs, size=mdp.n_pairs)
    pairs = pairs[~mdp.terminal[mdp.pair_state[pairs]]]
    targets = mdp.next_state[pairs]
    gridabs.from_transitions(
        mdp.pair_state[pairs], mdp.action[pairs], mdp.reward[pairs], targets, mdp.terminal[targets]
    )


def study(mdp):
    with tempfile.TemporaryDirectory() as folder:
        settings = {"maps": name_of(mdp), "providers": ["random", "exact"], "planners": "mcts:8", "episodes": 2}
        gridabs.study.run(gridabs.study.plan(settings), folder)
        gridabs.study.report(folder)


def playing(planner, moves=50):
    return lambda mdp: gridabs.play(mdp, planner, gridabs.abstract(mdp), episodes=1, max_steps=moves, workers=1)


def scoring(measure):
    return lambda mdp: gridabs.score(mdp, guess(mdp), measures=[measure])


PLANNERS = ("mcts", "shared", "oga", "kvda", "elastic", "hierarchical", "graph")
MEASURES = ("merit", "value_loss", "policy_kept", "mean_value_kept", "value_mae", "similarity", "compression")
JOBS = {
    "solve": lambda mdp: gridabs.solve(mdp).policy,
    "evaluate a policy": lambda mdp: gridabs.solve(mdp.under(np.ones(mdp.n_pairs))),
    "move limit": gridabs.solving.move_limit,
    "sure policy": gridabs.solving.sure_policy,
    **{
        name: lambda mdp, name=name: gridabs.abstract(mdp, name)
        for name in ("exact", "random", "rule-search", "repaired:random", "irrelevance:q_star", "irrelevance:q_pi")
    },
    "q_star within 0.01": lambda mdp: gridabs.abstract(mdp, "irrelevance:q_star,epsilon=0.01"),
    "model within 0.01": lambda mdp: gridabs.abstract(mdp, "irrelevance:model,epsilon=0.01"),
    "check": lambda mdp: gridabs.scores.check(mdp, runs(mdp)),
    "quotient": lambda mdp: abstraction.quotient(mdp, guess(mdp)).mdp,
    "weighted quotient": lambda mdp: abstraction.weighted_quotient(mdp, guess(mdp), translated=True),
    **{measure: scoring(measure) for measure in MEASURES},
    "value_loss of runs": lambda mdp: gridabs.score(mdp, runs(mdp), measures=["value_loss"]),
    "score": lambda mdp: gridabs.score(mdp, guess(mdp)),
    "evaluate": evaluation.evaluate,
    **{planner: playing(planner) for planner in PLANNERS},
    "graph, large budget": playing("graph:1000000"),
    "astar": lambda mdp: gridabs.planners.AStar(landmarks=True).search(mdp, runs(mdp)),
    **{
        name: lambda mdp, name=name: gridabs.learn(mdp, name, steps=20 * mdp.n_states, runs=1)
        for name in ("q-learning", "r-max")
    },
    "wrapped steps": step_wrapped,
    "vector steps": step_vector,
    "draw": lambda mdp: gridabs.draw(mdp, runs(mdp), compare=True).savefig(io.BytesIO()),
    "draw as text": lambda mdp: gridabs.envs.draw_text(mdp, runs(mdp)),
    "prompt for a rule": lambda mdp: gridabs.providers.llm.Prompt(answer_format="rule").render(mdp),
}
BY_SIZE_ALONE = {
    "generate and load a map": lambda mdp: gridabs.load(name_of(mdp)),
    "read a map's rows": lambda mdp: gridabs.load(np.where(mdp.walls, 1, 0)),
    "load Lamps": lambda mdp: gridabs.load("GridAbs-Lamps", size=len(mdp.walls) // 4, count=4),
    "load Sailing": lambda mdp: gridabs.load("GridAbs-Sailing", size=len(mdp.walls) // 3),
    "explore": explore,
    "from a log": from_a_log,
    **{f"gridabs {name}": commanding(name) for name in ("evaluate", "explain", "show", "plan")},
    "gridabs learn": commanding("learn", "--runs", "1"),
    "study and report": study,
}
JOBS |= BY_SIZE_ALONE


@cache
def model(kind, side):
    return dataclasses.replace(MODELS[kind](side), gamma=0.99)


class Watch:
    """Notes the longest time for which Python could not handle a signal."""

    def __init__(self):
        self.latest = time.perf_counter()
        self.longest = 0
        signal.signal(signal.SIGALRM, self.look)
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)

    def look(self, *_):
        now = time.perf_counter()
        self.longest = max(self.longest, now - self.latest)
        self.latest = now


def measure(job, kind, times):
    watch = Watch()
    for index, side in enumerate(SIDES):
        for _ in range(3):
            mdp = dataclasses.replace(model(kind, side))
            started = time.perf_counter()
            try:
                JOBS[job](mdp)
            except gridabs.GridAbsError:  # it does not take this model
                times[index] = np.nan
                break
            times[index] = min(times[index], time.perf_counter() - started)
            times[-1] = watch.longest
            if times[index] > 1:
                break


def line(job, kind):
    context = multiprocessing.get_context("fork")  # so that a slow case can be stopped
    times = context.Array("d", [np.inf] * len(SIDES) + [0], lock=False)
    for side in SIDES:
        model(kind, side)
    process = context.Process(target=measure, args=(job, kind, times))
    process.start()
    process.join(PATIENCE)
    process.kill()
    is_too_fast = any(later > max(TOO_FAST * earlier, NOTICEABLE) for earlier, later in pairwise(times[:-1]))
    cells = ["refused" if np.isnan(seconds) else f"{1000 * seconds:,.1f}" for seconds in times]
    return f"| {job} | {kind} | {' | '.join(cells)} | {'too fast' if is_too_fast else ''} |"


if __name__ == "__main__":
    print("| Work | Model | ms | at 10 times | at 100 times | Ctrl-C | |\n|---|---|---|---|---|---|---|")
    for job, kind in product(JOBS, MODELS):
        if re.search(" ".join(sys.argv[1:]), f"{job}, {kind}") and (job not in BY_SIZE_ALONE or kind == "mirrored"):
            print(line(job, kind), flush=True)
