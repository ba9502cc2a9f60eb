import base64
import csv
import gzip
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from gridabs import study
from gridabs.study.analysis import page
from tests.llm.standin import Reply, StandIn
from tests.study.support import by_seed, llm, run, write

HOSTILE = '=1+1</pre><script>alert("x")</script><img src=x> {{ 7 * 7 }} $\\frac$, "é"\nsecond line'
NAME = "<b>$\\oops$:1b"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    models = [{"name": NAME, "family": "_x", "size": 1}, {"name": "plain:2b", "family": "_x", "size": 2}]
    with StandIn(*[Reply(HOSTILE, thinking="-2\0\ud800")] * 3, by_seed, thinks=True) as server:
        run(folder, providers=[llm(server.url, model=models, prompt=[1, 11])], samples=2)
    return folder / "out"


def test_the_report_is_whole_and_model_text_stays_text(hostile):
    found = Page(study.report(hostile).read_text())
    assert HOSTILE in found.text
    assert NAME in found.text
    assert "script" not in dict(found.tags)
    assert all(link.startswith(("data:image/", "#")) for link in found.values("src") + found.values("href"))
    assert {link[1:] for link in found.values("href")} == set(found.values("id"))
    for figure in ("ranking by model", "Return against budget", "Violin", "size by family", "exact grouping", "Failed"):
        assert any(figure in text for text in found.values("alt"))
    for text in ("malformed", "Tukey", "pandas", "episodes: 10"):
        assert text in found.text
    assert not {"nan", "None", "<NA>"} & set(found.text.split())
    charts = [base64.b64decode(link.partition(",")[2]) for link in found.values("src") if "svg" in link[:20]]
    assert NAME in "".join(ElementTree.fromstring(charts[0]).itertext())


def test_many_replies_are_packed_and_stay_text(hostile, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_PLAIN_REPLY_CHARACTERS", 0)
    results = study.results(hostile)
    boxes = list(page._replies(results, page.templates().get_template("parts.html.j2").module))
    unpacked = Page("".join(gzip.decompress(base64.b64decode(box["packed"])).decode() for box in boxes))
    assert HOSTILE in unpacked.text
    assert [tag for tag, _ in unpacked.tags].count("h4") == len(results.replies)
    assert not {"script", "img"} & set(dict(unpacked.tags))


def test_exported_text_is_no_formula(hostile, command, tmp_path):
    assert command("study", "export", hostile, "--out", "csv").returncode == 0
    with (tmp_path / "csv/replies.csv").open(newline="", encoding="utf-8") as file:
        first = next(csv.DictReader(file))
    assert (first["text"], first["thinking"]) == (f"'{HOSTILE}", "'-2\\x00\\ud800")
    with (tmp_path / "csv/rows.csv").open(newline="") as file:
        exported = [float(row["composite"]) for row in csv.DictReader(file)]
    assert exported == study.results(hostile).rows["composite"].tolist()
    assert min(exported) < 0


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"providers": []}, "no providers to rank"),
        ({"providers": "random", "planners": []}, "Nothing was played"),
        ({"providers": {"name": "random", "clusters": 99}}, "all its samples failed"),
        ({"providers": "random", "samples": 1, "episodes": 1}, "one level"),
        ({"maps": "CliffWalking-v1", "providers": ["random", "exact"], "max_steps": 20}, "too few rows"),
    ],
)
def test_a_study_with_little_in_it_still_reports(tmp_path, settings, words):
    run(tmp_path, **{"maps": "GridAbs-3x3-none", "planners": "graph"} | settings)
    text = Page(study.report(tmp_path / "out").read_text()).text
    assert words in text
    assert not {"nan", "None", "<NA>"} & set(text.split())
    assert len(study.results(tmp_path / "out").export(tmp_path / "csv")) == 13


def test_an_unfinished_study_says_so(tmp_path):
    def stop(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, options={"progress": stop}, providers=["random", "exact"])
    assert "unfinished: 12 samples" in study.report(tmp_path / "out").read_text()
    study.results(tmp_path / "out").export(tmp_path / "csv")


def test_a_real_model_from_settings_to_report(real_model, command, tmp_path):
    provider = llm(real_model.url, model=real_model.name, prompt=1, answer_format="labels")
    write(tmp_path, maps="GridAbs-3x3-perfect", providers=["random", provider], samples=2)
    for arguments in (("run", "study.yaml", "--out", "out"), ("report", "out")):
        done = command("study", *arguments, timeout=600)
        assert done.returncode == 0, done.stderr
    results, text = study.results(tmp_path / "out"), Page((tmp_path / "out/report.html").read_text()).text
    assert results.rows["samples"].tolist() == [2, 2]
    assert results.rows["gain"].notna().all()
    assert json.loads(results.replies["text"].iloc[-1])
    assert all(reply in text for reply in results.replies["text"])
