"""Making a partition out of the groups that a model stated."""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

from gridabs._util import checks
from gridabs.errors import Cause, ProviderError

LEFTOVERS = ("apart", "together")


class Partition(NamedTuple):
    """What `repair` returns."""

    clusters: list[list[int]]  # in the order stated, forgotten states last
    repairs: dict[str, int]  # how many ids were unknown, repeated and forgotten


def repair(groups: Iterable[Iterable[int]], n_states: int, leftovers: str = "apart") -> Partition:
    """Drop unknown ids and later mentions, and add the forgotten states.

    Args:
        groups: The lists of states that a model stated.
        n_states: The number of states.
        leftovers: Whether forgotten states go each `apart`, or `together` as in the thesis.

    Returns:
        The clusters, and how many ids were unknown, repeated and forgotten.
    """
    checks.whole("n_states", n_states)
    checks.one_of("leftovers", leftovers, LEFTOVERS)
    repairs = {"unknown": 0, "repeated": 0}
    clusters = []
    seen: set[int] = set()
    for group in checks.listed("groups", groups):
        members: list[int] = []
        for state in checks.listed("each group", group):
            if not isinstance(state, Integral) or not 0 <= int(state) < n_states:
                repairs["unknown"] += 1
            elif state in seen:
                repairs["repeated"] += 1
            else:
                seen.add(state)
                members.append(state)
        if members:
            clusters.append(members)
    if not seen:
        message = f"the answer names none of the states 0 to {n_states - 1}"
        raise ProviderError(message, {"cause": Cause.NO_STATES.value}, cause=Cause.NO_STATES)
    if forgotten := [state for state in range(n_states) if state not in seen]:
        clusters += [forgotten] if leftovers == "together" else [[state] for state in forgotten]
    return Partition(clusters, repairs | {"forgotten": len(forgotten)})
