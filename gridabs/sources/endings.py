"""Telling the moves that win from those that lose, where a source says only that an episode has ended."""

import numpy as np

from gridabs._util.arrays import Flags, Floats


def would_lose(reward: Floats, ending: Flags, ordinary: Flags) -> Flags:
    """[n] Which moves are no win if they end an episode, wherever they lead. `ending` and `ordinary` are masks [n].

    A move loses if it does not pay where other endings do, or costs more than the best ending and every ordinary move.
    """
    if np.any(ending & (reward > 0)):
        return reward <= 0
    if not ending.any():
        return ending
    return np.asarray(reward < reward[ordinary].min(initial=reward[ending].max()))
