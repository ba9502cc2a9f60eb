"""Estimates of how far a goal is. The built-in ones are consistent, and so never too high."""

import math
import numbers
from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Floats, Ints, Longs, read_only
from gridabs.abstraction import Abstraction, quotient
from gridabs.errors import InputError, UnsupportedModelError
from gridabs.features.facts import count_unmet
from gridabs.mdp import MDP
from gridabs.plugins import guarded

Name = Literal["auto", "abstraction", "manhattan", "goal_count", "blind"]
Heuristic: TypeAlias = Name | Callable[[int], float] | npt.ArrayLike


def checked_heuristic(heuristic: Heuristic) -> str | Callable[[int], float] | Floats:
    """Return `heuristic` if it is a name or a function, and otherwise its own copy of an array."""
    if isinstance(heuristic, str):
        checks.one_of("heuristic", heuristic, get_args(Name))
        return heuristic
    if callable(heuristic):
        return heuristic
    estimates: Floats = checks.numeric("heuristic", heuristic).astype(np.float64)
    if estimates.ndim != 1 or not np.all(estimates >= 0):
        raise InputError("a heuristic is a name, a function of a state, or a number of at least 0 for each state")
    return read_only(estimates)


def ask(heuristic: Callable[[int], float], state: int) -> float:
    """The estimate of the user's own `heuristic`."""
    estimate = guarded("heuristic", heuristic, heuristic, state)
    if not (isinstance(estimate, (numbers.Real, np.bool_)) and float(estimate) >= 0):
        raise InputError(f"the heuristic must give a number of at least 0, but gave {estimate!r:.40} for state {state}")
    return float(estimate)


def chosen(mdp: MDP, name: str, abstraction: Abstraction | None) -> str:
    """The built-in heuristic that `name` stands for in this search."""
    is_placed = mdp.coordinates is not None or (mdp.facts is None and mdp.features.places is not None)
    needs = {
        "abstraction": ("an abstraction", abstraction is not None),
        "manhattan": ("coordinates, or the features row and column", is_placed),
        "goal_count": ("facts and goal facts", mdp.facts is not None and mdp.goal_facts is not None),
        "blind": ("nothing", True),
    }
    if name == "auto":
        return next(name for name, (_, met) in needs.items() if met)
    need, met = needs[name]
    if not met:
        raise UnsupportedModelError(f"the {name} heuristic needs {need}, which this search does not have")
    return name


def in_moves(mdp: MDP, name: str, abstraction: Abstraction | None) -> Ints | None:
    """[n_states] The moves to a goal, or -1 for no way. None leaves the Manhattan distance to the kernel."""
    if name == "abstraction":
        merged = quotient(mdp, abstraction)
        return merged.mdp.steps_to(merged.mdp.goal)[merged.state_of]
    if name == "manhattan" and mdp.goal.sum() == 1 and mdp.coordinates is not None:
        return None
    distance = _distance(mdp, name)
    stride = int((distance[mdp.pair_state] - distance[mdp.next_state]).max(initial=1))  # the most that a move gains
    return np.minimum((distance + stride - 1) // stride, mdp.n_states).astype(np.int32)


def in_costs(mdp: MDP, cost: Floats, name: str, abstraction: Abstraction | None) -> Floats:
    """[n_states] The `cost` [n_pairs] of the way to a goal, or infinity for no way."""
    if name == "blind":
        return np.zeros(mdp.n_states)
    if name == "abstraction":
        merged = quotient(mdp, abstraction)
        least = np.full(merged.mdp.n_pairs + 1, math.inf)  # the last place takes the pairs of terminal states
        np.minimum.at(least, merged.pair_of, cost)
        return _core.costs_to_goal(merged.mdp.kernel, least[:-1], merged.mdp.pair_state)[0][merged.state_of]
    distance = _distance(mdp, name)
    gain = distance[mdp.pair_state] - distance[mdp.next_state]
    gaining = np.flatnonzero(gain > 0)
    price = (cost[gaining] / gain[gaining]).min() if len(gaining) else 0.0
    return np.asarray(price * distance, np.float64)


def _distance(mdp: MDP, name: str) -> Ints | Longs:
    if name == "goal_count":
        return np.where(mdp.goal, 0, count_unmet(mdp.facts or (), mdp.goal_facts or ()))
    from scipy.spatial import KDTree

    places = np.asarray(mdp.features.places if mdp.coordinates is None else mdp.coordinates).reshape(mdp.n_states, -1)
    return np.asarray(KDTree(places[mdp.goal]).query(places, p=1)[0], np.int64)
