"""Reading a policy in any of the forms that users hold one in."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from gridabs._util import checks
from gridabs._util.arrays import Floats, Longs, Numbers
from gridabs.errors import InputError
from gridabs.mdp import MDP

PolicyLike: TypeAlias = npt.ArrayLike | Mapping[int, int]
"""An action for each state (-1 for none), as a list or a dict; or weights, as [n_states, n_actions] or [n_pairs]."""


def pair_chances(mdp: MDP, policy: PolicyLike) -> Floats:
    """[n_pairs] The chance of each pair in its state; all 0 in terminal states, and where the policy does not act."""
    given = _action_list(mdp, policy) if isinstance(policy, Mapping) else checks.numeric("policy", policy)
    if given.shape == (mdp.n_states,) and given.dtype.kind in "iu":
        weights = _from_actions(mdp, given)
    else:
        weights = _from_weights(mdp, given)
    weights[mdp.terminal[mdp.pair_state]] = 0
    totals = np.bincount(mdp.pair_state, weights, mdp.n_states)
    weights /= np.where(totals > 0, totals, 1)[mdp.pair_state]
    return weights


def policy_chain(mdp: MDP, policy: PolicyLike | None) -> MDP:
    """The one-action MDP of a policy that acts in every non-terminal state. None is the uniform policy."""
    chances = pair_chances(mdp, np.ones(mdp.n_pairs) if policy is None else policy)
    idle = ~mdp.terminal & (np.bincount(mdp.pair_state, chances, mdp.n_states) == 0)
    if idle.any():
        raise InputError(f"the policy has no action for state {idle.argmax()}")
    return mdp.under(chances)


def _action_list(mdp: MDP, policy: Mapping[int, int]) -> Longs:
    actions = np.full(mdp.n_states, -1, np.int64)
    for state, action in policy.items():
        actions[checks.whole("a policy's state", state, 0, mdp.n_states - 1)] = checks.whole("action", action, -1)
    return actions


def _from_actions(mdp: MDP, actions: Numbers) -> Floats:
    weights: Floats = (actions[mdp.pair_state] == mdp.action).astype(np.float64)
    lacking = ~mdp.terminal & (actions != -1) & (np.bincount(mdp.pair_state, weights, mdp.n_states) == 0)
    if lacking.any():
        raise _unavailable(mdp, int(lacking.argmax()), actions[lacking.argmax()])
    return weights


def _from_weights(mdp: MDP, weights: Numbers) -> Floats:
    if weights.shape not in ((mdp.n_pairs,), (mdp.n_states, mdp.n_actions)):
        raise InputError(
            f"policy must hold a whole number, the action, for each of the {mdp.n_states} states, or weights of the "
            f"shape ({mdp.n_states}, {mdp.n_actions}) or ({mdp.n_pairs},); it has the shape {weights.shape}"
        )
    if not np.all((weights >= 0) & (weights < np.float64(1e100))):
        raise InputError("a policy's weights must be finite and at least 0")
    if weights.ndim == 1:
        return weights.astype(np.float64)
    stray = (weights > 0) & ~mdp.terminal[:, None]
    stray[mdp.pair_state, mdp.action] = False
    if stray.any():
        raise _unavailable(mdp, *np.argwhere(stray)[0])
    return weights[mdp.pair_state, mdp.action].astype(np.float64)


def _unavailable(mdp: MDP, state: int, action: int) -> InputError:
    return InputError(f"the policy plays action {action} in state {state}, which has {mdp.actions(state).tolist()}")
