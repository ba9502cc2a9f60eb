"""Whatever stops a study, resuming it gives the results of one that was left alone."""

import os
import random
import signal
import threading
import time
from functools import partial

import pytest

from gridabs import GridAbsError, study
from tests.llm.standin import Hang, StandIn
from tests.study.support import by_seed, contents, llm, query, run, running, seeds, stored_seeds, wait_for, write

resource = pytest.importorskip("resource")

SETTINGS = {"samples": 8, "episodes": 30, "planners": [{"name": "mcts", "simulations": [64, 256]}], "play": "all"}


def settings(server):
    return SETTINGS | {"providers": ["random", llm(server.url)]}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    with StandIn(by_seed) as server:
        run(folder, **settings(server))
    assert len(server.chats) > 20
    return contents(folder / "out"), seeds(server)


def test_kills_at_random_moments(tmp_path, undisturbed):
    rng, out, kills = random.Random(0), tmp_path / "out", 4
    with StandIn(by_seed) as server:
        path, kept = write(tmp_path, **settings(server)), set()
        for kill in range(kills + 1):
            server.chats, calls = [], rng.randint(2, 5)
            if kill < kills:
                with running(path, out) as started:
                    wait_for(lambda calls=calls: len(server.chats) >= calls)
                    time.sleep(rng.uniform(0, 0.03))
                assert started.process.exitcode == -signal.SIGKILL
            else:
                study.run(study.plan(path), out)
            asked = seeds(server)
            assert not kept & asked.keys()
            kept = stored_seeds(out)
            # The server cannot tell whether its last reply arrived. All that came before it did.
            assert set(list(asked)[:-1]) <= kept
    assert (contents(out), kept) == (undisturbed[0], set(undisturbed[1]))


def test_ctrl_c_during_a_call_and_a_second_run_meanwhile(tmp_path, undisturbed):
    out = tmp_path / "out"
    with StandIn(*[by_seed] * 5, Hang(), by_seed) as server:
        path = write(tmp_path, **settings(server))
        with running(path, out) as started:
            wait_for(lambda: len(server.chats) == 6)
            with pytest.raises(GridAbsError, match="another run is already using"):
                study.run(study.plan(path), out)
            assert study.results(out).missing()[0] > 0
            os.kill(started.process.pid, signal.SIGINT)
            done = started.finish(timeout=60)
            assert done.stderr.endswith("The same command resumes the study.\n")
            assert done.returncode == 130
        study.run(study.plan(path), out)
    assert contents(out) == undisturbed[0]
    assert list((seeds(server) - undisturbed[1]).elements()) == [server.chats[5]["options"]["seed"]]


def test_a_full_disk(tmp_path, undisturbed):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (150_000, 150_000))
    out = tmp_path / "out"
    with StandIn(by_seed) as server:
        path = write(tmp_path, **settings(server))
        with running(path, out, prepare=limit) as started:
            done = started.finish(timeout=120)
        assert "If the disk is full" in done.stderr
        assert done.returncode == 1
        kept, server.chats = stored_seeds(out), []
        study.run(study.plan(path), out)
    assert kept
    assert not kept & seeds(server).keys()
    assert contents(out) == undisturbed[0]


def test_a_kill_while_playing(tmp_path):
    slow = {
        "providers": "random",
        "episodes": 60,
        "planners": [{"name": "mcts", "simulations": list(range(200, 240))}],
    }
    run(tmp_path, **slow | {"planners": []})
    path, out = write(tmp_path, **slow), tmp_path / "out"
    with running(path, out, "--workers", 1):
        wait_for(lambda: query(out, "SELECT 1 FROM plays"))
    assert 0 < study.run(study.plan(path), out).plays < run(tmp_path, "alone", **slow).plays
    assert contents(out) == contents(tmp_path / "alone")


def test_an_interrupted_run_leaves_no_thread_playing(tmp_path):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, options={"progress": interrupt}, planners={"name": "mcts", "simulations": 20_000}, episodes=200)
    wait_for(lambda: set(threading.enumerate()) <= before)
    assert query(tmp_path / "out", "SELECT * FROM plays") == []
