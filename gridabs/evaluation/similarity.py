"""The thesis's structural score: how near a grouping's weighted quotient is to the exact abstraction's."""

from gridabs import _core
from gridabs.abstraction import Abstraction, Clusters, Grouping, as_abstraction, refine
from gridabs.abstraction.partition import labels_as_listed
from gridabs.abstraction.weighted import averaged_tables
from gridabs.mdp import MDP, Ints, check_mdp, once_per_model

# The work is quadratic in the clusters at worst. It is counted, not timed, so that results repeat.
MAX_OUTCOMES_COMPARED = 2 * 10**9


def similarity(mdp: MDP, abstraction: Grouping) -> float:
    """From 0 to 1, where the exact abstraction scores 1, in whatever order the clusters are listed."""
    return _similarity(mdp, as_abstraction(mdp, abstraction).labels)


def published_similarity(mdp: MDP, clusters: Clusters | Abstraction) -> float:
    """The score as the thesis published it, which depends on the order of `clusters`."""
    if isinstance(clusters, Abstraction):
        return similarity(mdp, clusters)
    return _similarity(mdp, labels_as_listed(clusters, check_mdp(mdp).n_states))


def _similarity(mdp: MDP, labels: Ints) -> float:
    candidate = _core.Tables(averaged_tables(mdp, labels))
    return 1 / (1 + _core.hausdorff(candidate, _exact_tables(mdp), MAX_OUTCOMES_COMPARED))


@once_per_model
def _exact_tables(mdp: MDP) -> _core.Tables:
    return _core.Tables(averaged_tables(mdp, refine(mdp).labels))
