"""What chance earns with the aids that a sample had. Repairing one big cluster gives the exact abstraction."""

from collections.abc import Sequence

import numpy as np

from gridabs.abstraction import MATCHINGS, Abstraction, refine
from gridabs.errors import InputError, Record
from gridabs.mdp import MDP
from gridabs.providers.combinators import HIGHER_IS_BETTER, signed_measure
from gridabs.providers.records import aids_of, list_in
from gridabs.scores import Score
from gridabs.scores.chance import generator_for, shuffled

DRAWS = 4


def chance_merit(mdp: MDP, sample: Abstraction, score: Score) -> float | None:
    """The mean merit of shuffles of what the provider itself proposed, given the aids that its record names."""
    aids = aids_of(sample.record)
    if score.merit is None:
        return None
    if not aids:
        return 0.0 if score.chance is None else score.chance.merit
    rng = generator_for(sample)
    try:
        draws = [_by_chance(mdp, sample, aids, rng) for _ in range(DRAWS)]
        return float(np.mean([signed_measure("merit", mdp, draw) for draw in draws]))
    except InputError:
        return None


def _by_chance(mdp: MDP, sample: Abstraction, aids: Sequence[str], rng: np.random.Generator) -> Abstraction:
    """What would have become of `sample` if each proposal had been shuffled."""
    if not aids:
        return shuffled(mdp, sample, rng)
    record = sample.record or {}
    *earlier, aid = aids
    if aid == "repair" and "proposal" in record:
        proposal = Abstraction.from_clusters(record["proposal"], mdp.n_states, record)
        matching = next((own for own in MATCHINGS[1:] if refine(mdp, proposal, own) == sample), MATCHINGS[0])
        return refine(mdp, _by_chance(mdp, proposal, earlier, rng), matching)
    if aid.startswith("best of") and list_in(record, "candidates"):
        return _best_by_chance(mdp, record["candidates"], aid.partition(" by ")[2], rng)
    if aid.startswith("feedback") and list_in(record, "rounds"):
        return _corrected_by_chance(mdp, sample, record, rng)
    return _by_chance(mdp, sample, earlier, rng)  # such as examples, which chance cannot use


def _best_by_chance(mdp: MDP, candidates: Sequence[Record], measure: str, rng: np.random.Generator) -> Abstraction:
    draws = []
    for candidate in candidates:
        if "clusters" in candidate:
            own = Abstraction.from_clusters(candidate["clusters"], mdp.n_states, candidate["record"])
            draws.append(_by_chance(mdp, own, aids_of(own.record), rng))
    measure = measure if measure in HIGHER_IS_BETTER else "merit"
    return max(draws, key=lambda draw: signed_measure(measure, mdp, draw))


def _corrected_by_chance(mdp: MDP, sample: Abstraction, record: Record, rng: np.random.Generator) -> Abstraction:
    """A shuffle of the first answer, which in each round parts just the states that the feedback names."""
    from gridabs.providers.llm.feedback import MOST_SHOWN, counterexamples  # only now, since it needs pydantic

    first = record["rounds"][0].get("clusters")
    draw = shuffled(mdp, sample if first is None else Abstraction.from_clusters(first, mdp.n_states), rng)
    for _ in range(record.get("feedback", 0)):
        parted = [other for _, other in counterexamples(mdp, draw)[:MOST_SHOWN]]
        labels = draw.labels.copy()
        labels[parted] = len(draw) + np.arange(len(parted))
        draw = Abstraction(labels)
    return draw
