"""Small pieces of wording."""

from collections.abc import Iterable


def and_list(items: Iterable[object]) -> str:
    """`a, b and c`."""
    *others, last = map(str, items)
    if not others:
        return last
    return f"{', '.join(others)} and {last}"


def printable(text: str) -> str:
    """`text` with NULs and halves of surrogate pairs, which files and databases refuse, written as escapes."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")
