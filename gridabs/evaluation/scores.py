"""Every measure of a grouping that needs no episodes."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from gridabs.abstraction import Grouping, quotient, refine
from gridabs.errors import InputError
from gridabs.evaluation.agreement import agreement
from gridabs.evaluation.loss import value_loss
from gridabs.evaluation.similarity import similarity
from gridabs.evaluation.table import Table, Tabular, number
from gridabs.mdp import MDP
from gridabs.solving import solve

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Score(Tabular):
    """The measures of one grouping. One that is out of reach is None, with the reason in `withheld`."""

    clusters: int
    reduction: float  # (states - clusters) / states
    is_exact: bool
    conflict: tuple[int, int] | None  # two merged states that behave differently
    similarity: float | None
    value_loss: float | None
    adjusted_rand: float  # this and the next two compare merged pairs with the exact abstraction's
    precision: float
    recall: float
    withheld: Mapping[str, str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def table(self) -> Table:
        measures = [[name, number(value)] for name, value in vars(self).items() if name != "withheld"]
        return Table("Score", ["measure", "value"], measures, self.notes())

    def notes(self) -> list[str]:
        return [f"{measure} is left out: {reason}" for measure, reason in self.withheld.items()]


def score(mdp: MDP, abstraction: Grouping) -> Score:
    """Score `abstraction`, an `Abstraction` or a list of clusters."""
    merged = quotient(mdp, abstraction)
    candidate = merged.abstraction
    withheld: dict[str, str] = {}

    def attempt(measure: str, compute: Callable[[], T]) -> T | None:
        try:
            return compute()
        except InputError as error:
            withheld[measure] = str(error)
            return None

    return Score(
        clusters=len(candidate),
        reduction=(mdp.n_states - len(candidate)) / mdp.n_states,
        is_exact=merged.conflict is None,
        conflict=merged.conflict,
        similarity=attempt("similarity", lambda: similarity(mdp, candidate)),
        value_loss=attempt("value_loss", lambda: value_loss(merged, solve(mdp))),
        **agreement(candidate, refine(mdp))._asdict(),
        withheld=withheld,
    )
