"""Playing environments at random."""

import numpy as np


def rollout(env, seed, steps):
    """What `steps` available actions give, after a reset with `seed`, or from where `env` stands if that is None."""
    rng, results = np.random.default_rng(0), []
    if seed is not None:
        env.reset(seed=seed)
    for _ in range(steps):
        results.append(env.step(rng.choice(np.flatnonzero(env.get_wrapper_attr("action_masks")()))))
        if results[-1][2] or results[-1][3]:
            env.reset()
    return results
