"""Choosing a back end: by the prefix of a model's name, as LangChain does, or by the class of a model."""

import pkgutil
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeAlias

from gridabs._util import checks
from gridabs.chat.backends import ollama
from gridabs.chat.backends.base import HOSTED_CONCURRENCY, Backend, Connection
from gridabs.chat.backends.langchain import VENDORS, Hosted, LangChain, uses_responses_api
from gridabs.chat.backends.openai import LentOpenAI, OpenAI
from gridabs.errors import InputError

Factory: TypeAlias = Callable[[Connection], Any]

# LangChain's prefixes for vendors whose API is OpenAI's, each with its address and the variable that holds its key.
COMPATIBLE = {
    "deepseek": ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "fireworks": ("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "groq": ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "together": ("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "xai": ("https://api.x.ai/v1", "XAI_API_KEY"),
}
# LangChain's other prefixes. Such a name is not meant for Ollama.
_OTHERS = ("azure_ai", "azure_openai", "bedrock", "bedrock_converse", "cohere", "google_vertexai", "mistralai")


def _compatible(prefix: str, connection: Connection) -> Backend:
    url, variable = COMPATIBLE[prefix]
    is_vendor = connection.base_url is None
    if is_vendor:
        connection = replace(connection, base_url=url, api_key_env=connection.api_key_env or variable)
    backend = OpenAI(connection)
    backend.name = f"{prefix}:{connection.model}"
    backend.concurrency = HOSTED_CONCURRENCY if is_vendor else 1
    return backend


_factories: dict[str, Factory] = {
    "ollama": ollama.Ollama,
    "openai": OpenAI,
    **{prefix: partial(_compatible, prefix) for prefix in COMPATIBLE},
    **{prefix: partial(Hosted, prefix) for prefix in VENDORS},
}


def register_backend(prefix: str, factory: Factory) -> None:
    """Have the models named `prefix:NAME` reached in a way of your own, in this process.

    An installed package does the same for every process, with an entry point in the group `gridabs.backends`.

    Args:
        prefix: Letters, digits, `_` and `-`.
        factory: From a `Connection` to a `Backend`, or to a LangChain chat model.
    """
    if not re.fullmatch(r"[\w-]+", checks.instance("prefix", prefix, str)) or not callable(factory):
        raise InputError("a back end needs a prefix of letters and digits, and a function of a Connection")
    _factories[prefix] = factory


def is_prefix(word: str) -> bool:
    """Whether `word` chooses a back end."""
    return word in _factories or word in _installed()


def backend_for(model: object, connection: Connection) -> Backend:
    """The back end of `model`, a name or a LangChain chat model. The `connection` has all but its name."""
    if not isinstance(model, str):
        return _of_object(model, connection)
    prefix, _, name = model.partition(":")
    if not model or model != "".join(model.split()) or model.endswith(":"):
        raise InputError(f"{model!r} is not the name of a model, such as llama3.1:8b or openai:qwen3-32b")
    if name and prefix not in _factories and prefix in _installed():
        _factories[prefix] = pkgutil.resolve_name(_installed()[prefix])
    if name and prefix in _OTHERS and prefix not in _factories:
        raise InputError(f"there is no back end for {prefix}; pass its LangChain model, or use chat.register_backend")
    if not (name and prefix in _factories):
        return ollama.Ollama(replace(connection, model=model))
    made = _factories[prefix](replace(connection, model=name))
    if not isinstance(made, Backend):
        made = _of_object(made, Connection(name, timeout=connection.timeout))
        made.name = model
        made.settings = made.settings | {"chosen": connection.chosen()}
    return made


def _of_object(model: Any, connection: Connection) -> Backend:
    from langchain_core.language_models import BaseChatModel
    from langchain_ollama import ChatOllama

    if isinstance(model, ChatOllama):
        return ollama.lent_by(model, connection)
    if not isinstance(model, BaseChatModel):
        raise InputError(f"model must be a model's name or a LangChain chat model, not a {type(model).__name__}")
    if connection.base_url is not None or connection.api_key_env is not None or connection.chosen():
        raise InputError("base_url, max_tokens, temperature, think and options go with a name; set them on your model")
    backend = LangChain(model)
    is_plain = type(model).__name__ == "ChatOpenAI" and getattr(model, "root_client", None) is not None
    return LentOpenAI(model, connection.timeout, backend) if is_plain and not uses_responses_api(model) else backend


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="gridabs.backends")}
