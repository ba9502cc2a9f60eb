"""What can go wrong in a call, how each client library says so, and what the user can do about it."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from gridabs.errors import Cause

ADVICE = {
    Cause.SERVER_DOWN: "start the server, or correct base_url",
    Cause.MODEL_MISSING: "correct the model's name, or base_url, which for most servers ends in /v1",
    Cause.UNAUTHORISED: "correct the credentials; api_key_env names the variable that holds a key",
    Cause.OUT_OF_CREDIT: "add credit to the account",
    Cause.REJECTED: "check that the server and the model support these options",
    Cause.TOO_LONG: "use a model with a larger context window, a smaller problem, a rule or a lower max_tokens",
    Cause.TIMEOUT: "raise timeout, or check that the server is not stuck or overloaded",
    Cause.BUSY: "wait for the server's queue to empty, or raise attempts",
    Cause.DISCONNECTED: "check the server's log and restart it, or raise attempts",
    Cause.SERVER_ERROR: "check the server's log or status, or raise attempts",
    Cause.NO_PROBABILITIES: "use a server that returns logprobs, and a model that can answer without thinking",
    Cause.OVERFLOW: "raise the server's context window",
    Cause.CUT_OFF: "raise the token budget, max_tokens",
    Cause.UNFINISHED: "the model may be stuck repeating itself, so raise attempts or the temperature",
    Cause.EMPTY: "raise the token budget, max_tokens",
    Cause.MALFORMED: "the model broke the schema, so leave think unset, update the server, or ask for free text",
    Cause.NO_STATES: "raise attempts, or try another prompt or answer format",
    Cause.UNREADABLE: "raise attempts, or ask for a structured answer",
    Cause.INVALID_RULE: "raise attempts, or use answer_format=rule on a server that binds a schema's pattern",
}
# No other request would fare better.
SERVER_FAULTS = frozenset({Cause.SERVER_DOWN, Cause.MODEL_MISSING, Cause.UNAUTHORISED, Cause.OUT_OF_CREDIT})
# Another attempt would fare no better.
FINAL_FAULTS = SERVER_FAULTS - {Cause.SERVER_DOWN} | {Cause.REJECTED, Cause.TOO_LONG, Cause.NO_PROBABILITIES}
# They are worth a wait.
TRANSIENT_FAULTS = frozenset({Cause.SERVER_DOWN, Cause.BUSY, Cause.DISCONNECTED, Cause.SERVER_ERROR})
# The model's own doing, and so a result.
MODEL_FAULTS = frozenset(
    {
        Cause.CUT_OFF,
        Cause.UNFINISHED,
        Cause.EMPTY,
        Cause.MALFORMED,
        Cause.NO_STATES,
        Cause.UNREADABLE,
        Cause.INVALID_RULE,
    }
)

_STATUS_CAUSES = {
    **dict.fromkeys((400, 405, 415, 422), Cause.REJECTED),
    **dict.fromkeys((401, 403), Cause.UNAUTHORISED),
    402: Cause.OUT_OF_CREDIT,
    404: Cause.MODEL_MISSING,
    **dict.fromkeys((408, 504), Cause.TIMEOUT),
    413: Cause.TOO_LONG,
    **dict.fromkeys((429, 503, 529), Cause.BUSY),
}
# Servers give these under a status that means something else, and only their words tell.
_IN_WORDS = {
    Cause.TOO_LONG: r"context[ _](length|size|window)|prompt is too long|input token count",
    Cause.OUT_OF_CREDIT: r"insufficient_quota|credit balance",
    Cause.UNAUTHORISED: r"API_KEY_INVALID|API key not valid",
}


class Fault(Exception):
    """One attempt at a call failed.

    Args:
        cause: Why, which decides whether another attempt follows.
        message: What happened.
        retry_after: The header `Retry-After`, if the server sent one.

    Attributes:
        wait: The seconds that the server asked for; or None.
    """

    def __init__(self, cause: Cause, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.cause = Cause(cause)
        self.wait = None if retry_after is None else _seconds(retry_after)

    @classmethod
    def of(cls, error: Exception, retry_after: str | None = None) -> "Fault":
        """The fault behind an `error` that a client library raised."""
        if isinstance(error, Fault):
            return error
        for link in _chain(error):
            status = getattr(link, "status_code", None) or getattr(link, "code", None)
            if isinstance(status, int) and status >= 400:
                headers = getattr(getattr(link, "response", None), "headers", None) or {}
                return cls.of_status(status, str(link), retry_after or headers.get("retry-after"))
        # By name, since libraries build on httpx or on httpx2, whose classes have nothing in common.
        kinds = {kind.__name__ for link in _chain(error) for kind in type(link).__mro__}
        if kinds & {"ConnectError", "ConnectTimeout", "ConnectionRefusedError"} or type(error) is ConnectionError:
            return cls(Cause.SERVER_DOWN, "the server cannot be reached")
        if kinds & {"TimeoutException", "TimeoutError"}:
            return cls(Cause.TIMEOUT, "the server did not answer in time")
        if kinds & {"TransportError", "ConnectionError"}:
            return cls(Cause.DISCONNECTED, f"the connection broke ({error})")
        return cls(Cause.SERVER_ERROR, f"{type(error).__name__}: {error}")

    @classmethod
    def of_status(cls, status: int, message: str, retry_after: str | None = None) -> "Fault":
        """The fault behind an HTTP `status` and its `message`."""
        cause = _STATUS_CAUSES.get(status, Cause.SERVER_ERROR)
        if status in (400, 429):
            cause = next((own for own, words in _IN_WORDS.items() if re.search(words, message)), cause)
        return cls(cause, message if str(status) in message else f"{message} (status {status})", retry_after)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__


def _seconds(retry_after: str) -> float | None:
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after.strip()):
        return float(retry_after)
    try:
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return None
