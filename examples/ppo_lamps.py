"""Stable-Baselines3's PPO on Lamps, with and without the exact abstraction.

Run it as `python examples/ppo_lamps.py`, after `pip install stable-baselines3`. It takes a few minutes. The learner is
the same in both runs: only the wrapper differs.
"""

import statistics

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import gridabs

SIZE = 6
SHORTEST_PATH = 2 * (SIZE - 1)
COPIES = 8
STEPS_AN_UPDATE = 1024
BUDGET = 100 * STEPS_AN_UPDATE


def lamps():
    return gym.make("GridAbs-Lamps", size=SIZE, count=6, observation="one-hot", max_episode_steps=100)


def abstract_lamps():
    return gridabs.AbstractionWrapper(lamps(), "exact")


def steps_to_learn(make, seed):
    """The steps after which the greedy policy takes a shortest path in 20 episodes out of 20, or infinity."""
    envs = make_vec_env(make, COPIES, seed)
    test = make_vec_env(make, 20, seed + 1000)
    model = PPO("MlpPolicy", envs, n_steps=STEPS_AN_UPDATE // COPIES, gamma=0.95, seed=seed, device="cpu")
    while model.num_timesteps < BUDGET:
        model.learn(STEPS_AN_UPDATE, reset_num_timesteps=False)
        _, lengths = evaluate_policy(model, test, n_eval_episodes=20, return_episode_rewards=True)
        if max(lengths) == SHORTEST_PATH:
            return model.num_timesteps
    return float("inf")


if __name__ == "__main__":
    for name, make in (("ground", lamps), ("wrapped", abstract_lamps)):
        steps = [steps_to_learn(make, seed) for seed in range(3)]
        print(
            f"{name}: {make().observation_space.shape[0]} inputs, median {statistics.median(steps):,} steps of {steps}"
        )
