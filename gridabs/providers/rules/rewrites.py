"""The steps by which a search makes a rule coarser. None knows of any world, or of what any feature is called."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple, TypeAlias

from gridabs._util.arrays import Numbers

MAX_CYCLE = 8  # values of a feature that may stand for headings
MAX_CENTRES = 24  # on either side of the middle of a range
MAX_SPELT_OUT = 8  # items of a vector that are reflected one by one

_NAME = re.compile(r"(?<!\w)[^\W\d]\w*(?![\w(])")
_ORDERS = ("sorted({0})", "min({0}, {0}[::-1])", "min(rotations({0}))", "min(rotations({0}) + rotations({0}[::-1]))")


class Part(NamedTuple):
    """One item of a rule, which is a tuple of them."""

    text: str
    length: int | None = None  # of a tuple of numbers; None for a number, and 0 for anything else
    span: tuple[int, int] | None = None  # the lowest and highest of its numbers, where that is known


Parts: TypeAlias = tuple[Part, ...]
Substitution: TypeAlias = dict[str, str]


def text_of(parts: Sequence[Part]) -> str:
    """The rule."""
    return ", ".join(part.text for part in parts) or "0"


class Rewrites:
    """Those of rules over `features`, each [n_states] or [n_states, length], and `constants`."""

    def __init__(self, features: Mapping[str, Numbers], constants: Mapping[str, float]) -> None:
        self._constants = {name: int(value) for name, value in constants.items() if value % 1 == 0}
        self.features = {
            name: Part(name, array.shape[1] if array.ndim == 2 else None, (int(array.min()), int(array.max())))
            for name, array in features.items()
        }

    def symmetries(self, parts: Parts) -> Iterator[Parts]:
        """Leave something out, or forget an order or a side. Such steps tend to hold at any size."""
        for part in parts:
            yield _replaced(parts, [part])
        for group in _vector_groups(parts):
            yield from (_replaced(parts, group, *new) for new in _orders_of(group))
            if len(group) > 1:
                yield _replaced(parts, group, Part(f"sorted({' + '.join(part.text for part in group)})", 0))
        numbers = [part for part in parts if part.length is None]
        for group, items in _number_groups(numbers):
            orders = _ORDERS if len(items) > 2 else _ORDERS[:1]
            yield from (_replaced(parts, group, Part(order.format(_tuple(items)), 0)) for order in orders)
        for one, other in combinations(parts, 2):
            if (one.length, one.span) == (other.length, other.span):
                yield _replaced(parts, [one, other], Part(f"sorted(({one.text}, {other.text}))", 0))
        for substitution in self._mirrors(self._used(parts)):
            yield _either_way(parts, substitution)

    def summaries(self, parts: Parts) -> Iterator[Parts]:
        """Reflect off centre, or keep only a sum, a difference or a remainder. Such steps can hold by accident."""
        for feature in self._used(parts):
            yield from (_either_way(parts, {feature.text: image}) for image in self._off_centre(feature))
        for part in parts:
            name = part.text
            if part.length is None and part.span:
                lowest, highest = part.span
                texts = [f"{_operand(name)} % {modulus}" for modulus in range(2, min(highest - lowest + 1, 9))]
                for level in range(lowest, min(highest, lowest + MAX_CENTRES) + 1):
                    bound = self._spelt(level, name)
                    texts += [f"min({name}, {bound})", f"max({name}, {bound})", f"{name} == {bound}"]
            else:
                inner = name.removeprefix("sorted(")[:-1] if name.startswith("sorted(") else name
                texts = [f"sum({inner})", f"min({inner})", f"max({inner})", f"sum({inner}) % 2"]
            yield from (_replaced(parts, [part], Part(text)) for text in texts)
        for one, other in combinations([part for part in parts if part.length is None and part.span], 2):
            assert one.span and other.span
            cycle = self._spelt(max(one.span[1], other.span[1]) + 1, one.text, offsets=(0, 1))
            for sign in "-+":
                joined = f"{one.text} {sign} {_operand(other.text)}"
                around = f"({joined}) % {_operand(cycle)}"
                shorter = f"min({around}, -({joined}) % {_operand(cycle)})"
                texts = [joined, f"abs({joined})", around, shorter, f"({joined}) % 2", f"{one.text} == {other.text}"]
                yield from (_replaced(parts, [one, other], Part(text)) for text in texts)

    def _used(self, parts: Parts) -> list[Part]:
        names = set(_NAME.findall(text_of(parts)))
        return [part for name, part in self.features.items() if name in names]

    def _mirrors(self, features: list[Part]) -> Iterator[Substitution]:
        """Changes of the features that undo themselves: swaps and reflections, alone and together."""
        varied = [part for part in features if part.span and part.span[0] < part.span[1]]
        images = {part.text: self._reflections(part) for part in varied}
        for part in varied:
            yield from ({part.text: image} for image in images[part.text])
        swaps = [(one, other) for one, other in combinations(varied, 2) if one[1:] == other[1:]]
        exchanges = [{one.text: other.text, other.text: one.text} for one, other in swaps]
        exchanges += [{one.text: images[other.text][0], other.text: images[one.text][0]} for one, other in swaps]
        yield from exchanges
        for count in (2, 3, len(varied)):
            for names in combinations(images, count):
                yield from (dict(zip(names, own, strict=True)) for own in product(*(images[name] for name in names)))
        for exchange, name in product(exchanges, images):
            if name not in exchange:
                yield from ({**exchange, name: image} for image in images[name])
        for first, second in combinations(exchanges, 2):
            if not first.keys() & second.keys():
                yield first | second

    def _reflections(self, part: Part) -> list[str]:
        """A feature as seen in a mirror in the middle: of its range, of its cycle, or of its items."""
        assert part.span
        lowest, highest = part.span
        name = part.text
        if part.length is not None:
            items = [self._reflected(f"{name}[{index}]", lowest + highest) for index in range(part.length)]
            return [f"{name}[::-1]", *([_tuple(items)] if 1 < part.length <= MAX_SPELT_OUT else [])]
        images = [self._reflected(name, lowest + highest)]
        if lowest == 0 and highest > 1:
            cycle = _operand(self._spelt(highest + 1, name, offsets=(0, 1)))
            images.append(f"-{name} % {cycle}")
            images += [f"({axis} - {name}) % {cycle}" for axis in range(1, highest if highest < MAX_CYCLE else 0)]
        return images

    def _off_centre(self, part: Part) -> list[str]:
        assert part.span
        lowest, highest = part.span
        reach = min(highest - lowest - 1, MAX_CENTRES) if part.length is None else 0
        return [self._reflected(part.text, lowest + highest + shift) for shift in range(-reach, reach + 1) if shift]

    def _reflected(self, name: str, twice_centre: int) -> str:
        return f"{self._spelt(twice_centre, name)} - {name}" if twice_centre else f"-{name}"

    def _spelt(self, number: int, near: str, offsets: Sequence[int] = (-1, 0, 1)) -> str:
        """`number` in terms of a constant if it can be, so that it follows the size. A like name breaks ties."""
        for offset in offsets if number > 1 else ():
            for factor in (1, 2):
                names = [name for name, value in self._constants.items() if factor * value + offset == number]
                if names:
                    name = max(names, key=lambda name: difflib.SequenceMatcher(a=name, b=near).ratio())
                    return {1: name, 2: f"2 * {name}"}[factor] + {-1: " - 1", 0: "", 1: " + 1"}[offset]
        return str(number)


def _vector_groups(parts: Parts) -> Iterator[Sequence[Part]]:
    """Vectors that may describe the same objects, since they are equally long."""
    vectors = [part for part in parts if part.length]
    for length in dict.fromkeys(part.length for part in vectors):
        alike = [part for part in vectors if part.length == length]
        for count in dict.fromkeys((len(alike), 1, 2)):
            yield from combinations(alike, count)


def _orders_of(group: Sequence[Part]) -> Iterator[list[Part]]:
    """The objects in no order, on a line or on a ring: all of them, or those before or after some place."""
    length = group[0].length or 0

    def sliced(index: str, size: int | None) -> list[Part]:
        return [Part(f"{part.text}[{index}]", size, part.span) for part in group]

    def unordered(vectors: Sequence[Part]) -> Iterator[list[Part]]:
        objects = vectors[0].text if len(vectors) == 1 else f"zip({', '.join(part.text for part in vectors)})"
        orders = _ORDERS if (vectors[0].length or 0) > 2 else _ORDERS[: bool(vectors[0].length)]
        yield from ([Part(order.format(objects), 0)] for order in orders)

    yield from unordered(group)
    for cut in range(1, length):
        place = cut if 2 * cut <= length else cut - length  # from the nearer end, so that it follows the length
        head = sliced("0", None) if cut == 1 else sliced(f":{place}", cut)
        tail = sliced("-1", None) if place == -1 else sliced(f"{place}:", length - cut)
        yield from (head, tail)
        yield from (head + new for new in unordered(tail))
        yield from (new + tail for new in unordered(head))


def _number_groups(numbers: list[Part]) -> Iterator[tuple[list[Part], list[str]]]:
    """Numbers that may describe several like objects, and an item for each object."""
    for span in dict.fromkeys(part.span for part in numbers):
        alike = [part for part in numbers if part.span == span]
        if len(alike) > 2:
            yield alike, [part.text for part in alike]
    for width in (2, 3):
        for first, count in product(range(len(numbers)), range(len(numbers) // width, 1, -1)):
            group = numbers[first : first + width * count]
            if len(group) == width * count:
                side_by_side = [group[width * index : width * (index + 1)] for index in range(count)]
                for objects in (side_by_side, [group[index::count] for index in range(count)]):
                    if len({tuple(part.span for part in own) for own in objects}) == 1:
                        yield group, [_tuple([part.text for part in own]) for own in objects]


def _either_way(parts: Parts, substitution: Substitution) -> Parts:
    """With the parts that `substitution` changes replaced by the lesser of themselves and their image."""

    def image(text: str) -> str:
        if text in substitution:
            return substitution[text]
        return _NAME.sub(lambda found: _operand(substitution.get(found[0], found[0])), text)

    changed = [part for part in parts if image(part.text) != part.text]
    if len(changed) != 1:
        sides = [_tuple([change(part.text) for part in changed]) for change in (str, image)]
        return _replaced(parts, changed, Part(f"min({', '.join(sides)})", 0))
    (part,) = changed
    text = f"abs({part.text})" if image(part.text) == f"-{part.text}" else f"min({part.text}, {image(part.text)})"
    return _replaced(parts, changed, Part(text, None if part.length is None else 0, part.span))


def _replaced(parts: Parts, old: Sequence[Part], *new: Part) -> Parts:
    """With `new` where the first of `old` stood."""
    place = min(map(parts.index, old), default=0)
    return (*parts[:place], *new, *(part for part in parts[place:] if part not in old))


def _tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)})"


def _operand(text: str) -> str:
    """`text`, in brackets unless it binds tightly."""
    outside = text
    while (shorter := re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", outside)) != outside:
        outside = shorter
    return text if re.fullmatch(r"\w*", outside) else f"({text})"
