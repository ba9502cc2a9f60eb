"""Keeping credentials out of what is stored and printed."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

_HIDDEN = "(hidden)"
_USER_INFO = re.compile(r"(?:(?<=://)|(?<=base_url=))[^\s/]*@(?!\])")  # help writes [USER:PASSWORD@]HOST
_SECRET_OPTION = re.compile(
    r"(^|[_-])(password|passwd|secret|api[_-]?key|authorization|(?<!stop.)(?<!eos.|bos.|pad.)token)$", re.IGNORECASE
)


def redact(value: Any, known: Collection[str] = (), key: str = "") -> Any:
    """JSON-able data without the login of any URL, the value of a key such as `api_key`, or `known` secrets."""
    if _SECRET_OPTION.search(key):
        return _HIDDEN
    if isinstance(value, str):
        for secret in known:
            value = value.replace(secret, _HIDDEN)
        text = _USER_INFO.sub("", value)
        if key == "base_url":  # it needs no scheme, so whatever stands before an @ is a login
            return text.rpartition("@")[2].partition("?")[0]
        return text
    if isinstance(value, Mapping):
        return {name: redact(item, known, str(name)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact(item, known, key) for item in value]
    return value


def find_secrets(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """The keys and values in options that `redact` hides for their key."""
    if _SECRET_OPTION.search(key) and value:
        yield key, str(value)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from find_secrets(item, str(name))
