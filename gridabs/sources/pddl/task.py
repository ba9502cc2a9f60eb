"""The sections of a domain and its problem, in whatever order they come. Conditions are left to the translator."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gridabs._util import checks
from gridabs.errors import InputError
from gridabs.sources.pddl.outcomes import UNCERTAIN, Outcome, is_cost, number, outcomes_of
from gridabs.sources.pddl.syntax import Block, Form, blocks_in, substituted, text_of, typed_names
from gridabs.sources.pddl.types import Types, typed_list

_SECTIONS = {
    "domain": (":requirements", ":types", ":constants", ":predicates", ":functions", ":derived", ":action"),
    "problem": (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":goal-reward", ":length"),
}
_FIELDS = (":parameters", ":precondition", ":effect")
_NUMERIC = ("increase", "decrease", "assign", "scale-up", "scale-down", "<", ">", "<=", ">=", "=")
_REFUSED = {
    ":durative-action": "durative actions",
    **dict.fromkeys((":process", ":event"), "processes and events"),
    **dict.fromkeys((":constraints", "preference"), "constraints and preferences"),
    **dict.fromkeys((":task", ":method", ":htn"), "task networks"),
    ":axiom": "axioms that are not written as :derived",
}
_CONNECTIVES = ("and", "or", "not", "imply", "when", "forall", "exists", *UNCERTAIN)
_TOTALS = ("total-cost", "reward", "total-time")  # which need no declaration


class Schema(NamedTuple):
    """An action with its parameters still free."""

    name: str
    parameters: dict[str, str]  # the type of each
    precondition: Block
    outcomes: list[Outcome]
    source: Block


class Task:
    """The definitions of a `problem` and its `domain`.

    Attributes:
        name: The problem's.
        types: With the objects.
        predicates: Their declarations.
        derived: The rules of the derived ones.
        schemas: The actions.
        initial: The facts that are true at first.
        goal: The conditions that must all hold.
        has_costs: Whether the metric asks for the cheapest plan.
    """

    def __init__(self, problem: Block, domain: Block) -> None:
        self.name = _name(problem)
        self.sources = (problem, domain)
        sections = _sections(domain, "domain") | _sections(problem, "problem")
        for wanted in _items(sections[":domain"]):
            if wanted != _name(domain):
                raise InputError(f"the problem is for the domain {text_of(wanted)}, not for {_name(domain)}")
        self.types = Types()
        for section in sections[":types"]:
            self.types.declare_types(section)
        for section in sections[":constants"] + sections[":objects"]:
            self.types.declare_objects(section)
        self.predicates = _blocks(sections[":predicates"])
        functions = [form for form in _items(sections[":functions"]) if isinstance(form, Block)]
        self._arities = {function.head or "": len(typed_names(function, 1)) for function in functions}
        for section in sections[":derived"] + sections[":action"] + sections[":goal"]:
            self._read_formulas(section)
        self.derived = sections[":derived"]
        self.schemas = [self._schema(section) for section in sections[":action"]]
        is_priced = any(outcome.costs for schema in self.schemas for outcome in schema.outcomes)
        self.has_costs = any(_counts_costs(metric, is_priced) for metric in sections[":metric"])
        self.initial: list[Block] = []
        self._denied: list[Block] = []
        self._values: dict[str, float] = {}
        for entry in _blocks(sections[":init"]):
            self._read_initial(entry)
        self._refuse_contradictions()
        if not sections[":goal"]:
            raise problem.error("the problem has no :goal")
        self.goal = _conjuncts(_blocks(sections[":goal"]))

    def is_basic(self, condition: Block) -> bool:
        """Whether `condition` is one fact, and not a derived one."""
        if condition.head in (None, "=", "and", "or") or not all(isinstance(form, str) for form in condition):
            return False
        return all(condition[0] not in rule[1][:1] for rule in self.derived)

    def cost(self, schema: Schema, outcome: Outcome, arguments: Sequence[str]) -> float | None:
        """That of a ground action's `outcome`. None if it needs a value that is not given, which bars the action."""
        if not self.has_costs:
            return 1.0
        total = 0.0
        for term in outcome.costs:
            if isinstance(term, str):
                total += number(term, schema.source)
                continue
            value = self._values.get(text_of(substituted(term, dict(zip(schema.parameters, arguments, strict=True)))))
            if value is None:
                return None
            total += value
        return total

    def _read_formulas(self, section: Block) -> None:
        """Refuse what is not supported, and give each quantifier plain types."""
        declared = {predicate.head for predicate in self.predicates}
        if section.head == ":derived":
            head = section.arguments(2)[0]
            head[1:] = typed_list(self.types.variables(head, 1))
        for block in blocks_in(section):
            has_terms = any(isinstance(form, Block) for form in block)
            if block.head in _NUMERIC and (has_terms or block.head not in {*declared, "="}) and not is_cost(block):
                raise _refusal(block, "numeric fluents, other than action costs,")
            if block.head in _REFUSED and has_terms:
                raise _refusal(block, _REFUSED[block.head])
            if block.head in ("forall", "exists") and has_terms:
                variables = block.arguments(2)[0]
                variables[:] = typed_list(self.types.variables(variables))
            is_fact = block.head is None or (block.head in declared and block.head not in _CONNECTIVES)
            if is_fact and has_terms and not is_cost(block):
                raise block.error(f"{text_of(block)[:40]} has a pair of brackets too many")

    def _schema(self, section: Block) -> Schema:
        if len(section) % 2 or not isinstance(section[1], str):
            raise section.error(f"an action needs a name, and then each of {', '.join(_FIELDS)} with its brackets")
        fields: dict[str, Block] = {}
        for key, value in zip(map(text_of, section[2::2]), section[3::2], strict=True):
            if key in fields:
                raise section.error(f"{key} is given twice in the action {section[1]}")
            fields[_one_of("part of an action", key, _FIELDS, section)] = section.block(value)
        parameters, precondition, effect = (fields.get(key, section.like()) for key in _FIELDS)
        schema = Schema(
            section[1], self.types.variables(parameters), precondition, outcomes_of(effect, self.types), section
        )
        for outcome in schema.outcomes:
            for term in outcome.costs:
                self._check_cost(term, schema)
            for part in outcome.effects:
                _refuse_equalities(part)
        return schema

    def _check_cost(self, term: Form, schema: Schema) -> None:
        if isinstance(term, str):
            number(term, schema.source)
            return
        if term.head in ("+", "-", "*", "/", "total-cost"):
            raise _refusal(term, "numeric expressions")
        self._check_function(term, schema.parameters)

    def _check_function(self, term: Block, parameters: Collection[str] = ()) -> None:
        """A cost that has no value bars its action, so a slip here would pass for a harder problem."""
        arity = self._arities[_one_of("function", term.head or "", self._arities, term)]
        if len(term) - 1 != arity:
            raise term.error(f"{term.head} takes {arity} arguments, not {len(term) - 1}")
        for argument in map(text_of, term[1:]):
            if argument not in self.types.objects:
                _one_of("name", argument, [*parameters, *self.types.objects], term)

    def _read_initial(self, entry: Block) -> None:
        if all(isinstance(form, str) for form in entry) and entry.head not in (None, "="):
            self.initial.append(entry)
        elif entry.head == "=" and len(entry) == 3:
            self._read_value(entry)
        elif entry.head == "and":
            for part in entry[1:]:
                self._read_initial(entry.block(part))
        elif entry.head in (*UNCERTAIN, "unknown", "or"):
            raise _refusal(entry, "uncertain initial states")
        elif entry.head == "at":
            raise _refusal(entry, "timed initial facts")
        elif entry.head == "not":
            self._denied += entry.arguments(1)
        else:
            raise entry.error(f"expected a fact, not {text_of(entry)[:40]}")

    def _read_value(self, entry: Block) -> None:
        term = entry[1] if isinstance(entry[1], Block) else entry.like(entry[1])
        value = number(entry[2], entry)
        if self.has_costs and term.head not in _TOTALS:
            self._check_function(term)
        if self._values.setdefault(text_of(term), value) != value:
            raise entry.error(f"{text_of(term)} is given two values")

    def _refuse_contradictions(self) -> None:
        true = set(map(text_of, self.initial))
        for fact in self._denied:
            if text_of(fact) in true:
                raise fact.error(f"{text_of(fact)} is given as both true and false")


def definition(file: Block, kind: str) -> Block | None:
    """The `(define (KIND name) ...)` among a file's forms."""
    for form in file:
        if isinstance(form, Block) and (form.head or "").startswith(":"):
            raise form.error(f"{form.head} stands outside (define ...); a bracket too many is closed before it")
    found = [form for form in file if isinstance(form, Block) and form.head == "define" and _kind(form) == kind]
    if len(found) > 1:
        raise found[1].error(f"a second {kind} is defined; keep one in each file")
    return found[0] if found else None


def _kind(define: Block) -> str | None:
    return define[1].head if len(define) > 1 and isinstance(define[1], Block) and len(define[1]) == 2 else None


def _name(define: Block) -> str:
    return text_of(define[1][1])


def _sections(define: Block, kind: str) -> defaultdict[str, list[Block]]:
    sections = defaultdict(list)
    for section in map(define.block, define[2:]):
        if section.head in _REFUSED:
            raise _refusal(section, _REFUSED[section.head])
        sections[_one_of("section", section.head or "", _SECTIONS[kind], section)].append(section)
    return sections


def _items(sections: list[Block]) -> list[Form]:
    return [form for section in sections for form in section[1:]]


def _blocks(sections: list[Block]) -> list[Block]:
    return [section.block(form) for section in sections for form in section[1:]]


def _conjuncts(conditions: list[Block]) -> list[Block]:
    return [part for own in conditions for part in (_conjuncts(_blocks([own])) if own.head == "and" else [own])]


def _refuse_equalities(effect: Block) -> None:
    """The translator would take one for a fact like any other, and make two objects equal."""
    if effect.head == "=":
        raise effect.error(f"{text_of(effect)[:40]} can be a condition, but not an effect")
    for part in effect[2:] if effect.head == "when" else effect:
        if isinstance(part, Block):
            _refuse_equalities(part)


def _counts_costs(metric: Block, is_priced: bool) -> bool:
    """PPDDL asks for the most reward even where only the goal has any, and so no action `is_priced`."""
    counts = {"minimize total-cost": True, "maximize reward": is_priced, "minimize total-time": False}
    words = " ".join(text_of(form).strip("()") for form in metric[1:])
    if words not in counts:
        raise _refusal(metric, "numeric metrics, other than the total cost,")
    return counts[words]


def _one_of(kind: str, name: str, known: Collection[str], where: Block) -> str:
    if name not in known:
        hint = checks.suggestion(name, sorted(known)) if known else "declare it"
        raise where.error(f"unknown {kind} {name[:40]!r}; {hint}")
    return name


def _refusal(block: Block, feature: str) -> InputError:
    return InputError(f"{block.place} uses ({block.head} ...): {feature} are not supported")
