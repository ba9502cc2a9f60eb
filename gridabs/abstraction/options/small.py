"""The small model whose states are a grouping's clusters, and whose actions are the options that it induces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gridabs._util.arrays import Floats, Ints, Longs, offsets, owners
from gridabs.abstraction.options.policies import OptionPolicies, option_policies
from gridabs.abstraction.partition import Grouping
from gridabs.mdp import MDP, Outcomes, outcomes_of
from gridabs.solving import solve
from gridabs.solving.kept import judged_horizon, value_kept
from gridabs.solving.linear import solution
from gridabs.solving.regret import policy_values
from gridabs.solving.values import start_value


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
        return start_value(self.ground, policy_values(self.ground, self.policy > 0, judged_horizon(self.ground)))

    @property
    def value_kept(self) -> float:
        """`value`, from 0 for a policy that needs no knowledge to 1 for the optimum."""
        return value_kept(self.ground, self.policy > 0)


def option_model(mdp: MDP, abstraction: Grouping) -> OptionModel:
    """Plan over clusters with options: each option's reward and ending, averaged over the states in which it can start.

    A cluster's goals, and its other terminal states, count as clusters apart. One that no option leaves is terminal.

    Args:
        mdp: The ground model.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        The small model, with the ground policy that solving it gives and the value that this keeps.

    Examples:
        >>> small = option_model(gridabs.load(["S....G"]), [[0, 1, 2], [3, 4], [5]])
        >>> small.mdp.n_pairs, small.value_kept
        (3, 1.0)
    """
    options = option_policies(mdp, abstraction)
    n_states = len(options.first_option)  # the blocks, and the added ending
    first_pair = np.append(options.first_option, len(options.target))
    small = MDP(
        n_actions=max(int(np.diff(first_pair).max()), 1),
        first_pair=first_pair,
        action=np.arange(len(options.target)) - first_pair[owners(first_pair)],
        terminal=np.diff(first_pair) == 0,
        goal=np.bincount(options.block, mdp.goal, n_states) > 0,
        start=np.bincount(options.block, mdp.start, n_states).astype(np.float64),
        gamma=mdp.gamma,
        name=f"options of {mdp.name}",
        **_mean_outcomes(mdp, options),
    )
    return OptionModel(mdp, small, options)


def _mean_outcomes(mdp: MDP, options: OptionPolicies) -> Outcomes:
    """Each option's discounted chance of ending in each block, with the rest for the added ending, and its reward."""
    from scipy.sparse import coo_array, identity

    n_options = len(options.target)
    n_states = len(options.first_option)
    state, option = _rows(options)
    running = np.flatnonzero(options.pair >= 0).astype(np.int32)
    moves = outcomes_of(mdp, options.pair[running])
    row = running[owners(moves["first_outcome"])]  # of each outcome
    landing = moves["next_state"]
    stays = options.block[landing] == options.block[state[row]]
    next_row = np.where(stays, row + options.first_row[landing] - options.first_row[state[row]], row)
    goes_on = stays & (options.pair[next_row] >= 0)

    # The discounted visits of each row, for all options at once: no two share a row.
    visits = np.zeros(len(state))
    visits[running] = 1 / np.bincount(option[running])[option[running]]
    if n_options:
        inflow = (mdp.gamma * moves["probability"][goes_on], (next_row[goes_on], row[goes_on]))
        visits = solution(identity(len(state)) - coo_array(inflow, shape=(len(state),) * 2), visits)
    flow = visits[row] * moves["probability"]
    rewards = np.bincount(option[row], flow * moves["reward"], n_options).astype(np.float64)

    stopping = option[row][~goes_on]
    rest = 1 - np.bincount(stopping, flow[~goes_on], n_options)
    discounted = np.flatnonzero(rest > 1e-12)
    keys = np.append(stopping * n_states + options.block[landing[~goes_on]], (discounted + 1) * n_states - 1)
    keys, index = np.unique(keys, return_inverse=True)
    chances = np.bincount(index, np.append(flow[~goes_on], rest[discounted])).astype(np.float64)
    owner, target = np.divmod(keys[chances > 0], n_states)
    return Outcomes(
        first_outcome=offsets(np.bincount(owner, minlength=n_options)),
        next_state=target,
        probability=chances[chances > 0],
        reward=rewards[owner],
    )


def _rows(options: OptionPolicies) -> tuple[Ints, Longs]:
    """The state and the option of each row."""
    state = owners(options.first_row)
    return state, options.first_option[options.block[state]] + np.arange(len(state)) - options.first_row[state]
