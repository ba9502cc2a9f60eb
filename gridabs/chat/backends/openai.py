"""Calls to OpenAI's API for chat completions, which vLLM, llama.cpp, LM Studio and OpenRouter speak too.

They go through the client that `ChatOpenAI` is built on. That class drops other servers' thinking, and gives the token
budget a name that they ignore.
"""

from __future__ import annotations

import json
import math
import os
import re
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from gridabs._util import checks
from gridabs._util.secrets import redact
from gridabs.chat.backends import base
from gridabs.chat.backends.base import Address, Backend, Connection, first_tokens, most_tokens
from gridabs.chat.calls import Call, Request
from gridabs.chat.faults import Fault
from gridabs.errors import Cause, InputError

if TYPE_CHECKING:
    import openai

Body = dict[str, Any]

VENDOR = "api.openai.com"
_OURS = ("model", "messages", "seed", "stream", "n", "response_format", "max_tokens", "max_completion_tokens")
_WINDOW_KEYS = ("max_model_len", "context_length", "context_window", "n_ctx")  # vLLM, OpenRouter, Groq, llama.cpp


class OpenAI(Backend):
    """The back end of the prefix `openai`. `options` go into the request, but `num_ctx` states the window."""

    def __init__(self, connection: Connection) -> None:
        checks.require_extra("openai", "openai")
        for option in connection.options.keys() & set(_OURS):
            raise InputError(f"gridabs sets the option {option} itself", subject=option)
        base.refuse_secret_options(connection)
        try:
            json.dumps(dict(connection.options))
        except (TypeError, ValueError) as error:
            raise InputError(f"options are sent as JSON, and these cannot be: {error}", subject="options") from None
        self.name = f"openai:{connection.model}"
        self.settings = {"options": connection.chosen()}
        self._connection = connection
        self._extra = dict(connection.options)
        self._window: float | None = None
        if "num_ctx" in self._extra:
            self._window = checks.whole("num_ctx", self._extra.pop("num_ctx"))
        default = os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE") or f"https://{VENDOR}/v1"
        address = Address.read(default if connection.base_url is None else connection.base_url)
        self._address = address._replace(url=f"{address.url}/v1") if address.url.count("/") == 2 else address
        self._is_vendor = self._address.belongs_to(VENDOR)
        self.server = self._address.url
        self.concurrency = base.HOSTED_CONCURRENCY if self._is_vendor else 1

    def prepare(self) -> None:
        import openai.resources.chat  # noqa: F401

        base.certificates()

    def secrets(self) -> list[str]:
        return [*self._address.secrets(), *base.keys_held(self._connection, "OPENAI_API_KEY")]

    def check(self, request: Request, may_ask: bool) -> None:
        if may_ask:
            with self._client() as client:
                self._look_up(client)
        self._budget(request)

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        with self._client() as client:
            self._look_up(client)
            body = self._body(request)
            refused: list[str] = []
            while not abandoned.is_set():
                shown = {key: x for key, x in body.items() if key not in ("model", "messages", "response_format")}
                call.options = redact(shown) | ({"fallbacks": list(refused)} if refused else {})
                try:
                    reply = client.post("/chat/completions", body=body, cast_to=object, options=self._request_options())
                except Exception as error:
                    refused.append(self._fall_back(Fault.of(error), body, request))
                else:
                    _read(reply, request, call)
                    return

    def _client(self) -> openai.OpenAI:
        """One a call, so that threads share nothing, and closing it hangs up."""
        import openai

        return openai.OpenAI(
            base_url=self._address.url,
            api_key=self._connection.key("OPENAI_API_KEY", self._is_vendor) or "none",
            timeout=self._connection.timeout,
            max_retries=0,
            default_headers=self._address.headers(),
            http_client=openai.DefaultHttpxClient(verify=base.certificates(), trust_env=not self._address.is_local),
        )

    def _request_options(self) -> Any:
        """The client reads an account's ids from the environment. Like its key, they are for the vendor alone."""
        import openai

        if self._is_vendor:
            return {}
        return {"headers": dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)}

    def _look_up(self, client: openai.OpenAI) -> None:
        """The context window, where the server's list of models gives one."""
        import openai

        if self._window is not None or self._is_vendor:
            return
        sizes = []
        with suppress(openai.APIStatusError, TypeError, KeyError, AttributeError):  # no list, or one of another shape
            listed: Any = client.get("/models", cast_to=object, options=self._request_options())
            for entry in listed["data"]:
                if entry["id"] == self._connection.model or len(listed["data"]) == 1:
                    sizes += [(entry | (entry.get("meta") or {})).get(key) for key in _WINDOW_KEYS]
        self._window = min((size for size in sizes if isinstance(size, int) and size > 0), default=math.inf)

    def _budget(self, request: Request) -> int:
        prompt = base.TEMPLATE_TOKENS + most_tokens(request.prompt)
        may_think = self._connection.think is not False
        return base.reply_budget(request, prompt, self._window or math.inf, self._connection.max_tokens, may_think)

    def _body(self, request: Request) -> Body:
        connection = self._connection
        body: Body = {"model": connection.model, "messages": [{"role": "user", "content": request.prompt}]}
        body["max_completion_tokens" if self._is_vendor else "max_tokens"] = self._budget(request)
        body["seed"] = request.seed
        if request.greedy or connection.temperature is not None:
            body["temperature"] = 0.0 if request.greedy else connection.temperature
        think = False if request.first_token else connection.think
        if isinstance(think, str):
            body["reasoning_effort"] = think
        elif think is not None and not self._is_vendor:
            body["chat_template_kwargs"] = {"enable_thinking": think}
        if think is False:
            body["reasoning_effort"] = "none"
        if request.schema is not None:
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.first_token:
            body |= {"logprobs": True, "top_logprobs": 20}
        return self._extra | body

    def _fall_back(self, fault: Fault, body: Body, request: Request) -> str:
        """Take from `body` what the server has refused, unless the user chose it, and say what it was."""
        message = str(fault)
        budget = next(key for key in ("max_tokens", "max_completion_tokens") if key in body)
        if fault.cause is Cause.REJECTED:
            if request.first_token and "logprobs" in message:
                raise Fault(Cause.NO_PROBABILITIES, message)
            if budget == "max_tokens" and "max_completion_tokens" in message and re.search("(?i)support", message):
                body["max_completion_tokens"] = body.pop(budget)
                return "max_completion_tokens in place of max_tokens"
            for key, is_ours in self._optional(request).items():
                if key in body and is_ours and key.removesuffix("_effort") in message:
                    del body[key]
                    return f"no {key}"
        is_about_schema = re.search("(?i)response_format|schema|grammar|json_object|structured", message)
        if "response_format" in body and is_about_schema and fault.cause in (Cause.REJECTED, Cause.SERVER_ERROR):
            if body.pop("response_format")["type"] == "json_object":
                return "no JSON mode"
            body["response_format"] = {"type": "json_object"}
            return "JSON mode in place of the schema"
        is_about_budget = fault.cause is Cause.TOO_LONG or (fault.cause is Cause.REJECTED and "tokens" in message)
        if is_about_budget and self._connection.max_tokens is None and body[budget] > request.tokens:
            body[budget] = request.tokens
            return "no tokens for thinking"
        raise fault

    def _optional(self, request: Request) -> dict[str, bool]:
        """The fields that a server may not know, and whether each can be done without."""
        may_go = request.first_token or isinstance(self._connection.think, bool)
        return {"seed": True, "chat_template_kwargs": may_go, "reasoning_effort": may_go, "temperature": request.greedy}


class LentOpenAI(OpenAI):
    """A `ChatOpenAI` of the user's, which lends its client and its settings.

    Args:
        model: That object.
        timeout: The seconds that one call may take.
        described: A back end for the same object, whose name, settings and secrets stay.
    """

    def __init__(self, model: Any, timeout: float, described: Backend) -> None:
        given = {key: value for key, value in model._default_params.items() if value is not None}
        given |= given.pop("extra_body", {})
        budget = given.get("max_completion_tokens") or given.get("max_tokens")
        url = str(model.root_client.base_url)
        super().__init__(Connection(model.model_name, url, None, timeout, budget, given.pop("temperature", None)))
        self._extra = {key: value for key, value in given.items() if key not in (*_OURS, "logprobs", "top_logprobs")}
        self._model = model
        self._secrets: Callable[[], list[str]] = described.secrets
        self.name = described.name
        self.settings = described.settings

    def secrets(self) -> list[str]:
        return [*super().secrets(), *self._secrets()]

    def _client(self) -> Any:
        return nullcontext(client_of(self._model).with_options(timeout=self._connection.timeout))

    def _request_options(self) -> Any:
        return {}


def client_of(model: Any) -> openai.OpenAI:
    """The client of a `ChatOpenAI`, without its retries, and with no proxy on the way to this machine."""
    client: openai.OpenAI = model.root_client.with_options(max_retries=0)
    if model.http_client is None and not model.openai_proxy and Address.read(str(client.base_url)).is_local:
        return client.with_options(http_client=_direct())
    return client


@cache
def _direct() -> Any:
    import openai

    return openai.DefaultHttpxClient(verify=base.certificates(), trust_env=False)


def _text(content: object) -> str:
    """Some servers give a list of parts, of which only those of text count."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return "" if content is None else str(content)


def _read(reply: Any, request: Request, call: Call) -> None:
    if not isinstance(reply, dict):
        raise Fault(Cause.MODEL_MISSING, "the server's answer is no chat completion")
    choice = (reply.get("choices") or [{}])[0]
    if error := reply.get("error") or choice.get("error"):  # a gateway can report a fault under the status 200
        status = error.get("code") if isinstance(error, dict) else None
        raise Fault.of_status(status if isinstance(status, int) else 500, str(error))
    message = choice.get("message") or {}
    usage = reply.get("usage") or {}
    call.reply = _text(message.get("content") or message.get("refusal"))
    call.thinking = _text(message.get("reasoning_content") or message.get("reasoning"))
    call.finish = "refusal" if message.get("refusal") else choice.get("finish_reason")
    call.prompt_tokens = usage.get("prompt_tokens") or None
    call.reply_tokens = usage.get("completion_tokens") or None
    call.digest = reply.get("system_fingerprint")
    if positions := (choice.get("logprobs") or {}).get("content"):
        call.probabilities = first_tokens(positions[0])
    if call.finish is None:
        raise Fault(Cause.DISCONNECTED, "the reply came without an end")
    # Ollama's /v1 silently cuts a prompt to its window, which is a power of 2.
    counted = call.prompt_tokens or 0
    fills_a_window = counted > 2000 and abs(counted - 2 ** round(math.log2(counted))) <= 2
    if fills_a_window and most_tokens(request.prompt) > 1.5 * counted:
        raise Fault(Cause.OVERFLOW, f"the server seems to have cut the prompt to {counted:,} tokens")
