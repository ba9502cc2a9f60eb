"""PDDL text to a plain STRIPS task, through the `pddl` package."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from lark import LarkError, UnexpectedInput
from pddl.exceptions import PDDLError
from pddl.logic import Predicate, Variable
from pddl.logic.base import And, Not, Or
from pddl.logic.predicates import EqualTo
from pddl.parser.domain import DomainParser
from pddl.parser.problem import ProblemParser

from gridabs._util import checks
from gridabs.errors import InputError

Atom: TypeAlias = tuple[str, ...]  # a predicate and its terms; variables start with "?"
Literals: TypeAlias = list[tuple[bool, Atom]]

_REQUIREMENTS = "(:requirements :typing :equality)"
_ANY = "any-object"
_UNSUPPORTED = {
    "conditional effects": "when",
    "quantifiers": "forall|exists",
    "disjunctions": "or|imply",
    "uncertain effects": "oneof|probabilistic",
    "numbers and action costs": ":functions|:metric",
    "derived predicates": ":derived|:axiom",
    "durative actions": ":durative-action",
    "constraints and preferences": ":constraints|preference",
}


@dataclass(frozen=True)
class Schema:
    """An action with its parameters still free."""

    name: str
    parameters: Mapping[str, list[str]]  # each variable, and the objects of its type
    precondition: Literals
    effect: Literals


@dataclass(frozen=True)
class Task:
    """A STRIPS problem with its domain."""

    name: str
    schemas: list[Schema]
    initial: set[Atom]
    goal: list[Atom]


def read_task(problem_text: str, domain_text: str) -> Task:
    """Parse a problem and its domain, and check that they fit each other."""
    domain = _domain(domain_text)
    problem = _parse("problem", _problem_parser(), _prepare("problem", problem_text))
    if problem.domain_name != domain.name:
        raise InputError(f"the problem is for the domain {problem.domain_name}, not for {domain.name}")
    kinds = {str(thing.name): _ancestors(domain, thing.type_tag) for thing in (*domain.constants, *problem.objects)}
    arity = {str(predicate.name): len(predicate.terms) for predicate in domain.predicates}

    def literals(formula: Any, names: list[str], where: str) -> Literals:
        found = list(_literals(formula, where))
        for _, (predicate, *terms) in found:
            expected = 2 if predicate == "=" else arity[checks.one_of(f"predicate in {where}:", predicate, arity)]
            if len(terms) != expected:
                raise InputError(f"{predicate} takes {expected} arguments, but has {len(terms)} in {where}")
            for term in terms:
                if term not in kinds:
                    checks.one_of(f"name in {where}:", term, [*names, *kinds])
        return found

    schemas = []
    for action in sorted(domain.actions, key=lambda action: str(action.name)):
        parameters = {
            str(variable): sorted(
                name for name in kinds if kinds[name] & set(map(str, variable.type_tags or ["object"]))
            )
            for variable in action.parameters
        }
        parts = (literals(part, list(parameters), str(action.name)) for part in (action.precondition, action.effect))
        schemas.append(Schema(str(action.name), parameters, *parts))
    goal = literals(problem.goal, [], "the goal")
    if not all(positive for positive, _ in goal):
        raise InputError("negative goals are not supported")
    initial = {atom for fact in problem.init for positive, atom in literals(fact, [], ":init") if positive}
    return Task(str(problem.name), schemas, initial, sorted({atom for _, atom in goal}))


@lru_cache(maxsize=8)
def _domain(text: str) -> Any:
    # Files often use types or equality without declaring them, or leave out an empty precondition.
    text = _prepare("domain", text)
    text = re.sub(r"\(\s*domain\s[^)]*\)", rf"\g<0> {_REQUIREMENTS}", text, count=1)
    text = re.sub(r"(:parameters[^:]*):effect", r"\1:precondition () :effect", text)
    text = _with_object_declared(text)
    return _parse("domain", DomainParser(), text)  # a domain parser remembers what it has read, so it is never reused


def _with_object_declared(text: str) -> str:
    """The parser takes the built-in type `object` only as a parent, so elsewhere a declared type stands in for it."""
    if not re.search(r"\(\s*:types", text):
        text = text.replace(_REQUIREMENTS, f"{_REQUIREMENTS} (:types)", 1)

    def declare(found: re.Match[str]) -> str:
        types = re.sub(r"(-\s+object\b)|(?<!\S)object(?!\S)", r"\1", found[1])
        return f"(:types {_ANY} - object {types})" + re.sub(r"(\s-\s+)object(?![\w-])", rf"\1{_ANY}", found[2])

    return re.sub(r"\(\s*:types([^()]*)\)(.*)", declare, text, count=1, flags=re.DOTALL)


@lru_cache(maxsize=1)
def _problem_parser() -> Any:
    return ProblemParser()


def _prepare(kind: str, text: str) -> str:
    """Lower case, without comments or requirements, and with its lines where they were."""
    text = re.sub(r";.*", "", text.lower())
    for feature, words in _UNSUPPORTED.items():
        if found := re.search(rf"\(\s*({words})[\s(]", text):
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"line {line} of the {kind} uses ({found[1]} ...): {feature} are not supported")
    return re.sub(r"\(\s*:requirements[^()]*\)", lambda found: "\n" * found[0].count("\n"), text, count=1)


def _parse(kind: str, parser: Any, text: str) -> Any:
    limit = getattr(sys, "tracebacklimit", None)
    try:
        return parser(text)
    except UnexpectedInput as error:
        found = getattr(error, "token", None) or getattr(error, "char", "the end of the file")
        raise InputError(f"line {error.line} of the {kind} is not valid PDDL: did not expect '{found}'") from None
    except (LarkError, PDDLError, ValueError, TypeError, AssertionError, RecursionError) as error:
        raise InputError(f"the {kind} is not valid PDDL: {error}") from None
    finally:
        sys.tracebacklimit = limit  # a failed parse leaves it at 0, which would hide all later tracebacks


def _ancestors(domain: Any, kind: object) -> set[str]:
    """A type and all the types above it."""
    parents = {str(child): parent for child, parent in domain.types.items()}
    if kind is not None:
        checks.one_of("type", str(kind), {*parents, *map(str, filter(None, parents.values())), "object"})
    found = {"object", _ANY}
    while kind is not None and str(kind) not in found:
        found.add(str(kind))
        kind = parents.get(str(kind))
    return found


def _term(term: Any) -> str:
    return f"?{term.name}" if isinstance(term, Variable) else str(term.name)


def _literals(formula: Any, where: str, positive: bool = True) -> Iterator[tuple[bool, Atom]]:
    if isinstance(formula, Predicate):
        yield positive, (str(formula.name), *map(_term, formula.terms))
    elif isinstance(formula, EqualTo):
        yield positive, ("=", _term(formula.left), _term(formula.right))
    elif isinstance(formula, Not):
        yield from _literals(formula.argument, where, not positive)
    elif isinstance(formula, And | Or) and positive:  # the only Or that gets here is the empty formula, ()
        for operand in formula.operands:
            yield from _literals(operand, where)
    else:
        raise InputError(f"{formula} in {where} is not supported; STRIPS has only conjunctions of literals")
