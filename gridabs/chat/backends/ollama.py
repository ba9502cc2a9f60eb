"""Calls to an Ollama server."""

import base64
import importlib
import math
import os
import re
import ssl
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from gridabs._util import checks
from gridabs._util.json_data import Json
from gridabs.chat.calls import Call, Fault, Request
from gridabs.errors import Cause, InputError

T = TypeVar("T")

# Every sampling option is sent, because the server's defaults differ between versions. A model's own values go before
# these. Repeats are not penalised: a list of numbers is mostly repeats.
SAMPLING = {
    "temperature": 0.8,
    "top_k": 40,
    "top_p": 0.9,
    "min_p": 0.0,
    "typical_p": 1.0,
    "repeat_penalty": 1.0,
    "repeat_last_n": 64,
    "presence_penalty": 0.0,
    "frequency_penalty": 0.0,
}
# The options that are whole numbers, each with its lowest value.
WHOLE_OPTIONS = {"top_k": 0, "repeat_last_n": -1, "num_ctx": 1, "num_predict": 1, "num_thread": 0, "num_gpu": -1}
THINKING_TOKENS = 16_384
TEMPLATE_TOKENS = 128
SMALLEST_WINDOW = 4096


@dataclass(frozen=True)
class _Model:
    """What the server says of a model."""

    digest: str | None
    thinks: bool
    window: float
    sampling: dict[str, float]
    preamble: int  # the tokens that the server puts around a prompt


class Ollama:
    """A backend that holds plain data only, so that it can be copied and sent to other processes."""

    def __init__(
        self,
        name: str,
        base_url: str | None,
        timeout: float,
        think: bool | str | None,
        options: Mapping[str, object],
        client: Mapping[str, Any] | None = None,
    ) -> None:
        if not name or name != "".join(name.split()):
            raise InputError(f"{name!r} is not the name of an Ollama model, such as llama3.1:8b")
        if not isinstance(think, bool | None):
            checks.one_of("think", think, ("low", "medium", "high"))
        self.name = name
        self._think = think
        self._options = {key: _option(key, value) for key, value in options.items()}
        self.settings: dict[str, Json] = {"think": think, "options": self._options}
        if base_url is None:
            base_url = os.environ.get("OLLAMA_HOST") or "127.0.0.1"
        self.server: str | None
        self.server, login = _address(base_url)
        client = client or {}
        headers = dict(client.get("headers") or {})
        self._client = {**client, "timeout": timeout, "headers": headers}
        user, _, password = login.partition(":")
        if login:
            headers["Authorization"] = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        credentials = [value.rpartition(" ")[2] for value in headers.values()]
        self.secrets = [password or user, os.environ.get("OLLAMA_API_KEY", ""), *credentials]
        self._known: _Model | None = None

    def prepare(self) -> None:
        """Import the client and load the certificates, which takes longer than a short call."""
        importlib.import_module("langchain_ollama")
        _certificates()

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        """Stream the reply into `call`, and hang up once `abandoned` is set."""
        import httpx
        from langchain_ollama import ChatOllama

        client = {"verify": _certificates(), "limits": httpx.Limits(max_keepalive_connections=0), **self._client}
        model = self._look_up(client)
        think = model.thinks if self._think is None else self._think
        if request.first_token:
            think = False
        options = SAMPLING | model.sampling | self._options | self._sizes(request, model, bool(think))
        options["seed"] = request.seed
        if request.greedy:
            options["temperature"] = 0.0
        call.digest = model.digest
        call.options = {**options, "think": think}
        if abandoned.is_set():
            return
        chat = ChatOllama(
            model=self.name,
            base_url=self.server,
            client_kwargs=client,
            format=request.schema,
            reasoning=think if think or model.thinks else None,
            logprobs=request.first_token or None,
            top_logprobs=20 if request.first_token else None,
        )
        for chunk in chat.stream(request.prompt, options=options):
            if abandoned.is_set():
                return  # closes the connection, which stops the server's work
            call.reply += chunk.text
            call.thinking += chunk.additional_kwargs.get("reasoning_content", "")
            metadata = chunk.response_metadata
            if metadata.get("logprobs") and call.probabilities is None:
                call.probabilities = first_tokens(metadata["logprobs"][0])
            if metadata.get("done"):
                call.finish = metadata.get("done_reason")
                call.prompt_tokens = metadata.get("prompt_eval_count")
                call.reply_tokens = metadata.get("eval_count")
        if (call.prompt_tokens or 0) + (call.reply_tokens or 0) > options["num_ctx"]:
            sizes = f"{call.prompt_tokens} tokens of prompt and {call.reply_tokens} of reply"
            raise Fault(Cause.OVERFLOW, f"{sizes} overflowed the context window of {options['num_ctx']}")

    def _look_up(self, client: Mapping[str, Any]) -> _Model:
        """The digest is read at every call, as a model can be replaced in the course of an experiment."""
        from ollama import Client, ListResponse, ShowResponse

        server = Client(self.server, **client)
        names = (self.name.lower(), f"{self.name.lower()}:latest")
        listed = _if_offered(server.list, ListResponse(models=[]))
        digest = next((entry.digest for entry in listed.models if str(entry.model).lower() in names), None)
        if self._known is None or self._known.digest != digest:
            shown = _if_offered(lambda: server.show(self.name), ShowResponse(model_info=None))
            details = shown.modelinfo or {}
            windows = [size for key, size in details.items() if re.fullmatch(r"[^.]+\.context_length", key)]
            own = re.findall(r"(?m)^(\w+)\s+(-?[\d.]+)$", shown.parameters or "")
            system = re.search(r'(?ms)^SYSTEM ("""(?:.*?)"""|".*?"$|.*?$)', shown.modelfile or "")
            self._known = _Model(
                digest=digest,
                thinks="thinking" in (shown.capabilities or ()),
                window=min(windows, default=math.inf),
                sampling={key: type(SAMPLING[key])(float(value)) for key, value in own if key in SAMPLING},
                preamble=TEMPLATE_TOKENS + most_tokens(system[1] if system else ""),
            )
        return self._known

    def _sizes(self, request: Request, model: _Model, think: bool) -> dict[str, int]:
        """A window that holds prompt and reply. The server would silently drop the start of what does not fit."""
        limit = min(model.window, self._options.get("num_ctx", math.inf))
        prompt = model.preamble + most_tokens(request.prompt)
        budget = 1 if request.first_token else int(self._options.get("num_predict", 0))
        answer = budget or (request.tokens + 1) // 2  # the other half is slack, which a small window can do without
        if prompt + answer > limit:
            raise Fault(
                Cause.TOO_LONG,
                f"the prompt (up to {prompt:,} tokens) and its answer ({answer:,}) need {prompt + answer:,} tokens, "
                f"but the context window holds {limit:,}",
            )
        if not budget:
            wanted = request.tokens + THINKING_TOKENS if think else request.tokens
            answer = int(min(wanted, limit - prompt))
        # Few sizes, because each new one makes the server load the model again.
        window = max(SMALLEST_WINDOW, 1 << (prompt + answer - 1).bit_length())
        return {"num_ctx": int(min(limit, self._options.get("num_ctx", window))), "num_predict": answer}


def _if_offered(ask: Callable[[], T], otherwise: T) -> T:
    """A gateway may pass on nothing but chats. A missing model then shows in the chat itself."""
    from ollama import ResponseError

    try:
        return ask()
    except ResponseError as error:
        if error.status_code not in (404, 405, 501):
            raise
    except ValueError:  # an answer of another shape
        pass
    return otherwise


def most_tokens(text: str) -> int:
    """A high estimate, since Ollama has no call that counts: a token for three letters, and for every other byte."""
    return len(re.findall(rb"(?s) ?[A-Za-z]{1,3}|.", text.encode(errors="replace")))


def first_tokens(entry: Any) -> dict[str, float]:
    """The probability of each likely token, from one position's log-probabilities."""
    chances: dict[str, float] = {}
    for option in entry.get("top_logprobs") or ():
        chances[option["token"]] = chances.get(option["token"], 0.0) + math.exp(option["logprob"])
    return chances


def _option(name: str, value: object) -> float:
    checks.one_of("Ollama option", name, {**SAMPLING, **WHOLE_OPTIONS})
    if name in WHOLE_OPTIONS:
        return checks.whole(name, value, WHOLE_OPTIONS[name])
    return checks.real(name, value, -2, 100)


def _address(url: str) -> tuple[str, str]:
    """The server's full address, and any `user:password` apart. LangChain turns what it cannot read into localhost."""
    given = checks.instance("base_url", url, str).strip()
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
    if parts.port is None and "://" not in given:
        host = f"{host.rstrip(':')}:11434"
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}", unquote(login)


@cache
def _certificates() -> ssl.SSLContext:
    """Shared, because loading them takes longer than a short call."""
    import httpx

    return httpx.create_ssl_context()
