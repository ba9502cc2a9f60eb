"""The lax bisimulation metric (Taylor 2008), and clustering under it."""

import numpy as np

from gridabs import _core
from gridabs._util.arrays import Floats, Ints, offsets
from gridabs.abstraction.partition import Abstraction
from gridabs.abstraction.quotients import merged_states, quotient
from gridabs.abstraction.refinement import refine
from gridabs.errors import LimitError
from gridabs.mdp import MDP, check_mdp, once_per_model, outcomes_of, states_with

# The work is quadratic in the outcomes that are left once the `onto` clusters are merged.
MAX_DETERMINISTIC_OUTCOMES = 32_768
MAX_STOCHASTIC_OUTCOMES = 6_000
MAX_CLUSTERS = 4_096
MAX_ACTIONS = 1_024
MAX_MATRIX_STATES = 8_192

# It stands for every distance too small for a float, so that only equivalent states are 0 apart.
SMALLEST_DISTANCE = 1e-290


def lax_metric(mdp: MDP) -> Floats:
    """How differently each two states behave.

    Two actions are half their rewards' difference plus half the Wasserstein distance of their next states apart, and
    two states the Hausdorff distance of their actions. A terminal state is max(reward range, 1) from all but its like.

    Args:
        mdp: The model.

    Returns:
        [n_states, n_states] The distances, which are 0 exactly within the `onto` clusters.
    """
    if check_mdp(mdp).n_states > MAX_MATRIX_STATES:
        raise LimitError(f"a matrix of {mdp.n_states:,} states is past the limit of {MAX_MATRIX_STATES:,}")
    row_of, distances = _distances(mdp)
    return distances[np.ix_(row_of, row_of)]


def metric_clusters(mdp: MDP, epsilon: float, count: int | None) -> Abstraction:
    """Complete linkage under the metric, down to `count` clusters or else as far as none is wider than `epsilon`."""
    leaf_of, dendrogram = _dendrogram(mdp)
    n_leaves = len(dendrogram) + 1
    heights = dendrogram[:, 2]
    n_merges = int(heights.searchsorted(epsilon, "right")) if count is None else max(n_leaves - count, 0)
    if 0 < n_merges < len(dendrogram) and heights[n_merges] <= SMALLEST_DISTANCE:
        raise LimitError(f"which {count:,} clusters to keep would rest on distances too small for floats")
    root = np.arange(n_leaves + n_merges)
    for merge in reversed(range(n_merges)):
        children = dendrogram[merge, :2].astype(np.int64)
        root[children] = root[n_leaves + merge]
    return Abstraction(root[leaf_of])


@once_per_model  # sweeping the tolerance cuts one dendrogram at many heights
def _dendrogram(mdp: MDP) -> tuple[Ints, Floats]:
    """Each state's leaf, and scipy's linkage matrix."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    row_of, distances = _distances(mdp)
    if len(distances) == 1:
        return row_of, np.empty((0, 4))
    # Terminal states lie beyond any tolerance, and are the last to merge.
    ends = np.unique(row_of[mdp.terminal])
    distances[ends] = 1e150
    distances[:, ends] = 1e150
    return row_of, linkage(squareform(distances, checks=False), "complete")


def _distances(mdp: MDP) -> tuple[Ints, Floats]:
    """Each state's row, and the distances of the `onto` clusters, which are those of their members."""
    row_of, model = _reduced(mdp)
    lowest, highest = mdp.reward_bounds
    distances = np.where(model.terminal[:, None] != model.terminal, max(highest - lowest, 1.0), 0.0)
    _core.LaxMetric(model.kernel, distances).run()
    np.maximum(distances, SMALLEST_DISTANCE, out=distances)
    np.fill_diagonal(distances, 0)
    return row_of, distances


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
        unusual |= states_with(model, ~np.isclose(model.expected_reward, np.median(model.expected_reward)))
    steps = model.steps_to(unusual)
    order = np.where(steps < 0, model.n_states, steps).argsort(kind="stable")
    rank = order.argsort().astype(np.int32)
    source = rank[model.pair_state].argsort(kind="stable").astype(np.int32)
    renumbered = MDP(
        n_actions=model.n_actions,
        first_pair=offsets(np.diff(model.first_pair)[order]),
        action=model.action[source],
        **outcomes_of(model, source, rank),
        **merged_states(model, rank),
    )
    return rank[merged.state_of], renumbered


def _require(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(
            f"the lax bisimulation metric takes quadratic work, and is limited to {limit:,} {what}; "
            f"this model has {count:,} once its equivalent states are merged"
        )
