"""An abstraction as a rule over the features."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from gridabs._util.arrays import Flags, Numbers
from gridabs.abstraction import Abstraction
from gridabs.errors import Record
from gridabs.features.rules import Expression
from gridabs.mdp import MDP, check_mdp
from gridabs.plugins import Description


@dataclass(frozen=True)
class Rule:
    """Merge the states in which an expression has the same value. Terminal states form a cluster of their own.

    Attributes:
        text: One Python expression over the model's features and constants. It is parsed, and never run.
        expression: The same, checked.

    Examples:
        >>> len(gridabs.abstract(gridabs.load("GridAbs-Robots"), Rule("sorted(row + column)")))
        84
    """

    text: str
    expression: Expression = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        expression = Expression(str(self.text) if isinstance(self.text, int) else self.text)  # as in rule:0
        object.__setattr__(self, "expression", expression)
        object.__setattr__(self, "text", expression.text)

    @property
    def name(self) -> str:
        """What results call it."""
        return f"rule:{self.text}"

    @property
    def description(self) -> Description:
        """What its results depend on."""
        return Description(["rule", self.text])

    def __call__(self, mdp: MDP, rng: "np.random.Generator | None" = None) -> Abstraction:
        check_mdp(mdp)
        return grouped(self.expression, mdp.features, mdp.constants, mdp.terminal, {"rule": self.text})


def grouped(
    expression: Expression,
    features: Mapping[str, Numbers],
    constants: Mapping[str, float],
    terminal: Flags,
    record: Record | None = None,
) -> Abstraction:
    """The grouping that `expression` makes of states with those `features`, of which some are `terminal`."""
    keys = expression.keys(features, constants, ~terminal)
    keys += 1
    keys[terminal] = 0
    return Abstraction(keys, record)


def rule_of(abstraction: Abstraction) -> str | None:
    """The rule that made `abstraction`, if its record names one."""
    rule = abstraction.record.get("rule") if isinstance(abstraction.record, Mapping) else None
    return rule if isinstance(rule, str) else None
