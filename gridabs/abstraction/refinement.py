"""The exact abstraction."""

from typing import Literal, TypeAlias, get_args

from gridabs import _core
from gridabs._util import checks
from gridabs.abstraction.partition import Abstraction, Clusters, as_abstraction, split_in_two
from gridabs.mdp import MDP, check_mdp, once_per_model

Matching: TypeAlias = Literal["same", "one-to-one", "onto"]
MATCHINGS: tuple[Matching, ...] = get_args(Matching)


def refine(mdp: MDP, within: Abstraction | Clusters | None = None, matching: Matching = "one-to-one") -> Abstraction:
    """The coarsest exact abstraction of a model.

    Args:
        mdp: The model.
        within: A grouping whose clusters are only split, never merged.
        matching: How merged states agree in signatures: action by action (`same`), as a multiset (`one-to-one`) or
            as a set (`onto`).

    Returns:
        The abstraction.

    Examples:
        >>> refine(gridabs.load(["S.", ".G"])).clusters
        [[0], [1, 2], [3]]
    """
    checks.one_of("matching", matching, MATCHINGS)
    if within is not None:
        return _refined(mdp, split_in_two(as_abstraction(mdp, within), mdp.terminal), matching)
    if matching == "one-to-one":
        return _default_exact(mdp)
    return _refined(mdp, by_ending(mdp), matching)


def by_ending(mdp: MDP) -> Abstraction:
    """The terminal states in one cluster, and the others in another."""
    return Abstraction(check_mdp(mdp).terminal.view("uint8"))


@once_per_model  # every score needs it
def _default_exact(mdp: MDP) -> Abstraction:
    return _refined(mdp, by_ending(mdp), "one-to-one")


def _refined(mdp: MDP, blocks: Abstraction, matching: Matching) -> Abstraction:
    return Abstraction(_core.Refiner(mdp.kernel, blocks.labels, len(blocks), MATCHINGS.index(matching)).run())
