"""Ways to group states. A provider is any callable `(mdp, rng)` that returns clusters or an `Abstraction`."""

from typing import TYPE_CHECKING

from gridabs.plugins import on_first_use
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

if not TYPE_CHECKING:  # this keeps pydantic and LangChain out of `import gridabs`
    __getattr__ = on_first_use(
        __name__,
        llm="llm",
        LLM="llm:LLM",
        BestOf="combinators:BestOf",
        Repaired="combinators:Repaired",
        Irrelevance="irrelevance:Irrelevance",
        Metric="metric:Metric",
        check_provider="checking:check_provider",
    )
