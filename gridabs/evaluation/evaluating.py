"""The main job: score each provider's grouping, and plan with it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from gridabs._util import checks
from gridabs._util.progress import Progress
from gridabs._util.threads import worker_count
from gridabs.abstraction import Abstraction, as_abstraction
from gridabs.errors import ProviderError
from gridabs.evaluation.comparison import Comparison, Row
from gridabs.evaluation.jobs import MAX_SAMPLES, Control, PlayJob, SampleJob, score_once
from gridabs.mdp import MDP, check_mdp
from gridabs.planners.base import CompiledPlanner, Planner
from gridabs.planners.names import as_planner
from gridabs.planners.playing import MAX_EPISODES, Episodes
from gridabs.plugins import name_of
from gridabs.providers.asking import ProviderLike, as_provider
from gridabs.providers.basic import Random
from gridabs.solving.horizon import Optimum, checked_limit

T = TypeVar("T")

# The exact abstraction is a default provider instead, which users can leave out.
CONTROLS = (Control.GROUND, Control.IDENTITY)
DEFAULT_PROVIDERS = ("exact", "random")
DEFAULT_PLANNERS = ("mcts", "graph")
# The default planners are left out past this many moves a row, where a move with many outcomes or choices counts more.
MAX_DEFAULT_MOVES = 250_000


def evaluate(
    mdp: MDP,
    providers: Iterable[ProviderLike] = DEFAULT_PROVIDERS,
    *,
    planners: Iterable[Planner | str] | None = None,
    samples: int = 1,
    episodes: int = 150,
    max_steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Score and play groupings from several providers, beside the ground and identity controls.

    Args:
        mdp: The model.
        providers: Providers, their names, or clusters.
        planners: Planners or their names. By default `mcts` and `graph`, unless they would be slow on this model.
        samples: The groupings to ask of each provider. A failed one is noted, unless all fail.
        episodes: For each grouping and planner.
        max_steps: The move limit; by default `move_limit(mdp)`.
        seed: Sample `i` is `abstract(mdp, provider, seed=seed + i)`, and episodes are played from `seed`.
        workers: Threads that play; by default all cores.
        progress: Told of the current stage, the work done in it, and its total.

    Returns:
        One row for each control and each distinct sample. It prints as a table.

    Example:
        >>> result = gridabs.evaluate(gridabs.load("GridAbs-5x5-perfect"), ["exact"], planners=["graph"])
        >>> [row.provider for row in result.rows], result["exact"].score.clusters
        (['ground', 'identity', 'exact'], 11)
    """
    check_mdp(mdp)
    samples = checks.whole("samples", samples, 1, MAX_SAMPLES)
    workers = worker_count(workers)
    episodes = checks.whole("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.seed(seed)
    max_steps = checked_limit(mdp, max_steps)
    checks.optional_function("progress", progress)
    given = [provider for provider in checks.listed("providers", providers) if not _is_control(provider)]
    asked = {name: as_provider(provider) for name, provider in _by_name(given, taken=CONTROLS).items()}
    chosen = checks.listed("planners", DEFAULT_PLANNERS if planners is None else planners)
    playing = _by_name([as_planner(planner) for planner in chosen])

    remarks = []
    if planners is None and _is_slow_to_play(mdp, episodes * max_steps):
        playing = {}
        remarks.append(
            f"Planning is left out: {episodes:,} episodes of up to {max_steps:,} moves would be slow. "
            "Name a planner, or ask for fewer episodes, to run it."
        )
    optimum = Optimum(None, shares=False)
    if playing:
        optimum = Optimum.of(mdp, max_steps)
        remarks += optimum.caveats(mdp, max_steps)
    settings = {name: repr(one) if isinstance(one, CompiledPlanner) else name for name, one in playing.items()}
    result = Comparison(mdp, settings, episodes, max_steps, seed, optimum, remarks=remarks)

    # Each row, as yet unplayed, with the grouping that planners get for it.
    unplayed = [(_control_row(mdp, control), control.grouping(mdp)) for control in CONTROLS]
    for name, provider in asked.items():
        unplayed += [(row, row.abstraction) for row in _sample_rows(result, name, provider, samples, progress)]
    groupings = dict.fromkeys(grouping for _, grouping in unplayed)  # equal partitions are played once
    jobs = [PlayJob(seed, grouping, episodes, max_steps) for grouping in groupings]
    played = _play_all(mdp, playing, jobs, workers, progress)
    result.rows.extend(replace(row, episodes=played[grouping]) for row, grouping in unplayed)
    return result


def _is_control(provider: ProviderLike) -> bool:
    return provider is None or (isinstance(provider, str) and provider in CONTROLS)


def _is_slow_to_play(mdp: MDP, moves: int) -> bool:
    breadth = mdp.kernel.most_outcomes * max(mdp.kernel.most_pairs / 8, 1)
    return moves * breadth > MAX_DEFAULT_MOVES


def _by_name(items: list[T], taken: tuple[str, ...] = ()) -> dict[str, T]:
    """Each item under its name, numbered where names repeat."""
    named: dict[str, T] = {}
    for item in items:
        name = name_of(item)
        count = 1
        while name in named or name in taken:
            count += 1
            name = f"{name_of(item)} #{count}"
        named[name] = item
    return named


def _control_row(mdp: MDP, control: Control) -> Row:
    abstraction = as_abstraction(mdp, control.grouping(mdp))
    return Row(control.value, [abstraction], score_once(mdp, abstraction))


def _sample_rows(
    result: Comparison, name: str, provider: ProviderLike, samples: int, progress: Progress | None
) -> list[Row]:
    """One row for each distinct sample of `provider`. Failures go to `result`."""
    rows: dict[Abstraction, Row] = {}
    for index in range(samples):
        if progress is not None:
            progress(f"asking {name}", index, samples)
        try:
            abstraction, score = SampleJob((result.seed + index) % 2**64).run(result.mdp, provider)
        except ProviderError as error:
            if index == samples - 1 and not rows:
                raise
            result.failures.append((name, error))
            continue
        remarks = []
        if isinstance(provider, Random) and score.reduction == 0:
            remarks.append(f"{name} has as many clusters as there are states, so it is the identity.")
        rows.setdefault(abstraction, Row(name, [], score, remarks=remarks)).samples.append(abstraction)
    return list(rows.values())


def _play_all(
    mdp: MDP, planners: Mapping[str, Planner], jobs: list[PlayJob], workers: int, progress: Progress | None
) -> dict[Abstraction | None, dict[str, Episodes]]:
    """The episodes of each job with each planner, by grouping and planner's name."""
    total = len(planners) * sum(job.episodes for job in jobs)
    done = 0

    def advance(episodes: int) -> None:
        nonlocal done
        done += episodes
        if progress is not None:
            progress("planning", done, total)

    report = None if progress is None else advance  # without one, `play` need not cut the episodes into batches
    return {
        job.abstraction: {name: job.run(mdp, planner, workers, report) for name, planner in planners.items()}
        for job in jobs
    }
