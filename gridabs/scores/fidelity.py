"""How far the weighted quotient's values lie from the true ones."""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from gridabs.abstraction import Abstraction, Grouping, as_abstraction, weighted_quotient
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.solving.kept import judged_horizon
from gridabs.solving.values import TIE, Solution, optimum, solve


class ValueErrors(NamedTuple):
    """What `value_errors` returns.

    Attributes:
        mae: The mean absolute error.
        mse: The mean squared error.
    """

    mae: float
    mse: float


def value_errors(
    mdp: MDP, abstraction: Grouping, weights: npt.ArrayLike | None = None, *, max_work: float = math.inf
) -> ValueErrors:
    """The error of taking a cluster's value in the weighted quotient for a state's own.

    The quotient averages the wrapper's translated actions, so the errors are 0 for any exact abstraction.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.
        weights: [n_states] The members' weights in the quotient; uniform by default.
        max_work: The transitions that solving one model may visit.

    Returns:
        The mean absolute and squared errors, over all ground states alike.
    """
    abstraction = as_abstraction(mdp, abstraction)
    true = optimum(mdp, max_work)
    return errors_of(true, abstraction, weighted_solution(mdp, abstraction, weights, max_work))


def weighted_solution(mdp: MDP, abstraction: Abstraction, weights: npt.ArrayLike | None, max_work: float) -> Solution:
    """That of the weighted quotient, over the wrapper's actions."""
    averaged = weighted_quotient(mdp, abstraction, weights, translated=True)
    try:
        return solve(averaged, horizon=judged_horizon(mdp), max_work=max_work)
    except InputError as error:
        raise error.reworded(f"in the weighted quotient, {error}") from None


def errors_of(true: Solution, abstraction: Abstraction, weighted: Solution) -> ValueErrors:
    """`value_errors`, from the ground model's solution and the weighted quotient's."""
    errors = np.abs(weighted.values[abstraction.labels] - true.values)
    # Where gains and losses cancel, rounding leaves an error at their scale, not at the value's.
    lowest, highest = true.mdp.reward_bounds
    errors[errors <= TIE * np.abs(true.values) + 1e-12 * max(min(-lowest, highest), 0)] = 0
    return ValueErrors(float(errors.mean()), float(np.mean(errors**2)))
