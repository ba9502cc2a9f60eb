"""Results belong to the settings that they are shown under, and nothing secret or hostile gets out."""

import importlib
import os
import shutil
import subprocess
import sys
import uuid
from functools import partial
from xml.etree import ElementTree

import pytest

import gridabs
from gridabs import GridAbsError, study
from gridabs.errors import StoreError
from tests.llm.standin import StandIn, Status
from tests.study.support import by_seed, contents, llm, run, write
from tests.study.test_report import Page

ONE_CLUSTER = "def group(mdp, rng): return [list(range(mdp.n_states))]\n"
APART = "def group(mdp, rng): return [[state] for state in range(mdp.n_states)]\n"


@pytest.fixture
def name(monkeypatch):
    """A name for a module of the user's. Python keeps it loaded between runs, as in a notebook."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    return f"own_{uuid.uuid4().hex}"


def clusters(folder):
    return set(study.results(folder / "out").samples["clusters"])


@pytest.mark.parametrize("wrapping", ["{}", "providers.BestOf({}, 1)", "providers.Repaired({})"])
def test_an_llm_in_the_users_module_is_asked_again_when_its_model_changes(tmp_path, name, wrapping):
    with StandIn(by_seed, models=["a:1b", "b:1b"]) as server:
        for model in ("a:1b", "b:1b"):
            made = wrapping.format(f"providers.LLM({model!r}, base_url={server.url!r})")
            (tmp_path / f"{name}.py").write_text(f"from gridabs import providers\nllm = {made}\n")
            server.chats = []
            assert run(tmp_path, providers=f"{name}:llm", planners=[]).samples == 6
            assert {chat["model"] for chat in server.chats} == {model}


def test_an_edited_best_of_runs_again(tmp_path, name):
    for size in (2, 3):
        source = f"from gridabs import providers\nbest = providers.BestOf(providers.Random({size}), 2)\n"
        (tmp_path / f"{name}.py").write_text(source)
        run(tmp_path, providers=f"{name}:best", planners=[])
        assert clusters(tmp_path) == {size}


@pytest.mark.parametrize(
    "importer", ["from {0} import group", "def group(mdp, rng):\n    import {0}\n    return {0}.group(mdp, rng)"]
)
def test_an_edit_in_a_module_that_it_imports_is_noticed(tmp_path, name, importer):
    (tmp_path / f"{name}.py").write_text(importer.format(f"{name}_helper"))
    for source, expected in ((ONE_CLUSTER, {1}), (APART, {7, 8})):
        (tmp_path / f"{name}_helper.py").write_text(source)
        done = [run(tmp_path, providers=f"{name}:group", planners=[]).samples for _ in range(2)]
        assert (done, clusters(tmp_path)) == ([6, 0], expected)


def test_an_edit_between_the_import_and_the_first_run_is_noticed(tmp_path, name, monkeypatch):
    (tmp_path / f"{name}.py").write_text(ONE_CLUSTER)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module(name)
    (tmp_path / f"{name}.py").write_text(APART)
    run(tmp_path, providers=f"{name}:group", planners=[])
    assert clusters(tmp_path) == {7, 8}


def test_a_function_with_no_file_is_told_from_its_next_version(tmp_path, name, monkeypatch):
    monkeypatch.setitem(sys.modules, name, type(sys)(name))
    for source, expected in ((ONE_CLUSTER, {1}), (APART, {7, 8})):
        exec(source, sys.modules[name].__dict__)
        settings = {"maps": ["GridAbs-3x3-none", "GridAbs-3x3-perfect"], "providers": sys.modules[name].group}
        study.run(study.plan(settings | {"planners": []}), tmp_path / "out")
        assert clusters(tmp_path) == expected


SIZED = "from gridabs import providers\ndef sized(mdp, rng, size): return providers.Random(size)(mdp, rng)\n"


@pytest.mark.parametrize(
    "source",
    [
        "def group(mdp, rng, size={}): return sized(mdp, rng, size)",
        "SIZE = {}\ndef group(mdp, rng): return sized(mdp, rng, SIZE)",
        "def size(): return {}\ndef group(mdp, rng): return sized(mdp, rng, size())",
        "def make(size): return lambda mdp, rng: sized(mdp, rng, size)\ngroup = make({})",
        "import functools\ngroup = functools.partial(sized, size={})",
        "def inner(mdp, rng): return sized(mdp, rng, {})\ngroup = providers.BestOf(inner, 1)",
    ],
)
@pytest.mark.parametrize("has_file", [False, True])
def test_all_that_a_function_reads_counts(tmp_path, name, monkeypatch, source, has_file):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    if has_file:  # and is edited before any study has seen it
        (tmp_path / f"{name}.py").write_text(SIZED + source.format(5))
        monkeypatch.syspath_prepend(tmp_path)
        importlib.import_module(name)
    else:
        monkeypatch.setitem(sys.modules, name, type(sys)(name))
    for size in (2, 3):
        if has_file:
            (tmp_path / f"{name}.py").write_text(SIZED + source.format(size))
        else:
            exec(SIZED + source.format(size), sys.modules[name].__dict__)
        done = [run(tmp_path, providers=f"{name}:group", planners=[]).samples for _ in range(2)]
        assert (done, clusters(tmp_path)) == ([6, 0], {size})


@pytest.mark.parametrize("importing", ["from . import SIZE", "from . import base\nfrom .middle import SIZE"])
def test_modules_are_run_again_in_the_order_of_their_imports(tmp_path, name, importing):
    package = tmp_path / name
    package.mkdir()
    (package / "base.py").write_text("from . import SIZE")
    (package / "middle.py").write_text("from .base import SIZE")
    (package / "top.py").write_text(f"{importing}\n{SIZED}def group(mdp, rng): return sized(mdp, rng, SIZE)")
    for size in (2, 3):
        (package / "__init__.py").write_text(f"SIZE = {size}")
        run(tmp_path, providers=f"{name}.top:group", planners=[])
        assert clusters(tmp_path) == {size}


@pytest.mark.parametrize("broken", [APART.replace("group", "renamed"), f"1 / 0\n{APART}"])
def test_old_code_never_stands_in_for_broken_code(tmp_path, name, broken):
    (tmp_path / f"{name}.py").write_text(ONE_CLUSTER)
    run(tmp_path, providers=f"{name}:group", planners=[])
    (tmp_path / f"{name}.py").write_text(broken)
    for _ in range(2):
        with pytest.raises(GridAbsError, match=name):
            run(tmp_path, providers=f"{name}:group", planners=[])


def test_a_planners_bug_is_a_failure_and_no_refusal(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("def plan(mdp, abstraction, rng): return lambda state: mdp.outcomes(state, 7)")
    run(tmp_path, providers="random", planners=["mcts:4", f"{name}:plan"])
    results = study.results(tmp_path / "out")
    assert set(results.plays["cause"].dropna()) == {"raised InputError"}
    assert results.rows["gain"].isna().all()


def test_plays_of_another_revision_of_a_planner_are_not_mixed_in(tmp_path, monkeypatch):
    assert run(tmp_path).plays > 0 == run(tmp_path).plays
    monkeypatch.setattr(gridabs.planners.MCTS, "revision", lambda self, mdp: 1)
    assert run(tmp_path).plays > 0


@pytest.mark.parametrize("lost", [1, 60, 1000, 5000, "a page of zeros"])
def test_a_damaged_store_is_refused(tmp_path, lost):
    run(tmp_path, providers="random")
    store = tmp_path / "out/study.sqlite"
    data = store.read_bytes()
    damaged = data[:-lost] if isinstance(lost, int) else data[:-4096] + bytes(4096)
    store.write_bytes(damaged)
    for use in (partial(study.results, tmp_path / "out"), partial(run, tmp_path, providers="random")):
        with pytest.raises(StoreError, match="is damaged"):
            use()
    assert store.read_bytes() == damaged


NO_LOCKS = """
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
int refuse(int file, int command, void* argument) __asm__("fcntl64");
int refuse(int file, int command, void* argument) {
    if (command != F_SETLK && command != F_SETLKW) return syscall(SYS_fcntl, file, command, argument);
    errno = ERROR;
    return -1;
}
"""


@pytest.mark.skipif(sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="replaces a call of the C library")
@pytest.mark.parametrize("error", ["ENOLCK", "ENOSYS"])
def test_a_file_system_without_locks_is_named(tmp_path, fresh_command, monkeypatch, error):
    run(tmp_path)
    (tmp_path / "no_locks.c").write_text(NO_LOCKS)
    build = [shutil.which("cc"), "-shared", "-fPIC", f"-DERROR={error}", "no_locks.c", "-o", "no_locks.so"]
    subprocess.run(build, cwd=tmp_path, check=True)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "no_locks.so"))
    extra = ["--dry-run"] if error == "ENOLCK" else []  # which only reads
    assert "no working locks" in fresh_command("study", "run", "study.yaml", "--out", "out", *extra).stderr


SECRET = "hun\\ter'2"


@pytest.mark.parametrize(
    "options",
    [
        *({key: SECRET} for key in ("secret_key", "accessToken", "aws_secret_access_key", "X-Api-Key", "openai_key")),
        *(
            {key: SECRET}
            for key in ("api_key_2", "api_key_openai", "OpenAIAPIKey", "HFToken", "token_hf", "PGPASSWORD")
        ),
        {"key": "hunter2hunter2hunter2"},
        {"headers": {"Authorization": SECRET}},
        {"headers": [["Authorization", "Basic hunter2"]]},
        *({"text": text} for text in ("x-api-key: hunter2", "OPENAI_API_KEY=hunter2", '{"api_key": "hunter2"}')),
        {"proxy": "ada:hunter2@example.org:3128"},
        {"url": "https://example.org/#access_token=hunter2"},
        {"url": "https://ada:p@ss/hunter2@example.org"},
        {"servers": [[{"client_secret": SECRET}]]},
        {"url": "https://example.org/v1?version=2&key=hunter2"},
        {"url": "https://ada:hun\\ter2@example.org"},
        {"url": "https://ada:hun/ter2@example.org"},
    ],
    ids=str,
)
def test_no_secret_is_stored(tmp_path, name, options):
    source = """
import gridabs
def fail(mdp, rng, **options): raise OSError(f"refused {options} {list(options.values())[0]}")
def tell(mdp, rng, **options): return gridabs.Abstraction(mdp.terminal.astype(int), {"sent": str(options)})
"""
    (tmp_path / f"{name}.py").write_text(source)
    run(tmp_path, providers=[{"name": [f"{name}:fail", f"{name}:tell"], **options}], samples=1, planners=[])
    assert "refused" in contents(tmp_path / "out")["failures"]
    stored = (tmp_path / "out/study.sqlite").read_bytes()
    assert b"hun" not in stored


def test_a_secret_in_a_partial_reaches_no_name_message_or_store(tmp_path, name):
    source = """
import functools
def fail(mdp, rng, api_key): raise OSError(f"{api_key!r} is not valid")
mine = functools.partial(fail, api_key="hun\\\\ter2")
"""
    (tmp_path / f"{name}.py").write_text(source)
    run(tmp_path, providers=f"{name}:mine", planners=[])
    assert b"hun" not in (tmp_path / "out/study.sqlite").read_bytes()
    with pytest.raises(GridAbsError, match="is not valid") as caught:
        gridabs.evaluate(gridabs.load(["SG"]), [sys.modules[name].mine])
    assert "hun" not in str(caught.value)


def test_what_only_may_be_a_secret_still_tells_settings_apart(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("def group(mdp, rng, **options): return [list(range(mdp.n_states))]")
    for key, again in (("column_key", 6), ("url", 6), ("secret_key", 0)):
        for value in ("https://a.org?key=1", "https://a.org?key=2"):
            done = run(tmp_path, providers={"name": f"{name}:group", key: value}, planners=[])
        assert done.samples == again


def test_control_characters_stay_text(tmp_path, command):
    with StandIn(Status(400, "\x1b[2Jgone\x07")) as server:
        done = command("evaluate", "GridAbs-3x3-none", "--provider", "llm:stand-in:1b", "--base-url", server.url)
        assert "\\x1b[2Jgone\\x07" in done.stderr
        server.replies.insert(0, '{"clusters": [[1, 2]]}')  # or the study would stop
        run(tmp_path, providers=[llm(server.url), {"name": "random", "label": "a\x08b"}, "exact"], planners=[])
    report = study.report(tmp_path / "out").read_text()
    assert not {"\x1b", "\x08"} & set(report)
    drawing = gridabs.draw(gridabs.load(["SG"], name="a\x08b"), title="c\x1bd")
    drawing.savefig(tmp_path / "drawing.svg")
    assert ElementTree.parse(tmp_path / "drawing.svg").getroot().tag.endswith("svg")
    assert "a\\x08b" in Page(report).text


def test_objects_in_settings_are_taken_or_explained():
    grid = gridabs.GridMap.from_text("S.G")
    plan = study.plan(
        {"maps": (grid, {"source": grid, "slip": 0.1}), "planners": {"name": "mcts", "depth": range(1, 3)}}
    )
    assert ([map_.mdp.n_states for map_ in plan.maps], len(plan.planners)) == ([3, 3], 2)
    for settings, advice in (
        ({"maps": gridabs.load(grid)}, "give the id, the file or the GridMap"),
        ({"maps": grid, "providers": lambda mdp, rng: []}, "my_module:its_name"),
        ({"maps": grid, "planners": gridabs.planners.MCTS()}, "mcts:64"),
    ):
        with pytest.raises(GridAbsError, match=advice):
            study.plan(settings)


@pytest.mark.parametrize("value", ["!!bool x", "!!timestamp x", "!!int []", "!!float x", "repaired:" * 2000 + "random"])
def test_odd_yaml_is_an_error_of_ours(tmp_path, value):
    path = write(tmp_path)
    path.write_text(f"{path.read_text()}providers: {value}\n")
    with pytest.raises(GridAbsError):
        study.plan(path)


def test_deeply_nested_settings_are_refused():
    provider = "random"
    for _ in range(2000):
        provider = {"name": "repaired", "provider": provider}
    with pytest.raises(GridAbsError, match="nested"):
        study.plan({"maps": "GridAbs-3x3-none", "providers": provider})
