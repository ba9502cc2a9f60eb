"""How many Blocksworld problems RAP solves within their optimal length, beside its baselines.

    python benchmarks/rap_blocksworld.py FOLDER                  a scripted scorer, searched and followed greedily
    python benchmarks/rap_blocksworld.py FOLDER --model MODEL    a real model

FOLDER holds PlanBench's domain.pddl, and problems.jsonl with the `problem` and `optimal_steps` of each.
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np

import gridabs
from gridabs.planners import rap
from gridabs.sources.pddl import from_pddl

LENGTHS = (2, 4, 6)


def problems(folder):
    """Each problem's MDP and optimal length."""
    domain = (folder / "domain.pddl").read_text()
    rows = map(json.loads, (folder / "problems.jsonl").read_text().splitlines())
    return [(from_pddl(row["problem"], domain), row["optimal_steps"]) for row in rows]


def scripted_task(mdp, seed, accuracy=0.8):
    """The true model, with a scorer that gives 1 to one action of each state and 0 to the others.

    With probability `accuracy`, fixed for each state, that action is optimal; otherwise it is not, if any is not.
    """
    distance = mdp.steps_to(mdp.goal)

    def world(state, action):
        return mdp.outcomes(state, action)[0][1]

    def scores(state, actions):
        rng = np.random.default_rng([*seed, state])
        right = [action for action in actions if distance[world(state, action)] < distance[state]]
        wrong = [action for action in actions if action not in right]
        favourite = rng.choice(right if rng.random() < accuracy or not wrong else wrong)
        return [float(action == favourite) for action in actions]

    return rap.MDPTask(mdp, int(mdp.start.argmax()), scores, world)


def greedy_solves(task, length):
    state = task.initial()
    for _ in range(length):
        scores = task.actions(state)
        state = task.world(state, max(scores, key=scores.get))
    return task.is_terminal(state)


def search_solves(task, length, iterations=10):
    return rap.search(task, depth=length, iterations=iterations).best() is not None


def report(name, cases, solved, note=""):
    cells = [[done for (_, steps), done in zip(cases, solved, strict=True) if steps == length] for length in LENGTHS]
    counts = " | ".join(f"{sum(cell):.4g}/{len(cell)}" for cell in (*cells, solved))
    print(f"| {name} | {counts} |{note}", flush=True)


def scripted(cases, seeds):
    """Counts are means over `seeds` different scorers."""
    methods = {
        "greedy": greedy_solves,
        "search, 10 iterations": search_solves,
        "search, 20 iterations": lambda task, length: search_solves(task, length, 20),
    }
    for name, solves in methods.items():
        shares = [
            np.mean([solves(scripted_task(mdp, (seed, index)), length) for seed in range(seeds)])
            for index, (mdp, length) in enumerate(cases)
        ]
        report(name, cases, shares)


def real(cases, model, base_url, iterations, methods):
    def blind(mdp, length):
        task = scripted_task(mdp, ())
        return search_solves(rap.MDPTask(mdp, task.start, lambda _, a: [0] * len(a), task.world), length, iterations)

    report("search with no model: all actions scored alike", cases, [blind(*case) for case in cases])
    for method in methods:
        solved, asked, unanswered = [], 0, 0
        for mdp, length in cases:
            if method == "cot":
                planner = rap.ChainOfThought(model, depth=length, base_url=base_url)
            else:
                planner = rap.RAP(model, world=method, depth=length, iterations=iterations, base_url=base_url)
            solved.append(int(gridabs.play(mdp, planner, episodes=1, max_steps=length).solved[0]))
            if method != "cot":
                asked, unanswered = asked + planner.judge.asked, unanswered + planner.judge.unanswered
        report(planner.name, cases, solved, f" {unanswered} of {asked} questions unanswered" * bool(asked))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--base-url", default=os.environ.get("GRIDABS_TEST_OLLAMA_URL"))
    parser.add_argument("--methods", nargs="+", default=["mdp", "llm", "cot"], choices=["mdp", "llm", "cot"])
    parser.add_argument("--iterations", type=int, default=20, help="for a real model")
    parser.add_argument("--first", type=int, nargs=3, default=[None] * 3, help="problems of 2, 4 and 6 steps to take")
    parser.add_argument("--seeds", type=int, default=10, help="scripted scorers")
    asked = parser.parse_args()
    everything, cases = problems(asked.folder), []
    for length, count in zip(LENGTHS, asked.first, strict=True):
        cases += [case for case in everything if case[1] == length][:count]
    print("| method | 2 steps | 4 steps | 6 steps | all |\n|---|---|---|---|---|")
    if asked.model:
        real(cases, asked.model, asked.base_url, asked.iterations, asked.methods)
    else:
        scripted(cases, asked.seeds)


if __name__ == "__main__":
    main()
