"""The manual's examples run and print what it says, and its links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest

import gridabs
from tests.llm.standin import StandIn

ROOT = Path(__file__).parents[1]
PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: str(page.relative_to(ROOT))
)
EXAMPLE = re.compile(r"(<!-- no-run -->\n)?```(python|sh)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.fixture
def ollama(monkeypatch):
    with StandIn(json.dumps({"rule": "row"})) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield


@PAGES
def test_examples_run(page, command, ollama, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    namespace = {}
    for example in EXAMPLE.finditer(text):
        is_skipped, language, code, shown = example.groups()
        printed = ""
        if language == "python":
            compiled = compile("\n" * text.count("\n", 0, example.start(3)) + code, str(page), "exec")
            if not is_skipped:
                exec(compiled, namespace)
                printed = capsys.readouterr().out
        elif not is_skipped:
            for line in re.findall(r"(?m)^(?:\./run )?gridabs (.*)", code):
                done = command(*shlex.split(line))
                assert done.returncode == 0, done.stderr
                printed += done.stdout
        assert is_skipped or shown is None or shown in printed


def test_the_readmes_links_resolve():
    """Building the site checks those of the other pages."""
    for file, anchor in re.findall(r"]\((?!http)([^)#\s]*)#?([^)\s]*)\)", (ROOT / "README.md").read_text("utf-8")):
        assert (ROOT / file).exists()
        assert not anchor or f"# {anchor}\n" in (ROOT / file).read_text("utf-8").lower()


def test_every_figure_shows_itself_in_a_notebook():
    mdp = gridabs.load("GridAbs-3x3-perfect")
    curves = gridabs.learn(mdp, steps=100, runs=2)
    tradeoff = gridabs.evaluation.tradeoff(mdp, ["q_star"])
    for figure in (gridabs.draw(mdp), curves.figure(), tradeoff.figure(), gridabs.envs.maze(5)):
        assert figure._repr_png_().startswith(b"\x89PNG")
