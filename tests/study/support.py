"""What the tests of studies share."""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path

import yaml

import gridabs
from gridabs import study
from tests.commands import Command

ROOT = Path(gridabs.__file__).parents[1]
MAPS = ["GridAbs-3x3-perfect", "GridAbs-3x3-partial"]
QUICK = {"maps": MAPS, "samples": 3, "planners": [{"name": "mcts", "simulations": [4, 16]}], "episodes": 10}


def write(folder, **settings):
    path = folder / "study.yaml"
    path.write_text(yaml.safe_dump(QUICK | settings, sort_keys=False))
    return path


def run(folder, out="out", options=None, **settings):
    return study.run(study.plan(write(folder, **settings)), folder / out, **(options or {}))


def llm(url, **options):
    return {"name": "llm", "model": "stand-in:1b", "base_url": url, **options}


def by_seed(body):
    """A reply that depends only on the request. About two in five are unusable, so samples take several calls."""
    rng = random.Random(body.get("options", body)["seed"])
    if rng.random() < 0.4:
        return "I would rather not."
    states = rng.sample(range(7), 7)
    return json.dumps({"rationale": "A guess.", "clusters": [states[:2], states[2 : rng.randint(3, 7)]]})


def seeds(*servers):
    """How often each request was made."""
    return Counter(chat["options"]["seed"] for server in servers for chat in server.chats)


def query(out, text):
    with closing(sqlite3.connect(out / "study.sqlite")) as store, store:
        return store.execute(text).fetchall()


def stored_seeds(out):
    return {json.loads(reply)["seed"] for (reply,) in query(out, "SELECT reply FROM replies")}


def contents(out):
    """The study's tables as CSV, without the columns that may differ between equal runs."""
    results = study.results(out)
    assert results.missing() == (0, 0)
    tables = {name: getattr(results, name) for name in ("samples", "failures", "replies", "plays", "rows")}
    return {
        name: table[[column for column in table if not re.search("_(seconds|at)$", column)]].to_csv()
        for name, table in tables.items()
    }


@contextmanager
def process(*arguments, **options):
    """Python with `arguments`, killed on leaving if it still runs."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    line = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(line, env=environment, **{"stderr": subprocess.PIPE, "text": True} | options) as started:
        try:
            yield started
        finally:
            started.kill()


def running(settings, out, *arguments, prepare=None):
    return Command(["study", "run", settings, "--out", out, *arguments], settings.parent, prepare)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
