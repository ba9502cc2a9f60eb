"""A check that users run on a provider of their own."""

import json
from collections.abc import Iterable

from gridabs._util import checks
from gridabs.abstraction import Abstraction
from gridabs.errors import InputError, ProviderError
from gridabs.mdp import MDP, check_mdp
from gridabs.plugins import name_of
from gridabs.providers.asking import ProviderLike, abstract, as_provider
from gridabs.sources import load


def check_provider(provider: ProviderLike, models: Iterable[MDP] | None = None, *, seed: int = 0) -> None:
    """Raise a `ProviderError` that lists every way in which a provider breaks its contract.

    It must return a partition of each model's states, with a JSON-able record if any, and the same one for the same
    seed, whatever it was asked before. How good the groupings are is for `score`.

    Args:
        provider: A provider, or its name. It is asked three times a model.
        models: By default small maps: square and not, with unreachable cells, slip, a step cost, holes and two goals.
        seed: The seed that it gets each time.
    """
    name = name_of(provider)
    seed = checks.seed(seed)
    found = as_provider(provider)
    if not callable(found):
        raise InputError(f"a provider is a name or a callable (mdp, rng), not a {type(found).__name__}")
    chosen = _default_models() if models is None else checks.listed("models", models)
    if not chosen:
        raise InputError("models must hold at least one MDP")

    answers: dict[MDP, Abstraction] = {}
    faults: dict[MDP, str] = {}
    for mdp in map(check_mdp, [*chosen, *reversed(chosen), *chosen]):
        if mdp in faults:
            continue
        try:
            answer = abstract(mdp, found, seed=seed)
        except ProviderError as error:
            faults[mdp] = str(error)
            continue
        if answers.setdefault(mdp, answer) != answer:
            faults[mdp] = "the same seed gave other clusters; draw only from rng, and keep nothing between calls"
        try:
            json.dumps(answer.record, allow_nan=False)
        except (TypeError, ValueError) as error:
            faults[mdp] = f"its record cannot be stored as JSON: {error}"
    if faults:
        listed = "".join(f"\n  {mdp.name}: {fault}" for mdp, fault in faults.items())
        raise ProviderError(f"provider {name} fails on {len(faults)} of {len(chosen)} models:{listed}")


def _default_models() -> list[MDP]:
    return [
        load("GridAbs-3x3-perfect"),
        load("GridAbs-9x9-none"),
        load(["SG"], name="two cells"),
        load(["G..S.X.", "..H.GX."], name="a wide map with two goals, a hole and cells out of reach"),
        load("GridAbs-5x5-partial", slip=0.2, step_cost=0.01, name="a map with slip and a step cost"),
    ]
