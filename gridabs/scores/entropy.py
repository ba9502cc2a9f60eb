"""How many bits a step an abstraction saves in describing a policy's path."""

from typing import NamedTuple

import numpy as np

from gridabs._util.arrays import Floats, Numbers, owners
from gridabs.abstraction import Grouping, as_abstraction
from gridabs.errors import LimitError
from gridabs.mdp import MDP, once_per_model
from gridabs.solving.linear import factorise, interruptibly
from gridabs.solving.policies import PolicyLike, policy_chain

# The stationary distribution takes a sparse factorisation, which stays sparse on a map.
MAX_MAP_STATES = 2**17
MAX_OTHER_STATES = 4_000
MAX_TRANSITIONS = 2**22
MAX_STEPS = 1000
DENSE_STATES = 128  # up to here, dense arithmetic ends long before scipy is imported


class Flow(NamedTuple):
    """A chain's edges, each with its chance or with its share of all steps in the long run."""

    source: Numbers
    target: Numbers
    share: Floats


def compression(mdp: MDP, abstraction: Grouping, policy: PolicyLike | None = None) -> float:
    """The fall in entropy rate from the ground chain to the first-order abstract one.

    The chain steps from a terminal state to the start. Members are weighted by its long-run distribution.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.
        policy: What the chain follows: an action for each state, or weights [n_states, n_actions]. Uniform by default.

    Returns:
        Bits a step. It can be negative.
    """
    labels = as_abstraction(mdp, abstraction).labels
    flow, ground = _uniform_chain(mdp) if policy is None else _chain(mdp, policy)
    fall = ground - _entropy_rate(flow, labels)
    return fall if abs(fall) > 1e-13 * ground else 0.0


def _chain(mdp: MDP, policy: PolicyLike | None = None) -> tuple[Flow, float]:
    flow = _flow(mdp, policy)
    return flow, _entropy_rate(flow, np.arange(mdp.n_states))


_uniform_chain = once_per_model(_chain)


def _entropy_rate(flow: Flow, labels: Numbers) -> float:
    keys, edge = np.unique(
        labels[flow.source].astype(np.int64) * len(labels) + labels[flow.target], return_inverse=True
    )
    share = np.bincount(edge, flow.share)
    source = keys // len(labels)
    return float(-np.sum(share * np.log2(share / np.bincount(source, share)[source])))


def _flow(mdp: MDP, policy: PolicyLike | None) -> Flow:
    limit = MAX_OTHER_STATES if mdp.coordinates is None else MAX_MAP_STATES
    if mdp.n_states > limit:
        raise LimitError(f"the stationary distribution is limited to {limit:,} states, and there are {mdp.n_states:,}")
    ends = np.flatnonzero(mdp.terminal)
    starts = np.flatnonzero(mdp.start)
    count = len(mdp.next_state) + len(ends) * len(starts)
    if count > MAX_TRANSITIONS:
        raise LimitError(f"the stationary distribution is limited to {MAX_TRANSITIONS:,} transitions, not {count:,}")
    chain = policy_chain(mdp, policy)
    start = mdp.start / mdp.start.sum()
    source: Numbers = np.append(chain.pair_state[owners(chain.first_outcome)], ends.repeat(len(starts)))
    target = np.append(chain.next_state, np.tile(starts, len(ends)))
    chance = np.append(chain.probability, np.tile(start[starts], len(ends)))
    steps = Flow(source, target, chance)
    long_run = _by_squaring(steps, start) if mdp.n_states <= DENSE_STATES else None
    if long_run is None and mdp.coordinates is None:  # the factors would fill in, but such a chain tends to mix quickly
        long_run = _by_stepping(steps, start)
    if long_run is None:
        long_run = interruptibly(lambda: _by_factorising(steps, start), mdp.n_states**2)
    share = long_run[source] * chance
    return Flow(source[share > 0], target[share > 0], share[share > 0])


def _by_squaring(steps: Flow, start: Floats) -> Floats:
    """The distribution after 2**64 steps of the lazy chain, which has no period."""
    power = np.eye(len(start))
    np.add.at(power, (steps.source, steps.target), steps.share)
    for _ in range(64):
        power /= power.sum(axis=1, keepdims=True)
        power[power < 1e-150] = 0  # products would be subnormal, and slow
        power = power @ power
    return start @ power


def _by_stepping(steps: Flow, start: Floats) -> Floats | None:
    """The distribution at which the lazy chain settles; None if it does not soon."""
    from scipy.sparse import csr_array

    onward = csr_array((steps.share, (steps.target, steps.source)), (len(start), len(start)))
    mass = start
    for _ in range(MAX_STEPS):
        change: Floats = onward @ mass - mass
        if np.all(np.abs(change) <= 1e-13 * mass + 1e-30):
            return mass
        mass = mass + 0.75 * change
    return None


def _by_factorising(steps: Flow, start: Floats) -> Floats:
    """Each closed class's stationary distribution, from the visits between returns to one member, times its chance."""
    from scipy.sparse import csgraph, csr_array, eye_array

    size = len(start)
    matrix = csr_array((steps.share, (steps.source, steps.target)), (size, size))
    count, component = csgraph.connected_components(matrix, connection="strong")
    closed = np.ones(count, np.bool_)
    closed[component[steps.source[component[steps.source] != component[steps.target]]]] = False
    # Returns to an anchor must not be too rare for floats, so it is the member that a discounted walk visits most.
    visits: Floats = factorise(eye_array(size) - (1 - 1e-9) * matrix.T).solve(start)
    most_visited_first = np.argsort(-visits, kind="stable")
    _, first_of_class = np.unique(component[most_visited_first], return_index=True)
    anchor = np.zeros(size, np.bool_)
    anchor[most_visited_first[first_of_class][closed]] = True

    onward = ~anchor[steps.source]
    cut = csr_array((steps.share[onward], (steps.target[onward], steps.source[onward])), (size, size))
    try:
        solver = factorise(eye_array(size) - cut)
    except RuntimeError:
        raise LimitError("the chain mixes too slowly for floats to give its stationary distribution") from None
    chance = np.bincount(component, np.where(anchor, solver.solve(start), 0))
    visits = solver.solve(anchor @ matrix)
    if not (abs(chance.sum() - 1) < 1e-6 and np.allclose(visits[anchor], 1, rtol=0, atol=1e-6)):
        raise LimitError("the chain mixes too slowly for floats to give its stationary distribution")
    long_run: Floats = visits * (chance / np.maximum(np.bincount(component, visits), 1))[component]
    return long_run
