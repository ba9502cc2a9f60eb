import pytest

from gridabs import GridAbsError, study
from gridabs.errors import LimitError
from tests.llm.standin import StandIn
from tests.study.support import ROOT

CONTRACT = """\
maps: [GridAbs-5x5-perfect, maze.txt]
providers: [random, {name: llm, model: ["deepseek-r1:7b", "llama3.1:8b"], prompt: [1, 11]}]
samples: 20
planners: [{name: mcts, simulations: [8, 64, 512], depth: [8, 32]}]
episodes: 150
seed: 0
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "maze.txt").write_text("S..\n..G\n")

    def plan(text, encoding="utf-8", **options):
        (tmp_path / "study.yaml").write_bytes(text.encode(encoding))
        return study.plan(tmp_path / "study.yaml", **options)

    return plan


def test_lists_are_swept_and_a_dry_run_counts_the_work(read, command, tmp_path):
    plan = read(CONTRACT)
    assert [len(part) for part in (plan.maps, plan.providers, plan.planners)] == [2, 5, 6]
    # Six budgets, each for five providers and three controls; on the maze, exact and identity are one.
    left = study.estimate(plan)
    assert (left.samples, left.llm_calls, left.plays, left.episodes) == (200, 160, 90, 90 * 150)
    with StandIn() as server:
        done = command("study", "run", "study.yaml", "--out", "out", "--dry-run", "--base-url", server.url)
    assert "160 LLM calls" in done.stdout
    assert "13,500 episodes" in done.stdout
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("maps: maze.txt\n\nsampels: 3", "line 3: unknown key 'sampels'; did you mean samples"),
        ("mpas: maze.txt", "line 1: unknown key 'mpas'; did you mean maps"),
        ("maps:\n- source: maze.txt\n  slipp: 0.1", "line 3: .*'slipp'; did you mean slip"),
        ("maps:\n- source: maze.txt\n  max_step: 4", "line 3: .*'max_step'; did you mean max_steps"),
        ("maps:\n- sorce: maze.txt", "line 2: .*'sorce'; did you mean source"),
        ("maps:\n- maze.txt\n- GridAbs-5x5-perfekt", "line 3: .*did you mean GridAbs-5x5-perfect"),
        ("maps: gone.txt", "line 1: .*gone.txt"),
        ("maps: maze.txt\nproviders:\n- random\n- exakt", "line 4: .*did you mean exact"),
        ("maps: maze.txt\nproviders:\n- nmae: random", "line 3: unknown key 'nmae'; did you mean name"),
        ("maps: maze.txt\nproviders:\n- name: llm\n  model: a\n  promt: 1", "line 5: .*'promt'; did you mean prompt"),
        ("maps: maze.txt\nproviders:\n- name: llm\n  model:\n  - {name: a, famly: b}", "line 5: .*did you mean family"),
        ("maps: maze.txt\nproviders: {name: llm, model: a, prompt: {outptu: out1}}", "line 2: .*did you mean output"),
        ("maps: maze.txt\nproviders: {name: llm, model: []}", "line 2: .*empty"),
        ("maps: maze.txt\nplanners:\n- name: mcts\n  depth: 4\n  simulation: 8", "line 5: .*did you mean simulations"),
        ("maps: maze.txt\nplanners:\n- name: mcts\n  depth: [4, 0]", "line 4: depth must be a whole number"),
        ("maps: maze.txt\nepisodes: true", "line 2: episodes: .*integer"),
        ("maps: maze.txt\nsamples: -1", "line 2: samples: .*greater"),
        ("maps: maze.txt\nseed: 1\nseed: 2", "line 3: the key 'seed' is given twice"),
        ("maps: [maze.txt\nseed: 1", "line 2: not valid YAML"),
        ("maps: maze.txt\nseed: !!python/object/apply:os.getpid []", "line 2: not valid YAML"),
        ("maps: maze.txt\nseed: !!int x", "not valid YAML"),
        ("maps: [{source: maze.txt, max_steps: 3}, maze.txt]", "its own label"),
        ("maps: []", "at least 1 item"),
        ("- maze.txt", "must hold keys with values"),
        ("# nothing", "is empty"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises(GridAbsError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "maps: &maps [*maps]",
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        "maps: " + "[" * 5000,
        f"maps: maze.txt\nplanners: {{name: mcts, depth: {list(range(1, 999))}, simulations: {list(range(1, 999))}}}",
        f"maps: maze.txt\nsamples: 100000\nproviders: {{name: random, clusters: {list(range(1, 99))}}}",
    ],
    ids=["cycle", "aliases", "depth", "sweep", "tasks"],
)
def test_endless_settings_are_refused(read, text):
    with pytest.raises(LimitError):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(read, encoding):
    assert read(CONTRACT.replace("\n", "\r\n"), encoding).record() == read(CONTRACT).record()


def test_numbers_and_cells_read_as_people_type_them(read):
    plan = read("maps: {source: maze.txt, slip: [0, 1e-1], start: [1, 0]}\nsamples: 010")
    assert [map_.mdp.deterministic for map_ in plan.maps] == [True, False]
    assert all(map_.mdp.coordinates[0].tolist() == [1, 0] for map_ in plan.maps)
    assert plan.settings.samples == 10


def test_prompt_parts_are_swept_as_a_product(read):
    plan = read("""
        maps: maze.txt
        providers:
          name: llm
          model: {name: "a:7b", family: a, size: 7}
          prompt: {instruction: [role1, role3], background: [test3, [test1, test3], []], representation: [text, json]}
    """)
    assert len({series.prompt for series in plan.series}) == 12
    assert {provider.factors["background"] for provider in plan.providers} == {"test3", "test1+test3", "none"}
    assert {(provider.factors["family"], provider.factors["size"]) for provider in plan.providers} == {("a", 7)}


def test_a_key_ignores_spelling_and_addresses_but_no_setting(read):
    def key(provider):
        return read(f"maps: maze.txt\nproviders: [{provider}]").series[0].key

    assert key("'llm:a'") == key("{name: llm, model: a, prompt: 11, base_url: '127.0.0.1:9'}")
    changes = ("prompt: 11", "prompt: 1", "temperature: 0.1", "attempts: 2", "timeout: 5", "leftovers: together")
    assert len({key(f"{{name: llm, model: a, {change}}}") for change in changes}) == len(changes)
    assert key("'repaired:llm:a'") == key("{name: repaired, provider: {name: llm, model: a}}") != key("'llm:a'")


def test_the_shipped_thesis_study_has_its_size():
    plan = study.plan(ROOT / "examples/studies/thesis.yaml")
    assert (study.estimate(plan).llm_calls, len(plan.planners), plan.settings.episodes) == (2 * 17_280, 35, 150)


def test_the_thesis_own_config_is_the_shipped_study(reference_data):
    own, shipped = study.plan(reference_data / "thesis/config.yml"), study.plan(ROOT / "examples/studies/thesis.yaml")
    assert {series.key for series in own.series} == {series.key for series in shipped.series}
    assert {sweep.key for sweep in own.sweeps} == {sweep.key for sweep in shipped.sweeps}
    assert len(study.plan(reference_data / "thesis/config.yml", models=["qwen3:4b"]).providers) == 12


def test_a_config_in_the_thesis_format_with_its_own_map_and_prompt(read, tmp_path):
    (tmp_path / "config_prompts.yml").write_text("instruction:\n- {id: mine, val: Sort these.}")
    config = """
game:
  - |
    . .
    . G
mcts_variables: {simulation_limit: [8], simulation_depth: [8, 16], runs: 5, gamma: 0.5}
llm:
  tries: 2
  compositions:
  - {instruction: mine, necessary_context: domain2, background_contexts: [test1, test3], representation_key: text,
     output: out1}
"""
    plan = read(config, models=["a"])
    (map_,), (series,) = plan.maps, plan.series
    assert (map_.mdp.gamma, map_.max_steps, series.count, len(plan.planners)) == (0.5, 6, 2, 2)
    assert series.prompt.startswith("Sort these.")
    with pytest.raises(GridAbsError, match="line 8: unknown key 'trys'; did you mean tries"):
        read(config.replace("tries", "trys"))


@pytest.mark.parametrize(
    "settings",
    [
        {"maps": "~no-such-user/maze.txt"},
        {"providers": {"name": "llm:a", "prompts": "~no-such-user/prompts.yaml"}},
        {"providers": {"name": "llm:a", "prompts": "a\0"}},
    ],
)
def test_a_path_that_cannot_exist_is_bad_input(settings):
    with pytest.raises(GridAbsError):
        study.plan({"maps": "GridAbs-3x3-perfect"} | settings)
