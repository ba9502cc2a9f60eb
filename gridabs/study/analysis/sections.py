"""The tables and figures of each section of a report."""

import base64
import io
import json
import re
from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.figure import Figure

from gridabs.drawing import draw
from gridabs.errors import InputError, Record
from gridabs.evaluation.jobs import BASELINES
from gridabs.providers.rules.transferred import checked_text
from gridabs.study.analysis import charts
from gridabs.study.analysis.answer import findings, unsettled
from gridabs.study.analysis.comparing import same_rows, tested_rows
from gridabs.study.analysis.style import palette, words
from gridabs.study.analysis.tables import RANKINGS, Results

_OF_A_RULE = ("merit", "value_kept", "clusters", "is_exact")
_INTERACTIONS = (
    ("size", "family"),
    ("map_size", "model"),
    ("abstractability", "model"),
    ("representation", "model"),
    ("map_size", "representation"),
    ("map_size", "output"),
)


class Sections:
    """Those of the report on `results`."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.colours = palette(results.providers["model"])

    def answer(self) -> Record:
        """Who beats chance, and value kept against reduction."""
        results = self._results
        table = results.ranking("model", rank_by="merit")
        has_points = table["value_kept"].notna().any()
        figure = has_points and image(charts.value_against_reduction(table, results.controls, self.colours))
        return {"findings": list(findings(results, table)), "figure": figure}

    def rankings(self, rank_by: str) -> Iterator[Record]:
        """By model, prompt and provider, where those differ."""
        results = self._results
        for by in RANKINGS:
            repeats = by == "provider" and results.providers["model"].is_unique
            if results.rows[by].nunique() >= (1 if by == "model" else 2) and not repeats:
                table = results.ranking(by, rank_by=rank_by)
                measure = rank_by if table[rank_by].notna().any() else "similarity"
                charted = by != "provider" and table[measure].count() > 1
                figure = charted and image(charts.ranking(table, by, measure, self.colours))
                yield {"by": by, "table": table, "figure": figure}

    def planning(self) -> Iterator[Record]:
        """For each kind of planner, the value kept on each map; or the return, where that has no scale."""
        results = self._results
        for kind, plays in results.plays.groupby("kind", sort=False):
            played = plays[(plays["agent"] != "sample") & plays["error"].isna() & ~plays["map"].isin(unsettled(plays))]
            swept = played.dropna(subset="budget")
            agents = played.assign(
                agent=played["agent"].replace("best", "mean of the best samples"),
                shown=played["value_kept"].fillna(played["mean_return"]),
            )
            returns = agents.pivot_table("shown", "map", "agent", sort=False)
            yield {
                "kind": kind,
                "planners": plays["planner"].nunique(),
                "figure": swept["budget"].nunique() > 1 and image(charts.budget(swept, results.scales, self.colours)),
                "agents": list(returns.columns),
                "returns": results.maps.join(returns, on="map", how="inner"),
                "models": results.ranking("model", kind=str(kind), rank_by="merit"),
            }

    def learning(self) -> Iterator[Record]:
        """For each learner, the speed-up of the exact abstraction and of each provider's best sample, map by map."""
        efforts = self._results.efforts.query("agent in ('exact', 'best')")
        for learner, own in efforts.groupby("learner", sort=False):
            cells: dict[str, dict[str, Record]] = {}
            for row in own.to_dict("records"):
                name = "control: exact" if row["agent"] == "exact" else row["provider"]
                cells.setdefault(name, {})[row["map"]] = {str(key): value for key, value in row.items()}
            yield {"learner": learner, "maps": list(own["map"].unique()), "cells": cells}

    def factors(self, measures: Sequence[str]) -> Iterator[Record]:
        """For each factor, the distributions of those `measures` and the tests of its pairs of levels."""
        results = self._results
        rows = results.rows
        frames = {name: results.samples if name in results.samples else rows for name in self._known(measures)}
        # Factors that split the rows alike would repeat one figure.
        splits = {tuple(pd.factorize(rows[factor])[0]): factor for factor in reversed(results.factors)}
        for factor in results.factors:
            if factor in splits.values() and frames and next(iter(frames.values()))[factor].notna().any():
                shown = {name: frame if factor == "model" else tested_rows(frame) for name, frame in frames.items()}
                if next(iter(shown.values()))[factor].nunique() > 1:
                    yield {
                        "name": factor,
                        "levels": rows[factor].nunique(),
                        "figure": image(charts.violins(shown, factor, self.colours)),
                        "tukey": results.tukey[
                            (results.tukey["factor"] == factor) & results.tukey["measure"].isin(measures)
                        ],
                    }

    def interactions(self, measures: Sequence[str]) -> Iterator[Record]:
        """The means of those `measures` over two factors at once."""
        varied = self._results.factors
        every = self._results.rows.fillna({"family": "no family"})
        measures = self._known(measures)
        for across, lines in _INTERACTIONS if measures else ():
            rows = (every if lines in ("model", "family") else tested_rows(every)).dropna(
                subset=[across] if across in varied else []
            )
            if across in varied and (lines in varied or across == "size") and rows[lines].notna().any():
                figure = charts.interaction(rows, across, lines, measures, self.colours)
                yield {"across": across, "by": lines, "figure": image(figure), "lines": rows[lines].nunique()}
        for across, by, rows in (("prompt", "model", every), ("abstractability", "map_size", tested_rows(every))):
            for measure in measures if {across, by} <= set(varied) else ():
                table = same_rows(rows, "provider" if by == "model" else "map", measure).pivot_table(
                    measure, by, across
                )
                if min(table.shape) > 1:
                    figure = charts.heat_map(table, words(measure), "z.2f", signed=measure != "similarity")
                    yield {"across": across, "by": by, "figure": image(figure), "lines": 0}

    def rules(self) -> Iterator[Record]:
        """For each map, the distinct rules of each provider, by falling merit."""
        samples = self._results.samples.reindex(columns=["map", "provider", "rule", "checked", *_OF_A_RULE])
        for map_, own in samples.dropna(subset="rule").groupby("map", sort=False):
            own = own.assign(count=own.groupby(["provider", "rule"])["map"].transform("size"))
            rules = own.drop_duplicates(["provider", "rule"]).sort_values("merit", ascending=False, kind="stable")
            texts = [checked_text(json.loads(text)) if isinstance(text, str) else "" for text in rules["checked"]]
            yield {"map": map_, "rules": rules.assign(checked=texts).to_dict("records")}

    def groupings(self) -> Iterator[Record]:
        """A picture of each map's best grouping."""
        results = self._results
        best = results.samples.query("best")
        # Baselines and aids must not hide what was studied: exact often wins, and so does a repaired single cluster.
        is_baseline = [re.split("[,:]", name)[0] in BASELINES for name in best["provider"]]
        best = best.assign(is_baseline=is_baseline, is_aided=best["aid"] != "")
        best = best.sort_values(["is_baseline", "is_aided", "merit"], ascending=[True, True, False], kind="stable")
        for map_ in results.maps.to_dict("records"):
            for sample in best[best["map"] == map_["map"]].head(1).to_dict("records"):
                grouping = results.abstraction(sample["grouping"])
                try:
                    figure = draw(results.mdp(map_["map"]), grouping, compare=True, title="best")
                    yield {"map": map_, "sample": sample, "figure": image(figure, "png"), "obstacle": None}
                except InputError as error:
                    yield {"map": map_, "sample": sample, "figure": None, "obstacle": str(error)}

    def failures(self) -> Record:
        """Failed samples and plays, by cause."""
        results = self._results
        failed = results.failures
        causes = failed.groupby("cause").agg(count=("error", "size"), example=("error", "first"))
        by_provider = failed.groupby(["provider", "cause"], sort=False).size().reset_index(name="count")
        plays = results.plays.dropna(subset="error").drop_duplicates(["map", "planner", "grouping"])
        plays = pd.concat([own[["map", "kind", "error"]] for own in (plays, results.efforts.dropna(subset="error"))])
        return {
            "causes": causes.sort_values("count", ascending=False).reset_index(),
            "providers": by_provider.sort_values("count", ascending=False, kind="stable"),
            "plays": plays.groupby(["map", "kind", "error"], sort=False).size().reset_index(name="count"),
        }

    def failure_figures(self) -> Iterator[Record]:
        """Where samples failed, and the calls that a usable grouping took."""
        samples = self._results.samples
        samples = samples.assign(failed=samples["error"].notna().astype(float), usable=samples["error"].isna())
        for across in ("prompt", "abstractability"):
            table = samples.pivot_table("failed", "model", across)
            if table.size > 1 and table.sum().sum() > 0:
                figure = charts.heat_map(100 * table, "% failed", ".0f")
                yield {"title": f"Failed samples by model and {across}", "figure": image(figure)}
        if "tries" in samples:
            sums = samples.dropna(subset="tries").groupby(["model", "prompt"])[["tries", "usable"]].sum().astype(float)
            table = (sums["tries"] / sums["usable"].where(sums["usable"] > 0)).unstack()
            if table.notna().any().any():
                figure = charts.heat_map(table, "tries", ".1f")
                yield {"title": "Tries needed for a usable grouping, by model and prompt", "figure": image(figure)}

    def _known(self, measures: Sequence[str]) -> list[str]:
        return [name for name in measures if self._results.rows[name].notna().any()]


def image(figure: Figure, kind: str = "svg") -> str:
    """`figure` as a data URL."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=110, metadata={"Date": None} if kind == "svg" else None)
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{base64.b64encode(file.getvalue()).decode()}"
