"""Bringing a store of an earlier format up to date, from what it holds. No provider or model is asked."""

from collections import defaultdict
from functools import cache

from gridabs._util.json_data import to_json
from gridabs.abstraction import Abstraction
from gridabs.errors import Record
from gridabs.evaluation.aids import chance_merit
from gridabs.providers.records import aids_of
from gridabs.scores import Score, score
from gridabs.study.rows import SampleRow
from gridabs.study.store import FORMAT, Store

_NEW_MEASURES = ("saved", "value_kept", "merit", "chance", "policy_kept", "mean_value_kept")


def upgrade(store: Store) -> None:
    """Give a store of format 1 all that format 2 adds, wholly or not at all. A reader's file stays as it is."""
    if store.format == FORMAT:
        return
    store.begin_upgrade()
    controls: dict[str, set[str]] = defaultdict(set)  # both by the map's key
    series: dict[str, set[str]] = defaultdict(set)
    for run, plan in store.plans().items():
        keys = {map_["map"]: map_["key"] for map_ in plan["maps"]}
        for map_ in plan["maps"]:
            controls[map_["key"]] |= {map_["identity"], map_["exact"]}
        for own in plan["series"]:
            series[keys[own["map"]]].add(own["series"])
        added = {"rank_by": "merit", "chosen_by": "similarity", "learners": [], "trials": []}
        store.set_plan(run, to_json({**plan, **added}))
    tries: dict[str, list[SampleRow]] = defaultdict(list)
    for row in store.samples():
        tries[row.series].append(row)
    stored = store.scores()
    for map_key, groupings in controls.items():
        _upgrade_map(store, map_key, groupings, {key: tries[key] for key in series[map_key]}, stored)
    store.commit()


def _upgrade_map(
    store: Store, map_key: str, controls: set[str], tries: dict[str, list[SampleRow]], stored: dict[str, Record]
) -> None:
    mdp = store.mdp(map_key)

    @cache
    def rescored(grouping: str) -> Score:
        """The measures that were published stay as they are."""
        new = score(mdp, store.abstraction(grouping), measures=[*_NEW_MEASURES, "similarity"])
        withheld = {name: reason for name, reason in new.withheld.items() if name in _NEW_MEASURES}
        merged = {**new.to_dict(), **stored[grouping], "withheld": withheld | stored[grouping]["withheld"]}
        store.set_score(grouping, to_json(merged))
        return new

    for grouping in controls:
        rescored(grouping)
    for series, rows in tries.items():
        records = {(number, retry): record for number, retry, record in store.records(series)}
        for row in rows:
            record = records[row.number, row.retry]
            merit = None
            if row.grouping is not None:
                sample = Abstraction(
                    store.abstraction(row.grouping).labels, record if isinstance(record, dict) else None
                )
                merit = chance_merit(mdp, sample, rescored(row.grouping))
            store.set_aid(row._replace(aid=", ".join(aids_of(record)), chance_merit=merit))
