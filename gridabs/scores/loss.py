"""The value that is lost by planning in a quotient."""

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags
from gridabs.abstraction import Quotient
from gridabs.errors import LimitError
from gridabs.mdp import MDP
from gridabs.solving.values import TIE, blurred_states, optimum, solve


def value_loss(merged: Quotient, max_work: float) -> float:
    """V*(start) minus the value of playing uniformly among the actions whose signature is best in the quotient."""
    ground = merged.ground
    best = optimum(ground, max_work)
    _require_sharp(ground, blurred_states(ground, max_work))
    abstract = solve(merged.mdp, max_work=max_work)
    _require_sharp(merged.mdp, abstract.blurred)
    q = np.append(abstract.q, 0)[merged.pair_of]  # terminal states' pairs, numbered -1, get the 0
    played = _core.best_pairs(ground.kernel, q)
    # A policy of optimal actions is optimal. Evaluating it would only add up what separates near ties.
    # Without a real discount, though, optimal actions can go round in circles.
    values = best.values[ground.pair_state]
    if ground.gamma <= 0.9999 and not np.any(played & (values - best.q > 2 * TIE * np.abs(values) + 1e-290)):
        return 0.0
    loss = best.start_value - solve(ground.under(played), max_work=max_work).start_value
    return loss if loss > TIE * abs(best.start_value) else 0.0


def _require_sharp(mdp: MDP, blurred: Flags) -> None:
    if blurred[mdp.start > 0].any():
        raise LimitError(f"the goal is too far for floats to tell the values apart at gamma {mdp.gamma:g}")
