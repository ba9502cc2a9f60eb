"""The value that is lost by planning in a quotient."""

import numpy as np

from gridabs import _core
from gridabs.abstraction import Quotient
from gridabs.errors import LimitError
from gridabs.solving import TIE, Solution, solve


def value_loss(merged: Quotient, optimum: Solution) -> float:
    """V*(start) minus the value of playing uniformly among the actions whose signature is best in the quotient."""
    _require_sharp(optimum)
    abstract = _require_sharp(solve(merged.mdp))
    q = np.append(abstract.q, 0)[merged.pair_of]  # terminal states' pairs, numbered -1, get the 0
    achieved = solve(merged.ground.under(_core.best_pairs(merged.ground.kernel, q))).start_value
    loss = optimum.start_value - achieved
    return loss if loss > TIE * abs(optimum.start_value) else 0.0


def _require_sharp(solution: Solution) -> Solution:
    if solution.blurred[solution.mdp.start > 0].any():
        raise LimitError(f"the goal is too far for floats to tell the values apart at gamma {solution.gamma:g}")
    return solution
