"""A study learns from a plug-in's description what its results depend on, and whether it calls a model."""

import sys

import pytest

from gridabs import study
from tests.llm.standin import StandIn
from tests.study.support import by_seed, run, write

MODULE = """
import os

from gridabs import providers
from gridabs.plugins import Description


def by_table(mdp, rng):
    return [list(range(mdp.n_states))]


by_table.description = Description({"edition": os.environ["EDITION"]})
shuffler = providers.Random(int(os.environ["EDITION"]))
asker = providers.Repaired(providers.LLM("stand-in:1b", base_url=os.environ.get("SERVER")))
"""


@pytest.fixture
def edition(tmp_path, monkeypatch):
    """`edition(n)` changes what the user's module does, but not its code."""
    (tmp_path / "described.py").write_text(MODULE)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def choose(number):
        monkeypatch.setenv("EDITION", str(number))
        sys.modules.pop("described", None)

    yield choose
    sys.modules.pop("described", None)


@pytest.mark.parametrize("provider", ["described:by_table", "described:shuffler"])
def test_work_is_done_again_when_a_description_changes(tmp_path, edition, provider):
    done = []
    for number in (1, 1, 2, 1):
        edition(number)
        done.append(run(tmp_path, providers=provider, planners=[]).samples)
    assert done == [6, 0, 6, 0]


def test_the_calls_of_a_users_plug_in_are_counted(tmp_path, edition, monkeypatch):
    with StandIn(by_seed) as server:
        monkeypatch.setenv("SERVER", server.url)
        edition(1)
        assert study.estimate(study.plan(write(tmp_path, providers="described:asker"))).llm_calls == 6
    assert not server.chats


def test_the_calls_of_a_wrapper_are_counted(tmp_path):
    plan = study.plan(write(tmp_path, providers=["best-of:llm:m,n=4", "best-of:random,n=4"]))
    assert study.estimate(plan).llm_calls == 6 * 4
