"""Ways to group states. A provider is any callable `(mdp, rng)` that returns clusters or an `Abstraction`."""

import pkgutil
from typing import TYPE_CHECKING, Any

from gridabs.providers.basic import Exact, Identity, Random
from gridabs.providers.registry import Provider, ProviderLike, abstract, registry

if TYPE_CHECKING:
    from gridabs.providers import llm
    from gridabs.providers.checking import check_provider
    from gridabs.providers.combinators import BestOf, Repaired
    from gridabs.providers.irrelevance import Irrelevance
    from gridabs.providers.llm import LLM
    from gridabs.providers.metric import Metric

__all__ = [
    "LLM",
    "BestOf",
    "Exact",
    "Identity",
    "Irrelevance",
    "Metric",
    "Provider",
    "ProviderLike",
    "Random",
    "Repaired",
    "abstract",
    "check_provider",
    "create",
    "llm",
]

create = registry.create

# Imported on first use, which keeps pydantic and LangChain out of `import gridabs`.
_LAZY = {
    "llm": "llm",
    "LLM": "llm:LLM",
    "BestOf": "combinators:BestOf",
    "Repaired": "combinators:Repaired",
    "Irrelevance": "irrelevance:Irrelevance",
    "Metric": "metric:Metric",
    "check_provider": "checking:check_provider",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _LAZY[name].partition(":")
    return pkgutil.resolve_name(f"{__name__}.{module}:{attribute}")
