"""The exact abstraction."""

from typing import Literal, TypeAlias, get_args
from weakref import WeakKeyDictionary

from gridabs import _core, checks
from gridabs.abstraction.partition import Abstraction, Clusters, as_abstraction, split_terminals
from gridabs.mdp import MDP, check_mdp

Matching: TypeAlias = Literal["same", "one-to-one", "onto"]
MATCHINGS: tuple[Matching, ...] = get_args(Matching)

# Every score needs the exact abstraction, so it is kept for as long as its model lives.
_coarsest: WeakKeyDictionary[MDP, dict[str, Abstraction]] = WeakKeyDictionary()


def refine(mdp: MDP, within: Abstraction | Clusters | None = None, matching: Matching = "one-to-one") -> Abstraction:
    """The coarsest exact abstraction of `mdp`, or the coarsest that only splits the clusters of `within`.

    Merged states agree in signatures action by action (`same`), as a multiset (`one-to-one`) or as a set (`onto`).
    """
    checks.one_of("matching", matching, MATCHINGS)
    if within is not None:
        return _refined(mdp, split_terminals(mdp, as_abstraction(mdp, within)), matching)
    known = _coarsest.setdefault(check_mdp(mdp), {})
    if matching not in known:
        known[matching] = _refined(mdp, Abstraction(mdp.terminal.view("uint8")), matching)
    return known[matching]


def _refined(mdp: MDP, blocks: Abstraction, matching: Matching) -> Abstraction:
    return Abstraction(_core.Refiner(mdp.kernel, blocks.labels, len(blocks), MATCHINGS.index(matching)).run())
