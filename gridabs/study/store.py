"""The SQLite file that holds a study. docs/study-store.md describes its format."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from gridabs.errors import GridAbsError, InputError

FORMAT = 1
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
    PRIMARY KEY (sweep, grouping)
);
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class StoreError(GridAbsError):
    """The store cannot be read or written. It is never a result of the work that met it."""


class Store:
    """One connection, which threads may share. Only one process at a time can open a folder to `write`.

    It keeps SQLite's rollback journal, because a write-ahead log fails on the network file systems of clusters.
    """

    def __init__(self, folder: Path, *, write: bool = False) -> None:
        self.path = folder / FILE
        self._turn = threading.RLock()
        self._fault: str | None = None
        if not write and not self.path.is_file():
            raise InputError(f"{folder} holds no study; `gridabs study run SETTINGS --out {folder}` makes one")
        with ExitStack() as resources, self._access():
            if write:
                folder.mkdir(parents=True, exist_ok=True)
                resources.enter_context(_only_writer(folder))
            self._db = sqlite3.connect(self.path, timeout=600, check_same_thread=False)
            resources.callback(self._db.close)
            if write and not self.rows("SELECT 1 FROM sqlite_master"):
                self._db.executescript(_SCHEMA)
            self._check_format()
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._turn:
            self._resources.close()

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._access():
            return self._db.execute(query, values).fetchall()

    def add(self, table: str, row: Mapping[str, object]) -> None:
        """Insert or replace a row, which lasts from the next `commit`."""
        self.rows(f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values())

    def commit(self) -> None:
        with self._access():
            self._db.commit()

    def add_reply(self, task: str, seed: int, request: str, reply: str) -> None:
        """Commit `reply`, which is JSON, unless `task` has it already."""
        self.rows("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?)", task, seed, request, now(), reply)
        self.commit()

    def replies(self, seed: int) -> dict[str, str]:
        """By request, the replies of all tasks with `seed`, which differ at most in attempts, timeout and wrappers."""
        return dict(self.rows("SELECT request, reply FROM replies WHERE seed = ?", seed))

    def _check_format(self) -> None:
        ((application,),), ((version,),) = self.rows("PRAGMA application_id"), self.rows("PRAGMA user_version")
        if application != APPLICATION:
            raise StoreError(f"{self.path} holds no gridabs study")
        if version != FORMAT:
            raise StoreError(f"{self.path} has format {version}, and this gridabs reads format {FORMAT}: upgrade it")

    @contextmanager
    def _access(self) -> Iterator[None]:
        """One fault ends all use. It may have rolled back rows on which another thread's next row depends."""
        with self._turn:
            if self._fault is not None:
                raise StoreError(self._fault)
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                writing = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
                advice = ". If the disk is full, make room; the same command then resumes" * writing
                self._fault = f"cannot use {self.path}: {error}{advice}"
                raise StoreError(self._fault) from error


@contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    """Hold a lock that ends with the process, however that ends. SQLite's works on every platform."""
    with closing(sqlite3.connect(folder / "study.lock", timeout=0, check_same_thread=False)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            raise StoreError(f"another run is already using {folder}; wait for it, or choose another folder") from None
        yield


def to_json(value: object) -> str:
    def plain(item: object) -> object:
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        return dict(item) if isinstance(item, Mapping) else repr(item)

    return json.dumps(value, default=plain, separators=(",", ":"), skipkeys=True)


def printable(text: str) -> str:
    """`text` with NULs and halves of surrogate pairs, which files and databases refuse, written as escapes."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
