"""A pytest-benchmark fixture for provider authors. Put `pytest_plugins = ["gridabs.testing"]` in your conftest.py."""

import dataclasses
from collections.abc import Callable
from itertools import count
from typing import Any

import pytest

from gridabs.abstraction import Abstraction
from gridabs.mdp import MDP
from gridabs.providers import ProviderLike, abstract
from gridabs.sources import load


@pytest.fixture
def benchmark_provider(benchmark: Any) -> Callable[..., Abstraction]:
    """`benchmark_provider(provider, source, rounds=5, **load_options)` times the provider and returns its abstraction.

    Each round gets a new seed and a new model, made outside the timing, so that no cache answers. A first,
    untimed round pays for imports.
    """

    def run(provider: ProviderLike, source: Any, *, rounds: int = 5, **options: Any) -> Abstraction:
        mdp = load(source, **options)
        seeds = count()

        def arguments() -> tuple[tuple[MDP, ProviderLike], dict[str, int]]:
            return (dataclasses.replace(mdp), provider), {"seed": next(seeds)}

        abstraction: Abstraction = benchmark.pedantic(abstract, setup=arguments, rounds=rounds, warmup_rounds=1)
        benchmark.extra_info.update(states=mdp.n_states, clusters=len(abstraction))
        return abstraction

    return run
