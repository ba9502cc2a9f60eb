"""Return against budget for each planner and grouping on the nine maps: python -m benchmarks.planner_table

Prints the table of docs/results.md. Times are CPU time on one core.
"""

import time

import numpy as np

import gridabs
from gridabs.sources.grid.catalog import LAYOUTS

EPISODES = 150
BUDGETS = [2**power for power in range(1, 13)]
SHOWN_BUDGETS = (8, 32, 128, 512)
SHOWN_MICROSECONDS = (3, 30, 300)
PROVIDERS = (None, "identity", "exact", "random")


def measure(planner, provider):
    """The share of the optimal return, and the microseconds a move, each averaged over the maps."""
    shares, times = [], []
    for name in LAYOUTS:
        mdp = gridabs.load(name)
        grouping = provider and gridabs.abstract(mdp, provider)
        began = time.process_time()
        played = gridabs.play(mdp, planner, grouping, episodes=EPISODES, workers=1)
        times.append((time.process_time() - began) * 1e6 / played.steps.sum())
        shares.append(played.mean / gridabs.solve(mdp).start_value)
    return np.mean(shares), np.mean(times)


def row(planner, provider):
    if planner in ("astar", "greedy"):  # they have no budget
        measured = [measure(planner, provider)]
        by_budget = ["-"] * len(SHOWN_BUDGETS)
    else:
        measured = []
        for budget in BUDGETS:
            measured.append(measure(f"{planner}:{budget}", provider))
            if budget >= max(SHOWN_BUDGETS) and 1.5 * measured[-1][1] > max(SHOWN_MICROSECONDS):
                break  # twice the budget would not fit
        by_budget = [f"{measured[BUDGETS.index(budget)][0]:.2f}" for budget in SHOWN_BUDGETS]
    affordable = [[share for share, spent in measured if spent <= limit] for limit in SHOWN_MICROSECONDS]
    return [planner, provider or "none", *by_budget, *(f"{shares[-1]:.2f}" if shares else "-" for shares in affordable)]


def main():
    header = ["Planner", "Abstraction", *map(str, SHOWN_BUDGETS), *(f"{limit} µs" for limit in SHOWN_MICROSECONDS)]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for planner in ("shared", "graph", "mcts", "oga", "kvda", "elastic", "hierarchical", "astar", "greedy"):
        for provider in PROVIDERS:
            print(f"| {' | '.join(row(planner, provider))} |", flush=True)


if __name__ == "__main__":
    main()
