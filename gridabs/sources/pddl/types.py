"""The types of a domain, and the objects of each."""

from collections import defaultdict

from gridabs._util import checks
from gridabs.sources.pddl.syntax import Block, Form, text_of, typed_names


class Types:
    """A type may have several parents, and be declared several times or only as a parent.

    Attributes:
        parents: Those of each type but `object`.
        objects: The type of each object and constant.
    """

    def __init__(self) -> None:
        self.parents: defaultdict[str, set[str]] = defaultdict(lambda: {"object"})
        self.objects: dict[str, str] = {}

    def declare_types(self, section: Block) -> None:
        """Take in a section `:types`."""
        for name, parent in typed_names(section, 1):
            if isinstance(parent, Block):
                raise section.error(f"the parent of {name} must be one type, not {text_of(parent)[:40]}")
            for child, above in ((parent, "object"), (name, parent)):
                if child != "object":
                    self.parents[child].add(above)

    def declare_objects(self, section: Block) -> None:
        """Take in a section `:constants` or `:objects`."""
        for name, written in typed_names(section, 1):
            kind = self._known(text_of(written), section)
            if self.objects.setdefault(name, kind) != kind:
                raise section.error(f"{name} is declared as {self.objects[name]}, and again as {kind}")

    def variables(self, block: Block, start: int = 0) -> dict[str, str]:
        """The type of each variable that `block` lists. An `either` becomes a new type, above those that it names."""
        kinds = {}
        for name, kind in typed_names(block, start):
            if not name.startswith("?") or name in kinds:
                raise block.error(f"{name} must be a new variable, starting with ?")
            kinds[name] = self._union(kind) if isinstance(kind, Block) else self._known(kind, block)
        return kinds

    def members(self, kind: str) -> list[str]:
        """The objects of a type, and of those below it."""
        below = {kind}
        while more := {child for child, parents in self.parents.items() if parents & below} - below:
            below |= more
        return [name for name, own in self.objects.items() if own in below]

    def _union(self, either: Block) -> str:
        if either.head != "either":
            raise either.error(f"expected a type, not {text_of(either)[:40]}")
        kinds = [self._known(text_of(kind), either) for kind in either[1:]]
        if "object" in kinds:
            return "object"
        union = "|".join(["either", *kinds])
        self.parents[union].add("object")
        for kind in kinds:
            self.parents[kind].add(union)
        return union

    def _known(self, kind: str, where: Block) -> str:
        if kind != "object" and kind not in self.parents:
            raise where.error(f"unknown type {kind[:40]!r}; {checks.suggestion(kind, ['object', *self.parents])}")
        return kind


def typed_list(kinds: dict[str, str]) -> list[Form]:
    """Names with their types, as PDDL lists them."""
    return [word for name, kind in kinds.items() for word in (name, "-", kind)]
