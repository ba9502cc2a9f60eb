"""A pytest-benchmark fixture for provider authors. Put `pytest_plugins = ["gridabs.testing"]` in your conftest.py."""

import dataclasses
from collections.abc import Callable
from itertools import count
from typing import Any

import pytest

import gridabs
from gridabs.providers import ProviderLike


@pytest.fixture
def benchmark_provider(benchmark: Any) -> Callable[..., gridabs.Abstraction]:
    """`benchmark_provider(provider, source, rounds=5, **load_options)` times the provider and returns its abstraction.

    Each round gets a new seed and a new model, made outside the timing, so that no cache answers.
    """

    def run(provider: ProviderLike, source: Any, *, rounds: int = 5, **options: Any) -> gridabs.Abstraction:
        mdp, seeds = gridabs.load(source, **options), count()

        def arguments() -> tuple[tuple[Any, ...], dict[str, int]]:
            return (dataclasses.replace(mdp), provider), {"seed": next(seeds)}

        abstraction: gridabs.Abstraction = benchmark.pedantic(gridabs.abstract, setup=arguments, rounds=rounds)
        benchmark.extra_info.update(states=mdp.n_states, clusters=len(abstraction))
        return abstraction

    return run
