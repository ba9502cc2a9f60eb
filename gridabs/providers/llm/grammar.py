"""A part of the rule language as a regular expression, in which every text is a valid rule of one model."""

from keyword import iskeyword

from gridabs.mdp import MDP
from gridabs.wording import no_features

MAX_PARTS = 6
FEW_NAMES = 12  # with more, a server would take too long over the whole grammar, so a rule only lists and sorts them
MAX_ROTATED = 48  # items, past which their rotations would take too many steps


def rule_pattern(mdp: MDP) -> str:
    """Numbers and tuples have patterns of their own, so shapes always fit. Nothing can overflow or divide by zero."""
    lengths = {name: array.shape[1:] for name, array in mdp.features.items() if _is_plain(name)}
    if not lengths:
        raise no_features(mdp)
    numbers = [name for name, shape in lengths.items() if not shape]
    vectors = [name for name, shape in lengths.items() if shape]
    if len(lengths) > FEW_NAMES:
        parts = [*lengths, *(rf"sorted\({name}\)" for name in vectors)]
        return f"^{_list(_either(*parts), len(lengths))}$"

    constants = [
        name for name, value in mdp.constants.items() if _is_plain(name) and not value % 1 and abs(value) < 2**31
    ]
    items = [rf"{_either(*vectors)}\[(0|-1)\]", rf"sum\({_either(*vectors)}\)"] if vectors else []
    term = _either(*numbers, *items, *constants[:FEW_NAMES], "[0-9]")
    total = f"{term}( [-+] {term}){{0,2}}"
    parts = [
        total,
        rf"abs\({total}\)",
        rf"\({total}\) (%|//) [2-9]",
        rf"(min|max)\({_list(total, 3, least=2)}\)",
        rf"sorted\(\({_list(total, 4, least=2)}\)\)",
        rf"min\(\({_list(total, 2, least=2)}\), \({_list(total, 2, least=2)}\)\)",
    ]
    if vectors:
        vector = rf"{_either(*vectors)}(\[1:\]|\[:-1\]|\[::-1\])?"
        parts += [vector, rf"sorted\({vector}( \+ {vector})?\)", rf"sorted\(zip\({_list(vector, 3, least=2)}\)\)"]
    for name in vectors:
        if lengths[name][0] <= MAX_ROTATED:
            parts += [
                rf"min\({name}, {name}\[::-1\]\)",
                rf"min\(rotations\({name}\)( \+ rotations\({name}\[::-1\]\))?\)",
            ]
    return f"^{_list(_either(*parts), MAX_PARTS)}$"


def _is_plain(name: str) -> bool:
    return name.isascii() and not iskeyword(name)


def _either(*patterns: str) -> str:
    return f"({'|'.join(patterns)})"


def _list(item: str, most: int, least: int = 1) -> str:
    return item if most == 1 else f"{item}(, {item}){{{least - 1},{most - 1}}}"
