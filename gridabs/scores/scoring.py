"""Every measure of a grouping that needs no episodes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from gridabs._util import checks
from gridabs._util.tables import Table, Tabular, number
from gridabs.abstraction import Grouping, find_conflicts, quotient, refine
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.scores.entropy import compression
from gridabs.scores.fidelity import value_errors
from gridabs.scores.loss import value_loss
from gridabs.scores.pairs import agreement
from gridabs.scores.savings import states_saved
from gridabs.scores.structure import similarity
from gridabs.solving.values import MAX_WORK

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Score(Tabular):
    """The measures of one grouping. It prints as a table.

    Attributes:
        clusters: How many there are.
        reduction: (states - clusters) / states.
        is_exact: Whether all merged states behave alike.
        conflict: If not, two merged states that behave differently.
        similarity: The thesis's structural score, from 0 to 1.
        value_loss: The optimal value of the start, minus the value of playing what is best in the quotient.
        value_mae: The mean absolute error of the weighted quotient's values.
        value_mse: Their mean squared error.
        compression: The fall in entropy rate, in bits a step.
        states_saved: The expansions that A* is spared by using the grouping as its heuristic.
        adjusted_rand: The agreement with the exact abstraction on which pairs of states are merged.
        precision: The share of its merged pairs that the exact abstraction merges.
        recall: The share of the exact abstraction's merged pairs that it merges.
        withheld: For each measure that is None because it is out of reach, the reason.
    """

    clusters: int
    reduction: float
    is_exact: bool
    conflict: tuple[int, int] | None
    similarity: float | None
    value_loss: float | None
    value_mae: float | None
    value_mse: float | None
    compression: float | None
    states_saved: int | None
    adjusted_rand: float
    precision: float
    recall: float
    withheld: Mapping[str, str]

    def to_dict(self) -> dict[str, Any]:
        """The attributes as JSON-able data."""
        return asdict(self)

    def table(self) -> Table:
        """One row a measure."""
        measures = [[name, number(value)] for name, value in self.to_dict().items() if name != "withheld"]
        return Table("Score", ["measure", "value"], measures, self.notes())

    def notes(self, measures: Collection[str] | None = None) -> list[str]:
        """A sentence for each withheld measure, or only for those among `measures`."""
        return [
            f"{measure} is left out: {reason}"
            for measure, reason in self.withheld.items()
            if measures is None or measure in measures
        ]


def score(mdp: MDP, abstraction: Grouping, *, max_work: float = MAX_WORK) -> Score:
    """Measure a grouping without playing.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.
        max_work: The transitions that solving one model may visit. Past it, the measures of value are withheld.

    Returns:
        Every measure.

    Example:
        >>> score = gridabs.score(gridabs.load(["S.", ".G"]), [[0, 1], [2], [3]])
        >>> score.clusters, score.is_exact, score.conflict
        (3, False, (0, 1))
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

    conflicts = find_conflicts(merged)
    errors = attempt(lambda: value_errors(mdp, candidate, max_work=max_work), "value_mae", "value_mse")
    return Score(
        clusters=len(candidate),
        reduction=(mdp.n_states - len(candidate)) / mdp.n_states,
        is_exact=len(conflicts) == 0,
        conflict=(int(conflicts[0, 0]), int(conflicts[0, 1])) if len(conflicts) else None,
        similarity=attempt(lambda: similarity(mdp, candidate), "similarity"),
        value_loss=attempt(lambda: value_loss(merged, max_work), "value_loss"),
        value_mae=None if errors is None else errors.mae,
        value_mse=None if errors is None else errors.mse,
        compression=attempt(lambda: compression(mdp, candidate), "compression"),
        states_saved=attempt(lambda: states_saved(mdp, candidate), "states_saved"),
        **agreement(candidate, refine(mdp))._asdict(),
        withheld=withheld,
    )
