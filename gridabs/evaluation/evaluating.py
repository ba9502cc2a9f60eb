"""The main job: score each provider's grouping, and plan with it."""

from collections.abc import Callable, Iterable
from typing import TypeAlias, TypeVar

from gridabs import checks
from gridabs.abstraction import Abstraction, as_abstraction
from gridabs.errors import ProviderError
from gridabs.evaluation.comparison import Comparison, Row
from gridabs.evaluation.horizon import Optimum, move_limit
from gridabs.evaluation.playing import MAX_EPISODES, MAX_WORKERS, Episodes, as_planner, play
from gridabs.evaluation.scores import Score, score
from gridabs.mdp import MDP, check_mdp
from gridabs.planners import MCTS, GraphSearch, Planner
from gridabs.planners.base import CompiledPlanner
from gridabs.plugins import name_of
from gridabs.providers import ProviderLike, abstract, create

T = TypeVar("T")
Progress: TypeAlias = Callable[[str, float, float], object]
"""Told of the current stage, the work done in it, and its total."""

# The default planners are left out past this many moves a row, where a move with many outcomes or choices counts more.
MAX_DEFAULT_MOVES = 250_000
MAX_SAMPLES = 100_000


def evaluate(
    mdp: MDP,
    providers: Iterable[ProviderLike] = ("exact", "random"),
    *,
    planners: Iterable[Planner | str] | None = None,
    samples: int = 1,
    episodes: int = 150,
    max_steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Score and play `samples` groupings from each provider, beside the ground and identity controls.

    `planners` defaults to `MCTS()` and `GraphSearch()`, unless the model is too large for them to end soon. Sample
    `i` is `abstract(mdp, provider, seed=seed + i)`. A failed sample is noted, unless all fail.
    """
    check_mdp(mdp)
    checks.whole("samples", samples, 1, MAX_SAMPLES)
    checks.whole("workers", 1 if workers is None else workers, 1, MAX_WORKERS)
    episodes, seed = checks.whole("episodes", episodes, 1, MAX_EPISODES), checks.seed(seed)
    max_steps = move_limit(mdp) if max_steps is None else checks.whole("max_steps", max_steps)
    report = checks.optional_function("progress", progress) or (lambda stage, done, total: None)
    asked = _named(
        [given for given in checks.listed("providers", providers) if not _is_control(given)], "ground", "identity"
    )
    made = {name: create(given) if isinstance(given, str) else given for name, given in asked.items()}
    chosen = checks.listed("planners", (MCTS(), GraphSearch()) if planners is None else planners)
    playing = _named([as_planner(planner) for planner in chosen])
    settings = {name: repr(p) if isinstance(p, CompiledPlanner) else name for name, p in playing.items()}
    remarks = []
    breadth = mdp.kernel.most_outcomes * max(mdp.kernel.most_pairs / 8, 1)
    if planners is None and episodes * max_steps * breadth > MAX_DEFAULT_MOVES:
        remarks.append(
            f"Planning is left out: {episodes:,} episodes of up to {max_steps:,} moves would be slow. "
            "Name a planner, or ask for fewer episodes, to run it."
        )
        playing, settings = {}, {}
    optimum = Optimum.of(mdp, max_steps) if playing else Optimum(None, shares=False)
    remarks += optimum.caveats(mdp, max_steps) if playing else []
    result = Comparison(mdp, settings, episodes, max_steps, seed, optimum, remarks=remarks)

    identity = as_abstraction(mdp, None)
    groupings = [("ground", [identity]), ("identity", [identity])]
    for name, provider in made.items():
        groupings += [(name, equal) for equal in _sample(result, name, provider, samples, report)]

    scores: dict[Abstraction, Score] = {}
    played: dict[Abstraction | None, dict[str, Episodes]] = {}
    done, total = 0, len(groupings) * (1 + len(playing) * episodes)

    def advance(count: int) -> None:
        nonlocal done
        done += count
        report("scoring and planning", done, total)

    def play_all(abstraction: Abstraction | None) -> dict[str, Episodes]:
        found = {}
        for name, planner in playing.items():
            found[name] = play(
                mdp, planner, abstraction, episodes=episodes, max_steps=max_steps, seed=seed, workers=workers,
                progress=progress and advance,
            )  # fmt: skip
        return found

    for name, equal in groupings:
        searched = None if name == "ground" else equal[0]
        if equal[0] not in scores:
            scores[equal[0]] = score(mdp, equal[0])
        advance(1 + len(playing) * episodes * (searched in played))
        if searched not in played:
            played[searched] = play_all(searched)
        result.rows.append(Row(name, equal, scores[equal[0]], played[searched]))
    return result


def _sample(
    result: Comparison, name: str, provider: ProviderLike, samples: int, report: Progress
) -> list[list[Abstraction]]:
    """The provider's samples, with equal ones together. Failures go to `result`."""
    equal: dict[Abstraction, list[Abstraction]] = {}
    for index in range(samples):
        report(f"asking {name}", index, samples)
        try:
            sample = abstract(result.mdp, provider, seed=(result.seed + index) % 2**64)
            equal.setdefault(sample, []).append(sample)
        except ProviderError as error:
            if index == samples - 1 and not equal:
                raise
            result.failures.append((name, error))
    return list(equal.values())


def _is_control(provider: ProviderLike) -> bool:
    return provider is None or (isinstance(provider, str) and provider in ("ground", "identity"))


def _named(items: list[T], *taken: str) -> dict[str, T]:
    """Each item under its name, numbered where names repeat."""
    named: dict[str, T] = {}
    for item in items:
        name, count = name_of(item), 1
        while name in named or name in taken:
            count += 1
            name = f"{name_of(item)} #{count}"
        named[name] = item
    return named
