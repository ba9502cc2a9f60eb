"""Asking a provider for an abstraction."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gridabs._util import checks
from gridabs.abstraction import Abstraction, Clusters, Grouping, as_abstraction
from gridabs.errors import Cause, GridAbsError, InputError, ProviderError
from gridabs.mdp import MDP, check_mdp
from gridabs.plugins import Registry, blame, is_bug, name_of
from gridabs.spec import Spec

Provider: TypeAlias = Callable[[MDP, "np.random.Generator"], Abstraction | Clusters]
ProviderLike: TypeAlias = str | Spec | Provider | Grouping

registry = Registry(
    "provider",
    {
        "exact": "gridabs.providers:Exact",
        "identity": "gridabs.providers:Identity",
        "random": "gridabs.providers:Random",
        "rule": "gridabs.providers:Rule",
        "rule-search": "gridabs.providers:RuleSearch",
        "transferred": "gridabs.providers:Transferred",
        "llm": "gridabs.providers:LLM",
        "repaired": "gridabs.providers:Repaired",
        "best-of": "gridabs.providers:BestOf",
        "irrelevance": "gridabs.providers:Irrelevance",
        "metric": "gridabs.providers:Metric",
    },
)
create = registry.create


def abstract(mdp: MDP, provider: ProviderLike = "exact", *, seed: int = 0) -> Abstraction:
    """Group the states of a model.

    Args:
        mdp: The model.
        provider: A name (`exact`, `random`, `llm:MODEL`, `my_module:my_function`), any callable `(mdp, rng)` that
            returns clusters or an `Abstraction`, or the clusters themselves.
        seed: The seed of the `rng` that the provider gets.

    Returns:
        The grouping.

    Examples:
        >>> gridabs.abstract(gridabs.load("GridAbs-3x3-perfect"), "exact").clusters
        [[0], [1, 2], [3, 4], [5, 6], [7]]
    """
    return ask(check_mdp(mdp), provider, np.random.default_rng(checks.seed(seed)))


def as_provider(provider: ProviderLike) -> Provider | Grouping:
    """`provider` itself, or the one that it names."""
    found: Provider | Grouping = create(provider) if isinstance(provider, str | Spec) else provider
    return found


def ask(mdp: MDP, provider: ProviderLike, rng: "np.random.Generator") -> Abstraction:
    """As `abstract`, drawing from `rng`: for providers that build on another."""
    found = as_provider(provider)
    if isinstance(found, type):
        raise InputError(f"{found.__name__} is a class; pass an instance of it, such as {found.__name__}()")
    if not callable(found):
        return as_abstraction(mdp, found)
    try:
        return _as_partition(mdp, found(mdp, rng), provider)
    except Exception as error:
        # Our own providers' errors say what they are about. From anyone else's, a bad argument needs its source.
        is_ours = isinstance(error, GridAbsError) and type(found).__module__.startswith("gridabs.")
        if is_ours or not is_bug(error):
            raise
        raise ProviderError(f"provider {name_of(provider)} raised {blame(error, found)}", cause=Cause.RAISED) from error


def _as_partition(mdp: MDP, answer: Grouping, provider: ProviderLike) -> Abstraction:
    if answer is None:
        raise ProviderError(f"provider {name_of(provider)} returned None instead of clusters", cause=Cause.NO_PARTITION)
    try:
        return as_abstraction(mdp, answer)
    except InputError as error:
        message = f"provider {name_of(provider)} returned no partition: {error}"
        raise ProviderError(message, cause=Cause.NO_PARTITION) from None
