"""PDDL text as nested lists of words, and back."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from gridabs.errors import InputError, LimitError

MAX_DEPTH = 200

# A variable and a type's dash need no blank around them.
_TOKEN = re.compile(r"[()]|-(?=[a-z])|\??[^\s()?]+|\?")


class Block(list["Form"]):
    """What stands between a pair of brackets.

    Attributes:
        place: Where it opens, such as `line 3 of the domain`.
    """

    def __init__(self, forms: Iterable["Form"] = (), place: str = "the problem") -> None:
        super().__init__(forms)
        self.place = place

    @property
    def head(self) -> str | None:
        """Its first word, if it starts with one."""
        return self[0] if self and isinstance(self[0], str) else None

    def like(self, *forms: "Form") -> "Block":
        """A block of `forms` in the same place."""
        return Block(forms, self.place)

    def error(self, problem: str) -> InputError:
        """The error for a `problem` here."""
        return InputError(f"{self.place}: {problem}")

    def block(self, form: "Form") -> "Block":
        """Return `form`, one of its own, if it is a block."""
        if isinstance(form, str):
            raise self.error(f"expected something in brackets, not {form}")
        return form

    def arguments(self, count: int) -> list["Block"]:
        """The `count` blocks that must follow its head."""
        if len(self) != count + 1:
            raise self.error(f"{self.head} takes {count} in brackets after it, not {len(self) - 1}")
        return [self.block(form) for form in self[1:]]


Form: TypeAlias = str | Block


def parse(text: str, kind: str) -> Block:
    """All the forms of a file of this `kind`, in lower case."""
    stack = [Block(place=f"the {kind}")]
    for number, line in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff").lower()), 1):
        place = f"line {number} of the {kind}"
        for token in _TOKEN.findall(line.partition(";")[0]):
            if token == "(":
                stack.append(Block(place=place))
                stack[-2].append(stack[-1])
                if len(stack) > MAX_DEPTH:
                    raise LimitError(f"{place}: brackets are nested more than {MAX_DEPTH} deep, which is the limit")
            elif token == ")":
                stack.pop()
                if not stack:
                    raise InputError(f"{place}: a bracket is closed that was never opened")
            elif token.startswith(":") and len(stack) > 3 and not stack[-1]:
                raise stack[2].error(f"a bracket of this section is still open at ({token}, in line {number}")
            elif token.isascii() and token.isprintable() and not token.startswith("@"):  # as our own names do
                stack[-1].append(token)
            else:
                raise InputError(f"{place}: {token[:40]!r} has a character that PDDL does not allow")
    # Several of PDDLGym's domains lack their very last bracket. With every section closed, nothing is in doubt.
    if len(stack) > 2:
        raise stack[-1].error("a bracket is opened that is never closed")
    return stack[0]


def text_of(form: Form) -> str:
    """`form` as PDDL."""
    return form if isinstance(form, str) else f"({' '.join(map(text_of, form))})"


def blocks_in(block: Block) -> Iterator[Block]:
    """`block` and all that it holds, in reading order."""
    waiting = [block]
    while waiting:
        block = waiting.pop()
        yield block
        waiting += [form for form in reversed(block) if isinstance(form, Block)]


def substituted(block: Block, words: Mapping[str, str]) -> Block:
    """A copy with some `words` replaced, except where a quantifier takes one for a variable of its own."""
    if block.head in ("forall", "exists") and len(block) > 1:
        words = {word: other for word, other in words.items() if word not in block.block(block[1])}
    return block.like(*(words.get(form, form) if isinstance(form, str) else substituted(form, words) for form in block))


def typed_names(block: Block, start: int = 0) -> list[tuple[str, Form]]:
    """Each name with its type, from a list such as `a b - block c`."""
    found: list[tuple[str, Form]] = []
    names: list[str] = []
    forms = iter(block[start:])
    for form in forms:
        if isinstance(form, Block):
            raise block.error(f"expected a name, not {text_of(form)[:40]}")
        if form != "-":
            names.append(form)
        elif (kind := next(forms, None)) is None:
            raise block.error("a type must follow the -")
        else:
            found += [(name, kind) for name in names]
            names = []
    return found + [(name, "object") for name in names]
