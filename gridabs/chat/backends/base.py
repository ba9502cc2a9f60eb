"""What a back end is, and what all of them need."""

import base64
import ipaddress
import math
import os
import re
import ssl
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from gridabs._util import checks
from gridabs._util.json_data import Json
from gridabs._util.secrets import find_secrets
from gridabs.chat.calls import Call, Request
from gridabs.chat.faults import ADVICE, Fault
from gridabs.errors import Cause, InputError

THINKING_TOKENS = 16_384
TEMPLATE_TOKENS = 128
THINKING_LEVELS = ("minimal", "low", "medium", "high", "xhigh", "max")
HOSTED_CONCURRENCY = 4  # within any paid tier's limits; a server of one's own may take only one call at a time


@dataclass(frozen=True, repr=False)
class Connection:
    """What the user has said of a model. It has no repr, since `base_url` may hold a password.

    Attributes:
        model: Its name, without the back end's prefix.
        base_url: The server; None for the back end's default.
        api_key_env: The name of the environment variable that holds the key; or None.
        timeout: The seconds that one call may take.
        max_tokens: The budget of a reply with its thinking; None to let it follow from the question.
        temperature: Or None for the default.
        think: True, False, a level, or None for the default.
        options: Those of the back end's own.
    """

    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    timeout: float = 600
    max_tokens: int | None = None
    temperature: float | None = None
    think: bool | str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def key(self, vendors: str, is_vendor: bool) -> str | None:
        """The key to send, read now. That in the variable `vendors` goes only to the vendor's own address."""
        variable = self.api_key_env or (vendors if is_vendor else None)
        if variable is None:
            return None
        if not (key := os.environ.get(variable, "").strip()):
            raise Fault(Cause.UNAUTHORISED, f"the environment variable {variable} is not set")
        return key

    def chosen(self) -> dict[str, Json]:
        """The settings that were given and can change an answer."""
        given = {"max_tokens": self.max_tokens, "temperature": self.temperature, "think": self.think}
        return {name: value for name, value in given.items() if value is not None} | dict(self.options)


class Backend(ABC):
    """One way to reach a model. Several threads may call `send` at once.

    Attributes:
        name: What results call the model.
        settings: What the user chose that can change an answer, as JSON-able data with no address and no secret.
        server: Its address, for messages.
        concurrency: The calls that are safe at once, unless the user says otherwise.
    """

    name: str
    settings: dict[str, Json]
    server: str | None = None
    concurrency = 1

    @abstractmethod
    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        """Fill in `call` as the reply arrives, and stop once `abandoned` is set. A failure raises, best a `Fault`."""

    def prepare(self) -> None:  # noqa: B027
        """Do slow work of our own, which is not to count against the deadline."""

    def check(self, request: Request, may_ask: bool) -> None:  # noqa: B027
        """Raise a `Fault` if `request` cannot fit. If it `may_ask`, the server may be asked about the model."""

    def secrets(self) -> list[str]:
        """What no message may show."""
        return []

    def advice(self, cause: Cause) -> str:
        """What the user can do about a failure."""
        return ADVICE[cause]


class Address(NamedTuple):
    """A server's URL, and apart from it any `user:password`."""

    url: str
    login: str

    @classmethod
    def read(cls, text: str, port: int | None = None) -> "Address":
        """`port` is that of a bare host. Client libraries turn what they cannot read into localhost."""
        given = checks.instance("base_url", text, str).strip()
        if re.fullmatch(r":\d+", given):
            given = f"127.0.0.1{given}"
        try:
            parts = urlsplit(given if "://" in given else f"http://{given}")
            stray = "@" in parts.path + parts.query + parts.fragment
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or stray or " " in given:
                raise ValueError
        except ValueError:
            # The address is not repeated, as it may hold a password.
            raise InputError(
                "base_url (or OLLAMA_HOST) must look like HOST, HOST:PORT or http://[USER:PASSWORD@]HOST:PORT, "
                "with a port from 1 to 65535 and a percent-encoded password",
                subject="base_url",
            ) from None
        login, _, host = parts.netloc.rpartition("@")
        if port and parts.port is None and "://" not in given:
            host = f"{host.rstrip(':')}:{port}"
        return cls(f"{parts.scheme}://{host}{parts.path.rstrip('/')}", unquote(login))

    @property
    def is_local(self) -> bool:
        """Whether it is this machine, to which no proxy could lead."""
        host = urlsplit(self.url).hostname or ""
        try:
            number = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        return number.is_loopback or number.is_unspecified

    def belongs_to(self, host: str) -> bool:
        """Whether it leads to `host` over TLS."""
        parts = urlsplit(self.url)
        return parts.scheme == "https" and parts.hostname == host

    def headers(self) -> dict[str, str]:
        """The login, as a header."""
        return {"Authorization": f"Basic {base64.b64encode(self.login.encode()).decode()}"} if self.login else {}

    def secrets(self) -> list[str]:
        """The password, as it is and as it is sent."""
        user, _, password = self.login.partition(":")
        return [password or user, *(value.rpartition(" ")[2] for value in self.headers().values())]


def keys_held(connection: Connection, vendors: str) -> list[str]:
    """What the variable `vendors` and the user's own hold now, which no message may show."""
    return [os.environ.get(name, "").strip() for name in (vendors, connection.api_key_env or "")]


def refuse_secret_options(connection: Connection) -> None:
    """Raise if the options hold a key."""
    if any(secret.is_sure for secret in find_secrets(connection.options)):
        raise InputError("options are recorded, so they can hold no key; name its variable with api_key_env")


def reply_budget(request: Request, prompt: int, window: float, max_tokens: int | None, may_think: bool) -> int:
    """The tokens that a reply gets beside those of the `prompt`. A server may drop the start of what does not fit."""
    budget = 1 if request.first_token else max_tokens
    answer = budget or (request.tokens + 1) // 2  # the other half is slack, which a small window can do without
    if prompt + answer > window:
        raise Fault(
            Cause.TOO_LONG,
            f"the prompt (up to {prompt:,} tokens) and its answer ({answer:,}) need {prompt + answer:,} tokens, "
            f"but the context window holds {window:,}",
        )
    return budget or int(min(request.tokens + (THINKING_TOKENS if may_think else 0), window - prompt))


def most_tokens(text: str) -> int:
    """A high estimate, since few servers can count: a token for three letters, and one for each other byte."""
    return len(re.findall(rb"(?s) ?[A-Za-z]{1,3}|.", text.encode(errors="replace")))


def first_tokens(entry: Any) -> dict[str, float]:
    """The probability of each likely token, from one position's log-probabilities."""
    chances: dict[str, float] = {}
    for option in entry.get("top_logprobs") or ():
        chances[option["token"]] = chances.get(option["token"], 0.0) + math.exp(option["logprob"])
    return chances


@cache
def certificates() -> ssl.SSLContext:
    """Shared, because loading them takes longer than a short call."""
    import httpx

    return httpx.create_ssl_context()
