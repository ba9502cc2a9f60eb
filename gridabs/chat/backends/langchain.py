"""Calls to a LangChain chat model that the user made."""

import json
import re
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import SecretStr

from gridabs._util.json_data import Json
from gridabs.chat.backends.ollama import SAMPLING, WHOLE_OPTIONS, Ollama, first_tokens
from gridabs.chat.calls import Backend, Call, Request
from gridabs.errors import InputError

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage

# Only these fields of a model are recorded, since any other may hold a secret.
_RECORDED = (*SAMPLING, "max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning_effort")
_FINISH_KEYS = ("finish_reason", "stop_reason", "done_reason", "stopReason", "status")
_FINISHES = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "tool_use", "tool_calls", "complete", "completed"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "incomplete"), "length"),
}


def backend_for(
    model: object, base_url: str | None, timeout: float, think: bool | str | None, options: Mapping[str, object]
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
    """The backend of any LangChain chat model."""

    server: str | None = None

    def __init__(self, model: "BaseChatModel") -> None:
        self._model = model
        fields = {name: getattr(model, name, None) for name in type(model).model_fields}
        names = [fields.get(key) for key in ("model_name", "model", "model_id")]
        self.name = next((name for name in names if isinstance(name, str)), type(model).__name__)
        self._options: dict[str, Json] = {
            key: fields[key] for key in _RECORDED if isinstance(fields.get(key), int | float | str)
        }
        self.settings: dict[str, Json] = {"class": type(model).__name__, "options": self._options}
        self.secrets = []
        for key, value in fields.items():
            if isinstance(value, SecretStr):
                self.secrets.append(value.get_secret_value())
            elif isinstance(value, str) and re.search("key|token|secret|password", key):
                self.secrets.append(value)

    def prepare(self) -> None:
        """The user's model is ready as it is."""

    def send(self, request: Request, call: Call, abandoned: threading.Event) -> None:
        """Fill in `call` from the whole reply. LangChain offers no way to stop waiting for it."""
        # A cache, or one fixed seed, would make every sample the same.
        seed: dict[str, Json] = {"seed": request.seed} if "seed" in type(self._model).model_fields else {}
        model = self._model.model_copy(update={"cache": False, **seed})
        call.options = self._options | seed
        message = _invoke(model, request)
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


def _invoke(model: "BaseChatModel", request: Request) -> "AIMessage":
    """The raw message. LangChain's own parsing is not used, because it completes JSON that was cut off."""
    if request.first_token:
        return model.invoke(request.prompt, logprobs=True, top_logprobs=20)
    if request.schema is not None:
        try:
            bound: Any = model.with_structured_output({"title": "answer", **request.schema}, include_raw=True)
        except NotImplementedError:
            pass  # the prompt describes the format too
        else:
            raw: AIMessage = bound.invoke(request.prompt)["raw"]
            return raw
    return model.invoke(request.prompt)
