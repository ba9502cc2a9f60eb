"""Fixtures for timing, and the summary of ratios that ends a run."""

import dataclasses
import os
import re
from collections import defaultdict
from pathlib import Path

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
    """`grows(case, function, mdp)` times a large case, and notes how far it raises the process's memory."""

    def run(case, function, mdp):
        peaks = []

        def measured(model):
            before = _reset_peak_memory()
            result = function(model)
            peaks.append(_peak_memory() - before)
            return result

        result = timed(measured, mdp, rounds=3)
        benchmark.extra_info.update(states=mdp.n_states, peak_megabytes=max(peaks))
        if benchmark.stats:
            GROWTH[case][mdp.n_states] = benchmark.stats.stats.min, max(peaks)
        return result

    return run


def _peak_memory():
    """In megabytes; Linux only."""
    status = Path("/proc/self/status")
    return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) * 1024 / 1e6 if status.exists() else float("nan")


def _reset_peak_memory():
    if os.access("/proc/self/clear_refs", os.W_OK):
        Path("/proc/self/clear_refs").write_text("5")
    return _peak_memory()


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    if CONTESTS:
        terminalreporter.section("against the fastest peer: time for a unit of work, and how many times faster")
    for (contest, target), entrants in CONTESTS.items():
        ours = {name: seconds for name, seconds in entrants.items() if name.startswith("gridabs")}
        peer = min(entrants.keys() - ours.keys(), key=entrants.get, default=None)
        write(f"{contest}: " + (f"{peer} {entrants[peer]:.3g} s; target {target:.3g}x" if peer else "no peer ran"))
        for name, seconds in ours.items():
            write(f"    {name:<36} {seconds:9.3g} s" + (f" {entrants[peer] / seconds:9.2f}x" if peer else ""))
    if GROWTH:
        terminalreporter.section("growth: states, time and added peak memory")
    for case, sizes in GROWTH.items():
        cells = [f"{n:>9,} {seconds * 1e3:7.1f} ms {memory:4.0f} MB" for n, (seconds, memory) in sorted(sizes.items())]
        write(f"{case:<36}" + "  |".join(cells))
