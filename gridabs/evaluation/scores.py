"""Every measure of a grouping that needs no episodes."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from gridabs import checks
from gridabs.abstraction import Grouping, quotient, refine
from gridabs.errors import InputError
from gridabs.evaluation.agreement import agreement
from gridabs.evaluation.entropy import compression
from gridabs.evaluation.fidelity import value_errors
from gridabs.evaluation.loss import value_loss
from gridabs.evaluation.savings import states_saved
from gridabs.evaluation.similarity import similarity
from gridabs.evaluation.table import Table, Tabular, number
from gridabs.mdp import MDP
from gridabs.solving import MAX_WORK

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
    value_mae: float | None  # this and the next are the weighted quotient's mean absolute and squared value error
    value_mse: float | None
    compression: float | None  # the fall in entropy rate, in bits a step
    states_saved: int | None  # expansions that A* is spared by using the grouping as its heuristic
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


def score(mdp: MDP, abstraction: Grouping, *, max_work: float = MAX_WORK) -> Score:
    """Score `abstraction`, an `Abstraction` or a list of clusters.

    The value loss and errors are left out if solving a model for them looks at more than `max_work` outcomes.
    """
    max_work = checks.real("max_work", max_work, 0, float("inf"))
    merged = quotient(mdp, abstraction)
    candidate = merged.abstraction
    withheld: dict[str, str] = {}

    def attempt(compute: Callable[[], T], *measures: str) -> T | None:
        try:
            return compute()
        except InputError as error:
            withheld.update(dict.fromkeys(measures, str(error)))
            return None

    errors = attempt(lambda: value_errors(mdp, candidate, max_work=max_work), "value_mae", "value_mse")
    return Score(
        clusters=len(candidate),
        reduction=(mdp.n_states - len(candidate)) / mdp.n_states,
        is_exact=merged.conflict is None,
        conflict=merged.conflict,
        similarity=attempt(lambda: similarity(mdp, candidate), "similarity"),
        value_loss=attempt(lambda: value_loss(merged, max_work), "value_loss"),
        value_mae=None if errors is None else errors.mae,
        value_mse=None if errors is None else errors.mse,
        compression=attempt(lambda: compression(mdp, candidate), "compression"),
        states_saved=attempt(lambda: states_saved(mdp, candidate), "states_saved"),
        **agreement(candidate, refine(mdp))._asdict(),
        withheld=withheld,
    )
