"""An action's effect as a list of certain outcomes, each with its probability and its costs."""

import math
import re
from itertools import product
from typing import NamedTuple

import numpy as np

from gridabs._util.chances import without_rounding
from gridabs.errors import LimitError
from gridabs.sources.pddl.syntax import Block, Form, blocks_in, substituted, text_of
from gridabs.sources.pddl.types import Types

MAX_OUTCOMES = 4096
UNCERTAIN = ("probabilistic", "oneof")

_NUMBER = re.compile(r"(\d{1,30}(\.\d{0,30})?|\.\d{1,30})(e[-+]?\d{1,2})?|\d{1,30}/(?!0+$)\d{1,30}")


class Outcome(NamedTuple):
    """One way in which an action can turn out."""

    probability: float = 1.0
    effects: tuple[Block, ...] = ()
    costs: tuple[Form, ...] = ()  # numbers and functions, which add up


def number(form: Form, where: Block) -> float:
    """The value of a decimal or a fraction that is not negative."""
    if not (isinstance(form, str) and _NUMBER.fullmatch(form)):
        raise where.error(f"expected a number of at least 0, not {text_of(form)[:40]}")
    numerator, _, denominator = form.partition("/")
    return float(numerator) / float(denominator or 1)


def is_cost(effect: Block) -> bool:
    """Whether `effect` raises the total cost or, as PPDDL has it, lowers the reward."""
    return len(effect) == 3 and (effect[0], text_of(effect[1]).strip("()")) in (
        ("increase", "total-cost"),
        ("decrease", "reward"),
    )


def outcomes_of(effect: Block, types: Types) -> list[Outcome]:
    """Those that can happen. Separate uncertain effects are independent."""
    if not any(is_cost(block) or _is_uncertain(block) for block in blocks_in(effect)):
        return [Outcome(effects=(effect,) if effect else ())]
    if is_cost(effect):
        return [Outcome(costs=(effect[2],))]
    if effect.head in UNCERTAIN:
        return _one_of(effect, types)
    if effect.head == "and":
        return _together([effect.block(part) for part in effect[1:]], effect, types)
    if effect.head not in ("when", "forall"):
        raise effect.error(f"a cost or an uncertain effect cannot stand inside {effect.head}")
    first, inner = effect.arguments(2)
    if effect.head == "forall":  # each object has a draw of its own
        variables = types.variables(first)
        members = [types.members(kind) for kind in variables.values()]
        _refuse_past(math.prod(map(len, members)), effect)
        copies = [substituted(inner, dict(zip(variables, own, strict=True))) for own in product(*members)]
        return _together(copies, effect, types)
    outcomes = outcomes_of(inner, types)
    if any(outcome.costs for outcome in outcomes):
        raise effect.error("costs that depend on the state are not supported")
    return [
        outcome._replace(effects=tuple(effect.like("when", first, part) for part in outcome.effects))
        for outcome in outcomes
    ]


def _is_uncertain(block: Block) -> bool:
    return block.head in UNCERTAIN and any(isinstance(form, Block) for form in block)


def _one_of(effect: Block, types: Types) -> list[Outcome]:
    if effect.head == "oneof":
        branches = effect[1:]
        chances = [1 / len(branches)] * len(branches)
    elif len(effect) % 2 == 0:
        raise effect.error("probabilistic takes a probability before each effect")
    else:
        branches = effect[2::2]
        chances = [number(form, effect) for form in effect[1::2]]
        if len(chances) > 1:
            chances = without_rounding(np.array(chances), np.zeros(len(chances), np.int32)).tolist()
    rest = 1 - math.fsum(chances)
    if rest < -1e-6:
        raise effect.error(f"the probabilities sum to {1 - rest:.8g}, which is more than 1")
    outcomes = [Outcome(rest)] if rest > 1e-12 else []
    for chance, branch in zip(chances, branches, strict=True):
        for outcome in outcomes_of(effect.block(branch), types) if chance else ():
            outcomes.append(outcome._replace(probability=chance * outcome.probability))
        _refuse_past(len(outcomes), effect)
    return outcomes


def _together(parts: list[Block], where: Block, types: Types) -> list[Outcome]:
    joint = [Outcome()]
    for part in parts:
        own = outcomes_of(part, types)
        _refuse_past(len(joint) * len(own), where)
        joint = [
            Outcome(one.probability * other.probability, one.effects + other.effects, one.costs + other.costs)
            for one, other in product(joint, own)
        ]
    return joint


def _refuse_past(count: int, where: Block) -> None:
    if count > MAX_OUTCOMES:
        raise LimitError(f"{where.place}: an action has more than {MAX_OUTCOMES:,} outcomes, which is the limit")
