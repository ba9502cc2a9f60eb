"""Calls to an Ollama server."""

import importlib
import math
import os
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from gridabs._util import checks
from gridabs._util.json_data import Json
from gridabs.chat.backends import base
from gridabs.chat.backends.base import Address, Backend, Connection, certificates, first_tokens, most_tokens
from gridabs.chat.calls import Call, Request
from gridabs.chat.faults import Fault
from gridabs.errors import Cause, InputError

T = TypeVar("T")

# These are always sent, so that no change of the server's defaults changes an answer. A model's own values go before
# them. Repeats are not penalised: a list of numbers is mostly repeats.
SAMPLING = {"temperature": 0.8, "top_k": 40, "top_p": 0.9, "repeat_penalty": 1.0}
# These are sent only at other values, since some versions refuse them at any.
NEUTRAL = {"min_p": 0.0, "typical_p": 1.0, "repeat_last_n": 64, "presence_penalty": 0.0, "frequency_penalty": 0.0}
# The options that are whole numbers, each with its lowest value.
WHOLE_OPTIONS = {"top_k": 0, "repeat_last_n": -1, "num_ctx": 1, "num_predict": 1, "num_thread": 0, "num_gpu": -1}
OPTIONS = {**SAMPLING, **NEUTRAL, **WHOLE_OPTIONS}
SMALLEST_WINDOW = 4096
MAX_KEYS = 1100  # of one object in a schema; a few more crash the runner
STUCK = 25  # the server hangs up, with no error, after about 30 equal tokens


@dataclass(frozen=True)
class _Model:
    """What the server says of a model."""

    digest: str | None = None
    thinks: bool = False
    window: float = math.inf
    sampling: Mapping[str, float] | None = None
    preamble: int = base.TEMPLATE_TOKENS  # the tokens that the server puts around a prompt


class Ollama(Backend):
    """It holds plain data only, so that it can be copied and sent to other processes.

    Args:
        connection: The model and its server.
        client: Further arguments of Ollama's client.
    """

    def __init__(self, connection: Connection, client: Mapping[str, Any] | None = None) -> None:
        self.name = connection.model
        self._connection = connection
        given = {"num_predict": connection.max_tokens, "temperature": connection.temperature}
        options = dict(connection.options) | {key: value for key, value in given.items() if value is not None}
        self._options = {key: _option(key, value) for key, value in options.items()}
        self.settings = {"think": connection.think, "options": self._options}
        default = os.environ.get("OLLAMA_HOST") or "127.0.0.1"
        self._address = Address.read(default if connection.base_url is None else connection.base_url, 11434)
        self.server = self._address.url
        self._client = dict(client or {})
        self._known: _Model | None = None

    def prepare(self) -> None:
        importlib.import_module("langchain_ollama")
        certificates()

    def secrets(self) -> list[str]:
        keys = base.keys_held(self._connection, "OLLAMA_API_KEY")
        credentials = [value.rpartition(" ")[2] for value in (self._client.get("headers") or {}).values()]
        return [*self._address.secrets(), *keys, *credentials]

    def advice(self, cause: Cause) -> str:
        if cause is Cause.MODEL_MISSING and self._address.url.endswith("/v1"):
            return f"that is the address of an OpenAI-compatible server, so name the model openai:{self.name}"
        own = {
            Cause.SERVER_DOWN: "start the server (`ollama serve`), or correct base_url",
            Cause.MODEL_MISSING: f"pull the model (`ollama pull {self.name}`), or correct its name",
            Cause.SERVER_ERROR: "check the server's log and its free memory, or raise attempts",
            Cause.OVERFLOW: "raise the context window with the option num_ctx",
        }
        return own.get(cause) or super().advice(cause)

    def check(self, request: Request, may_ask: bool) -> None:
        if may_ask and self._known is None:
            self._look_up(self._client_arguments({}))
        self._sizes(request, self._known or _Model())

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        headers: dict[str, str] = {}  # those of the latest response, which the client's errors leave out
        try:
            self._stream(request, call, abandoned, self._client_arguments(headers))
        except Exception as error:
            raise Fault.of(error, headers.get("retry-after")) from error

    def _stream(self, request: Request, call: Call, abandoned: threading.Event, client: dict[str, Any]) -> None:
        from langchain_ollama import ChatOllama

        model = self._look_up(client)
        think = not request.first_token and self._thinks(model)
        options = SAMPLING | dict(model.sampling or {}) | self._options | self._sizes(request, model)
        # A neutral value is still sent where it overrides the model's own.
        options = {
            key: x for key, x in options.items() if x != NEUTRAL.get(key) or x != (model.sampling or {}).get(key, x)
        }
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
        tokens: list[str] = []
        for chunk in chat.stream(request.prompt, options=options):
            if abandoned.is_set():
                return  # closes the connection, which stops the server's work
            thought = chunk.additional_kwargs.get("reasoning_content", "")
            call.reply += chunk.text
            call.thinking += thought
            tokens += [(chunk.text + thought).strip()] if chunk.text or thought else []
            metadata = chunk.response_metadata
            if metadata.get("logprobs") and call.probabilities is None:
                call.probabilities = first_tokens(metadata["logprobs"][0])
            if metadata.get("done"):
                call.finish = metadata.get("done_reason") or "no reason given"
                call.prompt_tokens = metadata.get("prompt_eval_count")
                call.reply_tokens = metadata.get("eval_count")
        if call.finish is None and not (len(tokens) >= STUCK and len(set(tokens[-STUCK:])) == 1):
            raise Fault(Cause.DISCONNECTED, "the stream ended before the reply did")
        if (call.prompt_tokens or 0) + (call.reply_tokens or 0) > options["num_ctx"]:
            sizes = f"{call.prompt_tokens} tokens of prompt and {call.reply_tokens} of reply"
            raise Fault(Cause.OVERFLOW, f"{sizes} overflowed the context window of {options['num_ctx']}")
        if call.thinking and request.schema is not None:  # it counts only a second pass, with the thinking as prompt
            call.prompt_tokens = None
            call.reply_tokens = None

    def _client_arguments(self, received: dict[str, str]) -> dict[str, Any]:
        import httpx

        headers = {**(self._client.get("headers") or {}), **self._address.headers()}
        if key := self._connection.key("OLLAMA_API_KEY", self._address.belongs_to("ollama.com")):
            headers["Authorization"] = f"Bearer {key}"

        def withhold_key(request: httpx.Request) -> None:
            """The client adds OLLAMA_API_KEY, whatever the address."""
            if "authorization" not in map(str.lower, headers) and "auth" not in self._client:
                request.headers.pop("authorization", None)

        return {
            "verify": certificates(),
            "limits": httpx.Limits(max_keepalive_connections=0),
            "trust_env": not self._address.is_local,
            "event_hooks": {
                "request": [withhold_key],
                "response": [lambda response: received.update(response.headers)],
            },
            **self._client,
            "timeout": self._connection.timeout,
            "headers": headers,
        }

    def _thinks(self, model: _Model) -> bool | str:
        return model.thinks if self._connection.think is None else self._connection.think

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
            defaults = SAMPLING | NEUTRAL
            self._known = _Model(
                digest=digest,
                thinks="thinking" in (shown.capabilities or ()),
                window=min(windows, default=math.inf),
                sampling={key: type(defaults[key])(float(value)) for key, value in own if key in defaults},
                preamble=base.TEMPLATE_TOKENS + most_tokens(system[1] if system else ""),
            )
        return self._known

    def _sizes(self, request: Request, model: _Model) -> dict[str, int]:
        """A window that holds prompt and reply."""
        if (keys := _most_keys(request.schema)) > MAX_KEYS:
            raise Fault(Cause.TOO_LONG, f"Ollama cannot bind an answer with {keys:,} keys, so do not ask for labels")
        limit = min(model.window, self._options.get("num_ctx", math.inf))
        prompt = model.preamble + most_tokens(request.prompt)
        budget = int(self._options.get("num_predict", 0))
        thinks = bool(self._thinks(model))
        answer = base.reply_budget(request, prompt, limit, budget, thinks)
        # Few sizes, because each new one makes the server load the model again. So short questions share one.
        room = budget or max(request.tokens, SMALLEST_WINDOW // 4) + (base.THINKING_TOKENS if thinks else 0)
        window = max(SMALLEST_WINDOW, 1 << (prompt + room - 1).bit_length())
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


def lent_by(model: Any, connection: Connection) -> Ollama:
    """A `ChatOllama` lends its settings to our own back end, which guards against that server's faults."""
    for key in ("mirostat", "mirostat_eta", "mirostat_tau", "tfs_z"):
        if getattr(model, key, None) is not None:
            raise InputError(f"gridabs does not send ChatOllama's option {key}; leave it unset")
    own = {key: value for key in OPTIONS if (value := getattr(model, key, None)) is not None}
    if own.get("num_predict", 1) < 0:  # no limit
        del own["num_predict"]
    lent = replace(
        connection,
        model=model.model,
        base_url=connection.base_url or model.base_url,
        think=model.reasoning if connection.think is None else connection.think,
        options=own | dict(connection.options),
    )
    return Ollama(lent, {**(model.client_kwargs or {}), **(model.sync_client_kwargs or {})})


def _option(name: str, value: object) -> float:
    checks.one_of("Ollama option", name, OPTIONS)
    if name in WHOLE_OPTIONS:
        return checks.whole(name, value, WHOLE_OPTIONS[name])
    return checks.real(name, value, -2, 100)


def _most_keys(schema: Json) -> int:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return max(len(properties), *map(_most_keys, properties.values())) if properties else 0
