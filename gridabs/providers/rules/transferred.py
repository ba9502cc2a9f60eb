"""Asking for a rule on a small instance, and using it on others."""

import hashlib

import numpy as np

from gridabs.abstraction import Abstraction, is_exact
from gridabs.errors import InputError
from gridabs.mdp import MDP
from gridabs.plugins import Description, description_of, name_of
from gridabs.providers.asking import ProviderLike, as_provider, ask
from gridabs.providers.records import Checked
from gridabs.providers.rules.rule import Rule, rule_of
from gridabs.sources import load
from gridabs.spec import Spec

_ABOUT_THE_SOURCE = ("candidates", "rounds", "clusters", "note")  # entries of a record that hold only there


class Transferred:
    """Ask another provider for a rule on one model, and group any other by that rule.

    The record's `checked` says whether it is exact on the source, and on the model at hand; of others, nothing.

    Args:
        provider: One whose record has a `rule`, such as `rule-search`, or an LLM with `answer_format="rule"`.
        source: The model to ask about, or whatever `gridabs.load` makes one of.

    Examples:
        >>> carried = Transferred("rule-search", source="GridAbs-Robots:size=3,count=2")
        >>> gridabs.abstract(gridabs.load("GridAbs-Robots"), carried).record["checked"][-1]
        {'map': 'GridAbs-Robots', 'states': 4096, 'exact': True}
    """

    def __init__(self, provider: ProviderLike, source: object) -> None:
        self.provider = as_provider(provider)
        self.source = load(source)
        shown = source if isinstance(source, str) else self.source.name
        self.name = str(Spec("transferred", {"source": shown}, Spec(name_of(provider))))

    @property
    def description(self) -> Description:
        """What its results depend on."""
        mdp = self.source
        digest = hashlib.sha256(repr([mdp.gamma, dict(mdp.constants), mdp.description, list(mdp.features)]).encode())
        moves = [mdp.first_pair, mdp.action, mdp.first_outcome, mdp.next_state, mdp.probability, mdp.reward]
        for array in (*moves, mdp.terminal, mdp.start, *mdp.features.values()):
            digest.update(np.asarray(array).tobytes())
        return Description.around(description_of(self.provider), ["transferred", digest.hexdigest()])

    def __call__(self, mdp: MDP, rng: np.random.Generator) -> Abstraction:
        found = ask(self.source, self.provider, rng)
        rule = rule_of(found)
        if rule is None:
            raise InputError(
                f"{name_of(self.provider)} gives no rule to carry over; take rule-search, or answer_format=rule"
            )
        carried = Rule(rule)(mdp)
        inner = dict(found.record or {})
        on_source = {key: inner.pop(key) for key in list(inner) if key in _ABOUT_THE_SOURCE}
        checked = [_checked(self.source, found), _checked(mdp, carried)]
        return Abstraction(carried.labels, {**inner, "provider": self.name, "on_source": on_source, "checked": checked})


def checked_text(checked: list[Checked]) -> str:
    """Where a rule was found exact, and where not."""
    parts = []
    for exact, verdict in ((True, "exact"), (False, "not exact")):
        models = [f"{own['map']} ({own['states']:,} states)" for own in checked if own["exact"] == exact]
        if models:
            parts.append(f"{verdict} on {' and '.join(dict.fromkeys(models))}")
    return f"{', '.join(parts)}, and unchecked on any other"


def _checked(mdp: MDP, abstraction: Abstraction) -> Checked:
    return Checked(map=mdp.name, states=mdp.n_states, exact=is_exact(mdp, abstraction))
