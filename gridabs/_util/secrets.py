"""Keeping credentials out of what is stored and printed.

Some values are surely credentials, by their name or by their place in a URL. Others only may be, such as those of
`access_token` and `openai_key`. Both are hidden, but the second kind still counts in what results depend on.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

HIDDEN = "(hidden)"

_SURE_NAME = re.compile(
    r"(^|_)(pwd|passphrase|credentials?|authorization|auth|cookie|bearer|jwt|db_pass|(api|access|secret|private)_?keys?"
    r"|[a-z]*(passwords?|passwd|secrets?))(_(key|id|token|value|header))?(_?\d+)?$"
    r"|(^|_)api_?key_(?!env|name|file|path|var)"
)
_DOUBTFUL_NAME = re.compile(r"((^|_)tokens?|_keys?|^(access|auth|api)token|_pass)(_?\d+)?$|^token_[a-z]+$")
_ORDINARY_NAME = re.compile(
    r"(stop|eos|bos|pad)_tokens?$|(representation|sort|cache|group|state)_keys?$|^token_(type|mode|limit|budget|count)$"
)
_RANDOM_TEXT = re.compile(r"(?=.*\d)[\w-]{16,}")  # which tells a plain `key` that is a credential from a rule
_QUERY_NAMES = ("key", "sig", "signature", "code")

# Help writes [USER:PASSWORD@]HOST. A password may hold a slash, but a port is no password.
_LOGIN = re.compile(
    r"(?:(?<=://)|(?<=base_url=))(?:[^\s/:@]*:(?!\d*/)[^\s@]*@[^\s,]*|[^\s/]*|[^\s/:@]*:(?!\d*/)[^\s@]*)@(?!\])"
    r"|^[\w.-]+:[^\s/@]+@(?=[\w.-]+:\d+$)"
)
_QUERY_ITEM = re.compile(r"(?<=[?&#])([\w.-]+)=([^\s&#'\"]+)")
# As in a header, an assignment or JSON. Prose has no quotes, and no hyphen or underscore before its colons.
_NAMED_ITEM = re.compile(
    r"(?<![\w?&#.-])(?=[\w-]{0,60}?(?i:key|pass|pwd|secret|auth|cred|cookie|bearer|jwt))"
    r"""(?P<name>[\w-]{1,60}+)(?P<link>["']\s?[:=]\s?["']|=["']?|:\s?)"""
    r"""(?P<value>(?:Basic |Bearer )?[^\s,;&"'()]+)"""
)
_KEY_BY_SHAPE = re.compile(
    r"\b(?:sk-[\w-]{16,}|hf_\w{20,}|gh[pousr]_\w{20,}|AKIA\w{16}|AIza[\w-]{30,})|(?<=Bearer )\S{8,}"
)
_SHORTEST_IN_TEXT = 4  # a shorter secret would match ordinary words


class Secret(NamedTuple):
    """A value that must not be shown."""

    name: str
    value: str
    is_sure: bool


def redact(value: Any, key: str = "") -> Any:
    """JSON-able data without any secret that it shows to be one. `key` is the name that `value` has."""
    if _is_secret(key, value):
        return HIDDEN
    if isinstance(value, str):
        return _redact_text(value, key)
    if isinstance(value, Mapping):
        return {name: redact(item, str(name)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [value[0], HIDDEN] if _is_header(value) else [redact(item, key) for item in value]
    return value


def hide(data: Any, options: object) -> Any:
    """`data`, redacted, and without the secrets of `options`, however a message has quoted them."""
    values = {secret.value for secret in find_secrets(options) if len(secret.value) >= _SHORTEST_IN_TEXT}
    forms = sorted({form for value in values for form in _quoted_forms(value)}, key=len, reverse=True)
    return redact(_replaced(data, forms) if forms else data)


def find_secrets(value: object, key: str = "") -> Iterator[Secret]:
    """The secrets in JSON-able data. `key` is the name that `value` has."""
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from find_secrets(item, key if _is_secret(key, item) else str(name))
    elif isinstance(value, list | tuple) and _is_header(value):
        yield from find_secrets(value[1], value[0])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from find_secrets(item, key)
    elif _is_secret(key, value):
        if value:
            yield Secret(key, str(value), is_sure=_SURE_NAME.search(_words(key)) is not None)
    elif isinstance(value, str):
        url = f"://{value}" if key == "base_url" and "://" not in value else value
        for login in _LOGIN.findall(url):
            yield Secret("", login[:-1].split(":", 1)[-1], is_sure=True)
        for name, item in _QUERY_ITEM.findall(value):
            if _is_secret_in_query(name, item):
                yield Secret("", item, is_sure=key == "base_url" or _SURE_NAME.search(_words(name)) is not None)
        for named in filter(_is_named_secret, _NAMED_ITEM.finditer(value)):
            yield Secret("", named["value"], is_sure=False)
        for found in _KEY_BY_SHAPE.findall(value):
            yield Secret("", found, is_sure=True)


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    """`accessToken` and `X-Api-Key` as `access_token` and `x_api_key`."""
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]|API)|[\W_]+", "_", name).lower()


def _is_header(value: Any) -> bool:
    """Whether `value` is a pair of a name that is surely a secret's, and text."""
    is_pair = isinstance(value, list | tuple) and len(value) == 2 and all(isinstance(item, str) for item in value)
    return is_pair and value[0].isascii() and " " not in value[0] and _SURE_NAME.search(_words(value[0])) is not None


def _is_named_secret(item: re.Match[str]) -> bool:
    is_prose = item["link"].startswith(":") and item["name"].isalpha() and item["name"].lower() != "authorization"
    return not is_prose and _SURE_NAME.search(_words(item["name"])) is not None


def _is_secret(name: str, value: object) -> bool:
    words = _words(name)
    if _SURE_NAME.search(words):
        return not isinstance(value, bool)
    if words == "key":
        return isinstance(value, str) and _RANDOM_TEXT.fullmatch(value) is not None
    if not _DOUBTFUL_NAME.search(words) or _ORDINARY_NAME.search(words):
        return False
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, str) for item in items)  # a count of tokens is none


def _is_secret_in_query(name: str, value: str) -> bool:
    return name.lower() in _QUERY_NAMES or (_is_secret(name, value) and not (name.endswith("s") and value.isdecimal()))


def _redact_text(text: str, key: str) -> str:
    text = _LOGIN.sub("", text)
    if key == "base_url":  # it needs no scheme, so whatever stands before an @ is a login
        return text.rpartition("@")[2].partition("?")[0]
    text = _QUERY_ITEM.sub(lambda item: f"{item[1]}={HIDDEN}" if _is_secret_in_query(*item.groups()) else item[0], text)
    text = _KEY_BY_SHAPE.sub(HIDDEN, text)
    return _NAMED_ITEM.sub(
        lambda item: item["name"] + item["link"] + HIDDEN if _is_named_secret(item) else item[0], text
    )


def _quoted_forms(secret: str) -> set[str]:
    forms = {secret, unquote(secret), quote(secret, safe="", errors="replace")}
    for _ in range(2):  # an error's text may quote another's
        forms |= {quoted[1:-1] for form in forms for quoted in (repr(form), json.dumps(form))}
    return forms


def _replaced(data: Any, forms: list[str]) -> Any:
    if isinstance(data, str):
        for form in forms:
            data = data.replace(form, HIDDEN)
        return data
    if isinstance(data, Mapping):
        return {name: _replaced(item, forms) for name, item in data.items()}
    if isinstance(data, list | tuple):
        return [_replaced(item, forms) for item in data]
    return data
