"""How far the weighted quotient's values lie from the true ones."""

import math
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from gridabs.abstraction import Grouping, as_abstraction, weighted_quotient
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.solving import TIE, optimum, solve


class ValueErrors(NamedTuple):
    mae: float  # the mean absolute error
    mse: float  # the mean squared error


def value_errors(
    mdp: MDP, abstraction: Grouping, weights: npt.ArrayLike | None = None, *, max_work: float = math.inf
) -> ValueErrors:
    """The error, over all ground states alike, of taking a cluster's value in the weighted quotient for a state's own.

    The quotient averages the wrapper's translated actions by `weights`, so both are 0 for any exact abstraction.
    """
    abstraction = as_abstraction(mdp, abstraction)
    true = optimum(mdp, max_work).values
    averaged = weighted_quotient(mdp, abstraction, weights, translated=True)
    try:
        errors = np.abs(solve(averaged, max_work=max_work).values[abstraction.labels] - true)
    except InputError as error:
        raise type(error)(f"in the weighted quotient, {error}") from None
    # Where gains and losses cancel, rounding leaves an error at their scale, not at the value's.
    lowest, highest = mdp.reward_bounds
    errors[errors <= TIE * np.abs(true) + 1e-12 * max(min(-lowest, highest), 0)] = 0
    return ValueErrors(float(errors.mean()), float(np.mean(errors**2)))
