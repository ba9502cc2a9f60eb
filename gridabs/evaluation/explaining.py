"""Stating a grouping as a rule, and checking that rule on other models."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gridabs._util import checks
from gridabs._util.tables import Table, Tabular
from gridabs._util.text import share_text
from gridabs.errors import InputError, LimitError, RuleError
from gridabs.mdp import MDP
from gridabs.plugins import name_of
from gridabs.providers.asking import ProviderLike, abstract
from gridabs.providers.rules.rule import Rule, rule_of
from gridabs.scores import Check, check
from gridabs.sources import load
from gridabs.sources.ids import WORLDS


@dataclass(frozen=True, repr=False)
class Explanation(Tabular):
    """What `explain` returns. It prints as a table.

    Attributes:
        provider: The provider's name.
        rule: Its rule; None if it gave only clusters.
        note: What the provider remarked on it, if anything.
        checks: That on the model which it was asked about, and then those on the others.
        unchecked: By name, a sentence for each of the others on which there could be no full check.
    """

    provider: str
    rule: str | None
    note: str | None
    checks: list[Check]
    unchecked: dict[str, str]

    def table(self) -> Table:
        """The rule, and a line for each model."""
        title = f"{self.provider} gives no rule" if self.rule is None else f"rule: {self.rule}"
        rows = [
            [
                own.map,
                *(f"{count:,}" for count in (own.states, own.clusters, own.coarsest)),
                "yes" if own.is_exact else "no",
                "-" if own.value_kept is None else share_text(own.value_kept),
            ]
            for own in self.checks
        ]
        findings = [f"On {self.checks[0].map}, {self.note}."] if self.note else []
        findings += [f"{own.map}: {own.text}" for own in self.checks]
        findings += [f"{name}: {text}" for name, text in self.unchecked.items()]
        notes = [
            "Each line of the table covers every state of its model, and proves nothing of any other model or size."
        ]
        return Table(title, ["map", "states", "clusters", "coarsest", "exact", "value kept"], rows, notes, findings)

    def to_dict(self) -> dict[str, Any]:
        """The attributes as JSON-able data."""
        return vars(self) | {"checks": [own.to_dict() for own in self.checks]}


def explain(
    mdp: MDP, provider: ProviderLike = "rule-search", *, on: Iterable[object] = (), seed: int = 0
) -> Explanation:
    """Ask a provider for a rule, and check it: on the model, and on any others.

    Args:
        mdp: The model.
        provider: By default the search for an exact rule. One that gives no rule has only its clusters checked.
        on: Other models, or whatever `gridabs.load` makes one of. A world that no table holds is explored by the rule.
        seed: As for `abstract`.

    Returns:
        The rule and its checks.

    Examples:
        >>> found = gridabs.explain(gridabs.load("GridAbs-Lamps:size=4,count=2"), on=["GridAbs-Lamps"])
        >>> found.rule, [own.is_exact for own in found.checks]
        ('sorted((row, column))', [True, True])
    """
    others = checks.listed("on", on)
    grouping = abstract(mdp, provider, seed=seed)
    rule = rule_of(grouping)
    note = (grouping.record or {}).get("note") if rule else None
    result = Explanation(name_of(provider), rule, note, [check(mdp, grouping)], {})
    for source in others:
        if rule is None:
            raise InputError(f"{result.provider} gives no rule to check on other maps; take rule-search or rule:TEXT")
        try:
            other = load(source)
        except LimitError:
            if not (isinstance(source, str) and source.partition(":")[0] in WORLDS):
                raise
            result.unchecked[source] = _sampled(source, rule)
            continue
        try:
            result.checks.append(check(other, Rule(rule)(other)))
        except RuleError as error:
            result.unchecked[other.name] = f"It cannot be checked: {error}."
    return result


def _sampled(world: str, rule: str) -> str:
    try:
        clusters = load(world, key=rule).n_states
    except InputError as error:
        return f"It is too large to check in full, and exploring it by the rule fails: {error}."
    return f"It is too large to check in full. The rule gives {clusters:,} clusters, and a sample shows no fault."
