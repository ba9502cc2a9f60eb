"""What a released version stored opens with the same tables, and leaves nothing to do."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from gridabs import study
from tests.llm.standin import StandIn

STORED = Path(__file__).parent / "format_1"


@pytest.fixture(params=[".", "planning_with_a_model"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "stored_plugins", raising=False)
    return shutil.copytree(STORED / request.param, tmp_path / "study")


def assert_stored_tables(folder):
    study.results(folder).export(folder / "now")
    files = sorted((folder / "tables").glob("*.csv"))
    assert len(files) == 13
    for file in files:
        # Statistics may differ in the last digit between versions of the libraries that work them out.
        stored = pd.read_csv(file)
        now = pd.read_csv(folder / "now" / file.name)
        exact = file.stem in ("maps", "providers", "samples", "failures", "groupings", "replies")
        pd.testing.assert_frame_equal(now[stored.columns], stored, check_exact=exact, obj=file.name)


def test_it_opens_with_the_same_tables(folder):
    assert_stored_tables(folder)
    assert study.results(folder).missing() == (0, 0)


def test_it_resumes_with_nothing_to_do(folder):
    with StandIn("unasked") as server:
        summary = study.run(study.plan(folder / "settings.yaml", servers=[server.url]), folder)
    assert (summary.samples, summary.plays, server.chats) == (0, 0, [])
    assert_stored_tables(folder)
