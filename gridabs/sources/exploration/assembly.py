"""From the moves that exploring has found to a model."""

from typing import Any, NamedTuple

import numpy as np

from gridabs._util.arrays import Flags, Floats, Ints, offsets, owners, read_only
from gridabs._util.chances import without_rounding
from gridabs.mdp import MDP, best_endings, without_repeats

GAMMA = 0.95


class Moves(NamedTuple):
    """Every pair, in order of state and action, and every outcome, in order of pair."""

    state: Ints  # [n_pairs]
    action: Ints  # [n_pairs]
    n_outcomes: Ints  # [n_pairs]
    next_state: Ints  # [n_outcomes]
    probability: Floats  # [n_outcomes]
    reward: Floats  # [n_outcomes]


def assemble(moves: Moves, ended: Flags, start: Floats, n_actions: int, goal: Flags | None, **details: Any) -> MDP:
    """The model of `moves`.

    Args:
        moves: Those of the states that have not ended. A state without any ends the episode too.
        ended: [n_states] The states that were entered with the episode's end.
        start: [n_states] The start distribution.
        n_actions: The number of actions.
        goal: [n_states] The goals; by default the best endings.
        **details: Further fields of the model.
    """
    n_pairs = np.bincount(moves.state, minlength=len(ended))
    terminal = n_pairs == 0
    if goal is None:
        goal = best_endings(ended, moves.next_state, moves.reward)
    if terminal.any() and np.all(n_pairs[~terminal] == n_actions):
        # With moves that stay in place, every state has every action, and so no agent needs a mask.
        moves = _with_loops(moves, np.flatnonzero(terminal).astype(np.int32).repeat(n_actions), n_actions)
        n_pairs[:] = n_actions
    first_outcome = offsets(moves.n_outcomes)
    mdp = MDP(
        n_actions=n_actions,
        first_pair=read_only(offsets(n_pairs)),
        action=read_only(moves.action),
        first_outcome=read_only(first_outcome),
        next_state=read_only(moves.next_state),
        probability=read_only(without_rounding(moves.probability, owners(first_outcome))),
        reward=read_only(moves.reward),
        terminal=terminal,
        goal=goal,
        start=without_rounding(start, np.zeros(len(start), np.int32)),
        **details,
    )
    return mdp if mdp.deterministic else without_repeats(mdp)


def _with_loops(moves: Moves, states: Ints, n_actions: int) -> Moves:
    pair = moves.state.searchsorted(states)
    outcome = offsets(moves.n_outcomes)[pair]
    return Moves(
        np.insert(moves.state, pair, states),
        np.insert(moves.action, pair, np.arange(len(states)) % n_actions),
        np.insert(moves.n_outcomes, pair, 1),
        np.insert(moves.next_state, outcome, states),
        np.insert(moves.probability, outcome, 1),
        np.insert(moves.reward, outcome, 0),
    )
