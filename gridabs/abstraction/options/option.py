"""What an option is, and checking one against a model."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, read_only
from gridabs.errors import InputError, LimitError
from gridabs.mdp import MDP, check_mdp
from gridabs.solving.policies import PolicyLike, pair_chances

MAX_ENTRIES = 2**26  # options times the model's pairs
UNNAMED = "option"


@dataclass(frozen=True, eq=False, repr=False)
class Option:
    """A way to act for a while. It takes at least one step, and always stops in a terminal state.

    Attributes:
        initiation: Where it can start: a list of states, or a mask [n_states].
        policy: An action for each state, as a list or a dict; or weights [n_states, n_actions] or [n_pairs].
        stop: The chance of stopping on entering each state: one number for all, [n_states], or a dict in which other
            states have 0. By default it stops on leaving `initiation`.
        name: What messages call it.
    """

    initiation: npt.ArrayLike
    policy: PolicyLike
    stop: npt.ArrayLike | Mapping[int, float] | None = None
    name: str = UNNAMED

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
    bound = []
    for index, option in enumerate(option_list(mdp, options)):
        try:
            bound.append(_bound(mdp, option))
        except InputError as error:
            which = f"option {index}" if option.name == UNNAMED else f"option {index} ({option.name})"
            raise error.reworded(f"{which}: {error}") from None
    return bound


def option_list(mdp: MDP, options: Iterable[Option]) -> list[Option]:
    """`options` as a list, if they are options and not too many for `mdp`."""
    listed = [checks.instance("each option", option, Option) for option in checks.listed("options", options)]
    check_option_count(check_mdp(mdp), len(listed))
    return listed


def check_option_count(mdp: MDP, count: int) -> None:
    """Refuse more options than there is room for."""
    if count * mdp.n_pairs > MAX_ENTRIES:
        raise LimitError(f"{count:,} options times {mdp.n_pairs:,} pairs are past the limit of {MAX_ENTRIES:,}")


def initiation_mask(mdp: MDP, option: Option) -> Flags:
    """[n_states] Where `option` can start."""
    return checks.mask("initiation", option.initiation, mdp.n_states) & ~mdp.terminal


def _bound(mdp: MDP, option: Option) -> BoundOption:
    available = initiation_mask(mdp, option)
    chance = pair_chances(mdp, option.policy)
    stop = np.where(available, 0.0, 1.0) if option.stop is None else _stop_chances(mdp, option.stop)
    stop = np.where(mdp.terminal, 1.0, stop)
    running, can_stop = _core.trace_option(mdp.kernel, available, chance, stop)
    idle = running & (np.bincount(mdp.pair_state, chance, mdp.n_states) == 0)
    if idle.any():
        raise InputError(f"it can be running in state {idle.argmax()}, for which its policy has no action")
    trapped = running & ~can_stop
    if trapped.any():
        raise InputError(f"it can never stop once it is running in state {trapped.argmax()}")
    return BoundOption(option.name, read_only(available), read_only(chance), read_only(stop), read_only(running))


def _stop_chances(mdp: MDP, given: npt.ArrayLike | Mapping[int, float]) -> Floats:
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
