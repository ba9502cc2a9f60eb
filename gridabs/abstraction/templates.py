"""The options that a state abstraction induces: one for each ordered pair of adjacent clusters."""

from dataclasses import dataclass

import numpy as np

from gridabs.abstraction.partition import Abstraction, Grouping, as_abstraction
from gridabs.errors import LimitError
from gridabs.mdp import MDP, Ints, offsets, outcomes_of, owners
from gridabs.solving import solve

MAX_OUTCOMES = 50_000_000
HASTE = 0.99  # the discount of reaching the target: sureness counts most, then speed


@dataclass(frozen=True, eq=False)
class Templates:
    """An option starts in one block and runs until it has left it. A block is a cluster's goals, its other terminal
    states, or the rest of it; otherwise the one way to the exact abstraction's terminal cluster might end in a hole.

    Block `b` has the options `first_option[b]:first_option[b + 1]`. In state `s`, the `j`th option of its block plays
    the ground pair `pair[first_row[s] + j]`, or -1 if it cannot reach its target from there.
    """

    block: Ints  # [n_states]
    first_option: Ints  # [n_blocks + 1]
    target: Ints  # [n_options] the block that it aims for
    first_row: Ints  # [n_states + 1]
    pair: Ints  # [n_rows]


def templates(mdp: MDP, abstraction: Grouping) -> Templates:
    """Complete each option with the policy that best reaches its target without leaving its own block first."""
    blocks = Abstraction(3 * as_abstraction(mdp, abstraction).labels + mdp.terminal + mdp.goal)
    block, n_blocks = blocks.labels, len(blocks)
    _require_room(len(mdp.next_state))
    origin = mdp.pair_state[owners(mdp.first_outcome)]
    crossing = ~mdp.terminal[origin] & (block[origin] != block[mdp.next_state])
    borders = np.sort(block[origin[crossing]].astype(np.int64) * n_blocks + block[mdp.next_state[crossing]])
    source, target = np.divmod(borders[np.diff(borders, prepend=-1) > 0], n_blocks)  # far quicker than np.unique
    counts = np.bincount(source, minlength=n_blocks)
    _require_room(int(counts[block[origin]].sum()))
    first_option, first_row = offsets(counts), offsets(counts[block])
    pair = _best_pairs(mdp, block, first_row, target[_items(first_row, first_option[block])])
    return Templates(block, first_option, target.astype(np.int32), first_row, pair)


def _require_room(outcomes: int) -> None:
    if outcomes > MAX_OUTCOMES:
        raise LimitError(f"these clusters' options have {outcomes:,} outcomes, past the limit of {MAX_OUTCOMES:,}")


def _items(first: Ints, starts: Ints) -> Ints:
    """Concatenated ranges, each from one of `starts` and as long as the matching run of `first`."""
    shift: Ints = (starts - first[:-1])[owners(first)]
    return np.arange(len(shift), dtype=np.int32) + shift


def _best_pairs(mdp: MDP, block: Ints, first_row: Ints, aim: Ints) -> Ints:
    """Solve all options at once, as one MDP whose states are the rows, an arrival and a failure."""
    state, n_rows = owners(first_row), int(first_row[-1])
    if not n_rows:
        return state
    first_pair = offsets(np.diff(mdp.first_pair)[state])
    ground = _items(first_pair, mdp.first_pair[state])
    outcomes = outcomes_of(mdp, ground)
    row, landing = owners(first_pair)[owners(outcomes["first_outcome"])], outcomes["next_state"]
    arrives = block[landing] == aim[row]
    inside = first_row[landing] + row - first_row[state[row]]
    outcomes["next_state"] = np.select([arrives, block[landing] == block[state[row]]], [n_rows, inside], n_rows + 1)
    outcomes["reward"] = arrives
    index = np.arange(n_rows + 2)
    reaching = MDP(
        n_actions=mdp.kernel.most_pairs,
        first_pair=np.pad(first_pair, (0, 2), "edge"),
        action=ground - mdp.first_pair[mdp.pair_state[ground]],
        terminal=index >= n_rows,
        goal=index == n_rows,
        start=np.where(index == 0, 1.0, 0.0),
        **outcomes,
    )
    played = mdp.first_pair[state] + solve(reaching, HASTE).policy[:n_rows]
    return np.where(reaching.steps_to(reaching.goal)[:n_rows] > 0, played, -1)
