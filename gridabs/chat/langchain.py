"""Calls to a LangChain chat model that the user made."""

import json
import re
import threading
from collections.abc import Mapping
from typing import Any

from pydantic import SecretStr

from gridabs.chat.calls import Backend, Call, Request
from gridabs.chat.ollama import SAMPLING, WHOLE_OPTIONS, Ollama, first_tokens
from gridabs.errors import InputError

# Only these fields of a model are recorded, since any other may hold a secret.
_RECORDED = (*SAMPLING, "max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning_effort")
_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
_FINISHES = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "tool_use", "tool_calls", "complete", "completed"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "incomplete"), "length"),
}


def backend_for(
    model: object, base_url: str | None, timeout: float, think: bool | str | None, options: Mapping[str, Any]
) -> Backend:
    """A `ChatOllama` lends its settings to our own backend, which guards against that server's faults."""
    from langchain_core.language_models import BaseChatModel
    from langchain_ollama import ChatOllama

    if isinstance(model, ChatOllama):
        for key in ("mirostat", "mirostat_eta", "mirostat_tau", "tfs_z"):
            if getattr(model, key, None) is not None:
                raise InputError(f"gridabs does not send ChatOllama's option {key}; leave it unset")
        own = {key: value for key in (*SAMPLING, *WHOLE_OPTIONS) if (value := getattr(model, key, None)) is not None}
        if own.get("num_predict", 1) < 0:  # no limit
            del own["num_predict"]
        client = {**(model.client_kwargs or {}), **(model.sync_client_kwargs or {})}
        think = model.reasoning if think is None else think
        return Ollama(model.model, base_url or model.base_url, timeout, think, own | dict(options), client)
    if not isinstance(model, BaseChatModel):
        raise InputError(
            f"model must be an Ollama model's name or a LangChain chat model, not a {type(model).__name__}"
        )
    if base_url is not None or think is not None or options:
        raise InputError("base_url, max_tokens, temperature, think and options are for Ollama; set them on your model")
    return LangChain(model)


class LangChain:
    place = ""

    def __init__(self, model: Any) -> None:
        self._model, fields = model, vars(model)
        names = [fields.get(key) for key in ("model_name", "model", "model_id")]
        self.name: str = next((name for name in names if isinstance(name, str)), type(model).__name__)
        options = {key: fields[key] for key in _RECORDED if isinstance(fields.get(key), int | float | str)}
        self.settings: dict[str, Any] = {"class": type(model).__name__, "options": options}
        self.secrets = [
            value.get_secret_value() if isinstance(value, SecretStr) else value
            for key, value in fields.items()
            if isinstance(value, SecretStr) or (isinstance(value, str) and re.search("key|token|secret|password", key))
        ]

    def prepare(self) -> None:
        pass

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        # A cache, or one fixed seed, would make every sample the same.
        seed = {"seed": request.seed} if "seed" in type(self._model).model_fields else {}
        model = self._model.model_copy(update={"cache": False, **seed})
        call.options = self.settings["options"] | seed
        message = _invoke(model, request)
        arguments = [json.dumps(tool["args"]) for tool in message.tool_calls]
        call.reply = arguments[0] if arguments else str(message.text)
        thoughts = [block.get("reasoning", "") for block in message.content_blocks if block["type"] == "reasoning"]
        call.thinking = "\n".join(thoughts)
        news, usage = message.response_metadata, message.usage_metadata or {}
        finish = next((str(news[key]).lower() for key in _FINISH_KEYS if news.get(key)), "stop")
        call.finish, call.digest = _FINISHES.get(finish, finish), news.get("system_fingerprint")
        call.prompt_tokens, call.reply_tokens = usage.get("input_tokens"), usage.get("output_tokens")
        if request.first_token and (positions := (news.get("logprobs") or {}).get("content")):
            call.probabilities = first_tokens(positions[0])


def _invoke(model: Any, request: Request) -> Any:
    """The raw message. LangChain's own parsing is not used, because it completes JSON that was cut off."""
    if request.first_token:
        return model.invoke(request.prompt, logprobs=True, top_logprobs=20)
    if request.schema is not None:
        try:
            bound = model.with_structured_output({"title": "answer", **request.schema}, include_raw=True)
        except NotImplementedError:
            pass  # the prompt describes the format too
        else:
            return bound.invoke(request.prompt)["raw"]
    return model.invoke(request.prompt)
