"""Reading a rule's text, and refusing all that is not on the language's short list."""

import ast
import warnings

from gridabs._util import checks
from gridabs._util.text import printable
from gridabs.errors import RuleError

MAX_CHARACTERS = 20_000
MAX_DEPTH = 100
MAX_INTEGER = 2**63 - 1

FUNCTIONS = ("abs", "min", "max", "sum", "sorted", "zip", "rotations")

_NODES = (ast.Tuple, ast.Name, ast.BoolOp, ast.IfExp, ast.Subscript, ast.Slice)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod)
_HINTS: dict[type, str] = {
    ast.Attribute: "a rule has no attributes",
    ast.List: "write a tuple, with ( ), in place of a list",
    ast.Div: "divide with //",
    ast.Pow: "there are no powers, so multiply",
    ast.Starred: "nothing can be unpacked with *",
    **dict.fromkeys((ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp), "a rule has no loops"),
}


def parse(text: str) -> ast.expr:
    """The tree of `text`, which has no blanks around it."""
    if len(text) > MAX_CHARACTERS:
        raise RuleError(f"a rule may have {MAX_CHARACTERS:,} characters, not {len(text):,}")
    if not text:
        raise RuleError("the rule is empty; write an expression such as sorted((row, column))")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval").body
    except SyntaxError as error:
        place = min(max((error.offset or 1) - 1, 0), len(text) - 1)
        raise _error(text, place, text[place:], error.msg[:100]) from None
    except (RecursionError, MemoryError):
        raise _error(text, 0, text, f"it is nested more than {MAX_DEPTH} deep") from None
    except ValueError:
        raise _error(text, 0, text, "it holds a character that is no text") from None
    _check(text, tree, depth=0)
    return tree


def error_at(text: str, node: ast.AST, problem: str) -> RuleError:
    """The error for a `problem` with a `node` of the rule `text`."""
    encoded = text.encode()  # offsets count bytes
    part = encoded[getattr(node, "col_offset", 0) : getattr(node, "end_col_offset", None)].decode()
    return _error(text, len(encoded[: getattr(node, "col_offset", 0)].decode()), part, problem)


def _error(text: str, place: int, part: str, problem: str) -> RuleError:
    def cut(words: str, most: int) -> str:
        return printable(words if len(words) <= most else f"{words[:most]}...")

    error = RuleError(
        f"in the rule `{cut(text, 120)}`, at column {place + 1} (`{cut(part, 30)}`): {problem}", subject=text
    )
    error.column = place + 1
    return error


def _check(text: str, node: ast.AST, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise error_at(text, node, f"it is nested more than {MAX_DEPTH} deep")
    if problem := _problem(node):
        raise error_at(text, node, problem)
    for child in node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            _check(text, child, depth + 1)


def _problem(node: ast.AST) -> str | None:
    """Why `node` itself is not allowed."""
    match node:
        case ast.Constant(value=int(value)):
            return "a number must fit in 64 bits" if value > MAX_INTEGER else None
        case ast.Constant():
            return "the only values are whole numbers; a named value has its number"
        case ast.Call(func=ast.Name(id=name)) if name not in FUNCTIONS:
            return f"there is no such function; {checks.suggestion(name, FUNCTIONS)}"
        case ast.Call(func=ast.Name(), keywords=keywords):
            return "a function takes no named arguments" if keywords else None
        case ast.Call():
            return f"only {', '.join(FUNCTIONS)} can be called"
        case ast.BinOp(op=operator) if not isinstance(operator, _ARITHMETIC):
            return _HINTS.get(type(operator), "the only operators are + - * // and %")
        case ast.UnaryOp(op=ast.Invert()):
            return "write not in place of ~"
        case ast.Compare(ops=operators) if any(isinstance(own, ast.Is | ast.IsNot) for own in operators):
            return "compare with == or !="
        case ast.BinOp() | ast.UnaryOp() | ast.Compare():
            return None
    return None if isinstance(node, _NODES) else _HINTS.get(type(node), "the rule language does not have this")
