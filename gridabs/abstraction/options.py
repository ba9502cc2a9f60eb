"""Options (Sutton, Precup and Singh 1999), and how they and state abstractions induce each other."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs import _core, checks
from gridabs.abstraction.partition import Abstraction, Grouping, as_abstraction
from gridabs.abstraction.policies import PolicyLike, pair_chances
from gridabs.abstraction.templates import templates
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, Flags, Floats, check_mdp, owners, read_only, state_mask

MAX_ENTRIES = 2**26  # options times the model's pairs


@dataclass(frozen=True, eq=False, repr=False)
class Option:
    """A way to act for a while. It takes at least one step, and always stops in a terminal state.

    `initiation` is where it can start: a list of states or a boolean mask. `policy` is an action for each state, as a
    list or a dict, or weights [n_states, n_actions]. `stop` is the chance of stopping on entering each state: one
    number for all, [n_states], or a dict in which other states have 0. By default it stops on leaving `initiation`.
    """

    initiation: npt.ArrayLike
    policy: PolicyLike
    stop: npt.ArrayLike | Mapping[int, float] | None = None
    name: str = "option"

    def __post_init__(self) -> None:
        checks.instance("name", self.name, str)
        for field in ("initiation", "policy", "stop"):  # callers often reuse one array for option after option
            given = getattr(self, field)
            if isinstance(given, np.ndarray | list | set | dict):
                object.__setattr__(self, field, copy.deepcopy(given))

    def __repr__(self) -> str:
        return f"<Option {self.name}>"


@dataclass(frozen=True, eq=False)
class BoundOption:
    """An option that has been checked against a model, and is sure to stop in it."""

    name: str
    available: Flags  # [n_states] where it can start; never in a terminal state
    chance: Floats  # [n_pairs] the policy
    stop: Floats  # [n_states]
    running: Flags  # [n_states] where it can come to choose an action


def bind(mdp: MDP, options: Iterable[Option]) -> list[BoundOption]:
    """Check `options` against `mdp`. One that can come to a state in which it cannot act, or never stop, is refused."""
    return [_bound(mdp, option, index) for index, option in enumerate(_listed(mdp, options))]


def induced_abstraction(mdp: MDP, options: Iterable[Option]) -> Abstraction:
    """Merge the states in which the same options can start. Terminal states form a cluster of their own."""
    found = Abstraction(check_mdp(mdp).terminal.view(np.uint8))
    for option in _listed(mdp, options):
        found = Abstraction(2 * found.labels + _available(mdp, option))
    return found


def induced_options(mdp: MDP, abstraction: Grouping) -> list[Option]:
    """One option for each ordered pair of adjacent clusters, named as in "0 to 2".

    It starts in the first, wherever the second can be reached without passing through a third, plays the policy that
    best gets there, and stops on leaving those states. A cluster's goals count as a cluster apart, and so do its
    other terminal states.
    """
    labels = as_abstraction(mdp, abstraction).labels
    found = templates(mdp, abstraction)
    _require_room(mdp, len(found.target))
    first, members = _core.group_by(found.block, len(found.first_option) - 1)
    lowest = members[first[:-1]]
    mixed = np.bincount(labels[lowest]) > 1
    parts = np.select([mdp.goal[lowest], mdp.terminal[lowest]], [" (goal)", " (end)"], "")
    names = [f"{cluster}{part if mixed[cluster] else ''}" for cluster, part in zip(labels[lowest], parts, strict=True)]
    options = []
    for index, block in enumerate(owners(found.first_option)):
        states = members[first[block] : first[block + 1]]
        pairs = found.pair[found.first_row[states] + index - found.first_option[block]]
        states, actions = states[pairs >= 0], mdp.action[pairs[pairs >= 0]]
        policy = np.full(mdp.n_states, -1, np.int32)
        policy[states] = actions
        options.append(Option(states, policy, name=f"{names[block]} to {names[found.target[index]]}"))
    return options


def _listed(mdp: MDP, options: Iterable[Option]) -> list[Option]:
    listed = [checks.instance("each option", option, Option) for option in checks.listed("options", options)]
    _require_room(check_mdp(mdp), len(listed))
    return listed


def _require_room(mdp: MDP, count: int) -> None:
    if count * mdp.n_pairs > MAX_ENTRIES:
        raise LimitError(f"{count:,} options times {mdp.n_pairs:,} pairs are past the limit of {MAX_ENTRIES:,}")


def _available(mdp: MDP, option: Option) -> Flags:
    return state_mask("initiation", option.initiation, mdp.n_states) & ~mdp.terminal


def _bound(mdp: MDP, option: Option, index: int) -> BoundOption:
    try:
        available, chance = _available(mdp, option), pair_chances(mdp, option.policy)
        stop = np.where(mdp.terminal, 1.0, ~available if option.stop is None else _stop(mdp, option.stop))
        running, can_stop = _core.trace_option(mdp.kernel, available, chance, stop)
        if np.any(idle := running & (np.bincount(mdp.pair_state, chance, mdp.n_states) == 0)):
            raise InputError(f"it can be running in state {idle.argmax()}, for which its policy has no action")
        if np.any(trapped := running & ~can_stop):
            raise InputError(f"it can never stop once it is running in state {trapped.argmax()}")
    except InputError as error:
        raise InputError(f"option {index}{f' ({option.name})' * (option.name != 'option')}: {error}") from None
    return BoundOption(option.name, *map(read_only, (available, chance, stop, running)))


def _stop(mdp: MDP, given: npt.ArrayLike | Mapping[int, float]) -> Floats:
    if isinstance(given, Mapping):
        stop = np.zeros(mdp.n_states)
        for state, chance in given.items():
            stop[checks.whole("a state in stop", state, 0, mdp.n_states - 1)] = checks.real("stop", chance, 0, 1)
        return stop
    stop = checks.numeric("stop", given).astype(np.float64)
    if stop.shape not in ((), (mdp.n_states,)) or not np.all((stop >= 0) & (stop <= 1)):
        raise InputError(
            f"stop must be a chance from 0 to 1: one for all states, one for each of the {mdp.n_states}, "
            "or a dict such as {7: 1.0}"
        )
    return stop
