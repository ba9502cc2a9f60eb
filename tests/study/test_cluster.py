"""A real Dask cluster of two worker processes, on loopback."""

import subprocess
import threading
from contextlib import ExitStack

import pytest

from gridabs import GridAbsError, study
from tests.llm.standin import Hang, StandIn
from tests.study.support import by_seed, contents, llm, process, run, seeds, wait_for, write

distributed = pytest.importorskip("distributed")

WORKER = """if True:
    import asyncio, sys
    from distributed import Worker

    async def main():
        async with Worker(sys.argv[1], host="127.0.0.1", nthreads=1, dashboard_address="127.0.0.1:0") as worker:
            await worker.finished()

    asyncio.run(main())
"""


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, protocol="tcp", **options) as started:
        yield started


def test_a_worker_is_killed_between_two_calls_of_a_sample(tmp_path, cluster):
    (tmp_path / "pid_provider.py").write_text(
        "import os, pathlib\n"
        "from gridabs import providers\n"
        "def ask(mdp, rng):\n"
        "    pathlib.Path(__file__).with_name('pid').write_text(str(os.getpid()))\n"
        "    return providers.Random()(mdp, rng)\n"
    )
    with StandIn(by_seed) as server:
        run(tmp_path, "alone", samples=6, providers=["pid_provider:ask", llm(server.url)])
    wanted = seeds(server)
    victim = next(seed for seed in wanted if seed - 1 in wanted)  # a second attempt
    hanging = threading.Event()

    def reply(body):
        if body["options"]["seed"] == victim and not hanging.is_set():
            hanging.set()
            return Hang()
        return by_seed(body)

    def kill_the_caller():
        hanging.wait(120)
        with distributed.Client(cluster, set_as_default=False) as client:
            # Only the caller's worker has a thread that waits for a reply.
            pids = client.run(lambda: __import__("os").getpid())
            (address,) = [where for where, stacks in client.call_stack().items() if "client.py" in str(stacks)]
        workers[pids[address]].kill()

    with ExitStack() as stack, StandIn(reply) as server:
        started = [
            stack.enter_context(process("-c", WORKER, cluster.scheduler_address, stderr=subprocess.DEVNULL))
            for _ in range(2)
        ]
        workers = {worker.pid: worker for worker in started}
        wait_for(lambda: len(cluster.scheduler.workers) == 2)
        killer = threading.Thread(target=kill_the_caller)
        killer.start()
        path = write(tmp_path, samples=6, providers=["pid_provider:ask", llm(server.url)])
        study.run(study.plan(path), tmp_path / "out", scheduler=cluster.scheduler_address)
        killer.join()
        assert sorted(worker.poll() is None for worker in started) == [False, True]
    assert int((tmp_path / "pid").read_text()) in workers
    assert contents(tmp_path / "out") == contents(tmp_path / "alone")
    assert list((seeds(server) - wanted).elements()) == [victim]  # only the call that never finished


def test_a_reply_that_comes_after_the_run_has_stopped_is_kept(tmp_path, cluster):
    stopped = threading.Event()

    def late(body):
        stopped.wait(120)
        return '{"rationale": "", "clusters": [[1, 2]]}'

    def interrupt(*state):
        if server.chats:
            raise KeyboardInterrupt

    address = cluster.scheduler_address
    with StandIn(late) as server, process("-c", WORKER, address, stderr=subprocess.DEVNULL):
        plan = study.plan(write(tmp_path, providers=llm(server.url), samples=1, planners=[]))
        with pytest.raises(KeyboardInterrupt):
            study.run(plan, tmp_path / "out", scheduler=address, progress=interrupt)
        stopped.set()
        assert study.run(plan, tmp_path / "out", scheduler=address) == study.Summary(2, 0, 0, 0)
    assert list(seeds(server).values()) == [1, 1]
    assert len(study.results(tmp_path / "out").replies) == 2


def test_a_scheduler_that_goes_away_stops_the_run(tmp_path, cluster):
    address = cluster.scheduler_address
    with pytest.raises(GridAbsError, match=r"the Dask cluster at .* failed"):
        run(tmp_path, options={"scheduler": address, "progress": lambda *state: cluster.close()})
    assert run(tmp_path).plays == 12
