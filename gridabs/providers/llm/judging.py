"""Whether the words around what looks like an answer leave it standing as the model's grouping."""

import re
from itertools import chain, filterfalse
from typing import NamedTuple

HEADING = re.compile(r"(?i:group|cluster|class|abstract state)[ _]?(?:\d+|[A-Z])\b")
_MAP_ROW = re.compile(r"[\dX?]++(?: ++[\dX?]++){2,}+")

# What the words around an answer say of it.
# An answer is announced in these words alone. A list of allowed words errs towards declining.
_ANNOUNCING = re.compile(
    r"a|abstract\w*|an|answer|are|as|be|below|by|can|categori[sz]e\w*|class\w*|cluster\w*|corrected|could|divided|"
    r"equivalen\w+|"
    r"explanation|final\w*|follow\w*|for|format\w*|get|go|group\w*|have|here|i|in|into|is|it|json|like|lists?|looks?|my|of|"
    r"one|other|our|output|partition\w*|possible|proposed|python|refined|requested|result\w*|revised|s|simplified|so|"
    r"solution|states?|sure|symmetr\w+|the|them|therefore|these|this|thus|to|two|three|four|five|six|we|will|words|you"
)
_BASIS = re.compile(
    r"(?i)\b(?:based on|according to|(?:for|of|in) (?:the|this) (?:given |provided )?(?:grid|map|world)).*"
)
_FINAL = re.compile(r"(?i)\b(?:final|revised|corrected)")
_TENTATIVE = re.compile(
    r"(?i)\b(?:example|instance|e\.g|such as|alternative|another|option|coarser|finer|if|not|n't|wrong|incorrect|guess|"
    r"naive|previous|earlier|initial|attempt|comparison|ignor|alone|only|replac|like\s*$)"
)
_APART = re.compile(
    r"(?i)\b(?:singleton|ungrouped|not\b|non|differ|unique|individual|alone|separate|distinct|own|each|themselves|isolated|unmerged|"
    r"unpaired|leftover|rest|remaining|others?|all states|(?:groups|clusters|classes) \w+ ?(?:-|to|and|,))"
)
_UNLISTED = re.compile(
    r"(?i)\b(?:the rest|remaining|(?:all|every|any|the) other|everything else|etc|and so on)|\.\.\.|\u2026"
)
_RETRACTION = re.compile(
    r"(?i)\b(?:wrong|incorrect|not (?:right|correct|valid)|mistake|wait|oops|actually|correction|merge|combine|swap|"
    r"fails?|hmm|reconsider|second thought|split|no two|cannot|can't|clarify)\b"
)
_CHANGE = (
    r"\b(?:instead|should|must|could|needs?|however|but|except|exclud|minus|merg|combin|moved?\b|remov|separat|"
    r"left out|also|too\b|add|belong|join|goes|own\b)"
)
_STATE = r"(?:\d|\b(?:state|cell|group|cluster)\b)"
_AMENDMENT = re.compile(
    rf"(?i){_CHANGE}[^.]{{0,120}}{_STATE}|\d[^.\d]{{0,120}}{_CHANGE}|"
    r"^\W*+(?:and|plus|with|or|except|is|isn|was)\b|^ ?\?"
)


class Entry(NamedTuple):
    """A line that states groups, or a heading such as `Cluster 2` that should."""

    line: int
    label: str
    groups: list[list[int]] | None
    whole: bool = False  # a nested answer, complete in itself
    names: tuple[str, ...] = ()  # the keys and comments in it, or a line's whole label and its comment


def stands(answer: list[Entry], earlier: list[Entry], prose: list[str]) -> bool:
    """`earlier` are the entries before `answer`, and `prose` what is left of each line of the reply."""
    return (
        (answer[0].whole or _are_one_answer(answer)) and _labels_fit(answer) and _is_last_word(answer, earlier, prose)
    )


def _are_one_answer(lines: list[Entry]) -> bool:
    """Whether a run of lines is a grouping, and not a table, a legend or two drafts run together."""
    groups = groups_of(lines)
    labels = [line.label for line in lines]
    mixed = any(labels) and not all(labels)
    # Lone numbers may as well be a table of labels, or the members of one group.
    table = all(label.isdigit() or not label for label in labels) and all(len(group) == 1 for group in groups)
    legend = all(re.match("(?i)start|goal", label) for label in labels)
    drafts = repeats(groups) and lines[-1].line - lines[0].line >= len(lines)
    return len(groups) > 1 and not (mixed or table or legend or drafts)


def _labels_fit(answer: list[Entry]) -> bool:
    """Whether labels, keys and comments leave each list a group, and not leftovers, neighbours or a legend."""
    groups = groups_of(answer)
    named = [entry for entry in answer if max(map(len, entry.groups or ()), default=0) > 1]
    if any(_APART.search(name) for entry in named for name in entry.names):
        return False
    keys = [int(name) for entry in answer for name in entry.names if re.fullmatch("[0-9]{1,9}", name)]
    if keys and not _count_groups(keys, groups):
        return False
    return not (repeats(groups) and len({bool(HEADING.match(entry.label)) for entry in answer}) > 1)


def _count_groups(keys: list[int], groups: list[list[int]]) -> bool:
    """Whether numbers as keys count the groups. Otherwise they are states, each with its label or its neighbours."""
    first = min(keys[0], 1)
    named = list(chain(*groups))
    if keys != list(range(first, first + len(groups))) or len(set(named)) < 0.9 * len(named):
        return False
    links = {(key, state) for key, group in zip(keys, groups, strict=True) for state in group if state in keys}
    return not any(a != b for a, b in links) or any((b, a) not in links for a, b in links)


def _is_last_word(answer: list[Entry], earlier: list[Entry], prose: list[str]) -> bool:
    """Whether the text around an answer leaves it standing, and complete."""
    groups = groups_of(answer)
    first = answer[0].line
    whole = answer[0].whole
    cut = first + 1 if whole else first  # a nested answer stands after the prose of its line
    before = prose[:cut]
    after = prose[cut:]
    since_earlier = before[earlier[-1].line + 1 :] if earlier else before
    title, lead = ["", "", *filter(None, since_earlier)][-2:]
    lead = lead.rpartition(". ")[2]
    rivals = [groups_of([entry]) for entry in earlier if entry.whole] + [groups_of([e for e in earlier if not e.whole])]
    contested = any(rival and set(map(frozenset, rival)) != set(map(frozenset, groups)) for rival in rivals)
    final = _FINAL.search(lead) or (title.endswith(":") and _FINAL.search(title))
    if (contested and not final) or not (_announces(lead) or (any(rivals) and not contested)):
        return False
    if whole and earlier and earlier[-1].groups is None and earlier[-1].line >= first - 1:
        return False  # the parts of one cluster, under its heading
    named = numbers_in(re.sub(r"\d++ (?:groups|clusters|(?:abstract )?states)", "", " ".join(after)))
    if not whole:  # lines may be all that we could read of a longer answer, so no other state may come up at all
        named += [*numbers_in(" ".join(filterfalse(_MAP_ROW.fullmatch, before))), *chain(*groups_of(earlier))]
    return set(named) <= set(chain(*groups)) and not any(_disputes(line, groups) for line in after)


def _announces(lead: str) -> bool:
    """Whether the words just before an answer, if there are any, plainly announce the grouping and nothing else."""
    if _TENTATIVE.search(lead) or _UNLISTED.search(lead) or "[" in lead:
        return False
    clause = _BASIS.sub("", lead.rpartition(", ")[2])
    return all(map(_ANNOUNCING.fullmatch, re.findall("[a-z]+", clause.lower())))


def _disputes(line: str, groups: list[list[int]]) -> bool:
    """Whether a remark takes the answer back, amends it, or lists states from different groups together."""
    if _RETRACTION.search(line) or _UNLISTED.search(line) or _AMENDMENT.search(line):
        return True
    lists = [
        set(numbers_in(found)) for found in re.findall(r"\d++(?:(?:,| and| with| &|, and| ) ?(?:state )?\d++)++", line)
    ]
    return any(not any(states.issubset(group) for group in groups) for states in lists)


def numbers_in(text: str) -> list[int]:
    """The whole numbers that could be states."""
    return [int(number) for number in re.findall(r"(?<![\w.])-?[0-9]{1,9}(?![0-9]|x[0-9])", text)]


def groups_of(entries: list[Entry]) -> list[list[int]]:
    """All their groups but the empty ones."""
    return [group for entry in entries for group in entry.groups or () if group]


def repeats(groups: list[list[int]]) -> bool:
    """Whether a state is named twice."""
    return len(set(chain(*groups))) < sum(map(len, groups))
