"""The thesis's structural score: how near a grouping's weighted quotient is to the exact abstraction's."""

from gridabs import _core
from gridabs._util.arrays import Ints
from gridabs.abstraction import Abstraction, Clusters, Grouping, as_abstraction, refine
from gridabs.abstraction.partition import labels_as_listed
from gridabs.abstraction.weighted import averaged_tables
from gridabs.mdp import MDP, check_mdp, once_per_model

# The work is quadratic in the clusters at worst. It is counted, not timed, so that results repeat.
MAX_OUTCOMES_COMPARED = 2 * 10**9


def similarity(mdp: MDP, abstraction: Grouping) -> float:
    """The thesis's structural score, in whatever order the clusters are listed.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.

    Returns:
        A number from 0 to 1. The exact abstraction scores 1.
    """
    return _similarity(mdp, as_abstraction(mdp, abstraction).labels)


def published_similarity(mdp: MDP, clusters: Clusters | Abstraction) -> float:
    """The similarity as the thesis published it, which depends on the order of the clusters.

    Args:
        mdp: The model.
        clusters: Lists of states, in the order given.

    Returns:
        A number from 0 to 1.
    """
    if isinstance(clusters, Abstraction):
        return similarity(mdp, clusters)
    return _similarity(mdp, labels_as_listed(clusters, check_mdp(mdp).n_states))


def _similarity(mdp: MDP, labels: Ints) -> float:
    candidate = averaged_tables(mdp, labels)
    return 1 / (1 + _core.hausdorff(candidate, _exact_tables(mdp), MAX_OUTCOMES_COMPARED))


@once_per_model
def _exact_tables(mdp: MDP) -> _core.Tables:
    return averaged_tables(mdp, refine(mdp).labels)
