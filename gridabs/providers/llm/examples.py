"""Solved examples, to be shown before the task."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from gridabs._util import checks
from gridabs.abstraction import refine
from gridabs.mdp import MDP
from gridabs.providers.llm.rules import RULE_FORMATS
from gridabs.providers.rules.search import RuleSearch
from gridabs.sources import load

MAX_EXAMPLES = 3
# Each has another kind of symmetry, and none is among the nine maps. One is spare, in case the task is among them.
_BUILT_IN = (
    (".S.", ".X.", ".G."),
    ("S...", "..X.", ".X..", "...G"),
    ("...X", "SX.G", "...X"),
    ("X.G", "...", "S.X"),
)


def checked_examples(examples: int | Sequence[str]) -> int | list[str]:
    """Return `examples` if it is a count of built-in ones, or names maps."""
    if isinstance(examples, list | tuple):
        return [checks.instance("an example", name, str) for name in examples]
    return checks.whole("examples", examples, 0, MAX_EXAMPLES)


def solved(examples: int | list[str], task: MDP, answer_format: str) -> Iterator[tuple[MDP, str]]:
    """Each example with its answer. The `task` itself is never one."""
    models = map(load, _BUILT_IN if isinstance(examples, int) else examples)
    others = [mdp for mdp in models if not np.array_equal(mdp.next_state, task.next_state)]
    for mdp in others[:examples] if isinstance(examples, int) else others:
        exact = refine(mdp)
        if answer_format in RULE_FORMATS:
            record = RuleSearch()(mdp, np.random.default_rng(0)).record or {}
            yield mdp, json.dumps({"rule": record["rule"]})
        elif answer_format == "labels":
            yield mdp, json.dumps({"group_of": dict(enumerate(exact.labels.tolist()))})
        else:
            yield mdp, json.dumps(exact.clusters if answer_format == "free" else {"clusters": exact.clusters})
