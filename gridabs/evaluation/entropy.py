"""How many bits a step an abstraction saves in describing a policy's path."""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from gridabs.abstraction import Grouping, as_abstraction
from gridabs.abstraction.policies import PolicyLike, policy_chain
from gridabs.errors import LimitError
from gridabs.mdp import MDP, Floats, once_per_model, owners

# The stationary distribution takes a sparse factorisation, which stays sparse on a map.
MAX_MAP_STATES = 2**17
MAX_OTHER_STATES = 4_000
MAX_TRANSITIONS = 2**22
DENSE_STATES = 128  # up to here, dense arithmetic ends long before scipy is imported


class Flow(NamedTuple):
    """The share of all steps, in the long run, that go from each `source` to each `target`."""

    source: npt.NDArray[Any]
    target: npt.NDArray[Any]
    share: Floats


def compression(mdp: MDP, abstraction: Grouping, policy: PolicyLike | None = None) -> float:
    """The fall in entropy rate, in bits a step, from the ground chain to the first-order abstract one.

    The chain follows `policy`, uniform by default, and steps from a terminal state to the start. Members are weighted
    by its long-run distribution from the start. The result can be negative.
    """
    labels = as_abstraction(mdp, abstraction).labels
    flow, ground = _uniform_chain(mdp) if policy is None else _chain(mdp, policy)
    fall = ground - _entropy_rate(flow, labels)
    return fall if abs(fall) > 1e-13 * ground else 0.0


def _chain(mdp: MDP, policy: PolicyLike | None = None) -> tuple[Flow, float]:
    flow = _flow(mdp, policy)
    return flow, _entropy_rate(flow, np.arange(mdp.n_states))


_uniform_chain = once_per_model(_chain)


def _entropy_rate(flow: Flow, labels: npt.NDArray[Any]) -> float:
    keys, edge = np.unique(
        labels[flow.source].astype(np.int64) * len(labels) + labels[flow.target], return_inverse=True
    )
    share, source = np.bincount(edge, flow.share), keys // len(labels)
    return float(-np.sum(share * np.log2(share / np.bincount(source, share)[source])))


def _flow(mdp: MDP, policy: PolicyLike | None) -> Flow:
    limit = MAX_OTHER_STATES if mdp.coordinates is None else MAX_MAP_STATES
    if mdp.n_states > limit:
        raise LimitError(f"the stationary distribution is limited to {limit:,} states, and there are {mdp.n_states:,}")
    ends, starts = np.flatnonzero(mdp.terminal), np.flatnonzero(mdp.start)
    if (count := len(mdp.next_state) + len(ends) * len(starts)) > MAX_TRANSITIONS:
        raise LimitError(f"the stationary distribution is limited to {MAX_TRANSITIONS:,} transitions, not {count:,}")
    chain, start = policy_chain(mdp, policy), mdp.start / mdp.start.sum()
    source: npt.NDArray[Any] = np.append(chain.pair_state[owners(chain.first_outcome)], ends.repeat(len(starts)))
    target = np.append(chain.next_state, np.tile(starts, len(ends)))
    chance = np.append(chain.probability, np.tile(start[starts], len(ends)))
    long_run = _by_squaring if mdp.n_states <= DENSE_STATES else _by_factorising
    share = long_run(Flow(source, target, chance), start)[source] * chance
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


def _by_factorising(steps: Flow, start: Floats) -> Floats:
    """Each closed class's stationary distribution, from the visits between returns to one member, times its chance."""
    from scipy.sparse import csgraph, csr_array, eye_array
    from scipy.sparse.linalg import splu

    size = len(start)
    matrix = csr_array((steps.share, (steps.source, steps.target)), (size, size))
    count, component = csgraph.connected_components(matrix, connection="strong")
    closed = np.ones(count, np.bool_)
    closed[component[steps.source[component[steps.source] != component[steps.target]]]] = False
    # Returns to an anchor must not be too rare for floats, so it is the member that a discounted walk visits most.
    options: dict[str, Any] = {
        "permc_spec": "MMD_AT_PLUS_A",
        "diag_pivot_thresh": 0,
        "options": {"SymmetricMode": True},
    }
    visits: Floats = splu((eye_array(size) - (1 - 1e-9) * matrix.T).tocsc(), **options).solve(start)
    order = np.argsort(-visits, kind="stable")
    anchor = np.zeros(size, np.bool_)
    anchor[order[np.unique(component[order], return_index=True)[1]][closed]] = True

    onward = ~anchor[steps.source]
    cut = csr_array((steps.share[onward], (steps.target[onward], steps.source[onward])), (size, size))
    try:
        solver = splu((eye_array(size) - cut).tocsc(), **options)
    except RuntimeError:
        raise LimitError("the chain mixes too slowly for floats to give its stationary distribution") from None
    chance = np.bincount(component, solver.solve(start) * anchor)
    visits = solver.solve(anchor @ matrix)
    if not (abs(chance.sum() - 1) < 1e-6 and np.allclose(visits[anchor], 1, rtol=0, atol=1e-6)):
        raise LimitError("the chain mixes too slowly for floats to give its stationary distribution")
    long_run: Floats = visits * (chance / np.maximum(np.bincount(component, visits), 1))[component]
    return long_run
