"""Every public name can be reached, says what it takes, and has examples that run."""

import doctest
import enum
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import gymnasium as gym
import pytest

import gridabs

ROOT = Path(gridabs.__file__).parent
MODULES = [gridabs.__name__, *(found.name for found in pkgutil.walk_packages([str(ROOT)], "gridabs."))]
PACKAGES = [name for name in MODULES if ROOT.joinpath(*name.split(".")[1:]).is_dir()]


def source_of(module):
    path = ROOT.joinpath(*module.split(".")[1:])
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")


@pytest.mark.parametrize("name", PACKAGES)
def test_no_export_hides_a_module(name):
    package = importlib.import_module(name)
    for found in pkgutil.iter_modules(package.__path__):
        exported = getattr(package, found.name, None)
        assert exported is None or inspect.ismodule(exported), found.name


@pytest.mark.parametrize("name", PACKAGES)
def test_exports_describe_their_arguments_and_results(name):
    package = importlib.import_module(name)
    faults = []
    for export in getattr(package, "__all__", ()):
        found = getattr(package, export)
        if not (inspect.isfunction(found) or inspect.isclass(found)) or not found.__module__.startswith("gridabs."):
            continue
        if inspect.isclass(found) and (issubclass(found, enum.Enum) or not inspect.isfunction(found.__init__)):
            continue
        text = "\n".join(inspect.getdoc(kind) or "" for kind in getattr(found, "__mro__", [found]))
        signature = inspect.signature(found)
        for parameter in signature.parameters:
            if parameter not in ("args", "kwargs") and not re.search(rf"(?m)^\W*{parameter}:|`{parameter}`", text):
                faults.append(f"{export}({parameter})")
        returns = inspect.isfunction(found) and signature.return_annotation not in (None, "None")
        if returns and not re.search("Returns:|Yields:", text):
            faults.append(f"{export} ->")
    assert not faults


@pytest.mark.parametrize("name", [name for name in MODULES if ">>> " in source_of(name)])
def test_examples_in_docstrings(name):
    outcome = doctest.testmod(importlib.import_module(name), extraglobs={"gridabs": gridabs, "gym": gym})
    assert outcome.attempted
    assert not outcome.failed
