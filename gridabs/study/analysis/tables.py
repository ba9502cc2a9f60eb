"""A study's results as pandas data frames."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from gridabs._util import checks
from gridabs._util.json_data import to_json
from gridabs._util.text import printable
from gridabs.abstraction import Abstraction
from gridabs.errors import InputError, Record
from gridabs.evaluation.jobs import Control
from gridabs.mdp import MDP
from gridabs.providers.records import checked_of, list_in, repairs_of
from gridabs.scores.scoring import flattened
from gridabs.solving.kept import Scale, scale_of_returns
from gridabs.study import statistics
from gridabs.study.analysis import comparing
from gridabs.study.analysis.export import write_tables
from gridabs.study.analysis.frames import flat, led_by, whole
from gridabs.study.analysis.gains import gains, kept_gains
from gridabs.study.choosing import RankBy, best_sample
from gridabs.study.keys import task_key
from gridabs.study.migration import upgrade
from gridabs.study.rows import MapRecord, PlayRow, SampleRow
from gridabs.study.store import Store

RANKINGS = ("model", "prompt", "provider")
_MEANS = ("value_kept", "chance_value_kept", "policy_kept", "mean_value_kept", "reduction", "adjusted_rand")
_NUMBERS = ("merit", *_MEANS, "saved", "chance_similarity", "chance_shuffles", "similarity", "value_loss")
_EFFORT = ("speed_up", "is_lower_bound", "effort", "effort_low", "effort_high", "identity_effort", "cap", "runs")
_ASKED = ("prompt_tokens", "reply_tokens", "repairs", "failures")
_RULES = ("rule", "checked")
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
            upgrade(store)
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
        frame = led_by(self.plan["providers"], *first)
        frame = frame.astype(dict.fromkeys(frame, object) | {"size": float})
        # Leaving an LLM's option out is a level of that factor too.
        asks = frame["prompt"].notna()
        options = frame.columns[len(first) :]
        frame.loc[asks, options] = frame.loc[asks, options].map(lambda value: "default" if pd.isna(value) else value)
        # A try that failed may not have got as far as its last aid.
        aids = self._all_tries.groupby("provider")["aid"].agg(lambda own: max(own, key=len))
        return frame.assign(aid=frame["provider"].map(aids).astype(object).fillna(""))

    @cached_property
    def samples(self) -> pd.DataFrame:
        """One row a sample, with its scores or its failure; of a retried sample, the last try."""
        last = self._all_tries.drop_duplicates(["map", "provider", "number"], keep="last")
        keys = last["grouping"].dropna().unique()
        frame = last.join(self._measures_of(keys).drop(columns="chance_merit"), on="grouping")
        frame["chance_merit"] = frame["chance_merit"].astype(float)
        frame.loc[frame["error"].notna(), ["merit", "chance_merit"]] = 0.0
        frame["over_chance"] = frame["merit"] - frame["chance_merit"]
        chosen = [
            best_sample(
                {row: self._scores[key] for row, key in zip(own.index, own, strict=True)}, self.plan["chosen_by"]
            )
            for _, own in frame.dropna(subset="grouping").groupby(["map", "provider"])["grouping"]
        ]
        frame["best"] = frame.index.isin(chosen)
        names: tuple[str, ...] = ()
        if self.plan["imported"]:
            names = _PUBLISHED
        elif self.plan["prompts"]:
            names = _ASKED
        recorded = self._from_records(frame, (*names, *_RULES))
        frame = frame.join(recorded.drop(columns=[name for name in _RULES if recorded[name].isna().all()]))
        if "repairs" in frame:
            counts = [sum(json.loads(text).values()) if isinstance(text, str) else None for text in frame["repairs"]]
            frame["repair_count"] = pd.array(counts, "Int64")
        if "failures" in frame:
            asking = self.providers.dropna(subset="prompt")["provider"]
            unusable = frame.pop("failures").map(lambda text: len(json.loads(text)) if isinstance(text, str) else 0)
            frame["tries"] = (unusable + frame["error"].isna()).where(frame["provider"].isin(asking)).astype("Int64")
        return self._described(frame.drop(columns=["series", "aid"]))

    @cached_property
    def controls(self) -> pd.DataFrame:
        """The measures of the identity and of the exact abstraction, for each map."""
        frame = self._controls.query("agent != 'ground'")
        return frame.join(self._measures_of(frame["grouping"].unique()), on="grouping").reset_index(drop=True)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """One row for each failed try at a sample, even if a retry has since succeeded."""
        failed = self._all_tries.dropna(subset="error")
        return self._described(failed.drop(columns=["series", "grouping", "aid", "chance_merit"]))

    @cached_property
    def plays(self) -> pd.DataFrame:
        """One row for each map, planner and agent: ground, identity, exact, a provider's best, or another sample."""
        frame = (
            pd.DataFrame(self.plan["sweeps"], columns=["map", "planner", "sweep"])
            .merge(whole(led_by(self.plan["planners"], "planner", "kind", "budget")))
            .merge(self._agents)
            .merge(self._plays.drop(columns="effort"), on=["sweep", "grouping"])
            .astype(dict.fromkeys(("mean_return", "return_sd", "mean_steps", "solved", "unanswered"), float))
            .astype({"simulations": "Int64"})
        )
        episodes = self.plan["episodes"]
        half = statistics.quantile(episodes - 1) * frame["return_sd"] / np.sqrt(episodes)
        optimum = frame["map"].map(self.maps.query("shares").set_index("map")["optimum"]).astype(float)
        mean = frame["mean_return"]
        frame = frame.assign(episodes=episodes, return_low=mean - half, return_high=mean + half, share=mean / optimum)
        scales = [self.scales.get(name) for name in frame["map"]]
        kept = [own.kept(own.best - x) if own and pd.notna(x) else np.nan for own, x in zip(scales, mean, strict=True)]
        frame["value_kept"] = np.array(kept, float)
        return frame[[name for name in frame if name not in ("sweep", *_STAMPS)] + _STAMPS]

    @cached_property
    def scales(self) -> dict[str, Scale]:
        """What turns returns into value kept, for each map on which anything can."""
        maps = self.plan["maps"] if self.plan["sweeps"] else []
        found = {map_["map"]: scale_of_returns(self.mdp(map_["map"]), map_["max_steps"]) for map_ in maps}
        return {name: scale for name, scale in found.items() if scale is not None}

    @cached_property
    def efforts(self) -> pd.DataFrame:
        """One row for each map, learner and agent: identity, exact, a provider's best, or another sample."""
        frame = (
            pd.DataFrame(self.plan["trials"], columns=["map", "learner", "sweep"])
            .merge(whole(led_by(self.plan["learners"], "learner", "kind", "budget").drop(columns="budget")))
            .merge(self._agents)
            .merge(self._plays[["sweep", "grouping", "seed", "effort", "cause", "error", *_STAMPS]])
        )
        found: list[Record] = [json.loads(text) if isinstance(text, str) else {} for text in frame.pop("effort")]
        types = dict.fromkeys(_EFFORT, float) | {"is_lower_bound": "boolean", "cap": "Int64", "runs": "Int64"}
        frame = frame.join(pd.DataFrame(found, frame.index, list(_EFFORT)).astype(types))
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
        rooms = {name: scale.room for name, scale in self.scales.items()}
        frame = (
            self._series[unit]
            .join(self._sample_means, on=unit)
            .merge(kept_gains(plays, rooms, len(kinds), self.plan["episodes"]), how="left", on=unit)
            .merge(gains(plays, len(kinds), self.plan["episodes"]), how="left", on=unit)
            .fillna({"samples": 0, "failed": 0})
            .astype({"samples": int, "failed": int})
        )
        frame["composite"] = statistics.composite(frame["similarity"], frame["deviation"])
        return self._described(frame)

    def ranking(self, by: str = "model", *, kind: str | None = None, rank_by: str | None = None) -> pd.DataFrame:
        """Rank the levels of a factor, and say which beat chance. Aided ones come after the others, aid by aid.

        Args:
            by: The factor. `provider` ranks the pairs of a model and a prompt.
            kind: The one kind of planner to count, such as mcts.
            rank_by: The measure; by default that of the settings.

        Returns:
            The means for each level, best first. Each is over the rows that all levels have, with its interval over
            the maps.
        """
        checks.one_of("factor", by, [*self.providers.drop(columns="aid"), *comparing.MAP_FACTORS])
        rank_by = checks.one_of("measure", self.plan["rank_by"] if rank_by is None else rank_by, get_args(RankBy))
        return comparing.ranking(self.rows if kind is None else self.rows_for(kind), self.samples, by, rank_by)

    @cached_property
    def factors(self) -> list[str]:
        """The columns of `rows` that the study varies."""
        candidates = [*self.providers.columns[1:].drop("aid"), "map_size", "abstractability"]
        return [name for name in candidates if self.rows[name].nunique() > 1]

    @cached_property
    def anova(self) -> pd.DataFrame:
        """An ANOVA for each measure and factor, with the map as the block and Holm's adjustment across them all."""
        return comparing.anova(self.rows, self.factors or ["model"])

    @cached_property
    def tukey(self) -> pd.DataFrame:
        """Tukey's HSD for each line of `anova`."""
        return comparing.tukey(self.rows, self.anova)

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
        plays = len(self._agents) * len(self.plan["planners"]) - len(self.plays)
        trials = (len(self._agents) - len(self.maps)) * len(self.plan["learners"]) - len(self.efforts)
        return int(self._series["count"].sum()) - len(self.samples), plays + trials

    def export(self, folder: str | Path) -> list[Path]:
        """Write every table to `folder` as CSV. Only columns that end in _seconds or _at differ between equal runs."""
        names = ("maps", "providers", "samples", "failures", "groupings", "replies", "plays", "rows", "anova", "tukey")
        tables = {name: getattr(self, name) for name in names} | {f"ranking_{by}": self.ranking(by) for by in RANKINGS}
        if self.plan["learners"]:
            tables["efforts"] = self.efforts
        return write_tables(tables, checks.path("folder", folder))

    def _measures_of(self, groupings: Iterable[str]) -> pd.DataFrame:
        """One row for each grouping, under its key."""
        keys = list(groupings)
        scores = [{name: flat(value) for name, value in flattened(self._scores[key]).items()} for key in keys]
        frame = led_by(scores, *_NUMBERS, "chance_merit", "is_exact").set_axis(keys)
        return frame.astype(dict.fromkeys(_NUMBERS, float) | {"is_exact": "boolean"})

    @cached_property
    def _sample_means(self) -> pd.DataFrame:
        """What `rows` has of the samples."""
        unit = ["map", "provider"]
        samples = self.samples
        groups = samples.groupby(unit)
        frame = groups.agg(
            samples=("grouping", "count"),
            failed=("error", "count"),
            best_merit=("merit", "max"),
            merit_sd=("merit", "std"),
            best_similarity=("similarity", "max"),
            value_loss=("value_loss", "mean"),
            exact_share=("is_exact", "mean"),
            **{name: (name, "mean") for name in ("clusters", "repair_count") if name in samples},
        ).astype({"exact_share": float})
        if "tries" in samples:
            frame["tries"] = groups["tries"].sum(min_count=1).astype(float) / frame["samples"].replace(0, np.nan)
        for measure in ("merit", "chance_merit", "over_chance"):
            # A failure's 0 must not stand for a row whose other samples have no merit that can be worked out.
            is_known = groups[measure].transform("count") == groups[measure].transform("size")
            frame = frame.join(statistics.means(samples[is_known], unit, measure))
        for measure in (*_MEANS, "similarity"):
            frame = frame.join(statistics.means(samples, unit, measure))
        return frame

    @cached_property
    def _controls(self) -> pd.DataFrame:
        maps = self.plan["maps"]
        rows = [(map_["map"], control.value, _key_of(control, map_)) for map_ in maps for control in Control]
        return pd.DataFrame(rows, columns=["map", "agent", "grouping"])

    @cached_property
    def _agents(self) -> pd.DataFrame:
        """The groupings that are played on each map."""
        played = self.samples.dropna(subset="grouping") if self.plan["play"] == "all" else self.samples.query("best")
        sampled = played.assign(agent=np.where(played["best"], "best", "sample")).to_dict("records")
        columns = ["map", "agent", "provider", "model", "number", "grouping"]
        return pd.DataFrame(self._controls.to_dict("records") + sampled, columns=columns).astype({"number": "Int64"})

    def _from_records(self, tries: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """The entries `names` of the providers' records, which are read a series at a time to spare memory."""
        entries = {}
        with Store(self.folder) as store:
            for series in self._series["series"].unique():
                for number, retry, record in store.records(series):
                    fields = record if isinstance(record, dict) else {}
                    fields["repairs"] = repairs_of(fields)
                    fields["checked"] = checked_of(fields)
                    fields["failures"] = list_in(fields, "failures")
                    entries[series, number, retry] = [flat(fields.get(name)) for name in names]
        places = zip(tries["series"], tries["number"], tries["retry"], strict=True)
        return whole(pd.DataFrame([entries[place] for place in places], tries.index, list(names)))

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
