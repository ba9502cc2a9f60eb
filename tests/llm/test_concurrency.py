"""Many calls at once: the same results, sooner."""

import json
import threading
import time

import pytest

import gridabs
from gridabs import study
from gridabs.providers import LLM
from tests.llm.standin import MODEL, Hang, StandIn, Status
from tests.study.support import by_seed, contents, llm, run, running, seeds, stored_seeds, wait_for, write

MDP = gridabs.load("GridAbs-3x3-perfect")
GOOD = json.dumps({"clusters": [[1, 2]]})


class Counting:
    """Replies with `reply` after `seconds`, or as busy if more than `places` calls are under way."""

    def __init__(self, reply, seconds=0.05, places=1000):
        self.reply, self.seconds, self.places = reply, seconds, places
        self.under_way = self.most = self.refused = 0
        self.lock = threading.Lock()

    def __call__(self, body):
        with self.lock:
            if self.under_way == self.places:
                self.refused += 1
                return Status(429, retry_after="0.01")
            self.under_way += 1
            self.most = max(self.most, self.under_way)
        time.sleep(self.seconds)
        with self.lock:
            self.under_way -= 1
        return self.reply(body)


def sampled(server, model, concurrency):
    provider = LLM(model, base_url=server.url, attempts=2)
    result = gridabs.evaluate(MDP, [provider], samples=20, speed_ups=[], concurrency=concurrency)
    table = str(result).replace(server.url, "")
    return table, [[one.record["reply"] for one in row.samples if one.record] for row in result.rows]


@pytest.mark.parametrize("model", [MODEL, f"openai:{MODEL}"])
def test_results_do_not_depend_on_it_even_at_a_busy_server(model):
    with StandIn(alone := Counting(by_seed, 0)) as server:
        expected = sampled(server, model, None)
    with StandIn(narrow := Counting(by_seed, places=3)) as server:
        assert sampled(server, model, 8) == expected
    assert (alone.most, narrow.most) == (1, 3)
    assert 0 < narrow.refused <= 12


@pytest.mark.parametrize("where", ["provider", "evaluate", "command", "study", "entry"])
def test_eight_calls_are_under_way_at_once(where, command, tmp_path):
    all_in = threading.Barrier(8, timeout=60)

    def reply(body):
        all_in.wait()
        return GOOD

    settings = {"maps": MDP.name, "samples": 16, "planners": []}
    with StandIn(counted := Counting(reply, 0)) as server:
        if where == "provider":
            gridabs.evaluate(MDP, [LLM(MODEL, base_url=server.url, concurrency=8)], samples=16, speed_ups=[])
        elif where == "evaluate":
            gridabs.evaluate(MDP, [f"repaired:llm:{MODEL},base_url={server.url}"], samples=16, concurrency=8)
        elif where == "command":
            flags = ["--base-url", server.url, "--samples", 16, "--concurrency", 8]
            assert command("evaluate", MDP.name, "--provider", f"llm:openai:{MODEL}", *flags).returncode == 0
        elif where == "study":
            run(tmp_path, providers=llm(server.url), concurrency=8, **settings)
        else:
            run(tmp_path, providers=llm(server.url, concurrency=8), **settings)
    assert (len(server.chats), all_in.broken) == (16, False)
    assert counted.most <= 8


def test_a_killed_study_loses_no_finished_reply(tmp_path):
    settings = {"samples": 12, "planners": []}
    with StandIn(by_seed) as server:
        run(tmp_path, "alone", providers=llm(server.url), **settings)
    out = tmp_path / "out"
    with StandIn(*[by_seed] * 13, Hang()) as server:
        path = write(tmp_path, providers=llm(server.url), **settings)
        with running(path, out, "--concurrency", 8):
            wait_for(lambda: len(server.chats) == 13 + 8)
        finished = set(list(seeds(server))[:13])
        assert stored_seeds(out) == finished
        server.replies, server.chats = [by_seed], []
        study.run(study.plan(path, concurrency=3), out)
    assert not finished & seeds(server).keys()
    assert contents(out) == contents(tmp_path / "alone")
