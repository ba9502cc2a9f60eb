"""The finite Markov decision process that everything else works on."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial, wraps
from typing import Any, TypedDict, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import numpy.typing as npt

from gridabs import _core
from gridabs._util import checks
from gridabs._util.arrays import Flags, Floats, Ints, Numbers, is_frozen, offsets, owners, read_only
from gridabs._util.chances import without_rounding
from gridabs.errors import InputError, LimitError
from gridabs.features.recorded import RecordedObservations
from gridabs.features.table import Constants, Features
from gridabs.features.views import FeatureViews

T = TypeVar("T")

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


class Outcomes(TypedDict):
    """The fields of an `MDP` that describe outcomes."""

    first_outcome: Ints
    next_state: Ints
    probability: Floats
    reward: Floats


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MDP:
    """A finite MDP in read-only arrays. Get one from `gridabs.load` or `MDP.from_outcomes`.

    A *pair* is a state with one of its available actions. State `s` owns the pairs `first_pair[s]:first_pair[s + 1]`,
    in rising order of action, and pair `p` owns the outcomes `first_outcome[p]:first_outcome[p + 1]`. A terminal state
    may store pairs, but is absorbing and worth 0. The constructor copies any array that could still be written to.

    Attributes:
        n_actions: Actions are numbered from 0 to `n_actions - 1`.
        first_pair: [n_states + 1]
        action: [n_pairs] Each pair's action.
        first_outcome: [n_pairs + 1]
        next_state: [n_outcomes] Where each outcome leads.
        probability: [n_outcomes] Each outcome's chance, within its pair.
        reward: [n_outcomes] What each outcome pays.
        terminal: [n_states] Whether entering each state ends the episode.
        goal: [n_states] The terminal states that count as solving the task.
        start: [n_states] The start distribution.
        cost: [n_pairs] What each pair costs on average, which `AStar` minimises; None if all cost the same.
        gamma: The discount.
        name: What tables and messages call the model.
        action_names: [n_actions] Or None.
        coordinates: [n_states, 2] Each state's row and column; None unless it is a grid.
        walls: [rows, columns] The map; None unless it is a grid.
        facts: [n_states] What is true in each state; or None.
        goal_facts: What makes a state a goal; or None.
        features: The parts of each state, as a `Features` or a mapping that makes one. By default, views of
            `coordinates` and `facts`.
        constants: The numbers that go with the features, such as `size`.
        description: The world, in a few sentences; or None.
        observations: An explored environment's own observations; or None.
        samples: The tries from which its probabilities were estimated; None if they are exact.
        key: The name of the key by which states were merged while exploring; or None.
        terminal_reward: [n_states] What terminal states pay, a move after they are entered; or None. The `reward` of
            the outcomes that enter them includes it.
        terminal_discount: The discount at which `reward` includes it. Under another `gamma`, that is put right.

    Examples:
        >>> mdp = gridabs.load(["S.G"])
        >>> mdp
        <map: 3 states, 4 actions, gamma 0.85>
        >>> mdp.outcomes(1, 3)  # moving right from the middle
        [(1.0, 2, 1.0)]
    """

    n_actions: int
    first_pair: Ints
    action: Ints
    first_outcome: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    terminal: Flags
    goal: Flags
    start: Floats
    cost: Floats | None = None
    gamma: float = GAMMA
    name: str = "MDP"
    action_names: Sequence[str] | None = None
    coordinates: Ints | None = None
    walls: Flags | None = None
    facts: Sequence[Sequence[str]] | None = None
    goal_facts: Sequence[str] | None = None
    features: Features = dataclasses.field(default_factory=lambda: FeatureViews(None, None, None))
    constants: Mapping[str, float] = dataclasses.field(default_factory=dict)
    description: str | None = None
    observations: RecordedObservations | None = None
    samples: int | None = None
    key: str | None = None
    terminal_reward: Floats | None = None
    terminal_discount: float | None = None
    kernel: _core.Model = dataclasses.field(init=False)  # the same arrays, as the compiled core sees them

    def __post_init__(self) -> None:
        keep = partial(object.__setattr__, self)
        keep("n_actions", checks.whole("n_actions", self.n_actions, 1, MAX_ACTIONS))
        keep("gamma", checks.real("gamma", self.gamma, 0, 1))
        checks.instance("name", self.name, str)
        if self.samples is not None:
            checks.whole("samples", self.samples, 0, 2**63 - 1)
        for name, dtype in _DTYPES.items():
            keep(name, _table(name, getattr(self, name), dtype))
        for name, dtype in (("coordinates", np.int32), ("walls", np.bool_)):
            if getattr(self, name) is not None:
                keep(name, _table(name, getattr(self, name), dtype, dimensions=2))
        if self.cost is not None:
            keep("cost", cost := _table("cost", self.cost, np.float64))
            if len(cost) != self.n_pairs or not 0 <= cost.min(initial=0) <= cost.max(initial=0) <= 1e100:
                raise InputError(f"cost must hold a finite number of at least 0 for each of the {self.n_pairs} pairs")
        if self.coordinates is not None and self.coordinates.shape != (self.n_states, 2):
            raise InputError(f"coordinates must have the shape ({self.n_states}, 2), not {self.coordinates.shape}")
        for name, size in (("action_names", self.n_actions), ("facts", self.n_states)):
            given = getattr(self, name)
            if given is not None and not (isinstance(given, Sequence) and len(given) == size):
                raise InputError(f"{name} must be a list of {size} entries")
        for name in ("action_names", "facts", "goal_facts"):
            if isinstance(getattr(self, name), list):
                keep(name, tuple(tuple(item) if isinstance(item, list) else item for item in getattr(self, name)))
        keep("kernel", _core.Model(self))
        self._read_features()
        if self.terminal_reward is not None:
            self._include_terminal_rewards()

    def _read_features(self) -> None:
        features = self.features
        has_own_constants = bool(Constants(self.constants))
        if isinstance(features, FeatureViews):  # they are made anew, since what they show may have been replaced
            has_own_constants = has_own_constants and self.constants != features.constants
            features = FeatureViews(self.coordinates, self.walls, self.facts)
        else:
            features = features if isinstance(features, Features) else Features(features)
            if any(len(array) != self.n_states for array in features.values()):
                raise InputError(f"features must have one entry for each of the {self.n_states} states")
        constants = Constants(self.constants) if has_own_constants else features.constants
        if has_own_constants and (both := [name for name in constants if name in features]):
            raise InputError(f"{both[0]} is both a feature and a constant")
        object.__setattr__(self, "features", features)
        object.__setattr__(self, "constants", constants)

    def _include_terminal_rewards(self) -> None:
        keep = partial(object.__setattr__, self)
        paid = _table("terminal_reward", self.terminal_reward, np.float64)
        if paid.shape != (self.n_states,) or paid[~self.terminal].any():
            raise InputError(f"terminal_reward must have the shape ({self.n_states},), with 0 for any other state")
        if paid[self.start > 0].any():
            raise InputError("an episode cannot start in a terminal state that pays, since no move collects its reward")
        keep("terminal_reward", paid)
        missing = self.gamma - checks.real("terminal_discount", self.terminal_discount or 0, 0, 1)
        keep("terminal_discount", self.gamma)
        if missing:
            keep("reward", read_only(self.reward + missing * paid[self.next_state]))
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

        Args:
            state: [n_rows] Where the move starts.
            action: [n_rows] The action taken.
            next_state: [n_rows] Where it leads.
            probability: [n_rows] The chance of this outcome. Those of one state and action sum to 1, but for rounding.
            reward: [n_rows] What this outcome pays.
            n_states: By default one more than the highest state named.
            n_actions: By default one more than the highest action named.
            terminal: A list of states, or a mask [n_states].
            goal: A list of states, or a mask [n_states]. By default the terminal states that it pays to enter or, if
                none does, those that cost least.
            start: A state, or a distribution [n_states].
            **details: Further fields, such as `gamma`.

        Returns:
            The model.
        """
        check_details(details)
        given = {"state": state, "action": action, "next_state": next_state}
        columns = [checks.numeric(name, column, integers=True).astype(np.int64) for name, column in given.items()]
        chances = checks.numeric("probability", probability).astype(np.float64)
        rewards = checks.numeric("reward", reward).astype(np.float64)
        if chances.ndim != 1 or not chances.size or any(c.shape != chances.shape for c in (*columns, rewards)):
            raise InputError("state, action, next_state, probability and reward must be equally long, non-empty lists")
        states, actions, targets = columns
        if n_states is None:
            n_states = max(states.max(), targets.max()) + 1
        n_states = checks.whole("n_states", n_states)
        if n_states > MAX_STATES:
            raise LimitError(f"{n_states:,} states are more than the limit of {MAX_STATES:,}")
        if n_actions is None:
            n_actions = actions.max() + 1
        n_actions = checks.whole("n_actions", n_actions, 1, MAX_ACTIONS)
        for name, column, size in zip(given, columns, (n_states, n_actions, n_states), strict=True):
            for extreme in (column.min(), column.max()):
                checks.whole(name, int(extreme), 0, size - 1)

        keys, pair = np.unique(states * n_actions + actions, return_inverse=True)
        rows = np.flatnonzero(chances != 0)
        rows = rows[np.argsort(pair[rows], kind="stable")]
        ends = checks.mask("terminal", terminal, n_states)
        if goal is None:
            moves = rows[~ends[states[rows]]]
            goals = best_endings(ends, targets[moves], rewards[moves])
        else:
            goals = checks.mask("goal", goal, n_states)
        unmerged = cls(
            n_actions=n_actions,
            first_pair=offsets(np.bincount(keys // n_actions, minlength=n_states)),
            action=keys % n_actions,
            first_outcome=offsets(np.bincount(pair[rows], minlength=len(keys))),
            next_state=targets[rows].astype(np.int32),
            probability=read_only(without_rounding(chances[rows], pair[rows])),
            reward=read_only(rewards[rows]),
            terminal=ends | goals,
            goal=goals,
            start=start_distribution(start, n_states),
            **details,
        )
        return without_repeats(unmerged)

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.terminal)

    @property
    def n_pairs(self) -> int:
        """The number of pairs of a state and an action that it has."""
        return len(self.action)

    @property
    def deterministic(self) -> bool:
        """Whether every pair has one outcome."""
        return self.kernel.deterministic

    @property
    def expected_reward(self) -> Floats:
        """[n_pairs] Each pair's mean reward."""
        return self.kernel.expected_reward

    @property
    def reward_bounds(self) -> tuple[float, float]:
        """The lowest and the highest reward of any move from a non-terminal state."""
        lowest = min(self.kernel.step_rewards[0], self.kernel.end_rewards[0])
        highest = max(self.kernel.step_rewards[1], self.kernel.end_rewards[1])
        if lowest > highest:  # there is no such move
            return 0.0, 0.0
        return lowest, highest

    @property
    def estimated(self) -> bool:
        """Whether its probabilities come from samples."""
        return self.samples is not None

    @property
    def caveats(self) -> list[str]:
        """Whatever a reader of its results has to know about how it was made."""
        caveats = []
        if self.samples is not None:
            caveats.append(f"estimated from {self.samples:,} samples")
        if self.key is not None:
            caveats.append(f"explored by the key {self.key}")
        if self.facts is not None and not self.goal.any():
            caveats.append("unsolvable")
        return caveats

    @cached_property
    def pair_state(self) -> Ints:
        """[n_pairs] The state of each pair."""
        return read_only(owners(self.first_pair))

    def actions(self, state: int) -> Ints:
        """The actions that `state` has, in rising order."""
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
        """The fewest moves that can lead from each state to one of `targets`.

        Args:
            targets: A list of states, or a mask [n_states].
            pairs: A mask [n_pairs] of the pairs that may be played; all by default.

        Returns:
            [n_states] The number of moves, or -1 where there is no way.
        """
        targets = checks.mask("targets", targets, self.n_states)
        if pairs is not None:
            pairs = checks.mask("pairs", pairs, self.n_pairs)
        return _core.steps_to(self.kernel, targets, pairs)

    def with_pairs(self, first_pair: Ints, action: Ints, source: Ints) -> MDP:
        """The same states with new pairs.

        Args:
            first_pair: [n_states + 1] The offsets of each state's new pairs.
            action: [n_new_pairs] The action of each.
            source: [n_new_pairs] The pair of this model that each behaves as.

        Returns:
            The new model.
        """
        source = _table("source", np.array(checks.numeric("source", source)), np.int32)
        outcomes = outcomes_of(self, source)
        cost = None if self.cost is None else self.cost[source]
        return dataclasses.replace(self, first_pair=first_pair, action=action, cost=cost, **outcomes)

    def under(self, policy: npt.ArrayLike) -> MDP:
        """The Markov chain of a policy. Solving it evaluates the policy.

        Args:
            policy: [n_pairs] A weight for each pair, which is normalised within each state.

        Returns:
            A model with one action.
        """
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
            cost=None,
            first_pair=offsets(acting),
            action=np.zeros(acting.sum(), np.int32),
            **_core.blend(self.kernel, offsets(counts[acting]), used, weights[used], None),
        )

    def __repr__(self) -> str:
        parts = [f"{self.n_states:,} states", f"{self.n_actions} actions", f"gamma {self.gamma:g}", *self.caveats]
        return f"<{self.name}: {', '.join(parts)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(MDP, **fields_of(self)), ()

    def __deepcopy__(self, memo: object) -> MDP:
        return self


def check_mdp(mdp: object) -> MDP:
    """Return `mdp` if it is one."""
    if not isinstance(mdp, MDP):
        raise InputError(f"expected an MDP, not a {type(mdp).__name__}; gridabs.load makes one")
    return mdp


def check_details(details: Mapping[str, object]) -> None:
    """Refuse any of `details` that is not a field of an `MDP`, or is one that its tables settle."""
    further = [field.name for field in dataclasses.fields(MDP) if field.init and field.name not in _DTYPES]
    further.remove("n_actions")
    for name in details:
        checks.one_of("option", name, further)


def without_repeats(mdp: MDP) -> MDP:
    """`mdp` with each pair's repeated outcomes merged, as copying the pairs does."""
    return mdp.with_pairs(mdp.first_pair, mdp.action, np.arange(mdp.n_pairs, dtype=np.int32))


def fields_of(mdp: MDP) -> dict[str, Any]:
    """The arguments from which the constructor makes `mdp` again."""
    return {field.name: getattr(mdp, field.name) for field in dataclasses.fields(mdp) if field.init}


def once_per_model(function: Callable[[MDP], T]) -> Callable[[MDP], T]:
    """Keep the result for as long as the model lives. It must not refer to the model, or that would be for ever."""
    known: WeakKeyDictionary[MDP, T] = WeakKeyDictionary()

    @wraps(function)
    def remembered(mdp: MDP) -> T:
        if check_mdp(mdp) not in known:
            known[mdp] = function(mdp)
        return known[mdp]

    return remembered


def best_endings(terminal: Flags, entered: Numbers, paid: Floats) -> Flags:
    """[n_states] The terminal states that count as goals, given what moves have `paid` [n] and `entered` [n].

    They are those that it pays to enter or, if none does, those that cost least. A reward for a whole action also
    goes to its unlucky outcomes, so endings that always pay go before those that only may.
    """
    ending = terminal[entered]
    if not ending.any():
        return terminal
    most = np.full(len(terminal), -np.inf)
    least = np.full(len(terminal), np.inf)
    np.fmax.at(most, entered[ending], paid[ending])
    np.fmin.at(least, entered[ending], paid[ending])
    if most.max() <= 0:
        return np.asarray(terminal & (most == most.max()))
    always_pays = (most > 0) & (least > 0)
    return always_pays if always_pays.any() else most > 0


def outcomes_of(mdp: MDP, pairs: Ints, labels: Ints | None = None) -> Outcomes:
    """The outcome arrays of copies of `pairs`, with next states mapped through `labels`."""
    return _core.blend(mdp.kernel, np.arange(len(pairs) + 1, dtype=np.int32), pairs, None, labels)


def states_with(mdp: MDP, pairs: Flags) -> Flags:
    """[n_states] Whether each state owns one of `pairs`."""
    found = np.zeros(mdp.n_states, np.bool_)
    found[mdp.pair_state[pairs]] = True
    return found


def _table(name: str, values: object, dtype: type, dimensions: int = 1) -> Numbers:
    """`values` as kernels need them: contiguous, of `dtype`, and beyond the reach of whoever gave them."""
    array = checks.numeric(name, values, integers=dtype is np.int32)
    if array.ndim != dimensions:
        raise InputError(f"{name} must be a {dimensions}-dimensional array, not one of the shape {array.shape}")
    table = np.require(array, dtype, ["C", "A"])
    if dtype is np.int32 and table is not array and not np.array_equal(table, array):
        raise InputError(f"{name} must fit in 32 bits")
    if table is array and not is_frozen(table):
        table = table.copy()
    return read_only(table)


def start_distribution(start: npt.ArrayLike, n_states: int) -> Floats:
    """[n_states] The distribution that `start`, a state or a distribution, stands for."""
    given = checks.numeric("start", start)
    if given.ndim:
        if given.shape != (n_states,):
            raise InputError(f"start must be a state, or a chance for each of {n_states} states, not {given.shape}")
        return without_rounding(given.astype(np.float64), np.zeros(n_states, np.int32))
    distribution = np.zeros(n_states)
    distribution[checks.whole("start", given.item(), 0, n_states - 1)] = 1
    return read_only(distribution)
