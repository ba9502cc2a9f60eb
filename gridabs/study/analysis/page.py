"""A study's report: one HTML file that needs nothing else."""

import base64
import gzip
import hashlib
import json
import warnings
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
import yaml

from gridabs._util.text import printable, share_text
from gridabs.errors import InputError, Record
from gridabs.study.analysis.answer import caveats
from gridabs.study.analysis.sections import Sections
from gridabs.study.analysis.style import STYLE
from gridabs.study.analysis.tables import Results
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


def templates() -> jinja2.Environment:
    """The templates beside this module, which escape every value."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gridabs.study.analysis", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": _number,
        "share": _share,
        "repairs": _repairs,
        "records": lambda frame: frame.to_dict("records"),
    }
    environment.tests["known"] = pd.notna
    return environment


def write_report(results: Results, out: Path) -> None:
    """Write the report of `results` to the file `out`."""
    environment = templates()
    parts: Any = environment.get_template("parts.html.j2").module
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        page = environment.get_template("report.html.j2").render(
            results=results,
            terms={"size": "model size", "model": "model" if results.providers["prompt"].notna().any() else "provider"},
            title=results.folder.resolve().name,
            notes=list(caveats(results)),
            sections=Sections(results),
            replies=list(_replies(results, parts)),
            settings=yaml.safe_dump(
                results.plan["settings"], sort_keys=False, default_flow_style=None, allow_unicode=True
            ),
            versions={name: metadata.version(name) for name in ("pandas", "scipy", "matplotlib")},
            written_at=now(),
            script=_SCRIPT,
            script_hash=_base64(hashlib.sha256(_SCRIPT.encode()).digest()),
        )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(printable(page), "utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None


def _replies(results: Results, parts: Any) -> Iterator[Record]:
    replies = results.replies
    unit = ["map", "provider"]
    characters = sum(replies[name].map(len).sum() + 100 * len(replies) for name in ("text", "thinking"))
    outcomes = {
        (row["map"], row["provider"], row["number"], row["retry"]): row
        for frame in (results.failures, results.samples)
        for row in frame.reindex(
            columns=[*unit, "number", "retry", "merit", "value_kept", "clusters", "repairs", "error"]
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


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _repairs(counts: str) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in json.loads(counts).items() if count) or "none"


def _share(value: Any) -> str:
    return "none" if pd.isna(value) else share_text(value)


def _number(value: Any) -> str:
    if pd.isna(value):
        return "none"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value + 0.0:.3f}" if value == 0 or 0.0005 <= abs(value) < 1e6 else f"{value:.1e}"
