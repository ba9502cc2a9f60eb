"""What goes to a model, and what comes back."""

from dataclasses import asdict, dataclass, field

from gridabs._util.json_data import Json
from gridabs.errors import Cause, Record


@dataclass(frozen=True)
class Request:
    """What one attempt asks for.

    Attributes:
        prompt: The question.
        seed: For the sampler.
        tokens: What the answer may need, thinking apart.
        schema: A JSON schema that is to bind the answer; or None.
        greedy: Whether the likeliest answer is wanted, and not a sample.
        first_token: Whether only the probabilities of the first token are wanted.
    """

    prompt: str
    seed: int
    tokens: int
    schema: dict[str, Json] | None = None
    greedy: bool = False
    first_token: bool = False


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
        options: The sampling options that were sent, and under `fallbacks` whatever the server refused.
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
