"""What goes to a model, what comes back, and what can go wrong."""

import threading
from dataclasses import asdict, dataclass, field
from typing import Protocol

from gridabs._util.json_data import Json
from gridabs.errors import Cause, Record

# What the user can do about each cause of failure.
ADVICE = {
    Cause.SERVER_DOWN: "start the server (`ollama serve`), or correct base_url",
    Cause.MODEL_MISSING: "pull the model (`ollama pull {model}`), or correct its name",
    Cause.UNAUTHORISED: "correct the credentials",
    Cause.REJECTED: "check that the model supports these options",
    Cause.TOO_LONG: "use a model with a larger context window, a smaller problem or a lower max_tokens",
    Cause.TIMEOUT: "raise timeout, or check that the server is not stuck or overloaded",
    Cause.BUSY: "wait for the server's queue to empty, or raise attempts",
    Cause.DISCONNECTED: "check the server's log and restart it, or raise attempts",
    Cause.SERVER_ERROR: "check the server's log and its free memory, or raise attempts",
    Cause.NO_PROBABILITIES: "use a server and model that return logprobs, such as a recent Ollama",
    Cause.OVERFLOW: "raise the context window with the option num_ctx",
    Cause.CUT_OFF: "raise the token budget, max_tokens",
    Cause.UNFINISHED: "the model may be stuck repeating itself, so raise attempts or the temperature",
    Cause.EMPTY: "raise the token budget, max_tokens, or set think=False",
    Cause.MALFORMED: "the model did not keep to the schema, so set think=False or ask for free text",
    Cause.NO_STATES: "raise attempts, or try another prompt or answer format",
    Cause.UNREADABLE: "raise attempts, or ask for a structured answer",
    Cause.INVALID_RULE: "raise attempts, or use answer_format=rule on a server that binds a schema's pattern",
}
# No other request would fare better.
SERVER_FAULTS = frozenset({Cause.SERVER_DOWN, Cause.MODEL_MISSING, Cause.UNAUTHORISED})
# Another attempt would fare no better.
FINAL_FAULTS = frozenset(
    {Cause.MODEL_MISSING, Cause.UNAUTHORISED, Cause.REJECTED, Cause.TOO_LONG, Cause.NO_PROBABILITIES}
)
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
    400: Cause.REJECTED,
    401: Cause.UNAUTHORISED,
    403: Cause.UNAUTHORISED,
    404: Cause.MODEL_MISSING,
    429: Cause.BUSY,
    503: Cause.BUSY,
}


class Fault(Exception):
    """One attempt at a call failed.

    Args:
        cause: Why, which decides whether another attempt follows.
        message: What happened.
    """

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = Cause(cause)

    @classmethod
    def of(cls, error: Exception) -> "Fault":
        """The fault behind an `error` that a client library raised."""
        import httpx

        if isinstance(error, Fault):
            return error
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) or type(error) is ConnectionError:
            return cls(Cause.SERVER_DOWN, "the server cannot be reached")
        if isinstance(error, httpx.TimeoutException):
            return cls(Cause.TIMEOUT, "the server did not answer in time")
        if isinstance(error, httpx.TransportError | ConnectionError):
            return cls(Cause.DISCONNECTED, f"the connection broke ({error})")
        cause = _STATUS_CAUSES.get(getattr(error, "status_code", 0), Cause.SERVER_ERROR)
        return cls(cause, f"{type(error).__name__}: {error}")


@dataclass(frozen=True)
class Request:
    """What one attempt asks for."""

    prompt: str
    seed: int
    tokens: int  # what the answer may need, thinking apart
    schema: dict[str, Json] | None = None
    greedy: bool = False  # the likeliest answer is wanted, not a sample
    first_token: bool = False  # only the probabilities of the first token are wanted


@dataclass
class Call:
    """The record of one attempt. A backend fills it in as it goes, so a failure keeps what had arrived.

    Attributes:
        prompt: What was sent.
        seed: The seed that was sent.
        reply: The text exactly as it came.
        thinking: The model's thinking.
        finish: "stop" or "length" if the model came to an end.
        probabilities: The chances of the likeliest first tokens, if they were asked for.
        prompt_tokens: As the server counted them.
        reply_tokens: As the server counted them.
        seconds: How long the call took.
        digest: What identifies the model's weights.
        options: The sampling options that were sent.
        cause: Why the attempt failed, if it did.
        error: The same in words.
    """

    prompt: str
    seed: int
    reply: str = ""
    thinking: str = ""
    finish: str | None = None
    probabilities: dict[str, float] | None = None
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    seconds: float = 0.0
    digest: str | None = None
    options: dict[str, Json] = field(default_factory=dict)
    cause: Cause | None = None
    error: str | None = None

    def to_record(self) -> Record:
        """The attributes as JSON-able data."""
        return asdict(self) | {"cause": self.cause and self.cause.value}


class Backend(Protocol):
    """One way to reach a model."""

    name: str
    server: str | None  # its address, for messages
    settings: dict[str, Json]  # what the user chose that can change an answer
    secrets: list[str]

    def prepare(self) -> None:
        """Do slow work of our own, which is not to count against the deadline."""

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        """Fill in `call` as the reply arrives, and stop once `abandoned` is set."""
