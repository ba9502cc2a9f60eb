"""Tabular Q-learning on GridAbs-9x9-perfect, with and without the exact abstraction.

Run it as `python examples/q_learning.py`. The learner is the same in both runs: only the wrapper differs.
"""

import statistics

import gymnasium as gym
import numpy as np

import gridabs

MAP = "GridAbs-9x9-perfect"
SHORTEST_PATH = 16
GAMMA = 0.85  # moves never fail here, so one sample is the whole truth
LEARNING_RATE = 1.0
EXPLORATION = 0.1


def greedy_path_length(env, q):
    """The steps that the greedy policy takes to the goal, or None if it does not get there."""
    observation, _ = env.reset()
    for steps in range(1, 2 * SHORTEST_PATH):
        observation, _, terminated, _, _ = env.step(q[observation].argmax())
        if terminated:
            return steps
    return None


def steps_to_learn(env, seed, budget=100_000):
    """Learn until the greedy policy takes the shortest path. Returns the steps of experience that this took."""
    rng = np.random.default_rng(seed)
    q = np.ones((env.observation_space.n, env.action_space.n))  # optimistic, so that untried moves get tried
    observation, _ = env.reset(seed=seed)
    for steps in range(1, budget):
        values = q[observation]
        choices = np.flatnonzero((values == values.max()) | (rng.random() < EXPLORATION))
        action = choices[rng.integers(len(choices))]
        observation, reward, terminated, truncated, _ = env.step(action)
        target = reward if terminated else reward + GAMMA * q[observation].max()
        values[action] += LEARNING_RATE * (target - values[action])
        if terminated or truncated:
            if greedy_path_length(env, q) == SHORTEST_PATH:
                return steps
            observation, _ = env.reset()
    raise RuntimeError(f"the shortest path was not learnt in {budget:,} steps")


def main():
    envs = {"ground": gym.make(MAP), "exact abstraction": gridabs.AbstractionWrapper(gym.make(MAP), "exact")}
    print(f"Steps until the greedy policy takes the {SHORTEST_PATH}-step path (median of 20 seeds):")
    for name, env in envs.items():
        print(f"  {name}: {statistics.median(steps_to_learn(env, seed) for seed in range(20)):.0f}")


if __name__ == "__main__":
    main()
