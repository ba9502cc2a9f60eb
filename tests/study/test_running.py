import sys
import threading
import uuid

import pytest

import gridabs
from gridabs import GridAbsError, planners, study
from gridabs.errors import ServerError
from tests.llm.standin import Reply, StandIn, Status
from tests.study.support import MAPS, ROOT, by_seed, contents, llm, process, query, run, seeds, write


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Write a module beside the settings, and return its name."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    name = f"own_{uuid.uuid4().hex}"

    def save(source):
        (tmp_path / f"{name}.py").write_text(source)
        sys.modules.pop(name, None)
        return name

    return save


def test_results_are_those_of_the_library_calls(tmp_path):
    run(tmp_path, providers=["random"], samples=6, max_steps=7)
    results = study.results(tmp_path / "out")
    for sample in results.samples.itertuples():
        mdp = gridabs.load(sample.map)
        grouping = gridabs.abstract(mdp, "random", seed=sample.seed)
        assert results.abstraction(sample.grouping) == grouping
        assert sample.similarity == gridabs.score(mdp, grouping).similarity
    best = results.samples.loc[results.samples.groupby("map", sort=False)["merit"].idxmax()]
    assert results.samples.query("best").equals(best)
    assert len(results.plays) == 2 * 2 * 4
    for play in results.plays.itertuples():
        mdp = gridabs.load(play.map)
        chosen = results.abstraction(best.set_index("map")["grouping"][play.map])
        grouping = {"ground": None, "best": chosen}.get(play.agent, play.agent)
        grouping = gridabs.abstract(mdp, grouping) if isinstance(grouping, str) else grouping
        played = gridabs.play(mdp, planners.MCTS(play.budget), grouping, episodes=10, max_steps=7, seed=play.seed)
        assert (play.mean_return, play.simulations) == (played.mean, played.simulations)
        assert (play.return_low, play.return_high) == pytest.approx(played.interval)


def test_equal_partitions_are_played_once(tmp_path):
    summary = run(tmp_path, maps="GridAbs-3x3-none", providers=["exact", "identity", "random"], play="all")
    assert (summary.samples, summary.plays) == (9, 2 * 2)  # ground, and the one partition that all the others are
    assert study.results(tmp_path / "out").rows["deviation"].tolist() == [0, 0, 0]


def test_playing_all_adds_the_other_samples_and_keeps_the_rows(tmp_path):
    run(tmp_path, providers=["random"])
    before = contents(tmp_path / "out")
    summary = run(tmp_path, providers=["random"], play="all")
    assert (summary.samples, summary.plays) == (0, 2 * 2 * 2)
    assert contents(tmp_path / "out")["rows"] == before["rows"]


def test_results_depend_on_neither_order_nor_workers_nor_history(tmp_path):
    providers = ["random", {"name": "random", "clusters": 3}]
    run(tmp_path, "direct", {"workers": 1}, providers=providers)
    run(tmp_path, "grown", {"workers": 3}, maps=MAPS[::-1], providers=providers[::-1], samples=5)
    summary = run(tmp_path, "grown", providers=providers)
    assert summary.samples == 0
    assert contents(tmp_path / "grown") == contents(tmp_path / "direct")


def test_adding_a_model_or_a_map_runs_only_the_new_work(tmp_path):
    with StandIn(by_seed) as server:
        assert run(tmp_path, providers=[llm(server.url)]).samples == 6
        again = run(tmp_path, providers=[llm(server.url)])
        assert (again.samples, again.plays) == (0, 0)
        both = [llm(server.url, model=["another:2b", "stand-in:1b"])]
        assert run(tmp_path, providers=both).samples == 6
        assert run(tmp_path, providers=both, maps=["GridAbs-3x3-none", *MAPS]).samples == 6
        assert max(seeds(server).values()) == 1


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"episodes": 11}, {"max_steps": 5}, {"samples": 1}, {"planners": "graph"}, {}]
)
def test_a_changed_setting_or_map_file_never_mixes_with_old_results(tmp_path, change):
    settings = {"maps": "maze.txt", "providers": "random"}
    (tmp_path / "maze.txt").write_text("S..\n...\n..G")
    run(tmp_path, "reused", **settings)
    before = contents(tmp_path / "reused")
    if not change:
        (tmp_path / "maze.txt").write_text("S..\n.X.\n..G")
    for out in ("reused", "fresh"):
        run(tmp_path, out, **settings | change)
    assert contents(tmp_path / "reused") == contents(tmp_path / "fresh") != before


def test_changed_code_runs_again_but_a_comment_does_not(tmp_path, module):
    source = "def group(mdp, rng):\n    return [[0, 1], *([s] for s in range(2, mdp.n_states))]\n"
    assert run(tmp_path, providers=f"{module(source)}:group").samples == 6
    assert run(tmp_path, providers=f"{module('# Pairs.' + chr(10) + source)}:group").samples == 0
    assert run(tmp_path, providers=f"{module(source.replace('[0, 1]', '[0], [1]'))}:group").samples == 6
    assert study.results(tmp_path / "out").samples["reduction"].max() == 0


def test_more_attempts_reuse_the_replies_so_far(tmp_path):
    with StandIn(by_seed) as server:
        assert run(tmp_path, providers=[llm(server.url, attempts=1)], samples=6).failed_samples
        run(tmp_path, providers=[llm(server.url, attempts=9)], samples=6)
        assert max(seeds(server).values()) == 1
        run(tmp_path, "fresh", providers=[llm(server.url, attempts=9)], samples=6)
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


def test_a_failure_is_a_result_that_can_be_retried(tmp_path):
    with StandIn("no", "no", '{"rationale": "", "clusters": [[1, 2]]}') as server:
        providers = [llm(server.url, attempts=1), {"name": "random", "clusters": 99}]
        assert run(tmp_path, providers=providers).failed_samples == 2 + 6
        assert run(tmp_path, providers=providers).samples == 0
        summary = run(tmp_path, options={"retry_failed": True}, providers=providers)
        assert (summary.samples, summary.failed_samples, len(seeds(server))) == (8, 6, 8)
    results = study.results(tmp_path / "out")
    assert results.rows["failed"].tolist() == [0, 0, 3, 3]
    assert results.failures["cause"].value_counts().to_dict() == {"refused": 12, "malformed": 2}


def test_own_providers_and_planners_may_fail(tmp_path, module):
    name = module(
        "def crash(mdp, rng): raise KeyError('\\ud800')\n"
        "def odd(mdp, rng): return [[0]]\n"
        "def down(mdp, abstraction, rng): return lambda state: 1\n"
        "def broken(mdp, abstraction, rng): return 1 / 0\n"
    )
    chosen = ["graph", f"{name}:down", f"{name}:broken"]
    summary = run(tmp_path, providers=[f"{name}:crash", f"{name}:odd", "exact"], planners=chosen)
    assert (summary.failed_samples, summary.failed_plays) == (12, 6)
    results = study.results(tmp_path / "out")
    assert set(results.failures["cause"]) == {"raised KeyError", "no partition"}
    assert results.rows["exact_return"].isna().all()
    assert results.rows_for(f"{name}:down")["exact_return"].dropna().tolist() == [0, 0]
    assert "ZeroDivisionError" in study.report(tmp_path / "out").read_text()


def test_a_server_that_is_down_stops_the_run_and_records_no_failure(tmp_path):
    with StandIn(by_seed) as gone:
        pass
    with pytest.raises(ServerError, match=r"cannot be reached.*the same command resumes"):
        run(tmp_path, providers=[llm(gone.url, attempts=1)])
    assert query(tmp_path / "out", "SELECT * FROM samples") == []
    with StandIn(by_seed) as server:
        assert study.run(study.plan(tmp_path / "study.yaml", servers=[server.url]), tmp_path / "out").samples == 6


def test_servers_share_the_calls_and_stand_in_for_each_other(tmp_path, caplog):
    meeting = threading.Barrier(2, timeout=60)

    def together(body):
        meeting.wait()
        return by_seed(body)

    with StandIn(together, by_seed) as one, StandIn(together, by_seed) as two, StandIn(Status(404)) as lacking:
        run(tmp_path, "shared", providers=[llm([one.url, lacking.url, two.url])])
        assert max(seeds(one, two).values()) == 1
        run(tmp_path, "alone", providers=[llm(one.url)])
    assert not meeting.broken
    assert "The other servers take its calls" in caplog.text
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")


def test_no_secret_reaches_a_file_or_a_message(tmp_path, module, capsys, caplog):
    name = module("def call(mdp, rng, url, api_key): raise OSError(f'cannot reach {url}')")
    with StandIn(by_seed) as server, StandIn(Status(401)) as locked:
        urls = [url.replace("http://", "ada:hunter2@") for url in (locked.url, server.url)]
        own = {"name": f"{name}:call", "url": "https://ada:hunter2@example.org", "api_key": "hunter2"}
        run(tmp_path, providers=[llm(urls), llm(f"http://{urls[1]}", prompt=0), own])
    assert "Basic" in server.headers[0]["Authorization"]
    study.report(tmp_path / "out")
    study.results(tmp_path / "out").export(tmp_path / "out")
    assert [file.name for file in (tmp_path / "out").iterdir() if b"hunter2" in file.read_bytes()] == []
    (tmp_path / "bad.yaml").write_text("providers: {base_url: 'http://ada:hunter2@host' x}")
    with pytest.raises(GridAbsError) as caught:
        study.plan(tmp_path / "bad.yaml")
    assert "hunter2" not in f"{caught.value} {capsys.readouterr()} {caplog.text}"


def test_a_folder_that_holds_something_else_is_refused(tmp_path):
    with pytest.raises(GridAbsError, match="holds no study"):
        study.results(tmp_path)
    run(tmp_path)
    with pytest.raises(GridAbsError, match="would replace a store"):
        study.report(tmp_path / "out", tmp_path / "out/study.sqlite")
    query(tmp_path / "out", "PRAGMA user_version = 3")
    with pytest.raises(GridAbsError, match="has format 3"):
        run(tmp_path)
    (tmp_path / "out/study.sqlite").write_text("my notes " * 100)
    with pytest.raises(GridAbsError, match="not a database"):
        run(tmp_path)
    assert (tmp_path / "out/study.sqlite").read_text() == "my notes " * 100


def test_running_needs_no_extra_and_the_rest_names_the_one_it_needs(tmp_path):
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["pandas", "jinja2", "dask", "distributed"]))
        from gridabs import GridAbsError, study
        plan, out = study.plan(sys.argv[1]), sys.argv[2]
        study.run(plan, out)
        for call in (lambda: study.report(out), lambda: study.run(plan, out, scheduler="unused")):
            try:
                call()
            except GridAbsError as error:
                print(error, file=sys.stderr)
    """
    with process("-c", script, write(tmp_path, providers="random"), tmp_path / "out") as python:
        messages = python.communicate()[1]
    assert 'pip install ".[study]"' in messages
    assert 'pip install ".[cluster]"' in messages


def test_progress_counts_up_through_both_stages(tmp_path):
    seen = []
    assert study.estimate(study.plan(ROOT / "examples/studies/small.yaml")).samples == 600
    plan = study.plan(write(tmp_path, providers=["random", "exact"], samples=20))
    study.run(plan, tmp_path, progress=lambda *state: seen.append(state))
    sampling = [done for stage, done, total in seen if stage == "sampling"]
    assert sampling == sorted(sampling)
    assert all(0 <= done < total for _, done, total in seen)
    assert study.estimate(plan, tmp_path) == study.Estimate(0, 0, 0, 0)


def test_an_llm_planner_uses_the_server_and_the_journal(tmp_path):
    with StandIn(Reply("A", chances={"A": 0.3, "B": 0.6, "Yes": 0.1})) as server:
        planner = {"name": "rap:stand-in:1b", "base_url": server.url, "iterations": 2, "depth": 2}
        plan = study.plan({"maps": {"layout": "SG"}, "planners": planner, "episodes": 2})
        assert "LLM planners" in str(study.estimate(plan))
        study.run(plan, tmp_path)
        calls, before = len(server.chats), contents(tmp_path)
        query(tmp_path, "DELETE FROM plays")
        assert study.run(plan, tmp_path) == study.Summary(0, 2, 0, 0)
    assert len(server.chats) == calls > 0
    assert contents(tmp_path) == before
