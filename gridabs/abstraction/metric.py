"""The lax bisimulation metric (Taylor 2008), and clustering under it."""

import numpy as np

from gridabs import _core
from gridabs.abstraction.partition import Abstraction
from gridabs.abstraction.quotient import merged_states, quotient
from gridabs.abstraction.refinement import refine
from gridabs.errors import LimitError
from gridabs.mdp import MDP, Floats, Ints, check_mdp, offsets, once_per_model, outcomes_of

# The work is quadratic in the outcomes that are left once the `onto` clusters are merged.
MAX_DETERMINISTIC_OUTCOMES = 32_768
MAX_STOCHASTIC_OUTCOMES = 6_000
MAX_CLUSTERS = 4_096
MAX_ACTIONS = 1_024
MAX_MATRIX_STATES = 8_192

FAINTEST = 1e-290  # stands for every distance too small for a float, so that only equivalent states are 0 apart


def lax_metric(mdp: MDP) -> Floats:
    """[n_states, n_states] How differently each two states behave; 0 exactly within the `onto` clusters.

    Two actions are half their rewards' difference plus half the Wasserstein distance of their next states apart, and
    two states the Hausdorff distance of their actions. A terminal state is max(reward range, 1) from all but its like.
    """
    if check_mdp(mdp).n_states > MAX_MATRIX_STATES:
        raise LimitError(f"a matrix of {mdp.n_states:,} states is past the limit of {MAX_MATRIX_STATES:,}")
    place, distances = _distances(mdp)
    return distances[np.ix_(place, place)]


def metric_clusters(mdp: MDP, epsilon: float, count: int | None) -> Abstraction:
    """Complete linkage under the metric, down to `count` clusters or else as far as none is wider than `epsilon`."""
    place, tree = _tree(mdp)
    leaves, heights = len(tree) + 1, tree[:, 2]
    merges = int(heights.searchsorted(epsilon, "right")) if count is None else max(leaves - count, 0)
    if 0 < merges < len(tree) and heights[merges] <= FAINTEST:
        raise LimitError(f"which {count:,} clusters to keep would rest on distances too small for floats")
    root = np.arange(leaves + merges)
    for merge in reversed(range(merges)):
        root[tree[merge, :2].astype(np.int64)] = root[leaves + merge]
    return Abstraction(root[place])


@once_per_model  # sweeping the tolerance cuts one tree at many heights
def _tree(mdp: MDP) -> tuple[Ints, Floats]:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    place, distances = _distances(mdp)
    if len(distances) == 1:
        return place, np.empty((0, 4))
    ends = np.unique(place[mdp.terminal])
    distances[ends] = distances[:, ends] = 1e150  # beyond any tolerance, and the last merge of all
    return place, linkage(squareform(distances, checks=False), "complete")


def _distances(mdp: MDP) -> tuple[Ints, Floats]:
    """Each state's row, and the distances of the `onto` clusters, which are those of their members."""
    place, model = _reduced(mdp)
    solver = None
    if not model.deterministic:
        # The network simplex behind ot.emd, whose checks take ten times as long as problems of this size.
        from ot.lp.emd_wrap import emd_c as solver  # type: ignore[no-redef]
    lowest, highest = mdp.reward_bounds
    distances = (model.terminal[:, None] != model.terminal) * max(highest - lowest, 1.0)
    _core.LaxMetric(model.kernel, distances, solver).run()
    np.maximum(distances, FAINTEST, out=distances)
    np.fill_diagonal(distances, 0)
    return place, distances


def _reduced(mdp: MDP) -> tuple[Ints, MDP]:
    """The `onto` quotient, numbered outwards from where rewards differ, which is the way that distances spread."""
    clusters = refine(mdp, matching="onto")
    _require(len(clusters), MAX_CLUSTERS, "states")
    merged = quotient(mdp, clusters)
    model = merged.mdp
    _require(model.n_actions, MAX_ACTIONS, "actions in a state")
    most = MAX_DETERMINISTIC_OUTCOMES if model.deterministic else MAX_STOCHASTIC_OUTCOMES
    _require(len(model.next_state), most, "outcomes")

    unusual = model.terminal.copy()
    if model.n_pairs:
        unusual[model.pair_state[~np.isclose(model.expected_reward, np.median(model.expected_reward))]] = True
    order = model.steps_to(unusual).astype(np.uint32).argsort(kind="stable")
    rank = order.argsort().astype(np.int32)
    source = rank[model.pair_state].argsort(kind="stable").astype(np.int32)
    first_pair = offsets(np.diff(model.first_pair)[order])
    return rank[merged.state_of], MDP(
        n_actions=model.n_actions,
        first_pair=first_pair,
        action=model.action[source],
        **outcomes_of(model, source, rank),
        **merged_states(model, rank),
    )


def _require(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(
            f"the lax bisimulation metric takes quadratic work, and is limited to {limit:,} {what}; "
            f"this model has {count:,} once its equivalent states are merged"
        )
