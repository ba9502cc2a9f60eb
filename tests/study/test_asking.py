"""What a study asks of models: how much, when again, and when no more."""

import json

import pytest

from gridabs import study
from gridabs.errors import ServerError
from tests.llm.standin import StandIn, Status, closed_port
from tests.study.support import llm, query, run, write

ANSWER = json.dumps({"clusters": [[1, 2]]})
ONE_MAP = {"maps": "GridAbs-3x3-perfect", "samples": 2, "planners": []}


@pytest.mark.parametrize(
    "entries",
    [
        [{}],
        [{}, {"repaired": True}],
        [{}, {"best_of": 3}],
        [{"answer_format": "free"}, {"answer_format": "free", "restate": True}],
        [{"model": ["a", "openai:a"], "prompt": [1, 2], "examples": [0, 1]}],
    ],
    ids=str,
)
def test_a_dry_run_gives_the_calls_that_are_then_made(tmp_path, entries):
    with StandIn(
        lambda body: ANSWER if "format" in str(body.keys()) and "clusters" in str(body) else "[[1, 2]]"
    ) as server:
        providers = [
            {"name": "repaired", "provider": llm(server.url)} if "repaired" in entry else llm(server.url, **entry)
            for entry in entries
        ]
        path = write(tmp_path, providers=providers, **ONE_MAP)
        expected = study.estimate(study.plan(path), ask_servers=True)
        assert not server.chats
        study.run(study.plan(path), tmp_path / "out")
    assert expected.llm_calls == len(server.chats) > 0
    assert 1 / 5 < expected.prompt_tokens / sum(map(len, server.prompts)) < 1
    assert study.estimate(study.plan(path), tmp_path / "out").llm_calls == 0


@pytest.mark.parametrize("model", ["m", "openai:m"])
def test_a_dry_run_names_the_prompts_that_cannot_fit(tmp_path, command, model):
    maps = ["GridAbs-3x3-perfect", "GridAbs-Random:size=40"]
    with StandIn(ANSWER, window=4096) as server:
        done = command("study", "run", write(tmp_path, maps=maps, providers=llm(server.url, model=model)), "--dry-run")
    assert "3 LLM calls" in done.stdout
    assert [("size=40" in line, "4,096" in line) for line in done.stdout.splitlines() if "Cannot fit" in line] == [
        (True, True)
    ]
    with closed_port() as url:
        done = command("study", "run", write(tmp_path, maps=maps, providers=llm(url, model=model)), "--dry-run")
    assert "6 LLM calls" in done.stdout
    assert "Not checked for fit" in done.stdout


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ({"model": "openai:b"}, 2),
        ({"model": "a"}, 2),
        ({"model": "groq:a"}, 2),
        ({"temperature": 0.1}, 2),
        ({"max_tokens": 300}, 2),
        ({"think": "low"}, 2),
        ({"options": {"top_k": 3}}, 2),
        ({"examples": 1}, 2),
        ({"concurrency": 2}, 0),
        ({"api_key_env": "MINE"}, 0),
        ({"timeout": 100}, 0),
    ],
    ids=str,
)
def test_only_a_change_that_can_affect_answers_asks_again(tmp_path, monkeypatch, change, calls):
    monkeypatch.setenv("MINE", "hunter2")
    with StandIn(ANSWER) as server:
        run(tmp_path, providers=llm(server.url, model="openai:a"), **ONE_MAP)
    with StandIn(ANSWER) as moved:
        run(tmp_path, providers=llm(moved.url, **{"model": "openai:a"} | change), **ONE_MAP)
    assert len(moved.chats) == calls
    assert b"hunter2" not in (tmp_path / "out/study.sqlite").read_bytes()


@pytest.mark.parametrize("samples", [1, 30])
def test_a_run_in_which_every_call_is_rejected_stops(tmp_path, samples):
    settings = ONE_MAP | {"samples": samples}
    with StandIn(Status(400, "typical_p is not supported")) as server:
        with pytest.raises(ServerError, match=r"rejects every call.*typical_p"):
            run(tmp_path, providers=llm(server.url), **settings)
        assert len(server.chats) <= 10
        server.replies = [ANSWER]
        run(tmp_path, providers=llm(server.url), **settings)
    assert query(tmp_path / "out", "SELECT cause FROM samples") == [(None,)] * samples


def test_a_rejection_among_answers_is_a_failed_sample(tmp_path):
    with StandIn(Status(400), ANSWER) as server:
        run(tmp_path, providers=llm(server.url), **ONE_MAP)
    assert query(tmp_path / "out", "SELECT cause FROM samples ORDER BY number") == [("rejected",), (None,)]
