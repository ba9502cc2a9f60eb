"""The exact abstraction."""

from typing import Literal, TypeAlias, get_args

from gridabs import _core, checks
from gridabs.abstraction.partition import Abstraction, Clusters, as_abstraction, split_terminals
from gridabs.mdp import MDP, check_mdp, once_per_model

Matching: TypeAlias = Literal["same", "one-to-one", "onto"]
MATCHINGS: tuple[Matching, ...] = get_args(Matching)


def refine(mdp: MDP, within: Abstraction | Clusters | None = None, matching: Matching = "one-to-one") -> Abstraction:
    """The coarsest exact abstraction of `mdp`, or the coarsest that only splits the clusters of `within`.

    Merged states agree in signatures action by action (`same`), as a multiset (`one-to-one`) or as a set (`onto`).
    """
    checks.one_of("matching", matching, MATCHINGS)
    if within is not None:
        return _refined(mdp, split_terminals(mdp, as_abstraction(mdp, within)), matching)
    return _coarsest(mdp) if matching == "one-to-one" else _from_scratch(check_mdp(mdp), matching)


def _from_scratch(mdp: MDP, matching: Matching = "one-to-one") -> Abstraction:
    return _refined(mdp, Abstraction(mdp.terminal.view("uint8")), matching)


_coarsest = once_per_model(_from_scratch)  # every score needs it


def _refined(mdp: MDP, blocks: Abstraction, matching: Matching) -> Abstraction:
    return Abstraction(_core.Refiner(mdp.kernel, blocks.labels, len(blocks), MATCHINGS.index(matching)).run())
