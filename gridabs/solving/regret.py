"""What a policy earns and loses. Each draws uniformly among the pairs that are `played` [n_pairs]."""

import math
from dataclasses import replace

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Flags, Floats, offsets
from gridabs.errors import InputError
from gridabs.mdp import MDP, once_per_model
from gridabs.solving.horizon import MAX_CHECK, move_limit
from gridabs.solving.undiscounted import trapped_states
from gridabs.solving.values import TIE, optimum, solve

NEARLY_UNDISCOUNTED = 0.9999  # above this gamma, optimal actions can go round in circles
# Past this many outcomes, a regret that is slow to pin down is given to within this share of itself.
MANY_OUTCOMES = 4_000_000
ROUGHLY = 1e-3


def regret(mdp: MDP, played: Flags, *, small: float = 0.0, large: float = math.inf) -> float:
    """V*(start) minus the policy's value; infinity if it can lose without end.

    If that is at most `small`, or above `large`, the result is only some number that is so too.
    """
    if mdp.gamma <= NEARLY_UNDISCOUNTED:
        gaps, stakes = _gaps_and_stakes(mdp)
        if not np.any(gaps, where=played):
            return 0.0
        outcomes = len(mdp.next_state)
        tries = [(TIE / 10, 3e5 + 40 * outcomes)]  # a precision, and about the work of a linear solve
        if outcomes > MANY_OUTCOMES:
            tries = [(TIE / 10, 10 * MANY_OUTCOMES), (ROUGHLY, 100 * outcomes)]
        for precision, work in tries:
            low, high = _core.regret_bounds(mdp.kernel, played, mdp.start, gaps, stakes, small, large, precision, work)
            if high <= small:
                return low
            if low > large or high - low <= 2 * precision * low:
                return high  # so that a policy which earns nothing is not credited with what was left open
    try:
        return max(optimum(mdp).start_value - solve(_reached_chain(mdp, played)).start_value, 0.0)
    except InputError:
        return math.inf


def policy_values(mdp: MDP, played: Flags, horizon: int | None = None) -> Floats:
    """[n_states] The policy's values within `horizon` moves, or for ever; minus infinity where it loses without end."""
    chain = mdp.under(played)
    doomed = np.zeros(mdp.n_states, np.bool_)
    if horizon is None and mdp.gamma == 1:
        doomed = chain.steps_to(trapped_states(chain)) >= 0
        chain = replace(chain, terminal=chain.terminal | doomed)
    return np.where(doomed, -np.inf, solve(chain, horizon=horizon).values)


def losses_by_state(mdp: MDP, played: Flags) -> Floats:
    """[n_states] The part of the `regret` that is due to the choices made in each state."""
    from scipy.sparse import csr_array

    losses = np.zeros(mdp.n_states)
    tie = TIE * abs(optimum(mdp).start_value)
    total = regret(mdp, played, small=tie)
    if total <= tie:
        return losses
    choices = np.bincount(mdp.pair_state, played, mdp.n_states)
    states, _ = _core.reached_from_start(mdp.kernel, played)
    gaps = (np.bincount(mdp.pair_state, played * gaps_of(mdp), mdp.n_states) / np.maximum(choices, 1))[states]
    chain = _reached_chain(mdp, played)
    rows = (chain.probability, chain.next_state, chain.first_outcome[chain.first_pair])
    onward = mdp.gamma * csr_array(rows, shape=(len(states), len(states))).T
    mass = chain.start
    visits = np.zeros(len(states))
    for _ in range(min(move_limit(mdp), math.ceil(MAX_CHECK / (onward.nnz + len(states))))):
        visits += mass
        if visits @ gaps > (1 - ROUGHLY) * total:
            break
        mass = np.asarray(onward @ mass)
    losses[states] = visits * gaps
    return losses * (total / losses.sum()) if math.isfinite(total) and losses.any() else losses


def gaps_of(mdp: MDP) -> Floats:
    """[n_pairs] How much less each pair is worth than its state, under optimal play; 0 where they tie."""
    best = optimum(mdp)
    values = best.values[mdp.pair_state]
    gaps: Floats = values - best.q
    gaps[gaps <= 2 * TIE * np.abs(values) + 1e-290] = 0
    return gaps


@once_per_model
def _gaps_and_stakes(mdp: MDP) -> tuple[Floats, Floats]:
    """`gaps_of`, and [n_states] the most that any policy can lose from each state."""
    worst_step = min(mdp.kernel.step_rewards[0], 0)
    lowest = min(worst_step / (1 - mdp.gamma), mdp.kernel.end_rewards[0])
    return gaps_of(mdp), np.where(mdp.terminal, 0, np.maximum(optimum(mdp).values - lowest, 0))


def _reached_chain(mdp: MDP, played: Flags) -> MDP:
    """`mdp.under(played)` without the states that it never reaches, which would cost time and might lose for ever."""
    states, pairs = _core.reached_from_start(mdp.kernel, played)
    number = np.zeros(mdp.n_states, np.int32)
    number[states] = np.arange(len(states))
    counts = np.bincount(number[mdp.pair_state[pairs]], minlength=len(states))
    acting = counts > 0
    return MDP(
        n_actions=1,
        first_pair=offsets(acting),
        action=np.zeros(acting.sum(), np.int32),
        terminal=~acting,
        goal=mdp.goal[states],
        start=mdp.start[states],
        gamma=mdp.gamma,
        **_core.blend(mdp.kernel, offsets(counts[acting]), pairs, None, number),
    )
