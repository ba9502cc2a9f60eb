"""The small model whose states are a grouping's clusters, and whose actions are the options that it induces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridabs._util.arrays import Floats, Ints, Longs, offsets, owners
from gridabs.abstraction.options.policies import OptionPolicies, option_policies
from gridabs.abstraction.partition import Grouping
from gridabs.mdp import MDP, outcomes_of
from gridabs.solving import solve
from gridabs.solving.kept import policy_value, scale_of
from gridabs.solving.linear import factorise


@dataclass(frozen=True, eq=False)
class OptionModel:
    """What `option_model` returns.

    Attributes:
        ground: The ground model.
        mdp: The small one. Its pair `i` is option `i` of `induced_options`. Its last state is an ending that stands for
            the discount of an option's further moves, so that solving it gives the right values.
        options: The options' policies.
    """

    ground: MDP
    mdp: MDP
    options: OptionPolicies

    @property
    def state_of(self) -> Ints:
        """[ground states] The state of each in `mdp`."""
        return self.options.block

    @cached_property
    def policy(self) -> Floats:
        """[ground pairs] The weights of the ground policy that follows, in each state, the best option that can start.

        Where none can, it is uniform.
        """
        options = self.options
        state, option = _rows(options)
        solution = solve(self.mdp)
        # Ties go to the small model's own policy, which makes for a goal.
        is_own = solution.policy[options.block[state]] == self.mdp.action[option]
        order = np.lexsort((solution.q[option], is_own, options.pair >= 0, state))
        best = order[options.first_row[1:][np.diff(options.first_row) > 0] - 1]
        best = best[options.pair[best] >= 0]
        weights = np.where(np.isin(self.ground.pair_state, state[best]), 0.0, 1.0)
        weights[options.pair[best]] = 1
        return weights

    @cached_property
    def value(self) -> float:
        """What `policy` earns from the start of the ground model."""
        return policy_value(self.ground, self.policy, scale_of(self.ground).horizon)

    @property
    def value_kept(self) -> float:
        """`value`, from 0 for a policy that needs no knowledge to 1 for the optimum."""
        return scale_of(self.ground).kept(self.value)


def option_model(mdp: MDP, abstraction: Grouping) -> OptionModel:
    """Plan over clusters with options: each option's reward and ending, averaged over the states in which it can start.

    A cluster's goals, and its other terminal states, count as clusters apart. One that no option leaves is terminal.

    Args:
        mdp: The ground model.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        The small model, with the ground policy that solving it gives and the value that this keeps.

    Example:
        >>> small = option_model(gridabs.load(["S....G"]), [[0, 1, 2], [3, 4], [5]])
        >>> small.mdp.n_pairs, small.value_kept
        (3, 1.0)
    """
    from scipy.sparse import coo_array, identity

    options = option_policies(mdp, abstraction)
    block = options.block
    n_blocks = len(options.first_option) - 1
    n_options = len(options.target)
    state, option = _rows(options)
    running = np.flatnonzero(options.pair >= 0).astype(np.int32)
    moves = outcomes_of(mdp, options.pair[running])
    row = running[owners(moves["first_outcome"])]  # of each outcome
    landing = moves["next_state"]
    next_row = np.where(
        block[landing] == block[state[row]], options.first_row[landing] + row - options.first_row[state[row]], row
    )
    goes_on = (block[landing] == block[state[row]]) & (options.pair[next_row] >= 0)

    # The discounted visits of each row, for all options at once: no two share a row.
    visits = np.zeros(len(state))
    visits[running] = 1 / np.bincount(option[running])[option[running]]
    if n_options:
        inflow = (mdp.gamma * moves["probability"][goes_on], (next_row[goes_on], row[goes_on]))
        visits = factorise(identity(len(state)) - coo_array(inflow, shape=(len(state),) * 2)).solve(visits)
    flow = visits[row] * moves["probability"]
    rewards = np.bincount(option[row], flow * moves["reward"], n_options)
    exits, index = np.unique(option[row][~goes_on] * (n_blocks + 1) + block[landing[~goes_on]], return_inverse=True)
    chances = np.bincount(index, flow[~goes_on], len(exits))
    rest = 1 - np.bincount(exits // (n_blocks + 1), chances, n_options)

    keys = np.append(exits, np.arange(n_options) * (n_blocks + 1) + n_blocks)
    chances = np.append(chances, np.where(rest > 1e-12, rest, 0))
    order = np.argsort(keys)
    order = order[chances[order] > 0]
    owner, target = np.divmod(keys[order], n_blocks + 1)
    first_pair = np.append(options.first_option, n_options)
    small = MDP(
        n_actions=max(int(np.diff(first_pair).max()), 1),
        first_pair=first_pair,
        action=np.arange(n_options) - first_pair[owners(options.first_option)],
        first_outcome=offsets(np.bincount(owner, minlength=n_options)),
        next_state=target,
        probability=chances[order].astype(np.float64),
        reward=rewards[owner].astype(np.float64),
        terminal=np.diff(first_pair) == 0,
        goal=np.bincount(block, mdp.goal, n_blocks + 1) > 0,
        start=np.bincount(block, mdp.start, n_blocks + 1).astype(np.float64),
        gamma=mdp.gamma,
        name=f"options of {mdp.name}",
    )
    return OptionModel(mdp, small, options)


def _rows(options: OptionPolicies) -> tuple[Ints, Longs]:
    """The state and the option of each row."""
    state = owners(options.first_row)
    return state, options.first_option[options.block[state]] + np.arange(len(state)) - options.first_row[state]
