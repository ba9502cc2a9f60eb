"""Callers tell failures apart by type and cause, never by the words of a message."""

import pickle

import pytest

import gridabs
from gridabs import errors, planners
from gridabs.errors import Cause

MAP = gridabs.load("GridAbs-3x3-perfect")


def always(action):
    return lambda mdp, abstraction, rng: lambda state: action


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: gridabs.load("GridAbs-9x9-prefect"), errors.UnknownNameError, None),
        (lambda: gridabs.abstract(MAP, "exatc"), errors.UnknownNameError, None),
        (lambda: gridabs.abstract(MAP, lambda mdp, rng: [[0]]), errors.ProviderError, Cause.NO_PARTITION),
        (lambda: gridabs.abstract(MAP, lambda mdp, rng: 1 / 0), errors.ProviderError, Cause.RAISED),
        (lambda: gridabs.play(MAP, always(9)), errors.PlannerError, Cause.ILLEGAL_ACTION),
        (lambda: gridabs.play(MAP, lambda mdp, abstraction, rng: 1 / 0), errors.PlannerError, Cause.RAISED),
        (lambda: gridabs.play(gridabs.load(["S.G"], slip=0.1), planners.AStar()), errors.UnsupportedModelError, None),
    ],
)
def test_types_and_causes(call, kind, cause):
    with pytest.raises(kind) as caught:
        call()
    assert caught.value.cause is cause
    assert isinstance(caught.value, gridabs.GridAbsError)
    assert isinstance(caught.value, ValueError)


def test_an_error_crosses_processes_whole():
    error = errors.InputError("wrong", {"a": 1}, subject="slip", cause=Cause.TOO_LONG)
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.record, copy.subject, copy.cause) == ("wrong", {"a": 1}, "slip", Cause.TOO_LONG)
