"""What stands in for the source of a plug-in that was typed into a notebook or a shell."""

import dis
import inspect
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType

_PLAIN = (bool, int, float, str, bytes, type(None))


def compiled_code_of(plugin: object) -> list[object]:
    """The functions without a file that `plugin` is made of or calls, with the constants that they read."""
    found: list[object] = []
    queue = [plugin]
    seen = set()
    for part in queue:
        if id(part) in seen:
            continue
        seen.add(id(part))
        if _is_typed_in(part):
            assert isinstance(part, FunctionType)
            found.append(instructions(part.__code__))
        for name, value in _parts(part):
            if _is_constant(value):
                found.append([name, repr(value)])
            elif callable(value):
                queue.append(value)
    return found if any(map(_is_typed_in, queue)) else []


def instructions(code: CodeType) -> list[object]:
    """What `code` does, apart from where it stands in its file."""
    constants: list[object] = []
    for value in code.co_consts:
        if inspect.iscode(value):
            constants.append(instructions(value))
        elif isinstance(value, frozenset):  # whose order differs between processes
            constants.append(sorted(map(repr, value)))
        else:
            constants.append(repr(value))
    return [code.co_code.hex(), code.co_names, constants]


def nested(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of every function and class within it."""
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from nested(inner)


def _is_typed_in(value: object) -> bool:
    return isinstance(value, FunctionType) and not value.__globals__.get("__file__")


def _is_constant(value: object) -> bool:
    """Lists and dictionaries are left out, since logs and caches would make every run look new."""
    return isinstance(value, _PLAIN) or (isinstance(value, tuple) and all(map(_is_constant, value)))


def _parts(value: object) -> list[tuple[object, object]]:
    if isinstance(value, partial):
        return [("func", value.func), *enumerate(value.args), *value.keywords.items()]
    if isinstance(value, FunctionType):
        return _read_by(value) if _is_typed_in(value) else []
    if inspect.ismethod(value):
        return [("func", value.__func__), *_parts(value.__self__)]
    if inspect.isclass(value):
        members = [item for base in value.__mro__ for item in base.__dict__.items()]
        return [*members] if any(_is_typed_in(member) for _, member in members) else []
    return [("class", type(value)), *getattr(value, "__dict__", {}).items()]


def _read_by(function: FunctionType) -> list[tuple[object, object]]:
    steps = [step for code in nested(function.__code__) for step in dis.get_instructions(code)]
    counters = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    loaded = {step.argval: function.__globals__.get(step.argval) for step in steps if step.opname == "LOAD_GLOBAL"}
    names = {**loaded, **inspect.getclosurevars(function).nonlocals, **(function.__kwdefaults__ or {})}
    return [*enumerate(function.__defaults__ or ()), *(item for item in names.items() if item[0] not in counters)]
