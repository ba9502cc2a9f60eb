"""What a released version stored opens with the same results, and with the measures that have come since."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import gridabs
from gridabs import study
from gridabs.study import migration, statistics
from tests.llm.standin import StandIn
from tests.study.support import query

STORED = Path(__file__).parent / "format_1"


@pytest.fixture(params=[".", "planning_with_a_model"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "stored_plugins", raising=False)
    return shutil.copytree(STORED / request.param, tmp_path / "study")


def assert_stored_tables(folder):
    results = study.results(folder)
    results.export(folder / "now")
    for name in ("maps", "providers", "samples", "failures", "groupings", "replies", "plays", "rows"):
        stored = pd.read_csv(folder / f"tables/{name}.csv")
        now = pd.read_csv(folder / f"now/{name}.csv")
        if "withheld" in stored:  # which may name new measures too
            stored = stored.drop(columns="withheld")
        if name == "rows":  # whose intervals are now cut to their measure's range
            stored[["similarity_low", "similarity_high"]] = stored[["similarity_low", "similarity_high"]].clip(0, 1)
        # Statistics may differ in the last digit between versions of the libraries that work them out.
        pd.testing.assert_frame_equal(now[stored.columns], stored, check_exact=name not in ("plays", "rows"), obj=name)
    for file in (folder / "tables").glob("*.csv"):
        assert set(pd.read_csv(file)) <= set(pd.read_csv(folder / "now" / file.name))

    # As the changelog says, the first release's rankings and tests follow from the rows.
    old = pd.read_csv(folder / "tables/ranking_model.csv").set_index("model")["composite"]
    means = statistics.means(results.rows, ["model"], "composite")["composite"]
    assert means.reindex(old.index).tolist() == pytest.approx(old.tolist(), nan_ok=True)
    for test in pd.read_csv(folder / "tables/anova.csv").itertuples():
        assert statistics.anova(results.rows, test.measure, test.factor)["p"] == pytest.approx(test.p, nan_ok=True)


def test_it_opens_with_the_same_tables_and_is_left_as_it_was(folder):
    before = (folder / "study.sqlite").read_bytes()
    assert_stored_tables(folder)
    assert study.results(folder).missing() == (0, 0)
    study.estimate(study.plan(folder / "settings.yaml"), folder)
    assert (folder / "study.sqlite").read_bytes() == before


def test_it_has_the_new_measures():
    results = study.results(STORED)
    for sample in results.samples.dropna(subset="grouping").drop_duplicates("grouping").itertuples():
        score = gridabs.score(results.mdp(sample.map), results.abstraction(sample.grouping))
        assert (sample.merit, sample.value_kept, sample.policy_kept) == (
            score.merit,
            score.value_kept,
            score.policy_kept,
        )
    assert results.samples["over_chance"].notna().all()
    assert set(results.providers["aid"]) == {"", "repair", "feedback 1"}


def test_by_similarity_it_resumes_with_nothing_to_do(folder):
    with (folder / "settings.yaml").open("a") as settings:
        settings.write("rank_by: similarity\n")
    with StandIn("unasked") as server:
        summary = study.run(study.plan(folder / "settings.yaml", servers=[server.url]), folder)
    assert (summary.samples, summary.plays, server.chats) == (0, 0, [])
    assert_stored_tables(folder)


def test_otherwise_it_plays_the_samples_with_the_most_merit_and_asks_no_model(folder):
    with StandIn("unasked") as server:
        summary = study.run(study.plan(folder / "settings.yaml", servers=[server.url]), folder)
    assert (summary.samples, server.chats) == (0, [])
    results = study.results(folder)
    assert results.missing() == (0, 0)
    usable = results.samples.dropna(subset="grouping")
    most = usable.groupby(["map", "provider"])["merit"].transform("max")
    assert (usable["merit"] == most)[usable["best"]].all()


def test_an_upgrade_that_is_stopped_changes_nothing(folder, monkeypatch):
    def stop(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migration, "score", stop)
        study.run(study.plan(folder / "settings.yaml"), folder)
    assert query(folder, "PRAGMA user_version") == [(1,)]
    assert_stored_tables(folder)
