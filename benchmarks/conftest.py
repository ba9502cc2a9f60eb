"""Fixtures for timing, and the summary of ratios that ends a run."""

import dataclasses
import os
import tracemalloc
from collections import defaultdict

import pytest

from gridabs.testing import benchmark_provider  # noqa: F401

CONTESTS = defaultdict(dict)  # (contest, target) -> entrant -> seconds a unit of work
GROWTH = defaultdict(dict)  # case -> states -> (seconds, megabytes)


@pytest.fixture
def one_core():
    """Keep the test, and the threads and processes that it starts, on one core."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pytest.fixture
def timed(benchmark):
    """`timed(function, mdp)` times `function` on a new copy of `mdp` each round, so that no cache answers."""

    def run(function, mdp=None, rounds=5):
        if mdp is None:
            return benchmark.pedantic(function, rounds=rounds, warmup_rounds=1)
        return benchmark.pedantic(function, setup=lambda: ((dataclasses.replace(mdp),), {}), rounds=rounds)

    return run


@pytest.fixture
def enter(benchmark):
    """`enter(contest, target, entrant, work)` enters the timing just made. Ours are the entrants named gridabs..."""

    def record(contest, target, entrant, work=1):
        benchmark.group = contest
        benchmark.extra_info["work"] = work
        if benchmark.stats:
            benchmark.stats.group = contest
            CONTESTS[contest, target][entrant] = benchmark.stats.stats.min / work

    return record


@pytest.fixture
def grows(benchmark, timed):
    """`grows(case, function, mdp)` times a large case and, in one more run, the most memory that it has allocated."""

    def run(case, function, mdp):
        result = timed(function, mdp, rounds=3)
        if benchmark.stats:
            fresh = dataclasses.replace(mdp)
            tracemalloc.start()
            function(fresh)
            megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            benchmark.extra_info.update(states=mdp.n_states, peak_megabytes=megabytes)
            GROWTH[case][mdp.n_states] = benchmark.stats.stats.min, megabytes
        return result

    return run


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    if CONTESTS:
        terminalreporter.section("against the fastest peer: time for a unit of work, and how many times faster")
    for (contest, target), entrants in CONTESTS.items():
        ours = {name: seconds for name, seconds in entrants.items() if name.startswith("gridabs")}
        peer = min(entrants.keys() - ours.keys(), key=entrants.get, default=None)
        write(f"{contest}: " + (f"target {target:.3g}x {peer}" if peer else "no peer ran"))
        for name, seconds in entrants.items():
            write(f"    {name:<36} {seconds:9.3g} s" + (f" {entrants[peer] / seconds:9.2f}x" if peer else ""))
    if GROWTH:
        terminalreporter.section("growth: states, time and peak memory allocated")
    for case, sizes in GROWTH.items():
        cells = [f"{n:>9,} {seconds * 1e3:7.1f} ms {memory:4.0f} MB" for n, (seconds, memory) in sorted(sizes.items())]
        write(f"{case:<36}" + "  |".join(cells))
