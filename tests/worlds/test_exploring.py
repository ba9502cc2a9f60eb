"""Models from step functions."""

import dataclasses
import enum
import itertools
import os
import signal
from typing import NamedTuple

import numpy as np
import pytest

import gridabs
from gridabs import GridAbsError, explore
from gridabs.errors import LimitError
from gridabs.sources.exploration import explorer
from tests.models import any_model


def stepper(mdp):
    def step(state, action):
        if action not in mdp.actions(state):
            return []
        return [
            (chance, target, reward, mdp.terminal[target]) for chance, target, reward in mdp.outcomes(state, action)
        ]

    return step


@pytest.mark.parametrize("seed", range(25))
def test_a_model_is_found_again_whole_and_through_its_exact_abstraction(seed):
    mdp = any_model(seed)
    start, values, labels = int(mdp.start.argmax()), gridabs.solve(mdp).values, gridabs.abstract(mdp).labels
    whole = explore(start, stepper(mdp), mdp.n_actions, mdp.gamma)
    merged = explore(start, stepper(mdp), mdp.n_actions, mdp.gamma, key=labels.__getitem__)
    for found in (whole, merged):
        assert gridabs.solve(found).values == pytest.approx(values[found.features["state"]])
    assert np.all(np.diff(breadth(whole)) >= 0)
    assert np.count_nonzero(~merged.terminal) == len(set(labels[whole.features["state"][~whole.terminal]]))


def breadth(mdp):
    """Each state's moves from state 0."""
    depth = {0: 0}
    for state in range(mdp.n_states):
        for action in mdp.actions(state):
            for _, target, _ in mdp.outcomes(state, action):
                depth.setdefault(target, depth[state] + 1)
    return [depth[state] for state in range(mdp.n_states)]


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Place(NamedTuple):
    x: int
    y: int


@dataclasses.dataclass(frozen=True)
class Pawn:
    at: Place
    colour: Colour
    bag: tuple
    holding: str | None


def test_fields_become_features():
    first, second = (
        Pawn(Place(0, 1), Colour.RED, (True, False), None),
        Pawn(Place(2, 1), Colour.BLUE, (True, True), "key"),
    )
    mdp = explore([(0.25, first), (0.75, second)], lambda state, action: [(1, second, 0, False)], 1)
    assert mdp.start.tolist() == [0.25, 0.75]
    assert mdp.features.describe(1) == ["at_x 2", "at_y 1", "colour BLUE", "bag (1, 1)", "holding key"]


def test_an_ending_is_a_state_apart():
    mdp = explore("here", lambda state, action: [(1, state, action - 1, action != 1)], 3)
    assert (mdp.terminal.tolist(), mdp.goal.tolist()) == ([False, True, True], [False, False, True])
    assert {mdp.features.describe(state)[0] for state in range(3)} == {"state here"}


def faulty(outcomes):
    def step(state, action):
        return outcomes() if (state, action) == (3, 1) else [(1, min(state + 1, 5), 0, False)]

    return step


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (lambda: 1 / 0, r"ZeroDivisionError.*test_exploring.py, line \d+"),
        (lambda: [(0.5, 0, 0, False)], "sum to 0.5, not 1"),
        (lambda: [(0, 0, 0, False)], "sum to 0, not 1"),
        (lambda: [(2, 0, 0, False), (-1, 1, 0, False)], "probability -1"),
        (lambda: [(1, 0, float("nan"), False)], "reward nan"),
        (lambda: [(1, [0], 0, False)], "unhashable.*hashable states"),
        (lambda: [(1, 0, 0)], "must list"),
        (lambda: (1, 0, 0, False), "must list"),
        (lambda: None, "must list"),
    ],
)
def test_a_fault_is_given_with_its_state_and_action(outcomes, message):
    with pytest.raises(GridAbsError, match=f"in state 3, action 1: .*{message}"):
        explore(0, faulty(outcomes), 2)


def test_rounded_probabilities_are_taken():
    mdp = explore(0, lambda state, action: [(0.333, target, 0, False) for target in range(3)], 1)
    assert mdp.probability == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("start", "grow"),
    [
        (0, lambda state: state + 1),
        ("a", lambda state: state * 2),
        ((), lambda state: (state,)),
        ((), lambda state: (state, state)),
        (Place(0, ""), lambda state: Place(0, state.y + "x" * 50)),
    ],
)
def test_states_that_never_run_out(start, grow):
    with pytest.raises(LimitError, match=r"in state .*, action 0: .*key="):
        explore(start, lambda state, action: [(1, grow(state), 0, False)], 1, max_states=50_000)


def test_outcomes_that_never_run_out(monkeypatch):
    monkeypatch.setattr(explorer, "MAX_STATES", 100)
    with pytest.raises(LimitError, match=r"state 0, action 0: .* 2,000 outcomes"):
        explore(0, lambda state, action: itertools.repeat((1e-9, 0, 0, False)), 1, max_states=100)


def test_a_wrong_key_names_two_states():
    with pytest.raises(GridAbsError, match="not exact: 0 and 2 have the same key, but differ in action 0"):
        explore(0, lambda state, action: [(1, state + 1, state, False)], 1, key=lambda state: state % 2)


def test_progress_and_ctrl_c():
    told = []

    def step(state, action):
        if state == 1000:
            os.kill(os.getpid(), signal.SIGINT)
        return [(1, state + 1, 0, False)]

    with pytest.raises(KeyboardInterrupt):
        explore(0, step, 1, progress=lambda *news: told.append(news))
    assert told[0] == ("exploring", 0, 1)
    assert 700 < told[-1][1] <= 1000
