"""Calls through any LangChain chat model: one that the user made, or one that a vendor's prefix stands for."""

from __future__ import annotations

import importlib
import json
import math
import re
import threading
from importlib.metadata import distributions
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import SecretStr

from gridabs._util.json_data import Json
from gridabs.chat.backends import base
from gridabs.chat.backends.base import Address, Backend, Connection, first_tokens
from gridabs.chat.backends.ollama import NEUTRAL, SAMPLING
from gridabs.chat.backends.openai import client_of
from gridabs.chat.calls import Call, Request
from gridabs.chat.faults import Fault
from gridabs.errors import Cause, InputError, MissingExtraError

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage

# Only these fields of a model are recorded, since any other may hold a secret.
_RECORDED = (*SAMPLING, *NEUTRAL, "max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning_effort")
_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
_FINISHES = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "tool_use", "tool_calls", "complete", "completed"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "incomplete"), "length"),
}
_WITHOUT_PROBABILITIES = ("langchain_anthropic", "langchain_google_genai")


class Vendor(NamedTuple):
    """Where one of LangChain's prefixes leads."""

    module: str
    name: str  # of the class
    key: str  # the variable that holds its key
    host: str
    oldest: int  # the major version of the library; earlier ones retry unseen


VENDORS = {
    "anthropic": Vendor("langchain_anthropic", "ChatAnthropic", "ANTHROPIC_API_KEY", "api.anthropic.com", 1),
    "google_genai": Vendor(
        "langchain_google_genai", "ChatGoogleGenerativeAI", "GOOGLE_API_KEY", "generativelanguage.googleapis.com", 4
    ),
}


class LangChain(Backend):
    """The back end of a chat `model` that the user made. Its own settings hold, but for its seed, cache and retries."""

    def __init__(self, model: BaseChatModel) -> None:
        self._model = model
        fields = {name: getattr(model, name, None) for name in type(model).model_fields}
        names = [fields.get(key) for key in ("model_name", "model", "model_id")]
        self.name = next((name for name in names if isinstance(name, str)), type(model).__name__)
        self.settings = {"class": type(model).__name__, "options": _recorded(model)}
        self._secrets = []
        for key, value in fields.items():
            if isinstance(value, SecretStr):
                self._secrets.append(value.get_secret_value())
            elif isinstance(value, str) and re.search("key|token|secret|password", key):
                self._secrets.append(value)

    def secrets(self) -> list[str]:
        return self._secrets

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        _send(self._model, request, call)


class Hosted(Backend):
    """The back end of one of the `VENDORS`. `options` are further arguments of its class."""

    def __init__(self, prefix: str, connection: Connection) -> None:
        self._vendor = VENDORS[prefix]
        library = self._vendor.module.replace("_", "-")
        if not any(int(own.version.split(".")[0]) >= self._vendor.oldest for own in distributions(name=library)):
            raise MissingExtraError(f'{prefix}: needs its library; run: pip install "{library}>={self._vendor.oldest}"')
        if connection.think is not None:
            raise InputError(f"{prefix} has words of its own for thinking; give them in options", subject="think")
        base.refuse_secret_options(connection)
        self.name = f"{prefix}:{connection.model}"
        self.settings = {"options": connection.chosen()}
        self._connection = connection
        self._address = Address.read(connection.base_url or f"https://{self._vendor.host}")
        if self._address.login:
            raise InputError(f"{prefix} takes no login in base_url; name a key's variable with api_key_env")
        self._is_vendor = self._address.belongs_to(self._vendor.host)
        self.server = self._address.url
        self.concurrency = base.HOSTED_CONCURRENCY if self._is_vendor else 1

    def prepare(self) -> None:
        importlib.import_module(self._vendor.module)

    def secrets(self) -> list[str]:
        return base.keys_held(self._connection, self._vendor.key)

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        connection = self._connection
        arguments = {
            **connection.options,
            "model": connection.model,
            "base_url": self._address.url,
            "api_key": connection.key(self._vendor.key, self._is_vendor) or "none",
            "timeout": connection.timeout,
            "max_tokens": base.reply_budget(request, 0, math.inf, connection.max_tokens, may_think=True),
        }
        if connection.temperature is not None:
            arguments["temperature"] = connection.temperature
        kind = getattr(importlib.import_module(self._vendor.module), self._vendor.name)
        if self._address.is_local and "client_args" in kind.model_fields:
            arguments["client_args"] = {"trust_env": False}
        try:
            model = kind(**arguments)
        except ValueError as error:
            raise Fault(Cause.REJECTED, str(error)) from None
        _send(model, request, call, is_local=self._address.is_local)


def _recorded(model: BaseChatModel) -> dict[str, Json]:
    fields = {key: getattr(model, key, None) for key in _RECORDED if key in type(model).model_fields}
    return {key: value for key, value in fields.items() if isinstance(value, int | float | str)}


def _send(given: BaseChatModel, request: Request, call: Call, is_local: bool = False) -> None:
    """Fill in `call` from the whole reply. LangChain offers no way to stop waiting for it."""
    if request.first_token and _is_from(given, *_WITHOUT_PROBABILITIES):
        raise Fault(Cause.NO_PROBABILITIES, "this API gives no probabilities of the likeliest tokens")
    seed: dict[str, Json] = {}
    if "seed" in type(given).model_fields:  # one fixed seed would make every sample the same
        seed["seed"] = None if uses_responses_api(given) else request.seed  # that API takes none
    model = _without_retries(given.model_copy(update={"cache": False, **seed}), is_local)
    call.options = _recorded(model) | seed
    try:
        message = _invoke(model, request, call)
    except Exception as error:
        cut = getattr(error, "completion", None)  # OpenAI's client raises for a bound reply that is cut off
        if cut is None:
            raise
        call.reply = cut.choices[0].message.content or ""
        call.finish = "length"
        call.prompt_tokens = cut.usage and cut.usage.prompt_tokens
        call.reply_tokens = cut.usage and cut.usage.completion_tokens
        return
    call.reply = json.dumps(message.tool_calls[0]["args"]) if message.tool_calls else str(message.text)
    thoughts = [block.get("reasoning", "") for block in message.content_blocks if block["type"] == "reasoning"]
    call.thinking = "\n".join(thoughts)
    metadata = message.response_metadata
    finish = next((str(metadata[key]).lower() for key in _FINISH_KEYS if metadata.get(key)), "stop")
    call.finish = _FINISHES.get(finish, finish)
    call.digest = metadata.get("system_fingerprint")
    if message.usage_metadata:
        call.prompt_tokens = message.usage_metadata.get("input_tokens")
        call.reply_tokens = message.usage_metadata.get("output_tokens")
    positions = (metadata.get("logprobs") or {}).get("content")
    if request.first_token and positions:
        call.probabilities = first_tokens(positions[0])


def uses_responses_api(model: Any) -> bool:
    """Whether `model` is one of OpenAI's, set to its newer API."""
    return _is_from(model, "langchain_openai") and bool(model._use_responses_api({}))


def _is_from(model: object, *modules: str) -> bool:
    return any(kind.__module__.startswith(modules) for kind in type(model).__mro__)


def _without_retries(model: Any, is_local: bool) -> Any:
    """`model`, which is a copy, changed so that one call is one request. Each library keeps its retries elsewhere."""
    if _is_from(model, "langchain_openai") and model.root_client is not None:
        model.root_client = client_of(model)
        model.client = model.root_client.chat.completions
    elif _is_from(model, "langchain_anthropic"):
        import anthropic

        # Some versions mount the environment's proxies whatever `trust_env` says.
        no_proxies = dict.fromkeys(("http://", "https://", "all://"))
        direct = {"http_client": anthropic.DefaultHttpxClient(trust_env=False, mounts=no_proxies)} if is_local else {}
        vars(model)["_client"] = model._client.with_options(max_retries=0, **direct)
    elif "max_retries" in type(model).model_fields:
        model.max_retries = 1 if _is_from(model, "langchain_google_genai") else 0  # Google's counts the first try
    return model


def _invoke(model: BaseChatModel, request: Request, call: Call) -> AIMessage:
    """The raw message. LangChain's own parsing is not used, because it completes JSON that was cut off."""
    if request.first_token:
        try:
            return model.invoke(request.prompt, logprobs=True, top_logprobs=20)
        except TypeError as error:
            raise Fault(Cause.NO_PROBABILITIES, str(error)) from error
    if request.schema is not None:
        try:
            bound: Any = model.with_structured_output({"title": "answer", **request.schema}, include_raw=True)
            raw: AIMessage = bound.invoke(request.prompt)["raw"]
            return raw
        except Exception as error:
            is_refused = Fault.of(error).cause is Cause.REJECTED and re.search("(?i)schema|format|tool", str(error))
            if not (is_refused or isinstance(error, NotImplementedError)):
                raise
            call.options["fallbacks"] = ["no schema"]  # the prompt describes the format too
    return model.invoke(request.prompt)
