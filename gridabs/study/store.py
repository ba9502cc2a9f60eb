"""The SQLite file that holds a study, and all the SQL. docs/reference/store.md describes the format."""

import json
import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

from gridabs.abstraction import Abstraction
from gridabs.errors import InputError, Record, StoreError
from gridabs.mdp import MDP
from gridabs.study.packing import unpack
from gridabs.study.rows import GroupingRow, MapRow, PlanRecord, PlayRow, ReplyRow, Row, RunRow, SampleRow, now

FORMAT = 2
APPLICATION = int.from_bytes(b"GAbs")
FILE = "study.sqlite"

_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (id INTEGER PRIMARY KEY, started_at TEXT NOT NULL, plan TEXT NOT NULL, versions TEXT NOT NULL);
CREATE TABLE maps (key TEXT PRIMARY KEY, arrays BLOB NOT NULL);
CREATE TABLE groupings (key TEXT PRIMARY KEY, score TEXT NOT NULL, labels TEXT NOT NULL);
CREATE TABLE samples (
    series TEXT NOT NULL, number INTEGER NOT NULL, retry INTEGER NOT NULL, seed INTEGER NOT NULL,
    grouping TEXT, cause TEXT, error TEXT, work_seconds REAL NOT NULL, finished_at TEXT NOT NULL, record TEXT,
    aid TEXT NOT NULL DEFAULT '', chance_merit REAL,
    PRIMARY KEY (series, number, retry)
);
CREATE TABLE replies (
    task TEXT NOT NULL, seed INTEGER NOT NULL, request TEXT NOT NULL, received_at TEXT NOT NULL, reply TEXT NOT NULL,
    PRIMARY KEY (task, request)
);
CREATE INDEX replies_by_seed ON replies (seed);
CREATE TABLE plays (
    sweep TEXT NOT NULL, grouping TEXT NOT NULL, seed INTEGER NOT NULL,
    mean_return REAL, return_sd REAL, mean_steps REAL, solved REAL, simulations INTEGER,
    cause TEXT, error TEXT, work_seconds REAL NOT NULL, finished_at TEXT NOT NULL,
    unanswered REAL, effort TEXT,
    PRIMARY KEY (sweep, grouping)
);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""

_FROM_FORMAT_1 = (
    "ALTER TABLE samples ADD COLUMN aid TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE samples ADD COLUMN chance_merit REAL",
    "ALTER TABLE plays ADD COLUMN unanswered REAL",
    "ALTER TABLE plays ADD COLUMN effort TEXT",
    f"PRAGMA user_version = {FORMAT}",
)

_TABLES = {
    RunRow: "runs",
    MapRow: "maps",
    GroupingRow: "groupings",
    SampleRow: "samples",
    PlayRow: "plays",
    ReplyRow: "replies",
}


class Store:
    """One connection, which threads may share. Only one process at a time can open a folder to write.

    It keeps SQLite's rollback journal, because a write-ahead log fails on the network file systems of clusters.

    Args:
        folder: The study's folder, or None for an empty store in memory.
        write: Whether to take the folder for writing, and make the store if there is none.
    """

    def __init__(self, folder: Path | None, *, write: bool = False) -> None:
        self.path = Path(":memory:") if folder is None else folder / FILE
        self._lock = threading.RLock()
        self._fault: str | None = None
        self._may_write = may_create = write or folder is None
        if not may_create and not self.path.is_file():
            raise InputError(f"{folder} holds no study; `gridabs study run SETTINGS --out {folder}` makes one")
        with ExitStack() as resources, self._access():
            if write and folder is not None:
                folder.mkdir(parents=True, exist_ok=True)
                resources.enter_context(_only_writer(folder))
            self._db = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
            resources.callback(self._db.close)
            self._await_writer()
            if may_create and not self._query("SELECT 1 FROM sqlite_master"):
                self._db.executescript(_SCHEMA)
            self._check_format()
            if folder is not None:
                self._check_size()
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._resources.close()

    def add(self, row: Row) -> None:
        """Insert or replace a row, which lasts from the next `commit`."""
        columns = ", ".join(row._fields)
        marks = ", ".join("?" for _ in row)
        self._query(f"REPLACE INTO {_TABLES[type(row)]} ({columns}) VALUES ({marks})", *row)

    def add_reply(self, task: str, seed: int, request: str, reply: str) -> None:
        """Commit `reply`, which is JSON, unless `task` has it already."""
        self._query("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?)", task, seed, request, now(), reply)
        self.commit()

    def commit(self) -> None:
        """Make the rows that were added last."""
        with self._access():
            self._db.commit()

    @property
    def format(self) -> int:
        """The version of its format."""
        return int(self._value("PRAGMA user_version"))

    def begin_upgrade(self) -> None:
        """Add the columns that format 1 lacks, until the next `commit`. A reader goes on with a copy in memory."""
        if not self._may_write:
            with self._access():
                copy = self._resources.enter_context(closing(sqlite3.connect(":memory:", check_same_thread=False)))
                self._db.backup(copy)
                self._db = copy
        for statement in ("BEGIN", *_FROM_FORMAT_1):
            self._query(statement)

    def set_score(self, grouping: str, score: str) -> None:
        """Replace the measures of `grouping`, which are JSON."""
        self._query("UPDATE groupings SET score = ? WHERE key = ?", score, grouping)

    def set_aid(self, row: SampleRow) -> None:
        """Replace the aid of a stored try, and what chance earns with it."""
        query = "UPDATE samples SET aid = ?, chance_merit = ? WHERE series = ? AND number = ? AND retry = ?"
        self._query(query, row.aid, row.chance_merit, row.series, row.number, row.retry)

    def set_plan(self, run: int, plan: str) -> None:
        """Replace the plan of the run with that id, which is JSON."""
        self._query("UPDATE runs SET plan = ? WHERE id = ?", plan, run)

    def plans(self) -> dict[int, PlanRecord]:
        """The plan of each run, by its id."""
        return {run: json.loads(plan) for run, plan in self._query("SELECT id, plan FROM runs ORDER BY id")}

    def check_pages(self) -> None:
        """Refuse a store whose structure is damaged. This reads all of it."""
        verdict = self._value("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise self._damaged(" ".join(verdict.split()))

    def runs(self) -> list[dict[str, str]]:
        """When each run started, and its versions."""
        rows = self._query("SELECT started_at, versions FROM runs ORDER BY id")
        return [{"started_at": started_at, **json.loads(versions)} for started_at, versions in rows]

    def last_plan(self) -> PlanRecord:
        """The plan of the latest run."""
        plan: PlanRecord = json.loads(self._value("SELECT plan FROM runs ORDER BY id DESC LIMIT 1"))
        return plan

    def has_map(self, key: str) -> bool:
        """Whether the map `key` is stored."""
        return bool(self._query("SELECT 1 FROM maps WHERE key = ?", key))

    def mdp(self, key: str) -> MDP:
        """The map `key`."""
        return unpack(self._value("SELECT arrays FROM maps WHERE key = ?", key))

    def abstraction(self, key: str) -> Abstraction:
        """The grouping `key`."""
        return Abstraction(json.loads(self._value("SELECT labels FROM groupings WHERE key = ?", key)))

    def scores(self) -> dict[str, Record]:
        """The measures of every grouping, by its key."""
        return {key: json.loads(score) for key, score in self._query("SELECT key, score FROM groupings")}

    def samples(self) -> list[SampleRow]:
        """Every try at a sample, in the order in which they ended, but without the records, which are large."""
        columns = ", ".join("NULL" if name == "record" else name for name in SampleRow._fields)
        return [SampleRow(*row) for row in self._query(f"SELECT {columns} FROM samples ORDER BY rowid")]

    def records(self, series: str) -> Iterator[tuple[int, int, object]]:
        """The number, the retry and the provider's record of each try in `series`."""
        for number, retry, record in self._query("SELECT number, retry, record FROM samples WHERE series = ?", series):
            yield number, retry, json.loads(record)

    def successes(self, series: str, count: int) -> list[tuple[int, str, Record]]:
        """The number, the grouping and its measures, for those of the first `count` samples that succeeded."""
        query = (
            "SELECT number, key, score FROM samples JOIN groupings ON key = grouping WHERE series = ? AND number < ?"
        )
        return [(number, key, json.loads(score)) for number, key, score in self._query(query, series, count)]

    def failed_samples(self) -> list[tuple[str, int]]:
        """The series and the number of each sample of which every try failed."""
        return self._query("SELECT series, number FROM samples GROUP BY series, number HAVING count(grouping) = 0")

    def plays(self) -> list[PlayRow]:
        """Every play."""
        return [PlayRow(*row) for row in self._query(f"SELECT {', '.join(PlayRow._fields)} FROM plays")]

    def failed_plays(self) -> list[tuple[str, str]]:
        """The sweep and the grouping of each play that failed."""
        return self._query("SELECT sweep, grouping FROM plays WHERE error IS NOT NULL")

    def replies_with_seed(self, seed: int) -> dict[str, str]:
        """By request, the replies of all tasks with `seed`, which differ at most in attempts, timeout and wrappers."""
        return dict(self._query("SELECT request, reply FROM replies WHERE seed = ?", seed))

    def replies_of(self, task: str) -> list[Record]:
        """The replies that `task` got, in order of arrival."""
        rows = self._query("SELECT reply FROM replies WHERE task = ? ORDER BY rowid", task)
        return [json.loads(reply) for (reply,) in rows]

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._access():
            return self._db.execute(query, values).fetchall()

    def _value(self, query: str, *values: object) -> Any:
        return self._query(query, *values)[0][0]

    def _await_writer(self) -> None:
        """From now on, wait while a run commits; but not for locks that the file system does not have."""
        try:
            self._db.execute("PRAGMA user_version")
        except sqlite3.OperationalError as error:
            if not _is_about_locks(error):
                raise
            _require_locks(self.path.parent)
        self._db.execute("PRAGMA busy_timeout = 600000")

    def _check_size(self) -> None:
        """SQLite reads a missing end of the last page as zeros, and its own check can pass."""
        self._query("BEGIN")  # so that no run changes the file meanwhile
        expected = self._value("PRAGMA page_count") * self._value("PRAGMA page_size")
        size = self.path.stat().st_size
        self._query("ROLLBACK")
        if size < expected:
            raise self._damaged(f"it has {size:,} of its {expected:,} bytes")

    def _damaged(self, sign: str) -> StoreError:
        return StoreError(f"{self.path} is damaged ({sign}); copy it again from its source, or use a new folder")

    def _check_format(self) -> None:
        if self._value("PRAGMA application_id") != APPLICATION:
            raise StoreError(f"{self.path} holds no gridabs study")
        if not 1 <= self.format <= FORMAT:
            raise StoreError(f"{self.path} has format {self.format}, and this gridabs reads up to {FORMAT}: upgrade it")

    @contextmanager
    def _access(self) -> Iterator[None]:
        """One fault ends all use. It may have rolled back rows on which another thread's next row depends."""
        with self._lock:
            if self._fault is not None:
                raise StoreError(self._fault)
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                name = getattr(error, "sqlite_errorname", "")
                self._fault = f"cannot use {self.path}: {error}"
                if name.startswith("SQLITE_CORRUPT"):
                    self._fault = str(self._damaged(str(error)))
                elif _is_about_locks(error):
                    self._fault += ". Another program has it locked, or the file system's locks have failed"
                elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                    self._fault += ". If the disk is full, make room; the same command then resumes"
                raise StoreError(self._fault) from error


@contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    """Hold a lock that ends with the process, however that ends. SQLite's works on every platform."""
    with closing(sqlite3.connect(folder / "study.lock", timeout=0, check_same_thread=False)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if not _is_about_locks(error):
                raise
            _require_locks(folder)
            raise StoreError(f"another run is already using {folder}; wait for it, or choose another folder") from None
        yield


def _is_about_locks(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return name == "SQLITE_BUSY" or name.endswith("LOCK")


def _require_locks(folder: Path) -> None:
    """SQLite reports a file system without locks as busy. Nobody can be holding the lock of a new file."""
    if not os.access(folder, os.W_OK):
        return
    with tempfile.TemporaryDirectory(dir=folder) as inside, closing(sqlite3.connect(Path(inside, "probe"), 0)) as probe:
        try:
            probe.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise StoreError(
                f"the file system of {folder} has no working locks, which a study needs; use a folder on a local disk"
            ) from None
