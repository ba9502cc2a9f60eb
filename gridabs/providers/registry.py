"""Asking a provider for an abstraction."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gridabs import checks
from gridabs.abstraction import Abstraction, Clusters, Grouping, as_abstraction
from gridabs.errors import GridAbsError, InputError, ProviderError
from gridabs.mdp import MDP, check_mdp
from gridabs.plugins import Registry, blame, name_of

Provider: TypeAlias = Callable[[MDP, "np.random.Generator"], Abstraction | Clusters]
ProviderLike: TypeAlias = str | Provider | Grouping

registry = Registry(
    "provider",
    {
        "exact": "gridabs.providers:Exact",
        "identity": "gridabs.providers:Identity",
        "random": "gridabs.providers:Random",
        "llm": "gridabs.providers:LLM",
        "repaired": "gridabs.providers:Repaired",
        "irrelevance": "gridabs.providers:Irrelevance",
        "metric": "gridabs.providers:Metric",
    },
)


def abstract(mdp: MDP, provider: ProviderLike = "exact", *, seed: int = 0) -> Abstraction:
    """Group the states of `mdp`.

    `provider` is a name (`exact`, `random`, `llm:MODEL`, `my_module:my_function`), any callable `(mdp, rng)` that
    returns clusters or an `Abstraction`, or the clusters themselves.
    """
    return ask(check_mdp(mdp), provider, np.random.default_rng(checks.seed(seed)))


def ask(mdp: MDP, provider: ProviderLike, rng: "np.random.Generator") -> Abstraction:
    """As `abstract`, drawing from `rng`: for providers that build on another."""
    found = registry.create(provider) if isinstance(provider, str) else provider
    if isinstance(found, type):
        raise InputError(f"{found.__name__} is a class; pass an instance of it, such as {found.__name__}()")
    if not callable(found):
        return as_abstraction(mdp, found)
    name = name_of(provider)
    try:
        answer = found(mdp, rng)
        if answer is None:
            raise ProviderError(f"provider {name} returned None instead of clusters")
        try:
            return as_abstraction(mdp, answer)
        except InputError as error:
            raise ProviderError(f"provider {name} returned no partition: {error}") from None
    except Exception as error:
        # Our own providers' errors say what they are about. From anyone else's, a bad argument needs its source.
        ours = type(found).__module__.startswith("gridabs.")
        if isinstance(error, GridAbsError) and (ours or type(error) is not InputError):
            raise
        raise ProviderError(f"provider {name} raised {blame(error)}") from error
