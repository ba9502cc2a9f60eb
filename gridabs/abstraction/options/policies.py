"""The policies of the options that a state abstraction induces: one for each ordered pair of adjacent clusters."""

from dataclasses import dataclass

import numpy as np

from gridabs._util.arrays import Ints, distinct, offsets, owners
from gridabs.abstraction.partition import Abstraction, Grouping, as_abstraction, split_in_two
from gridabs.errors import LimitError
from gridabs.mdp import MDP, outcomes_of
from gridabs.solving import solve

MAX_OUTCOMES = 50_000_000
ARRIVAL_DISCOUNT = 0.99  # of reaching the target: sureness counts most, then speed


@dataclass(frozen=True, eq=False)
class OptionPolicies:
    """Options that each start in one block, and run until they have left it.

    A block is a cluster's goals, its other terminal states, or the rest of it; otherwise the one way to the exact
    abstraction's terminal cluster might end in a hole.

    Block `b` has the options `first_option[b]:first_option[b + 1]`. A *row* is a state with one option of its block.
    In state `s`, the `j`th option plays the ground pair `pair[first_row[s] + j]`, or -1 if it cannot reach its target.
    """

    block: Ints  # [n_states]
    first_option: Ints  # [n_blocks + 1]
    target: Ints  # [n_options] the block that it aims for
    first_row: Ints  # [n_states + 1]
    pair: Ints  # [n_rows]


def blocks_of(mdp: MDP, abstraction: Grouping) -> Abstraction:
    """`abstraction`, with each cluster's goals and its other terminal states set apart."""
    return split_in_two(split_in_two(as_abstraction(mdp, abstraction), mdp.terminal), mdp.goal)


def option_policies(mdp: MDP, abstraction: Grouping) -> OptionPolicies:
    """For each option, the policy that best reaches its target without leaving its own block first."""
    blocks = blocks_of(mdp, abstraction)
    block = blocks.labels
    n_blocks = len(blocks)
    _check_size(len(mdp.next_state))
    origin = mdp.pair_state[owners(mdp.first_outcome)]
    crossing = ~mdp.terminal[origin] & (block[origin] != block[mdp.next_state])
    borders = block[origin[crossing]].astype(np.int64) * n_blocks + block[mdp.next_state[crossing]]
    source, target = np.divmod(distinct(borders), n_blocks)
    n_options = np.bincount(source, minlength=n_blocks)
    _check_size(int(n_options[block[origin]].sum()))
    first_option = offsets(n_options)
    first_row = offsets(n_options[block])
    row_target = target[_ranges(first_row, first_option[block])]
    pair = _best_pairs(mdp, block, first_row, row_target)
    return OptionPolicies(block, first_option, target.astype(np.int32), first_row, pair)


def _check_size(outcomes: int) -> None:
    if outcomes > MAX_OUTCOMES:
        raise LimitError(f"these clusters' options have {outcomes:,} outcomes, past the limit of {MAX_OUTCOMES:,}")


def _ranges(first: Ints, starts: Ints) -> Ints:
    """Concatenated ranges, each from one of `starts` and as long as the matching run of `first`."""
    shift: Ints = (starts - first[:-1])[owners(first)]
    return np.arange(len(shift), dtype=np.int32) + shift


def _best_pairs(mdp: MDP, block: Ints, first_row: Ints, row_target: Ints) -> Ints:
    """[n_rows] Solve all options at once, as one MDP whose states are the rows, an arrival and a failure."""
    row_state = owners(first_row)
    n_rows = len(row_state)
    if not n_rows:
        return np.empty(0, np.int32)
    arrival = n_rows
    failure = n_rows + 1
    first_pair = offsets(np.diff(mdp.first_pair)[row_state])
    ground_pair = _ranges(first_pair, mdp.first_pair[row_state])
    outcomes = outcomes_of(mdp, ground_pair)

    row = owners(first_pair)[owners(outcomes["first_outcome"])]  # of each outcome
    landing = outcomes["next_state"]
    arrives = block[landing] == row_target[row]
    stays = block[landing] == block[row_state[row]]
    same_option = first_row[landing] + row - first_row[row_state[row]]
    outcomes["next_state"] = np.select([arrives, stays], [arrival, same_option], failure)
    outcomes["reward"] = np.where(arrives, 1.0, 0.0)

    states = np.arange(n_rows + 2)
    reaching = MDP(
        n_actions=mdp.kernel.most_pairs,
        first_pair=np.pad(first_pair, (0, 2), "edge"),
        action=ground_pair - mdp.first_pair[mdp.pair_state[ground_pair]],
        terminal=states >= arrival,
        goal=states == arrival,
        start=np.where(states == 0, 1.0, 0.0),
        **outcomes,
    )
    played = mdp.first_pair[row_state] + solve(reaching, ARRIVAL_DISCOUNT).policy[:n_rows]
    return np.where(reaching.steps_to(reaching.goal)[:n_rows] > 0, played, -1)
