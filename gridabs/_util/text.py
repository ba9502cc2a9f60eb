"""Small pieces of wording."""

import re
from collections.abc import Iterable

_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]|\r(?!\n)")


def and_list(items: Iterable[object]) -> str:
    """`a, b and c`."""
    *others, last = map(str, items)
    if not others:
        return last
    return f"{', '.join(others)} and {last}"


def share_text(value: float) -> str:
    """Two decimals, but never 1.00 for less than all."""
    text = f"{min(value, 0.99) if value < 1 else value:.2f}"
    return "0.00" if text == "-0.00" else text


def printable(text: str) -> str:
    """`text` with escapes for all that terminals obey, or that files, databases or XML refuse. Lines and tabs stay."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
