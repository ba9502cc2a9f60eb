"""A check that users run on a provider of their own."""

import json
from collections.abc import Iterable

import gridabs
from gridabs import checks
from gridabs.abstraction import Abstraction
from gridabs.errors import InputError, ProviderError
from gridabs.mdp import MDP, check_mdp
from gridabs.plugins import name_of
from gridabs.providers.registry import ProviderLike, abstract, registry


def check_provider(provider: ProviderLike, models: Iterable[MDP] | None = None, *, seed: int = 0) -> None:
    """Raise a `ProviderError` that lists every way in which `provider` breaks its contract on `models`.

    It must return a partition of each model's states, with a JSON-able record if any, and the same one for the same
    seed, whatever it was asked before. It is asked three times a model. The default models are small maps: square and
    not, with unreachable cells, slip, a step cost, holes and several goals. How good the groupings are is for `score`.
    """
    name, seed = name_of(provider), checks.seed(seed)
    found = registry.create(provider) if isinstance(provider, str) else provider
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
    # Through the package's front door, since maps lie in a layer above providers.
    return [
        gridabs.load("GridAbs-3x3-perfect"),
        gridabs.load("GridAbs-9x9-none"),
        gridabs.load(["SG"], name="two cells"),
        gridabs.load(["G..S.X.", "..H.GX."], name="a wide map with two goals, a hole and cells out of reach"),
        gridabs.load("GridAbs-5x5-partial", slip=0.2, step_cost=0.01, name="a map with slip and a step cost"),
    ]
