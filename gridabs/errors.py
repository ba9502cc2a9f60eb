"""Every error that a user can cause, and the causes under which failures are recorded."""

import copy
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Self, TypeAlias

__all__ = [
    "Cause",
    "GridAbsError",
    "InputError",
    "LimitError",
    "MissingExtraError",
    "PlannerError",
    "ProviderError",
    "RuleError",
    "ServerError",
    "StoreError",
    "UnknownNameError",
    "UnsupportedModelError",
]

Record: TypeAlias = Mapping[str, Any]
"""JSON-able data on how a result came about. Its keys are up to whatever made it."""


class Cause(StrEnum):
    """Why a call of a model, a sample or a play failed. Records hold the value, such as `"cut_off"`."""

    # The server.
    SERVER_DOWN = "server_down"
    MODEL_MISSING = "model_missing"
    UNAUTHORISED = "unauthorised"
    OUT_OF_CREDIT = "out_of_credit"
    TIMEOUT = "timeout"
    BUSY = "busy"
    DISCONNECTED = "disconnected"
    SERVER_ERROR = "server_error"
    # The request.
    REJECTED = "rejected"
    TOO_LONG = "too_long"
    OVERFLOW = "overflow"
    NO_PROBABILITIES = "no_probabilities"
    # The model's answer.
    CUT_OFF = "cut_off"
    UNFINISHED = "unfinished"
    EMPTY = "empty"
    MALFORMED = "malformed"
    NO_STATES = "no_states"
    UNREADABLE = "unreadable"
    INVALID_RULE = "invalid_rule"
    # A provider or a planner.
    REFUSED = "refused"  # it does not take this model
    RAISED = "raised"  # its code raised an exception
    NO_PARTITION = "no_partition"
    ILLEGAL_ACTION = "illegal_action"
    FAILED = "failed"  # it gave up, and named no cause


class GridAbsError(Exception):
    """The base of all gridabs errors.

    Args:
        message: One sentence that names the fault and, where there is one, the remedy.
        record: What is known of the failed work, as JSON-able data.
        cause: The kind of failure, where a sample or a play failed.
        server: The address of the model server that `message` names, if it names one.
    """

    def __init__(
        self, message: str, record: Record | None = None, *, cause: Cause | None = None, server: str | None = None
    ) -> None:
        super().__init__(message)
        self.record = record
        self.cause = cause
        self.server = server

    def reworded(self, message: str) -> Self:
        """The same error with another `message`, such as one that adds where it happened."""
        error = copy.copy(self)
        error.args = (message,)
        return error


class InputError(GridAbsError, ValueError):
    """An argument or a file is wrong.

    Args:
        message: What is wrong.
        record: As for `GridAbsError`.
        subject: The name or the word that is at fault, by which a settings file finds its line.
        cause: As for `GridAbsError`.
        server: As for `GridAbsError`.
    """

    def __init__(
        self,
        message: str,
        record: Record | None = None,
        *,
        subject: str | None = None,
        cause: Cause | None = None,
        server: str | None = None,
    ) -> None:
        super().__init__(message, record, cause=cause, server=server)
        self.subject = subject


class UnknownNameError(InputError):
    """A name, the error's `subject`, is none of those that are known."""


class RuleError(InputError):
    """A rule cannot be read or worked out. `column` is the place at fault, counted from 1."""

    column = 1


class LimitError(InputError):
    """The work is past a stated limit of size or of floating-point precision."""


class UnsupportedModelError(InputError):
    """A planner does not take this kind of model, as A* takes no stochastic one."""


class ProviderError(GridAbsError, ValueError):
    """A provider failed, or returned something that is not a partition. Another sample may succeed."""


class PlannerError(GridAbsError, ValueError):
    """A planner's code raised an exception, or chose an action that the state does not have."""


class ServerError(GridAbsError):
    """A model server is down or lacks the model, so no further call can succeed."""


class StoreError(GridAbsError):
    """A study's store cannot be read or written. It is never a result of the work that met it."""


class MissingExtraError(GridAbsError):
    """A library of one of the optional extras is not installed."""
