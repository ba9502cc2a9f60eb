"""Each result belongs to the provider that earned it, whatever the server does meanwhile."""

import itertools
import json

import pytest

import gridabs
from gridabs import study
from gridabs._util.secrets import redact
from gridabs.errors import InputError, ServerError
from tests.llm.standin import Hang, StandIn, Status
from tests.study.support import MAPS, by_seed, contents, llm, query, run, seeds

PAIR = '{"rationale": "", "clusters": [[1, 2]]}'
ONE, TWO = "http://127.0.0.1:1", "http://127.0.0.1:2"  # only planned with, never asked


def planned(*providers):
    return study.plan({"maps": MAPS[0], "providers": list(providers)})


def own(mdp, rng, **options):
    raise NotImplementedError


def test_an_aid_has_its_own_model_and_an_option_left_out_is_a_level(tmp_path):
    with StandIn(PAIR) as server:
        plain = llm(server.url, model={"name": "m", "family": "f"})
        run(tmp_path, providers=[plain, plain | {"feedback": 1}, plain | {"temperature": 0.1}, "exact"], planners=[])
    results = study.results(tmp_path / "out")
    assert dict(results.ranking("model")[["model", "rows"]].values) == {"m": 4, "m (feedback 1)": 2, "exact": 2}
    assert set(results.ranking("family")["family"]) == {"f", "f (feedback 1)"}
    assert {"feedback", "temperature"} <= set(results.factors)
    levels = results.ranking("temperature")[["aid", "temperature", "rows"]].to_numpy().tolist()
    assert levels == [["", "default", 2], ["", "0.1", 2], ["feedback 1", "default", 2]]


def test_a_passing_fault_leaves_returns_unknown_until_it_is_retried(tmp_path):
    with StandIn(Status(503), '{"reasoning": "", "plan": ["up"]}') as server:
        asking = {"name": "cot", "model": "m", "base_url": server.url, "attempts": 1}
        settings = {"maps": MAPS[0], "providers": "exact", "planners": ["graph", asking], "episodes": 2}
        assert run(tmp_path, **settings).failed_plays == 1
        rows = study.results(tmp_path / "out").rows
        assert rows[["ground_return", "gain"]].isna().all(axis=None)
        assert f"Plays failed on {MAPS[0]}" in study.report(tmp_path / "out").read_text()
        run(tmp_path, options={"retry_failed": True}, **settings)
        run(tmp_path, "fresh", **settings)
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")
    assert study.results(tmp_path / "out").rows["exact_return"].equals(rows["exact_return"])


def illegal(mdp, abstraction, rng):
    return lambda state: 99


@pytest.mark.parametrize(("planner", "known"), [("astar", True), (f"{__name__}:illegal", False)])
def test_only_a_refusal_drops_a_planner(tmp_path, planner, known):
    maps = {"source": MAPS[0], "slip": 0.2}
    assert run(tmp_path, maps=maps, providers="exact", planners=["mcts:4", planner]).failed_plays
    assert study.results(tmp_path / "out").rows["gain"].notna().tolist() == [known]


@pytest.mark.parametrize("patience", [{"timeout": 900}, {"attempts": 2}])
def test_more_patience_keeps_what_retries_won(tmp_path, patience):
    with StandIn(*["no"] * 8, by_seed) as server:
        provider = llm(server.url, attempts=1)
        while run(tmp_path, options={"retry_failed": True}, providers=provider, planners=[]).failed_samples:
            pass
        before, calls = study.results(tmp_path / "out").samples, len(server.chats)
        run(tmp_path, providers=provider | patience, planners=[])
        assert len(server.chats) == calls
    assert study.results(tmp_path / "out").samples[["seed", "grouping"]].equals(before[["seed", "grouping"]])


def test_tokens_keep_providers_apart():
    name = f"{__name__}:own"
    assert len({each.key for each in planned({"name": name, "stop_token": ["a", "b"]}).providers}) == 2
    first, second = (planned({"name": name, "odd_token": value}) for value in ("hunter2", "hunter3"))
    assert first.series[0].key != second.series[0].key
    assert "hunter2" not in json.dumps(first.record())


@pytest.mark.parametrize(
    ("providers", "message"),
    [
        ([llm(ONE, label="q4"), llm(TWO, label="q8", timeout=5)], "would share their results"),
        ([llm(ONE), {"name": "repaired", "provider": llm(TWO)}], "would share their results"),
        ([{"name": f"{__name__}:own", "secret": ["a", "b"]}], "would share their results"),
        ([{"name": "repaired", "provider": [llm(ONE), llm(TWO)]}], "the same base_url"),
        ([{"name": "llm:model=m,prompt=1", "prompt": [3, 5]}], "prompt of provider llm is given twice"),
        ([{"name": "llm:m", "model": "n"}], "model of provider llm is given twice"),
        (["llm:m,model=n"], "model of provider llm is given twice"),
        ([{"name": "repaired", "provider": llm(ONE), "base_url": TWO}], "base_url of provider repaired is given twice"),
    ],
)
def test_ambiguous_providers_are_refused(providers, message):
    with pytest.raises(InputError, match=message):
        planned(*providers)


@pytest.mark.parametrize("name", ["llm:m:1b", "repaired:llm:m:1b", "repaired:llm:model=m:1b"])
def test_options_may_follow_the_model(name):
    plan = planned(f"{name},prompt=1,base_url=http://ada:hunter2@127.0.0.1:1")
    assert (plan.providers[0].model, plan.providers[0].factors["prompt"]) == ("m:1b", "1")
    assert "hunter2" not in json.dumps(plan.record())


def test_redaction_spares_the_help_for_an_address():
    with pytest.raises(InputError, match=r"http://\[USER:PASSWORD@\]HOST:PORT"):
        planned(llm("http://127.0.0.1:0"))
    assert redact("http://ada:a@]b@[::1]:1") == "http://[::1]:1"


@pytest.mark.parametrize(("fault", "timeout"), [(Status(500), 60), (Hang(), 0.05)])
def test_a_server_that_keeps_failing_counts_as_down(tmp_path, fault, timeout):
    with StandIn(fault) as server, pytest.raises(ServerError, match=r"5 failures in a row.*same command resumes"):
        run(tmp_path, providers=llm(server.url, attempts=1, timeout=timeout), samples=20)
    assert query(tmp_path / "out", "SELECT count(*) FROM samples") == [(4,)]


def test_scattered_faults_do_not_stop_a_study(tmp_path):
    with StandIn(*[Status(500)] * 4, PAIR, Status(500), PAIR) as server:
        assert run(tmp_path, providers=llm(server.url, attempts=1), samples=4).failed_samples == 5


def test_repaired_repairs_the_plain_rows_answers(tmp_path):
    turns = itertools.count()  # so that asking twice would give another answer
    with StandIn(lambda body: PAIR.replace("2", str(2 + next(turns)))) as server:
        plain = llm([server.url] * 4)
        run(tmp_path, maps=MAPS[0], providers=[plain, {"name": "repaired", "provider": plain}], samples=2)
    assert list(seeds(server).values()) == [1, 1]
    results = study.results(tmp_path / "out")
    groupings = [results.abstraction(key) for key in results.samples["grouping"]]
    assert [gridabs.abstraction.refine(results.mdp(MAPS[0]), each) for each in groupings[:2]] == groupings[2:]
