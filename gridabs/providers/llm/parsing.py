"""Reading the groups out of free text. Whatever could be read in two ways is declined."""

import re
from collections.abc import Iterator
from itertools import chain, filterfalse, pairwise
from typing import NamedTuple

from gridabs import checks
from gridabs.chat import split_thinking

MAX_CHARACTERS = 200_000

# A group: state numbers, among which the map's marks for walls may have strayed.
_ID = r"""["']?(?:-?[0-9]{1,9}|[Xx?]|None|null)["']?(?!\w|\.\d)"""
_BARE = rf"{_ID}(?:(?:\s*+,\s*+(?:and )?| and ){_ID})*+"
_GROUP = rf"[\[({{]\s*+(?:{_BARE}\s*+,?\s*+)?[\])}}]"

# A nested answer, once its groups are reduced to @ and its spaces removed: a list or mapping of groups or of records.
_KEY = r"""["']?[\w-]++["']?:"""
_FIELD = rf"""{_KEY}(?:"[^"@]*+"|'[^'@]*+'|[\w.]++)"""
_RECORD = rf"""\{{(?:{_FIELD},)*+["']?(?:states|members)["']?:@(?:,{_FIELD})*+\}}"""
_LIST = rf"[\[({{](?:(?:{_KEY})?@,?)++[\])}}]"
_NESTED = rf"{_LIST}|\{{(?:{_FIELD},)*+{_KEY}{_LIST}(?:,{_FIELD})*+\}}|\{{{_LIST}\}}"

# A line of an answer: a label, one or more groups, a comment.
_LINE = re.compile(
    rf"(?:(?P<label>[^:=\[{{]{{1,80}})[:=]\s*+)?(?:[Ss]tates?:? )?"
    rf"(?:(?P<groups>{_GROUP}(?:[ ,;|-]*+{_GROUP})*+),?|(?P<bare>{_BARE}(?: ?; ?{_BARE})*+))[;.]?"
    r"(?P<comment>\s*+(?:\(|#|//|[-:\u2013\u2014] )\s*+[A-Za-z].*)?"
)
_HEADING = re.compile(r"(?i:group|cluster|class|abstract state)[ _]?(?:\d+|[A-Z])\b")
_GROUP_LABEL = re.compile(r"(?i)group|cluster|class|abstract|^(?:[a-z]|[a-z]?\d+|goal|start)(?: state)?$")
_OTHER_DATA = re.compile(
    r"(?i)(?<![a-z])(?:grid|map|layout|matrix|rows?|path|route|neighbou?rs?|adjacency|transitions?|coordinates?|"
    r"positions?|distances|values?|actions?|obstacles|walls|number|total|count|size)(?![a-z])|^states? ?\d"
)
_MAP_ROW = re.compile(r"[\dX?]++(?: ++[\dX?]++){2,}+")
_CODE = re.compile(r"(?m)^[ \t]*(?:def |import |for \w+ in |return |print\()")
_FINAL = re.compile(r"(?i)\b(?:final|answer|therefore|thus|revised|corrected)")
_TENTATIVE = re.compile(
    r"(?i)\b(?:example|instance|e\.g|such as|format|alternative|another|option|coarser|finer|if|not|wrong|incorrect)"
)
_UNLISTED = re.compile(r"(?i)\b(?:the rest|remaining|all other|the others|everything else|etc)\b")
_RETRACTION = re.compile(
    r"(?i)\b(?:wrong|incorrect|not (?:right|correct|valid)|mistake|wait|oops|actually|correction|merge|combine|swap)\b"
)
_AMENDMENT = re.compile(r"(?i)\b(?:instead|should|however|but|except|merg|combin|split|moved?\b|separat|also|add)")


class _Entry(NamedTuple):
    """A line that states groups, or a heading such as `Cluster 2` that should."""

    line: int
    label: str
    groups: list[list[int]] | None
    whole: bool = False  # a nested answer, complete in itself


def parse_groups(reply: str) -> list[list[int]] | None:
    """The groups that the final answer in `reply` states, before any repair; None if that is not beyond doubt.

    Thinking is ignored, and so are empty groups and the map's marks `X` and `?`.
    """
    text = split_thinking(checks.instance("reply", reply, str))[1]
    if len(text) > MAX_CHARACTERS or _CODE.search(text) or is_unfinished(text):
        return None
    text = re.sub(r"```\w*|\*\*|[`$@\r]|\\(?:boxed|left|right|[\[\]() ,])|\\(?=[{}])", "", text)
    entries, prose = _read_lines(text)
    answer = _last_answer(entries, prose)
    if not answer or any(entry.groups is None for entry in answer) or not (groups := _groups(answer)):
        return None
    if _repeats(groups) and re.search(r"\(\d+, ?\d+\)", text) and all(len(group) == 2 for group in groups):
        return None  # coordinates
    if _repeats(groups) and re.search(r"""(?m)(?:^|[{,])\s*+["']?\d++["']?:""", text):
        return None  # each state's neighbours
    sound = answer[0].whole or _are_one_answer(answer)
    return groups if sound and _is_last_word(answer, entries[: -len(answer)], prose) else None


def is_unfinished(text: str) -> bool:
    """Whether a bracket is left open."""
    return any(text.count(opening) > text.count(closing) for opening, closing in ("[]", "{}", "()"))


def _read_lines(text: str) -> tuple[list[_Entry], list[str]]:
    """The entries, and what is left of each line without its groups and their labels."""
    entries: list[_Entry] = []
    prose: list[str] = []
    for piece, nested in _pieces(text):
        if nested is not None:
            entries.append(_Entry(len(prose) - 1, "", nested, whole=True))
            continue
        for raw in piece.split("\n"):
            line = re.sub(r"^(?:[-*+#>\u2022]+ +|\d+[.)] +|-{3,}$)*", "", raw.strip())
            heading, found = _HEADING.match(line), _LINE.fullmatch(line)
            label = (found["label"] or "").strip() if found else ""
            groups = _line_groups(found, label) if found else None
            waiting = entries and entries[-1].groups is None and label.lower() in ("", "states", "members")
            if groups is not None and waiting and len(groups) == 1:
                entries[-1] = entries[-1]._replace(groups=groups)
            elif groups is not None or (heading and re.match(r" ?(?:[:(=-]|$)", line[heading.end() :])):
                entries.append(_Entry(len(prose), heading[0] if heading else label, groups))
            prose.append(_HEADING.sub("group", (found["comment"] or "") if found and groups is not None else line))
    return entries, prose


def _pieces(text: str) -> Iterator[tuple[str, list[list[int]] | None]]:
    """The text, cut at each nested answer, which comes with its groups."""
    depth = deepest = start = done = 0
    kept = ""
    for bracket in re.finditer(r"[\[({]|[\])}]", text):
        if bracket[0] in "[({":
            start, deepest = (start, max(deepest, depth + 1)) if depth else (bracket.start(), 1)
            depth += 1
        elif depth and (depth := depth - 1) == 0 and deepest > 1:
            kept, span, done = kept + text[done:start], text[start : bracket.end()], bracket.end()
            plain = re.sub(r"(?:#|//)[^\n\[\]{}]*(?=\n)", _unless_it_names_states, span)
            outline = re.sub(_RECORD, "@", re.sub(r"\s", "", re.sub(_GROUP, "@", plain)))
            if re.fullmatch(_NESTED, outline) and not _OTHER_DATA.search(
                " ".join(re.findall(r"\w++(?=.?:[@\[])", outline))
            ):
                yield kept, None
                yield span, [_numbers(group) for group in re.findall(_GROUP, plain)]
                kept = ""
            else:
                kept += " ".join(span.split())  # on one line, so that its rows do not pass for groups
    yield kept + text[done:], None


def _unless_it_names_states(comment: re.Match[str]) -> str:
    """Drop a comment in a list, if its only numbers are labels or distances."""
    rest = re.sub(
        r"(?i)(?:group|cluster|distance|level|row|column)(?: of| =|:)? ?\d+|\d+ (?:step|move)", "", comment[0]
    )
    return comment[0] if re.search(r"\d", rest) else ""


def _line_groups(found: re.Match[str], label: str) -> list[list[int]] | None:
    parts = found["bare"].split(";") if found["bare"] else re.findall(_GROUP, found["groups"])
    if label and (len(parts) > 1 or _OTHER_DATA.search(label)):
        return None
    if found["bare"] and label and not (_GROUP_LABEL.search(label) or label.lower() in ("states", "members")):
        return None
    if (
        found["bare"]
        and not label
        and (re.search("(?i)state", found[0][:5]) or (found["comment"] and "," not in parts[0]))
    ):
        return None  # a remark on some states
    return [_numbers(part) for part in parts]


def _last_answer(entries: list[_Entry], prose: list[str]) -> list[_Entry]:
    """The last nested answer, or the last run of lines. Prose ends a run, unless headings carry it on."""
    answer, labels = entries[-1:], set()
    for later, earlier in pairwise(reversed(entries)):
        labels.add(later.label)
        headed = _HEADING.match(earlier.label) and _HEADING.match(later.label)
        if earlier.whole or later.whole or (earlier.label and earlier.label in labels):
            break
        if not headed and any(prose[earlier.line + 1 : later.line]):
            break
        answer.append(earlier)
    return answer[::-1]


def _are_one_answer(lines: list[_Entry]) -> bool:
    """Whether a run of lines is a grouping, and not a table, a legend or two drafts run together."""
    groups, labels = _groups(lines), [line.label for line in lines]
    mixed = any(labels) and not all(labels)
    table = all(map(str.isdigit, labels)) and all(len(group) == 1 for group in groups)
    legend = all(re.match("(?i)start|goal", label) for label in labels)
    drafts = _repeats(groups) and lines[-1].line - lines[0].line >= len(lines)
    return len(groups) > 1 and not (mixed or table or legend or drafts)


def _is_last_word(answer: list[_Entry], earlier: list[_Entry], prose: list[str]) -> bool:
    """Whether the text around an answer leaves it standing, and complete."""
    groups, first, whole = _groups(answer), answer[0].line, answer[0].whole
    before, after = prose[: first + whole], prose[first + whole :]
    *_, title, lead = "", "", *filter(None, before[earlier[-1].line + 1 if earlier else 0 :])
    lead = lead.rpartition(". ")[2]
    final = _FINAL.search(lead) or (title.endswith(":") and _FINAL.search(title))
    rivals = [_groups([entry]) for entry in earlier if entry.whole] + [_groups([e for e in earlier if not e.whole])]
    contested = any(rival and set(map(frozenset, rival)) != set(map(frozenset, groups)) for rival in rivals)
    if (contested and not final) or _TENTATIVE.search(lead) or _UNLISTED.search(lead):
        return False
    if _OTHER_DATA.search(lead) and not re.search(r"(?i)group|cluster|abstract|partition", lead):
        return False
    if whole and earlier and earlier[-1].groups is None and earlier[-1].line >= first - 1:
        return False  # the parts of one cluster, under its heading
    named = _numbers(" ".join(after))
    if not whole:  # lines may be all that we could read of a longer answer, so no other state may come up at all
        named += [*_numbers(" ".join(filterfalse(_MAP_ROW.fullmatch, before))), *chain(*_groups(earlier))]
    return set(named) <= set(chain(*groups)) and not any(_disputes(line, groups) for line in after)


def _disputes(line: str, groups: list[list[int]]) -> bool:
    """Whether a remark takes the answer back, amends it, or lists states from different groups together."""
    if _RETRACTION.search(line) or _UNLISTED.search(line) or (_AMENDMENT.search(line) and re.search(r"\d", line)):
        return True
    lists = [
        set(_numbers(found)) for found in re.findall(r"\d++(?:(?:,| and| with| &|, and| ) ?(?:state )?\d++)++", line)
    ]
    return any(not any(states.issubset(group) for group in groups) for states in lists)


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?<![\w.])-?[0-9]{1,9}(?![0-9]|x[0-9])", text)]


def _groups(entries: list[_Entry]) -> list[list[int]]:
    return [group for entry in entries for group in entry.groups or () if group]


def _repeats(groups: list[list[int]]) -> bool:
    return len(set(chain(*groups))) < sum(map(len, groups))
