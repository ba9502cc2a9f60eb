"""Breadth-first search over states that are Python values."""

import dataclasses
import math
import reprlib
import sys
import traceback
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from gridabs._util.arrays import Floats
from gridabs._util.chances import without_rounding
from gridabs._util.progress import Progress, progress_bar
from gridabs.errors import GridAbsError, InputError, LimitError, RuleError
from gridabs.mdp import MDP
from gridabs.plugins import blame
from gridabs.sources.exploration.assembly import Moves, assemble

Outcome: TypeAlias = tuple[float, Any, float, bool]
"""As in Gymnasium's tables: the probability, the next state, the reward, and whether the episode ends."""

Step: TypeAlias = Callable[[Any, int], Iterable[Outcome]]
Key: TypeAlias = Callable[[Any], Hashable]

MAX_STATES = 1_000_000
OUTCOMES_A_STATE = 20  # times the limit of states is that of outcomes
BYTES_A_STATE = 1000  # and that of the states' own memory
MAX_STATE_BYTES = 2**20
CHECKED_TWINS = 1000
WALK = 32  # moves, in which states grow apart from the first with their key
_BATCH = 256

_short = reprlib.Repr()
_short.maxother = 200
_short.maxtuple = 20


class Ending(IntEnum):
    """How a state was entered. Each way makes another state of the model, so that no loss counts as a win."""

    NONE = 0
    UNPAID = 1
    PAID = 2


def ending_of(terminated: object, reward: float) -> Ending:
    """How a move enters its next state."""
    if not terminated:
        return Ending.NONE
    return Ending.PAID if reward > 0 else Ending.UNPAID


class Explorer:
    """Numbers the states that can be reached, and notes their moves. Subclasses adapt it to a kind of state.

    Args:
        step: From a state and an action to the outcomes.
        n_actions: The number of actions.
        key: If given, only the first state with each key is expanded, and a sample of others is compared with it.
        max_states: The states after which it gives up.

    Attributes:
        states: [n_states] The first state that was found for each number.
        numbers: By `Ending`, from each key to its number.
    """

    advice = "explore fewer with key=, a rule or a function that is equal for states that behave alike"
    key_fault = "the key is not exact"
    walks = 32  # that go on from twins

    def __init__(self, step: Step, n_actions: int, key: Key | None = None, max_states: int = MAX_STATES) -> None:
        self.states: list[Any] = []
        self.numbers: list[dict[Hashable, int]] = [{} for _ in Ending]
        self._step = step
        self._n_actions = n_actions
        self._key = key
        self._max_states = max_states
        self._max_outcomes = OUTCOMES_A_STATE * max(max_states, MAX_STATES)
        self._bytes_left = BYTES_A_STATE * max(max_states, MAX_STATES)
        self._ended = bytearray()
        self._twins: dict[tuple[int, int], Any] = {}  # by number and slot: a later state with the same key
        self._meetings = 0
        self._pairs = array("i")  # the state, the action and the number of outcomes of each
        self._next_state = array("i")
        self._probability = array("d")
        self._reward = array("d")

    def run(self, starts: Iterable[tuple[float, Any]], progress: Progress | None = None, seed: int = 0) -> Floats:
        """Explore from `starts`, each a probability and a state. Returns the start distribution [n_states]."""
        try:
            first = [(self._number(state, Ending.NONE), chance) for chance, state in starts]
        except Exception as error:
            raise self._explained(error, "at the start") from error
        with nullcontext(progress) if progress else progress_bar() as report:
            done = 0
            while done < len(self.states):
                report("exploring", done, len(self.states))
                end = min(done + _BATCH, len(self.states))
                batch = [number for number in range(done, end) if not self._ended[number]]
                self.prepare([self.states[number] for number in batch])
                for number in batch:
                    self._expand(number)
                done = end
            self.check(np.random.default_rng(seed), report)
        numbers, chances = zip(*first, strict=True)
        return np.bincount(numbers, chances, len(self.states)).astype(np.float64)

    def model(self, start: Floats, *, all_goals: bool = False, **details: Any) -> MDP:
        """The model of what `run` has found. Its goals are the best endings, or `all_goals`. `details` are fields."""
        state, action, n_outcomes = np.array(self._pairs, np.int32).reshape(-1, 3).T.copy()
        outcomes = np.array(self._next_state, np.int32), np.array(self._probability), np.array(self._reward)
        ended = np.array(self._ended, np.bool_)
        moves = Moves(state, action, n_outcomes, *outcomes)
        return assemble(moves, ended, start, self._n_actions, ended if all_goals else None, **details)

    def prepare(self, states: Sequence[Any]) -> None:
        """Told of the states that are about to be stepped."""

    def key_for(self, state: Any, has_ended: bool) -> Hashable:
        """What `state` is filed under, among those that were entered as it was."""
        return state if self._key is None else self._key(state)

    def shown(self, state: Any) -> str:
        """What a message calls `state`."""
        return _short.repr(state)

    def size_of(self, state: Any) -> int:
        """About the bytes that `state` takes."""
        return size_of(state)

    def meet_again(self, number: int, state: Any) -> None:
        """Told of each later `state` that has the key of the state `number`."""
        if not self._ended[number] and self.may_differ(state, self.states[number]):
            slots = min(256 // len(self.states) + 1, 17)  # few keys need several twins each to be put to any test
            self._meetings += 1
            self._twins[number, self._meetings % slots] = state  # the latest has had the longest to grow apart

    def may_differ(self, state: Any, other: Any) -> bool:
        """Whether two states with one key are worth comparing."""
        return bool(state != other)

    def difference(self, one: list[Hashable], other: list[Hashable]) -> int | None:
        """Given the signature of each action in two states: an action of either that the other has no match for."""
        for own, theirs in ((one, other), (other, one)):
            for action, signature in enumerate(own):
                if signature is not None and signature not in theirs:
                    return action
        return None

    def _expand(self, number: int) -> None:
        state = self.states[number]
        add_state = self._next_state.append
        add_chance = self._probability.append
        add_reward = self._reward.append
        for action in range(self._n_actions):
            first = len(self._next_state)
            total = 0.0
            listed = 0
            try:
                for chance, target, reward, terminated in self._step(state, action):
                    listed += 1
                    if first + listed > self._max_outcomes:
                        raise LimitError(
                            f"there are more than the limit of {self._max_outcomes:,} outcomes; {self.advice}"
                        )
                    if chance == 0:
                        continue
                    if not (chance > 0 and abs(reward) <= 1e100):
                        raise _FaultError(f"an outcome has the probability {chance} and the reward {reward}")
                    add_state(self._number(target, ending_of(terminated, reward)))
                    add_chance(chance)
                    add_reward(reward)
                    total += chance
                if listed and abs(total - 1) > 5e-7:
                    _check_rounding(np.array(self._probability[first:]))
            except Exception as error:
                raise self._explained(error, f"in state {self.shown(state)}, action {action}") from error
            if listed:
                self._pairs.extend((number, action, len(self._next_state) - first))

    def _number(self, state: Any, ending: Ending) -> int:
        count = len(self.states)
        number = self.numbers[ending].setdefault(self.key_for(state, ending != Ending.NONE), count)
        if number < count:
            if self._key is not None:
                self.meet_again(number, state)
            return number
        if count == self._max_states:
            raise LimitError(f"there are more than the limit of {count:,} states; {self.advice}, or raise max_states")
        self.states.append(state)
        self._ended.append(ending != Ending.NONE)
        # States that grow without end would fill the memory long before there are too many.
        stands_for = 1 if count < 1024 else 64
        if count % stands_for == 0:
            size = self.size_of(state)
            self._bytes_left -= stands_for * size
            if size > MAX_STATE_BYTES or self._bytes_left < 0:
                raise LimitError(f"the first {count + 1:,} states are past the limit of memory; {self.advice}")
        return number

    def check(self, rng: np.random.Generator, report: Progress) -> None:
        """Refuse a key under which a sample of twins behave unlike the states that stand for them."""
        places = rng.permutation(sorted(self._twins))[:CHECKED_TWINS].tolist()
        for done, (number, slot) in enumerate(places):
            report("checking the key", done, len(places))
            self.prepare([self.states[number], self._twins[number, slot]])
            self._compare(self.states[number], self._twins[number, slot])
        self._walk([self._twins[number, slot] for number, slot in places[: self.walks]], rng)

    def _walk(self, walkers: list[Any], rng: np.random.Generator) -> None:
        """Twins are one move from states that were expanded, and what a wrong key hides may lie much further off."""
        for _ in range(WALK if walkers else 0):
            self.prepare(walkers)
            walkers = [self._successor(state, rng) for state in walkers]
            numbers = [self.numbers[Ending.NONE].get(self.key_for(state, False)) for state in walkers]
            if None in numbers:
                lost = self.shown(walkers[numbers.index(None)])
                raise InputError(f"{self.key_fault}: {lost} can be reached, but its key was not")
            firsts = [self.states[number] for number in numbers if number is not None]
            self.prepare(firsts + walkers)
            for one, other in zip(firsts, walkers, strict=True):
                self._compare(one, other)

    def _successor(self, state: Any, rng: np.random.Generator) -> Any:
        """One that does not end the episode; `state` itself if there is none. It has been stepped without fault."""
        for action in rng.permutation(self._n_actions).tolist():
            if ahead := [target for chance, target, _, ends in self._step(state, action) if chance and not ends]:
                return ahead[rng.integers(len(ahead))]
        return state

    def _compare(self, one: Any, other: Any) -> None:
        action = self.difference(list(self._signatures(one)), list(self._signatures(other)))
        if action is not None:
            raise InputError(
                f"{self.key_fault}: {self.shown(one)} and {self.shown(other)} have the same key, "
                f"but differ in action {action}"
            )

    def _signatures(self, state: Any) -> Iterator[Hashable]:
        """For each action, its expected reward and its chance of reaching each key; None if the state lacks it."""
        assert self._key is not None
        for action in range(self._n_actions):
            chances: dict[Hashable, float] = defaultdict(float)
            rewards = []
            try:
                for chance, target, reward, terminated in self._step(state, action):
                    if chance:
                        chances[None if terminated else (self._key(target),)] += chance  # all endings are alike
                        rewards.append(chance * reward)
            except Exception as error:
                raise self._explained(error, f"in state {self.shown(state)}, action {action}") from error
            yield _Signature(math.fsum(rewards), chances) if chances else None

    def _explained(self, error: Exception, where: str) -> GridAbsError:
        if isinstance(error, RuleError):
            return error
        if isinstance(error, LimitError):
            return error.reworded(f"{where}: {error}")
        if isinstance(error, _FaultError):
            return InputError(f"{where}: {error}")
        if isinstance(error, RecursionError):
            return LimitError(f"{where}: the states are nested ever more deeply; {self.advice}")
        message = f"{where}: {blame(error, self._step)}"
        if _is_raised_here(error):
            message += "; a step must list (probability, next state, reward, terminated), with hashable states and keys"
        return InputError(message)


class _FaultError(Exception):
    """A step has returned something impossible."""


@dataclasses.dataclass(frozen=True, eq=False)
class _Signature:
    reward: float
    chances: dict[Hashable, float]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Signature) or self.chances.keys() != other.chances.keys():
            return False
        pairs = [(self.reward, other.reward), *((chance, other.chances[key]) for key, chance in self.chances.items())]
        return all(math.isclose(one, another, rel_tol=1e-9, abs_tol=1e-14) for one, another in pairs)

    def __hash__(self) -> int:
        return len(self.chances)


def size_of(value: object) -> int:
    """About the bytes that `value` takes, or anything past the limit for one state."""
    parts: Iterable[object] = ()
    if isinstance(value, tuple | frozenset):
        parts = value
    elif dataclasses.is_dataclass(value):
        parts = (getattr(value, field.name) for field in dataclasses.fields(value))
    size = 0 if isinstance(value, int) and abs(value) < 256 else sys.getsizeof(value)  # small numbers are shared
    for part in parts:
        size += size_of(part)
        if size > MAX_STATE_BYTES:
            break
    return size


def _check_rounding(chances: Floats) -> None:
    total = without_rounding(chances, np.zeros(len(chances), np.int32)).sum() if len(chances) else 0
    if not abs(total - 1) < 1e-6:
        raise _FaultError(f"the probabilities sum to {total:.8g}, not 1")


def _is_raised_here(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_code.co_filename == __file__
