"""The code of the user's modules, which a study's results depend on."""

import ast
import importlib
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2])

_loaded_code: dict[str, str | None] = {}  # by module: what it held when it was last known to be run


def code_of(module: ModuleType | None) -> str | None:
    """The code of a module that is not ours, apart from comments and layout; None if it has no source."""
    if module is None or module.__name__.partition(".")[0] == "gridabs":
        return None
    return _code_at(getattr(module, "__file__", None))


def compiled_code_of(function: object) -> list[object] | None:
    """What stands in for the source of a function that was typed into a notebook or a shell."""
    code = getattr(function, "__code__", None) or getattr(getattr(function, "__call__", None), "__code__", None)  # noqa: B004
    return None if code is None else _instructions(code)


def imported_code(name: str) -> dict[str, str | None]:
    """The code of the user's own modules that the module `name` imports, directly or not, by their names."""
    return {other: _code_at(path) for other, path in _own_modules(name).items() if other != name}


def reload_edited(name: str) -> None:
    """Run the module `name` again if it, or one of the user's that it imports, has been edited since it was run.

    Otherwise a notebook would store the results of the old code under the new.
    """
    modules = _own_modules(name)
    is_edited = False
    for other, path in modules.items():
        code = _code_at(path)
        if other in sys.modules and other in _loaded_code:
            is_edited |= _loaded_code[other] != code
        elif other in sys.modules and code is not None:
            is_edited |= _has_other_functions(sys.modules[other], path)
        _loaded_code[other] = code
    if not is_edited:
        return
    for other in reversed(modules):
        if other in sys.modules and other != "__main__":
            # Python's cache tells versions apart only by their size and by the second.
            Path(importlib.util.cache_from_source(modules[other])).unlink(missing_ok=True)
            importlib.reload(sys.modules[other])


def _has_other_functions(module: ModuleType, path: str) -> bool:
    """Whether a module that was imported before any study saw it has functions that its file no longer has."""
    if type(module.__loader__) is not SourceFileLoader:  # another loader may compile it differently
        return False
    in_file = list(map(_instructions, _nested(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True))))
    members = [value for _, value in inspect.getmembers(module)]
    members += [method for value in members if inspect.isclass(value) for method in value.__dict__.values()]
    loaded = [value.__code__ for value in members if inspect.isfunction(value)]
    return any(_instructions(code) not in in_file for code in loaded if code.co_filename == path)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _nested(inner)


def _own_modules(name: str) -> dict[str, str]:
    """The files of `name` and of all that it imports, leaving out libraries. Importers come first."""
    files: dict[str, str] = {}
    queue = [name]
    for current in queue:
        path = None if current in files else _own_file(current)
        if path is not None:
            files[current] = path
            package = current if Path(path).stem == "__init__" else current.rpartition(".")[0]
            queue += _imported_names(_code_at(path) or "", package)
    return files


def _own_file(name: str) -> str | None:
    parent = name.rpartition(".")[0]
    if name in sys.modules:
        path = getattr(sys.modules[name], "__file__", None)
    elif parent and not hasattr(sys.modules.get(parent), "__path__"):  # looking for it would import its package
        return None
    else:
        spec = importlib.util.find_spec(name)
        path = None if spec is None else spec.origin
    if not isinstance(path, str) or not path.endswith(".py") or not Path(path).is_file():
        return None
    is_installed = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return None if is_installed or any(map(Path(path).is_relative_to, _LIBRARIES)) else path


@lru_cache(maxsize=256)
def _imported_names(code: str, package: str) -> tuple[str, ...]:
    names = []
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return tuple(names)


def _code_at(path: str | None) -> str | None:
    try:
        return None if path is None else _normalised(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):  # compiled code has no source
        return None


@lru_cache(maxsize=256)
def _normalised(source: bytes) -> str:
    return ast.unparse(ast.parse(source))


def _instructions(code: CodeType) -> list[object]:
    constants: list[object] = []
    for value in code.co_consts:
        if inspect.iscode(value):
            constants.append(_instructions(value))
        elif isinstance(value, frozenset):  # whose order differs between processes
            constants.append(sorted(map(repr, value)))
        else:
            constants.append(repr(value))
    return [code.co_code.hex(), code.co_names, constants]
