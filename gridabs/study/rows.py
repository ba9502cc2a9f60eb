"""What a store holds: the rows of its tables, and the plan of a run. docs/reference/store.md has the fields."""

from datetime import UTC, datetime
from typing import NamedTuple, TypeAlias, TypedDict

from gridabs._util.json_data import Json
from gridabs.errors import Cause

Factors: TypeAlias = dict[str, str | float | None]
"""The columns by which a provider or a planner is compared with others."""


class RunRow(NamedTuple):
    """One call of `run`."""

    started_at: str
    plan: str  # a PlanRecord, as JSON
    versions: str  # JSON


class MapRow(NamedTuple):
    """A map as it was when the study ran."""

    key: str
    arrays: bytes


class GroupingRow(NamedTuple):
    """A distinct partition of a map."""

    key: str
    score: str  # JSON
    labels: str  # JSON


class SampleRow(NamedTuple):
    """One try at a sample. It has a `grouping`, or else a `cause` and an `error`."""

    series: str
    number: int
    retry: int
    seed: int
    grouping: str | None = None
    cause: str | None = None
    error: str | None = None
    work_seconds: float = 0.0
    finished_at: str = ""
    record: str | None = None  # JSON
    aid: str = ""
    chance_merit: float | None = None  # what shuffles earn with that aid


class PlayRow(NamedTuple):
    """A planner's episodes or a learner's runs under one grouping: their summary, or else a `cause` and an `error`."""

    sweep: str
    grouping: str
    seed: int
    mean_return: float | None = None
    return_sd: float | None = None
    mean_steps: float | None = None
    solved: float | None = None
    simulations: int | None = None
    cause: str | None = None
    error: str | None = None
    work_seconds: float = 0.0
    finished_at: str = ""
    unanswered: float | None = None  # the share of a planner's questions to a model
    effort: str | None = None  # a learner's, as JSON


class ReplyRow(NamedTuple):
    """One finished call of a model."""

    task: str
    seed: int
    request: str
    received_at: str
    reply: str  # JSON


Row: TypeAlias = RunRow | MapRow | GroupingRow | SampleRow | PlayRow | ReplyRow


class MapRecord(TypedDict):
    """A map of a plan."""

    map: str
    key: str
    states: int
    map_size: str
    exact_clusters: int
    abstractability: str
    gamma: float
    max_steps: int
    optimum: float | None
    shares: bool  # whether a return can be given as a share of the optimum
    identity: str  # the keys of the controls' groupings
    exact: str


class SeriesRecord(TypedDict):
    """The samples of one provider on one map."""

    map: str
    provider: str
    series: str
    count: int
    prompt: str | None  # a key of the plan's prompts


class SweepRecord(TypedDict):
    """The plays of one planner on one map."""

    map: str
    planner: str
    sweep: str


class TrialRecord(TypedDict):
    """The runs of one learner on one map."""

    map: str
    learner: str
    sweep: str


class PlanRecord(TypedDict):
    """All that the tables need of a plan. It holds no secret."""

    settings: dict[str, Json]
    episodes: int
    play: str
    rank_by: str
    chosen_by: str  # the measure that chose the samples to play
    imported: bool
    maps: list[MapRecord]
    providers: list[Factors]
    planners: list[Factors]
    series: list[SeriesRecord]
    sweeps: list[SweepRecord]
    learners: list[Factors]
    trials: list[TrialRecord]
    prompts: dict[str, str]


def cause_text(cause: Cause | str) -> str:
    """A cause as the tables spell it, such as `cut off`."""
    return cause.replace("_", " ")


def now() -> str:
    """The time in UTC, as the columns that end in `_at` hold it."""
    return datetime.now(UTC).isoformat(timespec="seconds")
