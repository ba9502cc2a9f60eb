"""The main job: score each provider's grouping, and see whether it pays."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from gridabs._util import checks
from gridabs._util.progress import Progress
from gridabs._util.threads import checked_concurrency, in_order, worker_count
from gridabs.abstraction import Abstraction, as_abstraction
from gridabs.errors import ProviderError
from gridabs.evaluation.comparison import CONTROLS, MAIN_MEASURES, Comparison
from gridabs.evaluation.jobs import MAX_SAMPLES, Control, PlayJob, Sample, SampleJob, score_once
from gridabs.evaluation.payoff import Payoff, Trial
from gridabs.evaluation.rows import ByPlanner, Row
from gridabs.evaluation.work import Agent
from gridabs.mdp import MDP, check_mdp
from gridabs.planners.base import CompiledPlanner, Planner
from gridabs.planners.names import as_planner
from gridabs.planners.playing import MAX_EPISODES
from gridabs.plugins import description_of, name_of
from gridabs.providers.asking import ProviderLike, as_provider
from gridabs.scores.scoring import ALWAYS_GIVEN, ON_REQUEST
from gridabs.solving.horizon import Optimum, checked_limit
from gridabs.solving.kept import scale_of_returns

T = TypeVar("T")

DEFAULT_PROVIDERS = ("exact", "random")
DEFAULT_AGENTS = ("shared", "q-learning")
_CHANCE = ("chance_value_kept", "chance_similarity", "chance_merit")
_NUMBERS = [*(name for name in (*ON_REQUEST, *ALWAYS_GIVEN) if name not in ("is_exact", "conflict")), *_CHANCE]


def evaluate(
    mdp: MDP,
    providers: Iterable[ProviderLike] = DEFAULT_PROVIDERS,
    *,
    planners: Iterable[Planner | str] | None = None,
    measures: Iterable[str] = (),
    speed_ups: Iterable[Agent] | None = None,
    samples: int = 1,
    episodes: int = 150,
    max_steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    concurrency: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Say of each provider's grouping how much value it keeps, and how much work it saves.

    Args:
        mdp: The model.
        providers: Providers, their names, or clusters.
        planners: Planners or their names, whose returns the table adds. With `[]`, nothing plans or learns at all.
        measures: Further attributes of `Score` for the table, such as `similarity`.
        speed_ups: The learners, `shared` or `graph` whose speed-up to give; by default shared MCTS and Q-learning.
        samples: The groupings to ask of each provider. A failed one counts as merit 0, unless all fail.
        episodes: For each grouping and each of `planners`.
        max_steps: The move limit; by default `move_limit(mdp)`.
        seed: Sample `i` is `abstract(mdp, provider, seed=seed + i)`, and episodes and runs start from `seed`.
        workers: Threads that play and learn; by default all cores.
        concurrency: The samples that a provider which asks a model draws at once; by default its own number.
        progress: Told of the current stage, the work done in it, and its total.

    Returns:
        One row for each control and each distinct sample. It prints as a table with one line a provider.

    Examples:
        >>> result = gridabs.evaluate(gridabs.load("GridAbs-5x5-perfect"), ["exact"])
        >>> result["exact"].score.clusters, result["exact"].speed_up["q-learning"].ratio > 1.5
        (11, True)
    """
    check_mdp(mdp)
    samples = checks.whole("samples", samples, 1, MAX_SAMPLES)
    workers = worker_count(workers)
    episodes = checks.whole("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.seed(seed)
    max_steps = checked_limit(mdp, max_steps)
    checks.optional_function("progress", progress)
    concurrency = checked_concurrency(concurrency)
    columns = _columns(measures)
    given = [provider for provider in checks.listed("providers", providers) if not _is_control(provider)]
    asked = {name: as_provider(provider) for name, provider in _by_name(given, taken=CONTROLS).items()}
    named = _by_name([] if planners is None else checks.listed("planners", planners))
    playing = {name: as_planner(planner) for name, planner in named.items()}
    if speed_ups is None:
        speed_ups = DEFAULT_AGENTS if planners is None or playing else ()
    agents = _by_name(checks.listed("speed_ups", speed_ups))
    trials = {name: Trial(mdp, agent, max_steps, seed, workers) for name, agent in agents.items()}

    optimum = Optimum.of(mdp, max_steps) if playing else Optimum(None, shares=False)
    result = Comparison(
        mdp=mdp,
        planners={name: repr(one) if isinstance(one, CompiledPlanner) else name for name, one in playing.items()},
        episodes=episodes,
        max_steps=max_steps,
        seed=seed,
        optimum=optimum,
        scale=scale_of_returns(mdp, max_steps) if playing else None,
        measures=columns,
        agents=list(trials),
        remarks=optimum.caveats(mdp, max_steps) if playing else [],
    )
    needed = _needed_for(columns)
    identity = as_abstraction(mdp, None)
    rows = [Row(control.value, [identity], mdp, score_once(mdp, identity, needed), [0.0]) for control in CONTROLS]
    for name, provider in asked.items():
        description = description_of(provider)
        threads = concurrency if concurrency and description.model else description.concurrency
        drawn = in_order(partial(_draw, mdp, provider, seed, needed), samples, threads)
        rows += _sample_rows(result, name, drawn, samples, progress)

    groupings = [None if row.provider == Control.GROUND else row.abstraction for row in rows]
    distinct = dict(zip(groupings, rows, strict=True))  # equal partitions are played once
    payoffs = _try_all(trials, distinct, progress)
    jobs = [PlayJob(seed, grouping, episodes, max_steps) for grouping in distinct]
    played = _play_all(mdp, playing, jobs, workers, progress)
    for row, grouping in zip(rows, groupings, strict=True):
        result.rows.append(replace(row, episodes=played[grouping], speed_up=payoffs[grouping]))
    return result


def _is_control(provider: ProviderLike) -> bool:
    return provider is None or (isinstance(provider, str) and provider in CONTROLS)


def _columns(measures: Iterable[str]) -> list[str]:
    """The further columns of the table. Names may be typed with hyphens, or with blanks as the table has them."""
    columns: list[str] = []
    for given in checks.listed("measures", measures):
        name = checks.one_of("measure", str(given).replace("-", "_").replace(" ", "_"), _NUMBERS)
        columns += _CHANCE[:2] if name == "chance" else [name]
    return [name for name in dict.fromkeys(columns) if name not in MAIN_MEASURES]


def _needed_for(columns: list[str]) -> set[str]:
    """The measures of `score` that the table and its sentences rest on."""
    needed = {*MAIN_MEASURES, *("chance" if name in _CHANCE else name for name in columns)}
    return needed | {"similarity"} if "chance_similarity" in columns else needed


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


def _draw(mdp: MDP, provider: ProviderLike, seed: int, needed: set[str], index: int) -> Sample | ProviderError:
    try:
        return SampleJob((seed + index) % 2**64, needed).run(mdp, provider)
    except ProviderError as error:
        return error


def _sample_rows(
    result: Comparison, name: str, drawn: Iterator[Sample | ProviderError], samples: int, progress: Progress | None
) -> list[Row]:
    """One row for each distinct sample that is `drawn`. Failures go to `result`."""
    rows: dict[Abstraction, Row] = {}
    for index in range(samples):
        if progress is not None:
            progress(f"asking {name}", index, samples)
        sample = next(drawn)
        if isinstance(sample, ProviderError):
            if index == samples - 1 and not rows:
                raise sample
            result.failures.append((name, sample))
            continue
        row = rows.setdefault(sample.abstraction, Row(name, [], result.mdp, sample.score))
        row.samples.append(sample.abstraction)
        row.chance_merits.append(sample.chance_merit)
    return list(rows.values())


def _try_all(
    trials: Mapping[str, Trial], rows: Mapping[Abstraction | None, Row], progress: Progress | None
) -> dict[Abstraction | None, dict[str, Payoff]]:
    """The speed-ups of each grouping, by the agent's name. The ground model has none."""
    payoffs: dict[Abstraction | None, dict[str, Payoff]] = {None: {}}
    for done, (grouping, row) in enumerate(rows.items()):
        if progress is not None and trials:
            progress("measuring speed-ups", done, len(rows))
        if grouping is not None:
            payoffs[grouping] = {name: trial.speed_up(grouping, row.shown) for name, trial in trials.items()}
    return payoffs


def _play_all(
    mdp: MDP, planners: Mapping[str, Planner], jobs: list[PlayJob], workers: int, progress: Progress | None
) -> dict[Abstraction | None, ByPlanner]:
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
        job.abstraction: ByPlanner({name: job.run(mdp, planner, workers, report) for name, planner in planners.items()})
        for job in jobs
    }
