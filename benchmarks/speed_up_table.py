"""Prints the manual's table of the exact abstraction's speed-ups."""

import gridabs

MODELS = (
    "9x9-perfect",
    "9x9-perfect:slip=0.2",
    "Random:size=100,kind=perfect",
    "Lamps",
    "Robots",
    "SysAdmin",
    "Racetrack",
)
AGENTS = ("q-learning", "sarsa", "r-max", "shared", "graph")

if __name__ == "__main__":
    print("| `GridAbs-` | States / clusters |", " | ".join(f"`{agent}`" for agent in AGENTS), "|")
    print("|---" * (2 + len(AGENTS)) + "|")
    for name in MODELS:
        mdp = gridabs.load(f"GridAbs-{name}")
        exact = gridabs.abstract(mdp, "exact")
        cells = [str(gridabs.speed_up(mdp, agent, exact)) for agent in AGENTS]
        print(f"| `{name}` | {mdp.n_states:,} / {len(exact):,} |", " | ".join(cells), "|", flush=True)
