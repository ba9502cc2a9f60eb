"""The finite Markov decision process that everything else works on."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from functools import cached_property, partial, wraps
from typing import Any, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import numpy.typing as npt

from gridabs import _core, checks
from gridabs.errors import InputError, LimitError

T = TypeVar("T")
Ints: TypeAlias = npt.NDArray[np.int32]
Floats: TypeAlias = npt.NDArray[np.float64]
Flags: TypeAlias = npt.NDArray[np.bool_]

GAMMA = 0.85
MAX_STATES = 2**25
MAX_ACTIONS = 2**24

_DTYPES = {
    "first_pair": np.int32,
    "action": np.int32,
    "first_outcome": np.int32,
    "next_state": np.int32,
    "probability": np.float64,
    "reward": np.float64,
    "terminal": np.bool_,
    "goal": np.bool_,
    "start": np.float64,
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MDP:
    """A finite MDP in read-only arrays. Get one from `gridabs.load` or `MDP.from_outcomes`.

    A *pair* is a state with one of its available actions. State `s` owns the pairs `first_pair[s]:first_pair[s + 1]`,
    in rising order of action, and pair `p` owns the outcomes `first_outcome[p]:first_outcome[p + 1]`. A terminal state
    may store pairs, but is absorbing and worth 0. The constructor takes over the arrays that it is given.
    """

    n_actions: int
    first_pair: Ints  # [n_states + 1]
    action: Ints  # [n_pairs]
    first_outcome: Ints  # [n_pairs + 1]
    next_state: Ints  # [n_outcomes]
    probability: Floats  # [n_outcomes]
    reward: Floats  # [n_outcomes]
    terminal: Flags  # [n_states]
    goal: Flags  # [n_states], the terminal states that count as solving the task
    start: Floats  # [n_states], the start distribution
    gamma: float = GAMMA
    name: str = "MDP"
    action_names: Sequence[str] | None = None  # [n_actions]
    coordinates: Ints | None = None  # [n_states, 2], row and column
    walls: Flags | None = None  # [rows, columns]
    facts: Sequence[Sequence[str]] | None = None  # [n_states], what is true in each state
    goal_facts: Sequence[str] | None = None  # what makes a state a goal
    kernel: _core.Model = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        keep = partial(object.__setattr__, self)
        keep("n_actions", checks.whole("n_actions", self.n_actions, 1, MAX_ACTIONS))
        keep("gamma", checks.real("gamma", self.gamma, 0, 1))
        checks.instance("name", self.name, str)
        for name, dtype in _DTYPES.items():
            keep(name, _table(name, getattr(self, name), dtype))
        for name, dtype in (("coordinates", np.int32), ("walls", np.bool_)):
            if getattr(self, name) is not None:
                keep(name, _table(name, getattr(self, name), dtype, dimensions=2))
        if self.coordinates is not None and self.coordinates.shape != (self.n_states, 2):
            raise InputError(f"coordinates must have the shape ({self.n_states}, 2), not {self.coordinates.shape}")
        for name, size in (("action_names", self.n_actions), ("facts", self.n_states)):
            given = getattr(self, name)
            if given is not None and not (isinstance(given, Sequence) and len(given) == size):
                raise InputError(f"{name} must be a list of {size} entries")
        keep("kernel", _core.Model(self))

    @classmethod
    def from_outcomes(
        cls,
        state: npt.ArrayLike,
        action: npt.ArrayLike,
        next_state: npt.ArrayLike,
        probability: npt.ArrayLike,
        reward: npt.ArrayLike,
        *,
        n_states: int | None = None,
        n_actions: int | None = None,
        terminal: npt.ArrayLike = (),
        goal: npt.ArrayLike | None = None,
        start: npt.ArrayLike = 0,
        **details: Any,
    ) -> MDP:
        """Build an MDP from five equally long columns, one row an outcome, in any order.

        A state has the actions that its rows name. Repeated outcomes are merged and impossible ones dropped.
        `terminal` and `goal` are lists of states or boolean masks; by default every terminal state is a goal.
        `start` is a state or a distribution over all states. `details` are further fields, such as `gamma`.
        """
        given = {"state": state, "action": action, "next_state": next_state}
        columns = [checks.numeric(name, column, integers=True).astype(np.int64) for name, column in given.items()]
        chances = checks.numeric("probability", probability).astype(np.float64)
        rewards = checks.numeric("reward", reward).astype(np.float64)
        if chances.ndim != 1 or not chances.size or any(c.shape != chances.shape for c in (*columns, rewards)):
            raise InputError("state, action, next_state, probability and reward must be equally long, non-empty lists")
        states, actions, targets = columns
        n_states = checks.whole("n_states", max(states.max(), targets.max()) + 1 if n_states is None else n_states)
        if n_states > MAX_STATES:
            raise LimitError(f"{n_states:,} states are more than the limit of {MAX_STATES:,}")
        n_actions = checks.whole("n_actions", actions.max() + 1 if n_actions is None else n_actions, 1, MAX_ACTIONS)
        for name, column, size in zip(given, columns, (n_states, n_actions, n_states), strict=True):
            for extreme in (column.min(), column.max()):
                checks.whole(name, int(extreme), 0, size - 1)

        keys, pair = np.unique(states * n_actions + actions, return_inverse=True)
        rows = np.flatnonzero(chances != 0)
        rows = rows[np.argsort(pair[rows], kind="stable")]
        ends = state_mask("terminal", terminal, n_states)
        goals = ends if goal is None else state_mask("goal", goal, n_states)
        raw = cls(
            n_actions=n_actions,
            first_pair=offsets(np.bincount(keys // n_actions, minlength=n_states)),
            action=keys % n_actions,
            first_outcome=offsets(np.bincount(pair[rows], minlength=len(keys))),
            next_state=targets[rows].astype(np.int32),
            probability=chances[rows],
            reward=rewards[rows],
            terminal=ends | goals,
            goal=goals,
            start=_start_distribution(start, n_states),
            **details,
        )
        return raw.with_pairs(raw.first_pair, raw.action, np.arange(raw.n_pairs, dtype=np.int32))

    @property
    def n_states(self) -> int:
        return len(self.terminal)

    @property
    def n_pairs(self) -> int:
        return len(self.action)

    @property
    def deterministic(self) -> bool:
        """Whether every pair has one outcome."""
        return self.kernel.deterministic

    @property
    def expected_reward(self) -> Floats:
        """[n_pairs]"""
        return self.kernel.expected_reward

    @property
    def reward_bounds(self) -> tuple[float, float]:
        """The lowest and the highest reward of any move from a non-terminal state."""
        lows, highs = zip(self.kernel.step_rewards, self.kernel.end_rewards, strict=True)
        return (min(lows), max(highs)) if min(lows) <= max(highs) else (0.0, 0.0)

    @cached_property
    def pair_state(self) -> Ints:
        """[n_pairs] The state of each pair."""
        return read_only(owners(self.first_pair))

    def actions(self, state: int) -> Ints:
        """The actions available in `state`."""
        state = checks.whole("state", state, 0, self.n_states - 1)
        return self.action[self.first_pair[state] : self.first_pair[state + 1]]

    def outcomes(self, state: int, action: int) -> list[tuple[float, int, float]]:
        """The (probability, next state, reward) of each outcome of `action` in `state`."""
        pair = self.pair(state, action)
        span = slice(self.first_outcome[pair], self.first_outcome[pair + 1])
        columns = (self.probability[span].tolist(), self.next_state[span].tolist(), self.reward[span].tolist())
        return list(zip(*columns, strict=True))

    def pair(self, state: int, action: int) -> int:
        """The index of the pair of `state` and `action`."""
        available = self.actions(state).tolist()
        if checks.whole("action", action, 0, self.n_actions - 1) not in available:
            raise InputError(f"action {action} is not available in state {state}, which has {available}")
        return int(self.first_pair[state]) + int(available.index(action))

    def steps_to(self, targets: Flags, pairs: Flags | None = None) -> Ints:
        """[n_states] The fewest moves that can lead to a state in `targets`, using only `pairs`; -1 if none can."""
        targets = state_mask("targets", targets, self.n_states)
        if pairs is not None:
            pairs = state_mask("pairs", pairs, self.n_pairs)
        return _core.steps_to(self.kernel, targets, pairs)

    def with_pairs(self, first_pair: Ints, action: Ints, source: Ints) -> MDP:
        """The same states with new pairs: pair `i` is labelled `action[i]` and behaves as our pair `source[i]`."""
        source = _table("source", np.array(checks.numeric("source", source)), np.int32)
        return dataclasses.replace(self, first_pair=first_pair, action=action, **outcomes_of(self, source))

    def under(self, policy: npt.ArrayLike) -> MDP:
        """The one-action MDP that follows `policy`, a weight [n_pairs] that is normalised within each state."""
        weights = checks.numeric("policy", policy).astype(np.float64)
        if weights.shape != (self.n_pairs,) or not np.all(np.isfinite(weights) & (weights >= 0)):
            raise InputError(f"policy must hold a finite weight of at least 0 for each of the {self.n_pairs} pairs")
        used = np.flatnonzero(weights).astype(np.int32)
        counts = np.bincount(self.pair_state[used], minlength=self.n_states)
        acting = counts > 0
        return dataclasses.replace(
            self,
            n_actions=1,
            action_names=None,
            first_pair=offsets(acting),
            action=np.zeros(acting.sum(), np.int32),
            **_core.blend(self.kernel, offsets(counts[acting]), used, weights[used], None),
        )

    def __repr__(self) -> str:
        return f"<{self.name}: {self.n_states:,} states, {self.n_actions} actions, gamma {self.gamma:g}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(MDP, **{f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.init}), ()

    def __deepcopy__(self, memo: object) -> MDP:
        return self


def check_mdp(mdp: object) -> MDP:
    """Return `mdp` if it is one."""
    if not isinstance(mdp, MDP):
        raise InputError(f"expected an MDP, not a {type(mdp).__name__}; gridabs.load makes one")
    return mdp


def once_per_model(function: Callable[[MDP], T]) -> Callable[[MDP], T]:
    """Keep the result for as long as the model lives. It must not refer to the model, or that would be for ever."""
    known: WeakKeyDictionary[MDP, T] = WeakKeyDictionary()

    @wraps(function)
    def remembered(mdp: MDP) -> T:
        if check_mdp(mdp) not in known:
            known[mdp] = function(mdp)
        return known[mdp]

    return remembered


def outcomes_of(mdp: MDP, pairs: Ints, labels: Ints | None = None) -> dict[str, Any]:
    """The outcome arrays of copies of `pairs`, with next states mapped through `labels`."""
    return _core.blend(mdp.kernel, np.arange(len(pairs) + 1, dtype=np.int32), pairs, None, labels)


def states_with(mdp: MDP, pairs: Flags) -> Flags:
    """[n_states] Whether each state owns one of `pairs`."""
    found = np.zeros(mdp.n_states, np.bool_)
    found[mdp.pair_state[pairs]] = True
    return found


def read_only(array: npt.NDArray[Any]) -> npt.NDArray[Any]:
    array.flags.writeable = False
    return array


def offsets(counts: npt.NDArray[Any]) -> Ints:
    """[n + 1] Where each of n consecutive runs with the lengths `counts` starts, and where the last ends."""
    first = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=first[1:])
    return first


def owners(first: Ints) -> Ints:
    """The run that each item lies in, given the `offsets` of the runs."""
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), first[1:] - first[:-1])


def state_mask(name: str, states: npt.ArrayLike, size: int) -> Flags:
    """[size] A new mask from a mask or from a list of indices."""
    given = checks.numeric(name, sorted(states) if isinstance(states, set | frozenset) else states)
    if given.dtype == np.bool_:
        if given.shape != (size,):
            raise InputError(f"{name} must have the shape ({size},), not {given.shape}")
        return given.astype(np.bool_)
    indices = checks.numeric(name, given, integers=True).astype(np.int64).ravel()
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        raise InputError(f"{name} must lie from 0 to {size - 1}, but spans {indices.min()} to {indices.max()}")
    if len(indices) == size > 2 and indices.max() <= 1:
        raise InputError(f"{name} looks like a mask of 0 and 1; give it as booleans, or list the indices once each")
    mask = np.zeros(size, np.bool_)
    mask[indices] = True
    return mask


def _table(name: str, values: object, dtype: type, dimensions: int = 1) -> npt.NDArray[Any]:
    """`values` as kernels need them: contiguous, of `dtype` and read-only."""
    array = checks.numeric(name, values, integers=dtype is np.int32)
    if array.ndim != dimensions:
        raise InputError(f"{name} must be a {dimensions}-dimensional array, not one of the shape {array.shape}")
    table = np.require(array, dtype, ["C", "A"])
    if dtype is np.int32 and table is not array and not np.array_equal(table, array):
        raise InputError(f"{name} must fit in 32 bits")
    return read_only(table)


def _start_distribution(start: npt.ArrayLike, n_states: int) -> Floats:
    given = checks.numeric("start", start)
    if given.ndim:
        return given.astype(np.float64)
    distribution = np.zeros(n_states)
    distribution[checks.whole("start", given.item(), 0, n_states - 1)] = 1
    return distribution
