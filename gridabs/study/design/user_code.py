"""The code of the user's modules, which a study's results depend on."""

import ast
import importlib
import importlib.util
import inspect
import marshal
import sys
import sysconfig
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from gridabs.study.design.compiled_code import instructions, nested

_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2])

_loaded_code: dict[str, str | None] = {}  # by module: what it held when it was last known to be run


def code_of(module: ModuleType | None) -> str | None:
    """The code of a module that is not ours, apart from comments and layout; None if it has no source."""
    if module is None or module.__name__.partition(".")[0] == "gridabs":
        return None
    return _code_at(getattr(module, "__file__", None))


def imported_code(name: str) -> dict[str, str]:
    """The code of the user's own modules that the module `name` imports, directly or not, by their names."""
    return {other: code for other, path in _own_modules(name).items() if other != name and (code := _code_at(path))}


def reload_edited(name: str) -> None:
    """Run the module `name` again if it, or one of the user's that it imports, has been edited since it was run.

    Otherwise a notebook would store the results of the old code under the new.
    """
    modules = _own_modules(name)
    loaded = {other: path for other, path in modules.items() if other in sys.modules and other != "__main__"}
    if any(_is_edited(other, path) for other, path in loaded.items()):
        for other, path in loaded.items():
            _loaded_code[other] = None  # until all of them have run
            _reload(sys.modules[other], path)
    _loaded_code.update({other: _code_at(path) or "" for other, path in modules.items()})


def _is_edited(name: str, path: str) -> bool:
    code = _code_at(path)
    if name in _loaded_code:
        return _loaded_code[name] != (code or "")
    return code is not None and _differs_from_file(sys.modules[name], path)


def _reload(module: ModuleType, path: str) -> None:
    # Python's cache tells versions apart only by their size and by the second.
    Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)
    before = dict(module.__dict__)
    for name, value in before.items():  # or a function that has been removed would live on
        if not name.startswith("__") and not inspect.ismodule(value):
            del module.__dict__[name]
    try:
        importlib.reload(module)
    except BaseException:
        module.__dict__.update(before)
        raise


def _differs_from_file(module: ModuleType, path: str) -> bool:
    """Whether a module that was imported before any study saw it was compiled from other code than its file has."""
    if type(module.__loader__) is not SourceFileLoader:  # another loader may compile it differently
        return False
    compiled = compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)
    cache = Path(importlib.util.cache_from_source(path))
    if cache.is_file() and instructions(marshal.loads(cache.read_bytes()[16:])) != instructions(compiled):
        return True
    # There may be no cache, or another process may have renewed it.
    in_file = list(map(instructions, nested(compiled)))
    members = [value for _, value in inspect.getmembers(module)]
    members += [method for value in members if inspect.isclass(value) for method in value.__dict__.values()]
    loaded = [value.__code__ for value in members if inspect.isfunction(value)]
    return any(instructions(code) not in in_file for code in loaded if code.co_filename == path)


def _own_modules(name: str) -> dict[str, str]:
    """The files of `name` and of all that it imports, leaving out libraries. Each follows those that it imports."""
    files: dict[str, str] = {}
    seen = set()

    def visit(current: str) -> None:
        if not current or current in seen:
            return
        seen.add(current)
        parent = current.rpartition(".")[0]
        if path := _own_file(current):
            for other in _imported_names(_code_at(path) or "", current if Path(path).stem == "__init__" else parent):
                visit(other)
            files[current] = path
        visit(parent)

    visit(name)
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
