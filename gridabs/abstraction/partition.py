"""The partition of states that providers make and everything else takes."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Ints, read_only
from gridabs.errors import InputError, Record
from gridabs.mdp import MDP, check_mdp

Clusters: TypeAlias = Iterable[Iterable[int]]


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Abstraction:
    """A partition of the states. Clusters are numbered in order of their lowest member, and `len` counts them.

    Args:
        labels: [n_states] Any integer for each state. States with the same one form a cluster.
        record: JSON-able data on how it was made, which equality ignores.

    Attributes:
        labels: [n_states] Each state's cluster, from 0.
        record: As given.

    Examples:
        >>> grouping = gridabs.Abstraction([7, 3, 7, 5])
        >>> grouping.labels.tolist(), grouping.clusters, len(grouping)
        ([0, 1, 0, 2], [[0, 2], [1], [3]], 3)
    """

    labels: Ints
    record: Record | None
    _size: int

    def __init__(self, labels: npt.ArrayLike, record: Record | None = None) -> None:
        given = checks.numeric("labels", labels, integers=True)
        if given.ndim != 1 or not given.size:
            raise InputError(f"labels must hold one whole number for each state, not the shape {given.shape}")
        if given.min() < 0 or given.max() >= 2 * len(given):
            renumbered, size = _core.renumber_any(given.astype(np.int64))
        else:
            renumbered, size = _core.renumber(np.require(given, np.int32, ["C", "A"]), 2 * len(given))
        object.__setattr__(self, "labels", read_only(renumbered))
        object.__setattr__(self, "record", record)
        object.__setattr__(self, "_size", size)

    @classmethod
    def from_clusters(cls, clusters: Clusters, n_states: int, record: Record | None = None) -> Abstraction:
        """Make an abstraction from lists of states.

        Args:
            clusters: Lists that name each state exactly once.
            n_states: The number of states.
            record: As for the constructor.

        Returns:
            The abstraction, with its clusters in its own order.
        """
        return cls(labels_as_listed(clusters, n_states), record)

    @property
    def clusters(self) -> list[list[int]]:
        """The states of each cluster, in rising order."""
        first, members = _core.group_by(self.labels, self._size)
        states = members.tolist()
        return [states[start:end] for start, end in pairwise(first.tolist())]

    @property
    def representatives(self) -> Ints:
        """[n_clusters] The lowest member of each cluster."""
        first, members = _core.group_by(self.labels, self._size)
        return members[first[:-1]]

    def __len__(self) -> int:
        return self._size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Abstraction) and np.array_equal(self.labels, other.labels)

    def __hash__(self) -> int:
        return hash(self.labels.tobytes())

    def __repr__(self) -> str:
        listed = f": {self.clusters}" if len(self.labels) <= 100 else ""
        return f"<Abstraction of {len(self.labels):,} states in {self._size:,} clusters{listed}>"

    def __reduce__(self) -> tuple[type[Abstraction], tuple[Ints, Record | None]]:
        return Abstraction, (self.labels, self.record)


Grouping: TypeAlias = Abstraction | Clusters | None


def as_abstraction(mdp: MDP, abstraction: Grouping) -> Abstraction:
    """Check a grouping against a model.

    Args:
        mdp: The model.
        abstraction: An `Abstraction`, lists of states, or None for the ground model.

    Returns:
        The grouping as an `Abstraction`. For None, it keeps every state apart.
    """
    n_states = check_mdp(mdp).n_states
    if abstraction is None:
        return Abstraction(np.arange(n_states))
    if not isinstance(abstraction, Abstraction):
        return Abstraction.from_clusters(abstraction, n_states)
    if len(abstraction.labels) != n_states:
        raise InputError(f"the abstraction has {len(abstraction.labels):,} states, but {mdp.name} has {n_states:,}")
    return abstraction


def split_in_two(abstraction: Abstraction, side: Flags) -> Abstraction:
    """Set each cluster's members that are in the mask `side` [n_states] apart from its others."""
    return Abstraction(np.where(side, abstraction.labels + len(abstraction), abstraction.labels))


def labels_as_listed(clusters: Clusters, n_states: int) -> Ints:
    """[n_states] The place of each state's cluster among the non-empty `clusters`."""
    checks.whole("n_states", n_states)
    try:
        if isinstance(clusters, str | bytes | Mapping):
            raise TypeError
        lists = [members for cluster in clusters if (members := list(cluster))]
    except TypeError:
        raise InputError(
            f"clusters must be lists of states, such as [[0, 1], [2]], not {reprlib.repr(clusters)}; "
            "for one label a state, use gridabs.Abstraction(labels)"
        ) from None
    named = list(chain.from_iterable(lists))
    wrong_types = {kind for kind in set(map(type, named)) if kind is bool or not issubclass(kind, int | np.integer)}
    if wrong_types:
        wrong = [state for state in named if type(state) in wrong_types]
        raise InputError(f"states must be whole numbers, not {_some(wrong)}")
    if len(named) != n_states or min(named) < 0 or max(named) >= n_states:
        raise _not_a_partition(named, n_states)
    labels = np.full(n_states, -1, np.int32)
    labels[np.array(named, np.int64)] = np.arange(len(lists)).repeat(list(map(len, lists)))
    if labels.min() < 0:
        raise _not_a_partition(named, n_states)
    return labels


def _not_a_partition(named: list[int], n_states: int) -> InputError:
    counts = np.bincount(np.array([state for state in named if 0 <= state < n_states], np.int64), minlength=n_states)
    faults = {
        "missing": np.flatnonzero(counts == 0).tolist(),
        "repeated": np.flatnonzero(counts > 1).tolist(),
        "out of range": [int(state) for state in named if not 0 <= state < n_states],
    }
    found = "; ".join(f"{fault}: {_some(states)}" for fault, states in faults.items() if states)
    return InputError(f"clusters must name each of the states 0 to {n_states - 1} once ({found})")


def _some(items: list[int]) -> str:
    text = ", ".join(map(reprlib.repr, items[:10]))
    if len(items) > 10:
        text += f" and {len(items) - 10:,} more"
    return text
