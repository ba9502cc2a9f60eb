"""A study's report: one HTML file that needs nothing else."""

import base64
import gzip
import hashlib
import io
import re
import warnings
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
import yaml
from matplotlib.figure import Figure

from gridabs._util.text import printable
from gridabs.drawing import draw
from gridabs.errors import Cause, InputError, LimitError, Record
from gridabs.evaluation.jobs import BASELINES
from gridabs.study.analysis import charts
from gridabs.study.analysis.tables import MEASURES, RANKINGS, Results
from gridabs.study.rows import now

# Past this much, the replies are compressed and unpacked on a click, or a browser would choke on the page.
MAX_PLAIN_REPLY_CHARACTERS = 2_000_000

_SCRIPT = """
document.addEventListener("toggle", async ({ target: box }) => {
  if (!box.dataset.packed) return;
  const bytes = Uint8Array.from(atob(box.dataset.packed), (character) => character.charCodeAt(0));
  delete box.dataset.packed;
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  box.insertAdjacentHTML("beforeend", await new Response(stream).text());
}, { capture: true });
"""
_INTERACTIONS = (
    ("size", "family"),
    ("map_size", "model"),
    ("abstractability", "model"),
    ("representation", "model"),
    ("map_size", "representation"),
    ("map_size", "output"),
)


def templates() -> jinja2.Environment:
    """The templates beside this module, which escape every value."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gridabs.study.analysis", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "records": lambda frame: frame.to_dict("records")}
    environment.tests["known"] = pd.notna
    return environment


def write_report(results: Results, out: Path) -> None:
    """Write the report of `results` to the file `out`."""
    environment = templates()
    parts: Any = environment.get_template("parts.html.j2").module
    with matplotlib.rc_context(charts.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        page = environment.get_template("report.html.j2").render(
            results=results,
            terms={"size": "model size", "model": "model" if results.providers["prompt"].notna().any() else "provider"},
            title=results.folder.resolve().name,
            notes=list(_notes(results)),
            rankings=list(_rankings(results)),
            planning=list(_planning(results)),
            factors=list(_factors(results)),
            interactions=list(_interactions(results)),
            groupings=list(_groupings(results)),
            failures=_failures(results),
            replies=list(_replies(results, parts)),
            settings=yaml.safe_dump(
                results.plan["settings"], sort_keys=False, default_flow_style=None, allow_unicode=True
            ),
            versions={name: metadata.version(name) for name in ("pandas", "statsmodels", "matplotlib")},
            written_at=now(),
            script=_SCRIPT,
            script_hash=_base64(hashlib.sha256(_SCRIPT.encode()).digest()),
        )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(printable(page), "utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None


def _notes(results: Results) -> Iterator[str]:
    samples, plays = results.missing()
    if samples or plays:
        yield f"The study is unfinished: {samples:,} samples and at least {plays:,} plays are still to run."
    if empty := int(((results.rows["samples"] == 0) & (results.rows["failed"] > 0)).sum()):
        yield f"{empty:,} rows have only failed samples. Leaving them out can flatter a provider's rank."
    if maps := _unsettled(results.plays):
        yield (
            f"Plays failed on {', '.join(maps)}. The measures that need them are unknown, and missing from rankings "
            "and tests, until `gridabs study run --retry-failed` succeeds."
        )
    best = results.samples.query("best")
    if "reduction" in best and (idle := int((best["prompt"].notna() & (best["reduction"] == 0)).sum())):
        yield f"In {idle:,} rows a model's best sample merges nothing, so its gain is only the identity's."
    if len(results.maps) == 1 and len(results.providers) > 1:
        yield "With one map, rankings and tests have a single row for each provider: compare the intervals under Rows."
    if results.plan["imported"]:
        yield "These are the thesis's published answers, scored again. It kept only those that it could read."
    if len({run["gridabs"] for run in results.runs}) > 1:
        yield "More than one version of gridabs has worked on this study; see the versions at the end."
    replies = results.replies[results.replies["digest"] != ""]
    digests = replies["digest"].groupby(replies["provider"].map(results.providers.set_index("provider")["model"]))
    for model, count in digests.nunique().items():
        if count > 1:
            yield f"{count} different sets of weights answered under the name {model}; replies.csv has their digests."


def _unsettled(plays: pd.DataFrame) -> list[str]:
    """The maps whose averages lack a play that its planner did not refuse."""
    failed = plays["error"].notna() & (plays["cause"] != Cause.REFUSED) & (plays["agent"] != "sample")
    return list(plays.loc[failed, "map"].unique())


def _measures(results: Results) -> list[str]:
    return [name for name in MEASURES if results.rows[name].notna().any()]


def _rankings(results: Results) -> Iterator[Record]:
    measure = "composite" if "composite" in _measures(results) else "similarity"
    for by in RANKINGS:
        repeats = by == "provider" and results.providers["model"].is_unique
        if results.rows[by].nunique() >= (1 if by == "model" else 2) and not repeats:
            table = results.ranking(by)
            charted = by != "provider" and table[measure].count() > 1
            yield {"by": by, "table": table, "figure": charted and _image(charts.ranking(table, by, measure))}


def _planning(results: Results) -> Iterator[Record]:
    for kind, plays in results.plays.groupby("kind", sort=False):
        played = plays[(plays["agent"] != "sample") & plays["error"].isna() & ~plays["map"].isin(_unsettled(plays))]
        swept = played.dropna(subset="budget")
        agents = played.assign(agent=played["agent"].replace("best", "mean of the best samples"))
        returns = agents.pivot_table("mean_return", "map", "agent", sort=False)
        yield {
            "kind": kind,
            "planners": plays["planner"].nunique(),
            "figure": swept["budget"].nunique() > 1 and _image(charts.budget(swept, results.maps)),
            "agents": list(returns.columns),
            "returns": results.maps.join(returns, on="map", how="inner"),
            "models": results.ranking("model", kind=str(kind)),
        }


def _factors(results: Results) -> Iterator[Record]:
    frames = {name: results.samples if name == "similarity" else results.rows for name in _measures(results)}
    # Factors that split the rows alike would repeat one figure.
    splits = {tuple(pd.factorize(results.rows[factor])[0]): factor for factor in reversed(results.factors)}
    for factor in results.factors:
        if factor in splits.values() and frames and next(iter(frames.values()))[factor].notna().any():
            yield {
                "name": factor,
                "levels": results.rows[factor].nunique(),
                "figure": _image(charts.violins(frames, factor)),
                "tukey": results.tukey[results.tukey["factor"] == factor],
            }


def _interactions(results: Results) -> Iterator[Record]:
    rows = results.rows.fillna({"family": "no family"})
    measures = _measures(results)
    if not measures:
        return
    for across, lines in _INTERACTIONS:
        if across in results.factors and (lines in results.factors or across == "size"):
            figure = charts.interaction(rows, across, lines, measures)
            yield {"across": across, "by": lines, "figure": _image(figure), "lines": rows[lines].nunique()}
    if {"model", "prompt"} <= set(results.factors) and "composite" in measures:
        table = rows.pivot_table("composite", "model", "prompt", sort=False)
        if min(table.shape) > 1:
            yield {
                "across": "prompt",
                "by": "model",
                "figure": _image(charts.heat_map(table, "composite", signed=True)),
                "lines": 0,
            }


def _groupings(results: Results) -> Iterator[Record]:
    best = results.samples.query("best").sort_values(["similarity", "value_loss"], ascending=[False, True])
    # Baselines must not hide what was studied: exact always wins, and so does random where nothing merges.
    baseline = best["provider"].isin([name for name in best["provider"] if re.split("[,:]", name)[0] in BASELINES])
    best = pd.concat([best[~baseline], best[baseline]])
    for map_ in results.maps.to_dict("records"):
        for sample in best[best["map"] == map_["map"]].head(1).to_dict("records"):
            try:
                figure = draw(
                    results.mdp(map_["map"]), results.abstraction(sample["grouping"]), compare=True, title="best"
                )
                yield {"map": map_, "sample": sample, "figure": _image(figure, "png"), "obstacle": None}
            except LimitError as error:
                yield {"map": map_, "sample": sample, "figure": None, "obstacle": str(error)}


def _failures(results: Results) -> Record:
    failed = results.failures
    rows = results.rows
    causes = failed.groupby("cause").agg(count=("error", "size"), example=("error", "first"))
    by_provider = failed.groupby(["provider", "cause"], sort=False).size().reset_index(name="count")
    table = rows.pivot_table("failed", "model", "prompt", aggfunc="sum", sort=False)
    plays = results.plays.dropna(subset="error").drop_duplicates(["map", "planner", "grouping"])
    return {
        "causes": causes.sort_values("count", ascending=False).reset_index(),
        "providers": by_provider.sort_values("count", ascending=False, kind="stable"),
        "figure": table.size > 1 and table.sum().sum() > 0 and _image(charts.heat_map(table, "failed samples")),
        "plays": plays.groupby(["map", "kind", "error"], sort=False).size().reset_index(name="count"),
    }


def _replies(results: Results, parts: Any) -> Iterator[Record]:
    replies = results.replies
    unit = ["map", "provider"]
    characters = sum(replies[name].map(len).sum() + 100 * len(replies) for name in ("text", "thinking"))
    outcomes = {
        (row["map"], row["provider"], row["number"], row["retry"]): row
        for frame in (results.failures, results.samples)
        for row in frame.reindex(
            columns=[*unit, "number", "retry", "similarity", "clusters", "repairs", "error"]
        ).to_dict("records")
    }
    prompts = {(series["map"], series["provider"]): series["prompt"] for series in results.plan["series"]}
    for (map_, provider), own in replies.groupby(unit, sort=False):
        calls = [(row, outcomes[map_, provider, row.number, row.retry]) for row in own.itertuples()]
        digest = prompts[str(map_), str(provider)]
        html = parts.replies(digest and results.plan["prompts"][digest], calls)
        content = {"html": html}
        if characters > MAX_PLAIN_REPLY_CHARACTERS:
            content = {"packed": _base64(gzip.compress(printable(html).encode(), 3, mtime=0))}
        yield {"map": map_, "provider": provider, "count": len(own), **content}


def _image(figure: Figure, kind: str = "svg") -> str:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=110, metadata={"Date": None} if kind == "svg" else None)
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{_base64(file.getvalue())}"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _number(value: Any) -> str:
    if pd.isna(value):
        return "none"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value + 0.0:.3f}" if value == 0 or 0.0005 <= abs(value) < 1e6 else f"{value:.1e}"
