"""A study's results as pandas data frames."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from gridabs._util import checks
from gridabs._util.json_data import to_json
from gridabs._util.text import printable
from gridabs.abstraction import Abstraction
from gridabs.errors import InputError, Record
from gridabs.evaluation.jobs import Control
from gridabs.mdp import MDP
from gridabs.study import statistics
from gridabs.study.analysis.export import write_tables
from gridabs.study.analysis.gains import gains
from gridabs.study.choosing import best_sample
from gridabs.study.keys import task_key
from gridabs.study.rows import MapRecord, PlayRow, SampleRow
from gridabs.study.store import Store

MEASURES = ("similarity", "composite", "gain")
RANKINGS = ("model", "prompt", "provider")
_ASKED = ("prompt_tokens", "reply_tokens", "repairs")
_PUBLISHED = ("published_score", "published_similarity")
_STAMPS = ["work_seconds", "finished_at"]


class Results:
    """The results of the settings that were last run in a folder. It can be read while a run goes on.

    Args:
        folder: The study's folder.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = checks.path("folder", folder)
        with Store(self.folder) as store:
            store.check_pages()
            self.runs = store.runs()
            if not self.runs:
                raise InputError(f"the study in {folder} has not begun; run it first")
            self.plan = store.last_plan()
            self._tries = pd.DataFrame(store.samples(), columns=SampleRow._fields).drop(columns="record")
            self._plays = pd.DataFrame(store.plays(), columns=PlayRow._fields)
            self._scores = store.scores()
        self._series = pd.DataFrame(self.plan["series"], columns=["map", "provider", "series", "count"])

    @cached_property
    def maps(self) -> pd.DataFrame:
        """One row a map, with its size, its move limit and its optimum."""
        keys = ["key", Control.IDENTITY, Control.EXACT]
        return pd.DataFrame(self.plan["maps"]).drop(columns=keys).astype({"optimum": float})

    @cached_property
    def providers(self) -> pd.DataFrame:
        """Each provider's factors. One that asks no LLM has its name as its `model`."""
        first = ("provider", "model", "family", "size", "prompt")
        frame = _led_by(self.plan["providers"], *first)
        frame = frame.astype(dict.fromkeys(frame, object) | {"size": float})
        # Leaving an LLM's option out is a level of that factor too.
        asks = frame["prompt"].notna()
        options = frame.columns[len(first) :]
        frame.loc[asks, options] = frame.loc[asks, options].map(lambda value: "default" if pd.isna(value) else value)
        return frame

    @cached_property
    def samples(self) -> pd.DataFrame:
        """One row a sample, with its scores or its failure; of a retried sample, the last try."""
        last = self._all_tries.drop_duplicates(["map", "provider", "number"], keep="last")
        keys = last["grouping"].dropna().unique()
        scores = pd.DataFrame([{name: _flat(value) for name, value in self._scores[key].items()} for key in keys], keys)
        measures = ["similarity", "value_loss"]
        scores = scores.reindex(columns=list(dict.fromkeys([*measures, "is_exact", *scores])))
        frame = last.join(scores.astype(dict.fromkeys(measures, float) | {"is_exact": "boolean"}), on="grouping")
        groups = frame.dropna(subset="grouping").groupby(["map", "provider"])["grouping"]
        chosen = [
            best_sample({row: self._scores[key] for row, key in zip(own.index, own, strict=True)}) for _, own in groups
        ]
        frame["best"] = frame.index.isin(chosen)
        if self.plan["imported"]:
            frame = frame.join(self._from_records(frame, _PUBLISHED))
        elif self.plan["prompts"]:
            frame = frame.join(self._from_records(frame, _ASKED))
        if "repairs" in frame:
            counts = [sum(json.loads(text).values()) if isinstance(text, str) else None for text in frame["repairs"]]
            frame["repair_count"] = pd.array(counts, "Int64")
        return self._described(frame.drop(columns="series"))

    @cached_property
    def failures(self) -> pd.DataFrame:
        """One row for each failed try at a sample, even if a retry has since succeeded."""
        return self._described(self._all_tries.dropna(subset="error").drop(columns=["series", "grouping"]))

    @cached_property
    def plays(self) -> pd.DataFrame:
        """One row for each map, planner and agent: ground, identity, exact, a provider's best, or another sample."""
        controls = [
            {"map": map_["map"], "agent": control.value, "grouping": _key_of(control, map_)}
            for map_ in self.plan["maps"]
            for control in Control
        ]
        played = self.samples.dropna(subset="grouping") if self.plan["play"] == "all" else self.samples.query("best")
        sampled = played.assign(agent=np.where(played["best"], "best", "sample")).to_dict("records")
        agents = pd.DataFrame(controls + sampled, columns=["map", "agent", "provider", "model", "number", "grouping"])
        frame = (
            pd.DataFrame(self.plan["sweeps"], columns=["map", "planner", "sweep"])
            .merge(_whole(_led_by(self.plan["planners"], "planner", "kind", "budget")))
            .merge(agents.astype({"number": "Int64"}))
            .merge(self._plays, on=["sweep", "grouping"])
            .astype(dict.fromkeys(("mean_return", "return_sd", "mean_steps", "solved"), float))
            .astype({"simulations": "Int64"})
        )
        episodes = self.plan["episodes"]
        half = statistics.quantile(episodes - 1) * frame["return_sd"] / np.sqrt(episodes)
        optimum = frame["map"].map(self.maps.query("shares").set_index("map")["optimum"]).astype(float)
        mean = frame["mean_return"]
        frame = frame.assign(episodes=episodes, return_low=mean - half, return_high=mean + half, share=mean / optimum)
        return frame[[name for name in frame if name not in ("sweep", *_STAMPS)] + _STAMPS]

    @cached_property
    def replies(self) -> pd.DataFrame:
        """Every reply that a model gave for a sample, in order of arrival."""
        rows = []
        with Store(self.folder) as store:
            tries = self._all_tries[["map", "provider", "series", "number", "retry"]]
            for map_, provider, series, number, retry in tries.itertuples(index=False):
                for call, reply in enumerate(store.replies_of(task_key(series, number, retry))):
                    texts = [printable(reply.get(name) or "") for name in ("reply", "thinking", "digest")]
                    rows.append((map_, provider, number, retry, call, *texts))
        return pd.DataFrame(rows, columns=["map", "provider", "number", "retry", "call", "text", "thinking", "digest"])

    @cached_property
    def rows(self) -> pd.DataFrame:
        """One row for each map and provider, which is the unit of the rankings and the tests."""
        return self.rows_for(None)

    def rows_for(self, kind: str | None) -> pd.DataFrame:
        """As `rows`, with the planning measures taken over one `kind` of planner, such as mcts."""
        kinds = [str(planner["kind"]) for planner in self.plan["planners"]]
        plays = self.plays
        if kind is not None:
            checks.one_of("planner", kind, dict.fromkeys(kinds))
            plays = plays[plays["kind"] == kind]
            kinds = [own for own in kinds if own == kind]
        unit = ["map", "provider"]
        counts = self.samples.groupby(unit).agg(
            samples=("grouping", "count"),
            failed=("error", "count"),
            best_similarity=("similarity", "max"),
            value_loss=("value_loss", "mean"),
            exact_share=("is_exact", "mean"),
            **{name: (name, "mean") for name in ("clusters", "repair_count") if name in self.samples},
        )
        frame = (
            self._series[unit]
            .join(counts.astype({"exact_share": float}), on=unit)
            .join(statistics.means(self.samples, unit, "similarity"), on=unit)
            .merge(gains(plays, len(kinds), self.plan["episodes"]), how="left", on=unit)
            .fillna({"samples": 0, "failed": 0})
            .astype({"samples": int, "failed": int})
        )
        frame["composite"] = statistics.composite(frame["similarity"], frame["deviation"])
        return self._described(frame)

    def ranking(self, by: str = "model", *, kind: str | None = None) -> pd.DataFrame:
        """Rank the levels of a factor by their mean composite score, or by similarity where there is none.

        Args:
            by: The factor. `provider` ranks the pairs of a model and a prompt.
            kind: The one kind of planner to count, such as mcts.

        Returns:
            The means of `rows` for each level, with their intervals, best first.
        """
        checks.one_of("factor", by, [*self.providers, "map", "map_size", "abstractability"])
        rows = self.rows if kind is None else self.rows_for(kind)
        groups = rows.groupby(by, sort=False)
        counts = groups.agg(rows=("similarity", "count"), samples=("samples", "sum"), failed=("failed", "sum"))
        measures = ("composite", "similarity", "deviation", "gain", "gain_over_identity", "relative_gain")
        frame = pd.concat([counts, *(statistics.means(rows, [by], name) for name in measures)], axis=1)
        frame = frame.sort_values(["composite", "similarity"], ascending=False, kind="stable").reset_index()
        ranked = frame["composite" if frame["composite"].notna().any() else "similarity"]
        frame.insert(0, "rank", ranked.round(12).rank(method="min", ascending=False).astype("Int64"))
        return frame

    @cached_property
    def factors(self) -> list[str]:
        """The columns of `rows` that the study varies."""
        candidates = [*self.providers.columns[1:], "map_size", "abstractability"]
        return [name for name in candidates if self.rows[name].nunique() > 1]

    @cached_property
    def anova(self) -> pd.DataFrame:
        """A one-way ANOVA of `rows` for each measure and factor."""
        tests = [
            statistics.anova(self.rows, measure, name) for measure in MEASURES for name in self.factors or ["model"]
        ]
        return pd.DataFrame(tests)

    @cached_property
    def tukey(self) -> pd.DataFrame:
        """Tukey's HSD for each line of `anova`."""
        tests = {
            (measure, factor): statistics.tukey(self.rows, measure, factor).astype(object)
            for measure, factor in zip(self.anova["measure"], self.anova["factor"], strict=True)
        }
        frame = pd.concat(tests, names=["measure", "factor"]).reset_index(["measure", "factor"]).reset_index(drop=True)
        return frame.astype(dict.fromkeys(("difference", "low", "high", "p"), float))

    @cached_property
    def groupings(self) -> pd.DataFrame:
        """The clusters, as JSON, of each `grouping` that `samples` and `plays` name."""
        keys = [key for map_ in self.plan["maps"] for key in (map_["identity"], map_["exact"])]
        keys = list(dict.fromkeys(keys + self.samples["grouping"].dropna().tolist()))
        with Store(self.folder) as store:
            clusters = [to_json(store.abstraction(key).clusters) for key in keys]
        return pd.DataFrame({"grouping": keys, "clusters": clusters})

    def abstraction(self, grouping: str) -> Abstraction:
        """The partition that a value in a `grouping` column stands for."""
        with Store(self.folder) as store:
            return store.abstraction(checks.one_of("grouping", grouping, self._scores))

    def mdp(self, name: str) -> MDP:
        """The map `name`, as it was when the study ran."""
        keys = {map_["map"]: map_["key"] for map_ in self.plan["maps"]}
        with Store(self.folder) as store:
            return store.mdp(keys[checks.one_of("map", name, keys)])

    def missing(self) -> tuple[int, int]:
        """The samples, and the plays of the groupings so far, that are still to run."""
        sampled = self.samples["grouping"].count() if self.plan["play"] == "all" else self.samples["best"].sum()
        plays = int(len(Control) * len(self.maps) + sampled) * len(self.plan["planners"])
        return int(self._series["count"].sum()) - len(self.samples), plays - len(self.plays)

    def export(self, folder: str | Path) -> list[Path]:
        """Write every table to `folder` as CSV. Only columns that end in _seconds or _at differ between equal runs."""
        names = ("maps", "providers", "samples", "failures", "groupings", "replies", "plays", "rows", "anova", "tukey")
        tables = {name: getattr(self, name) for name in names} | {f"ranking_{by}": self.ranking(by) for by in RANKINGS}
        return write_tables(tables, Path(folder))

    def _from_records(self, tries: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """The entries `names` of the providers' records, which are read a series at a time to spare memory."""
        entries = {}
        with Store(self.folder) as store:
            for series in self._series["series"].unique():
                for number, retry, record in store.records(series):
                    fields = record if isinstance(record, dict) else {}
                    entries[series, number, retry] = [_flat(fields.get(name)) for name in names]
        places = zip(tries["series"], tries["number"], tries["retry"], strict=True)
        return _whole(pd.DataFrame([entries[place] for place in places], tries.index, list(names)))

    @cached_property
    def _all_tries(self) -> pd.DataFrame:
        frame = self._series.reset_index(names="order").merge(self._tries, on="series")
        frame = frame[frame["number"] < frame["count"]].sort_values(["order", "number", "retry"])
        return frame.drop(columns=["order", "count"]).reset_index(drop=True)

    def _described(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with the factors of its map and provider put first, and its timings last."""
        maps = self.maps.set_index("map")[["map_size", "abstractability"]]
        providers = self.providers.set_index("provider")
        frame = frame.join(maps, on="map").join(providers, on="provider").reset_index(drop=True)
        first = ["map", *maps, "provider", *providers]
        last = [name for name in _STAMPS if name in frame]
        return frame[first + [name for name in frame if name not in first + last] + last]


def _key_of(control: Control, map_: MapRecord) -> object:
    """The key of a control's grouping. The ground model has its name in place of one."""
    return map_.get(control, control.value)


def _led_by(rows: Sequence[Record], *first: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*first, *(name for row in rows for name in row)])))


def _whole(frame: pd.DataFrame) -> pd.DataFrame:
    """With whole numbers kept whole in columns that have gaps."""
    floats = frame.select_dtypes("float").fillna(0)
    return frame.astype({name: "Int64" for name in floats if all(x % 1 == 0 and abs(x) < 2**53 for x in floats[name])})


def _flat(value: object) -> object:
    """A value for one cell."""
    if not isinstance(value, list | dict):
        return value
    return to_json(value) if value else None
