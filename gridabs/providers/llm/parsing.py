"""Reading the groups out of free text. Whatever could be read in two ways is declined."""

import re
from collections.abc import Iterator
from itertools import pairwise

from gridabs._util import checks
from gridabs.chat import split_thinking
from gridabs.providers.llm.judging import HEADING, Entry, groups_of, numbers_in, repeats, stands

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
_GROUP_LABEL = re.compile(r"(?i)group|cluster|class|abstract|^(?:[a-z]|[a-z]?\d+|goal|start)(?: state)?$")
_OTHER_DATA = re.compile(
    r"(?i)(?<![a-z])(?:grid|map|layout|matrix|rows?|path|route|neighbou?rs?|adjacency|transitions?|coordinates?|"
    r"positions?|distances|values?|actions?|obstacles|walls|"
    r"blocked|moves|cells?|number|total|count|size)(?![a-z])|^states? ?\d"
)
_LABEL_FIELD = re.compile(
    r"""(?i)[{,]\s*+["']?(?:group|cluster|class|label|id|name|abstract_state)(?:_?(?:id|name|number))?["']?\s*+:"""
    r"""\s*+("[^"]*+"|'[^']*+'|[\w.]++)"""
)
_CODE = re.compile(r"(?m)^[ \t]*(?:def |import |for \w+ in |return |print\()")


def parse_groups(reply: str) -> list[list[int]] | None:
    """Read a grouping from free text. Thinking is ignored, and so are empty groups and the map's marks `X` and `?`.

    Args:
        reply: A model's whole reply.

    Returns:
        The groups that its final answer states, before any repair; None if that is not beyond doubt.

    Examples:
        >>> parse_groups("The clusters are {0, 4}, {1, 2} and {3}.")
        [[0, 4], [1, 2], [3]]
    """
    text = split_thinking(checks.instance("reply", reply, str))[1]
    if len(text) > MAX_CHARACTERS or _CODE.search(text) or is_unfinished(text) or _repeats_a_label(text):
        return None
    text = re.sub(r"```\w*|\*\*|[`$@\r]|\\(?:boxed|left|right|[\[\]() ,])|\\(?=[{}])", "", text)
    entries, prose = _read_lines(_as_lines(text))
    answer = _last_answer(entries, prose)
    groups = groups_of(answer)
    if not groups or any(entry.groups is None for entry in answer):
        return None
    if repeats(groups) and re.search(r"\(\d+, ?\d+\)", text) and all(len(group) == 2 for group in groups):
        return None  # coordinates
    return groups if stands(answer, entries[: -len(answer)], prose) else None


def is_unfinished(text: str) -> bool:
    """Whether a bracket is left open."""
    return any(text.count(opening) > text.count(closing) for opening, closing in ("[]", "{}", "()"))


def _repeats_a_label(text: str) -> bool:
    """Whether two records of one list name the same group, which may mean that their states belong together."""
    for start, end in _nested_brackets(text):
        labels = [label.strip("\"' ").lower() for label in _LABEL_FIELD.findall(text[start:end])]
        if len(set(labels)) < len(labels):
            return True
    return False


def _as_lines(text: str) -> str:
    """Put a table of groups, and groups that end a sentence, in the form of lines."""
    if re.search(
        r"(?im)^\| *+(?:group|cluster|abstract state)[^|\n]{0,9}\| *+(?:ground )?(?:states|members) *+\|", text
    ):
        text = re.sub(r"(?m)^\| *+(?:[A-Za-z]{5,7} )?(\d++|[A-Z]) *+\|([^|\n]*+)\|.*", r"Group \1:\2", text)
    inline = rf"(?m)\b(are|is):? ((?:{_GROUP}, ?){{1,500}}+)({_GROUP} )?(?:and )?({_GROUP})\.?$"
    return re.sub(inline, r"\1:\n\2\3\4", text)


def _read_lines(text: str) -> tuple[list[Entry], list[str]]:
    """The entries, and what is left of each line without its groups and their labels."""
    entries: list[Entry] = []
    prose: list[str] = []
    for piece, nested in _pieces(text):
        if nested is not None:
            keys = re.findall(r"""\b(\w[\w -]{0,60}+)["']?\s*+:\s*+[\[({]\s*+(?![\[({]|["']\D)""", piece)
            notes = re.findall(r"(?:#|//)(.*)", piece)
            entries.append(Entry(len(prose) - 1, "", nested, whole=True, names=(*keys, *notes)))
            continue
        for raw in piece.split("\n"):
            line = re.sub(r"^(?:[-*+#>\u2022]+ +|\d+[.)] +|-{3,}$)*", "", raw.strip())
            heading, found = HEADING.match(line), _LINE.fullmatch(line)
            label = (found["label"] or "").strip() if found else ""
            groups = _line_groups(found, label) if found else None
            comment = (found["comment"] or "") if found else ""
            waiting = entries and entries[-1].groups is None and label.lower() in ("", "states", "members")
            if groups is not None and waiting and len(groups) == 1:
                entries[-1] = entries[-1]._replace(groups=groups)
            elif groups is not None or (heading and re.match(r" ?(?:[:(=-]|$)", line[heading.end() :])):
                entries.append(Entry(len(prose), heading[0] if heading else label, groups, names=(label, comment)))
            prose.append(HEADING.sub("group", line if groups is None else comment))
    return entries, prose


def _pieces(text: str) -> Iterator[tuple[str, list[list[int]] | None]]:
    """The text, cut at each nested answer, which comes with its groups."""
    kept = ""
    done = 0
    for start, end in _nested_brackets(text):
        kept += text[done:start]
        span = text[start:end]
        done = end
        plain = re.sub(r"(?:#|//)[^\n\[\]{}]*(?=\n)", _unless_it_names_states, span)
        outline = re.sub(_RECORD, "@", re.sub(r"\s", "", re.sub(_GROUP, "@", plain)))
        if re.fullmatch(_NESTED, outline) and not _OTHER_DATA.search(_keys_of(outline)):
            yield kept, None
            yield span, [numbers_in(group) for group in re.findall(_GROUP, plain)]
            kept = ""
        else:
            kept += " ".join(span.split())  # on one line, so that its rows do not pass for groups
    yield kept + text[done:], None


def _keys_of(outline: str) -> str:
    return " ".join(re.findall(r"\w++(?=.?:[@\[])", outline))


def _nested_brackets(text: str) -> Iterator[tuple[int, int]]:
    """Where each outermost bracket that holds another starts and ends."""
    depth = 0
    start = 0
    is_nested = False
    for bracket in re.finditer(r"[\[({]|[\])}]", text):
        if bracket[0] in "[({":
            is_nested = depth > 0
            if depth == 0:
                start = bracket.start()
            depth += 1
        elif depth:
            depth -= 1
            if depth == 0 and is_nested:
                yield start, bracket.end()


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
    return [numbers_in(part) for part in parts]


def _last_answer(entries: list[Entry], prose: list[str]) -> list[Entry]:
    """The last nested answer, or the last run of lines. Prose ends a run, unless headings carry it on."""
    answer, labels = entries[-1:], set()
    for later, earlier in pairwise(reversed(entries)):
        labels.add(later.label)
        headed = HEADING.match(earlier.label) and HEADING.match(later.label)
        if earlier.whole or later.whole or (earlier.label and earlier.label in labels):
            break
        if not headed and any(prose[earlier.line + 1 : later.line]):
            break
        answer.append(earlier)
    return answer[::-1]
