"""Every measure of a grouping that needs no episodes."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from gridabs._util import checks
from gridabs._util.tables import Table, Tabular, number
from gridabs.abstraction import Grouping, as_abstraction
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.scores.chance import Chance, saved
from gridabs.scores.measures import Measures
from gridabs.solving.values import MAX_WORK

ALWAYS_GIVEN = ("clusters", "reduction", "saved", "is_exact", "conflict", "adjusted_rand", "precision", "recall")
ON_REQUEST = (
    *("value_kept", "merit", "chance", "policy_kept", "mean_value_kept", "similarity", "value_loss"),
    *("value_mae", "value_mse", "compression", "states_saved"),
)
NOT_ASKED = "it was not asked for"


@dataclass(frozen=True, repr=False)
class Score(Tabular):
    """The measures of one grouping. It prints as a table.

    Attributes:
        clusters: How many there are.
        reduction: (states - clusters) / states.
        saved: Likewise, with all terminal states counted as one, so that merging them earns nothing.
        is_exact: Whether all merged states behave alike.
        conflict: If not, two merged states that behave differently.
        value_kept: What playing the quotient's best actions earns from the start: 1 is the optimum, and 0 what needs no
            knowledge.
        merit: The share of the states that it saves, counted as far as value is kept beyond chance.
        chance: The same measures of its shuffles.
        policy_kept: As `value_kept`, for the best policy of the weighted quotient, played through the wrapper.
        mean_value_kept: The mean of `value_kept` over all non-terminal states as starts.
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
    saved: float
    is_exact: bool
    conflict: tuple[int, int] | None
    value_kept: float | None
    merit: float | None
    chance: Chance | None
    policy_kept: float | None
    mean_value_kept: float | None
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
        measures = [[name, number(value)] for name, value in flattened(self.to_dict()).items() if name != "withheld"]
        return Table("Score", ["measure", "value"], measures, self.notes())

    def notes(self, measures: Collection[str] | None = None) -> list[str]:
        """A sentence for each withheld measure, or only for those among `measures`."""
        return [
            f"{measure} is left out: {reason}"
            for measure, reason in self.withheld.items()
            if measures is None or measure in measures
        ]


def flattened(measures: Mapping[str, Any]) -> dict[str, Any]:
    """A score's `to_dict()`, with an entry such as `chance_merit` for each part of `chance`."""
    chance = measures["chance"] or {}
    parts = {f"chance_{field.name}": chance.get(field.name) for field in fields(Chance)}
    return {name: value for name, value in measures.items() if name != "chance"} | parts


def score(
    mdp: MDP, abstraction: Grouping, *, measures: Iterable[str] | None = None, max_work: float = MAX_WORK
) -> Score:
    """Measure a grouping without playing.

    Args:
        mdp: The model.
        abstraction: An `Abstraction` or lists of states.
        measures: The names of those to work out, to save time; by default all. Those that cost little always are.
        max_work: The transitions that solving one model may visit. Past it, the measures of value are withheld.

    Returns:
        Every measure.

    Examples:
        >>> score = gridabs.score(gridabs.load(["S.", ".G"]), [[0, 1], [2], [3]])
        >>> score.clusters, score.is_exact, score.conflict
        (3, False, (0, 1))
    """
    max_work = checks.real("max_work", max_work, 0, float("inf"))
    candidate = as_abstraction(mdp, abstraction)
    asked = ON_REQUEST if measures is None else checks.listed("measures", measures)
    for name in asked:
        checks.one_of("measure", name, (*ON_REQUEST, *ALWAYS_GIVEN))
    own = Measures(mdp, candidate, max_work)
    if "merit" in asked and not own.is_exact:  # which rests on these two
        asked = [*asked, "value_kept", "chance"]
    found: dict[str, Any] = dict.fromkeys(ON_REQUEST)
    withheld = {}
    for name in ON_REQUEST:
        if name not in asked:
            withheld[name] = NOT_ASKED
            continue
        try:
            found[name] = getattr(own, name)
        except InputError as error:
            withheld[name] = str(error)
    if found["chance"] is not None and found["similarity"] is not None:
        with suppress(InputError):
            found["chance"] = replace(found["chance"], similarity=own.chance_similarity)
    return Score(
        clusters=len(candidate),
        reduction=(mdp.n_states - len(candidate)) / mdp.n_states,
        saved=saved(mdp, candidate),
        is_exact=own.is_exact,
        conflict=None if own.is_exact else (int(own.conflicts[0, 0]), int(own.conflicts[0, 1])),
        **found,
        **own.agreement._asdict(),
        withheld=withheld,
    )
