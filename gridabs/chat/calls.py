"""What goes to a model, what comes back, and what can go wrong."""

import threading
from dataclasses import dataclass, field
from typing import Any, Protocol

# Each cause of failure, with what the user can do about it.
ADVICE = {
    "server_down": "start the server (`ollama serve`), or correct base_url",
    "model_missing": "pull the model (`ollama pull MODEL`), or correct its name",
    "unauthorised": "correct the credentials",
    "rejected": "check that the model supports these options",
    "too_long": "use a model with a larger context window, a smaller problem or a lower max_tokens",
    "timeout": "raise timeout, or check that the server is not stuck or overloaded",
    "busy": "wait for the server's queue to empty, or raise attempts",
    "disconnected": "check the server's log and restart it, or raise attempts",
    "server_error": "check the server's log and its free memory, or raise attempts",
    "no_probabilities": "use a server and model that return logprobs, such as a recent Ollama",
    "overflow": "raise the context window with the option num_ctx",
    "cut_off": "raise the token budget, max_tokens",
    "unfinished": "the model may be stuck repeating itself, so raise attempts or the temperature",
    "empty": "raise the token budget, max_tokens, or set think=False",
    "malformed": "the model did not keep to the schema, so set think=False or ask for free text",
    "no_states": "raise attempts, or try another prompt or answer format",
    "unreadable": "raise attempts, or ask for a structured answer",
}
SERVER_FAULTS = frozenset({"server_down", "model_missing", "unauthorised"})  # no other request would fare better
FINAL_FAULTS = frozenset({"model_missing", "unauthorised", "rejected", "too_long", "no_probabilities"})
PASSING_FAULTS = frozenset({"server_down", "busy", "disconnected", "server_error"})  # worth a wait
MODEL_FAULTS = frozenset({"cut_off", "unfinished", "empty", "malformed", "no_states", "unreadable"})

_STATUS_CAUSES = {
    400: "rejected",
    401: "unauthorised",
    403: "unauthorised",
    404: "model_missing",
    429: "busy",
    503: "busy",
}


class Fault(Exception):
    """One attempt failed. `cause` is a key of `ADVICE`."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause

    @classmethod
    def of(cls, error: Exception) -> "Fault":
        """Classify what a client library raised."""
        import httpx

        if isinstance(error, Fault):
            return error
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) or type(error) is ConnectionError:
            return cls("server_down", "the server cannot be reached")
        if isinstance(error, httpx.TimeoutException):
            return cls("timeout", "the server did not answer in time")
        if isinstance(error, httpx.TransportError | ConnectionError):
            return cls("disconnected", f"the connection broke ({error})")
        cause = _STATUS_CAUSES.get(getattr(error, "status_code", 0), "server_error")
        return cls(cause, f"{type(error).__name__}: {error}")


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int
    tokens: int  # what the answer may need, thinking apart
    schema: dict[str, Any] | None = None
    greedy: bool = False  # the likeliest answer is wanted, not a sample
    first_token: bool = False  # only the probabilities of the first token are wanted


@dataclass
class Call:
    """The record of one attempt. A backend fills it in as it goes, so a failure keeps what had arrived."""

    prompt: str
    seed: int
    reply: str = ""  # exactly as it came
    thinking: str = ""
    finish: str | None = None  # "stop" or "length" if the model came to an end
    probabilities: dict[str, float] | None = None  # of the likeliest first tokens
    prompt_tokens: int | None = None
    reply_tokens: int | None = None
    seconds: float = 0.0
    digest: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    cause: str | None = None  # why the attempt failed
    error: str | None = None


class Backend(Protocol):
    name: str
    place: str  # where the model runs, for messages
    settings: dict[str, Any]  # what the user chose that can change an answer
    secrets: list[str]

    def prepare(self) -> None:
        """Do slow work of our own, which is not to count against the deadline."""

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None: ...
