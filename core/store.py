"""A SQLite file of JSON values by key. Each write is committed at once, so a killed run loses nothing stored."""

import hashlib
import json
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from .errors import InputError
from .storage import alone_in, check_version

SCHEMA_VERSION = 1
_WAIT_SECONDS = 60
_TABLES = f"""
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS totals (name TEXT PRIMARY KEY, amount REAL NOT NULL);
PRAGMA user_version = {SCHEMA_VERSION};
"""


def digest(content: Any) -> str:
    """Return the key for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Store:
    """JSON values by key, and running totals by name. Several processes may share one file."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get(self, key: str) -> Any:
        """Return the key's value, or None if it has none. A damaged one is removed, so that it is made again."""
        row = self._connection.execute("SELECT CAST(value AS BLOB) FROM entries WHERE key = ?", (key,)).fetchone()
        if row is None:
            return None
        try:
            return json.loads(row[0])
        except (ValueError, TypeError):
            print("Warning: a stored entry is damaged, and will be made again.", file=sys.stderr)
            with self._connection:
                self._connection.execute("DELETE FROM entries WHERE key = ?", (key,))
            return None

    def put(self, values: Mapping[str, Any]) -> None:
        """Store the values by their keys. A key that is already there keeps its first value."""
        rows = [(key, json.dumps(value, allow_nan=False)) for key, value in values.items()]
        with self._connection:
            self._connection.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", rows)

    def total(self, name: str) -> float:
        """Return a running total, which starts at zero."""
        row = self._connection.execute("SELECT amount FROM totals WHERE name = ?", (name,)).fetchone()
        return 0.0 if row is None else float(row[0])

    def add(self, name: str, amount: float, most: float = float("inf")) -> bool:
        """Add to a running total in one step, unless that would take it over `most`. Return whether it was added."""
        with self._connection:
            self._connection.execute("INSERT OR IGNORE INTO totals VALUES (?, 0)", (name,))
            update = "UPDATE totals SET amount = amount + ?1 WHERE name = ?2 AND amount + ?1 <= ?3"
            return self._connection.execute(update, (amount, name, most)).rowcount > 0


def _set_up(connection: sqlite3.Connection, name: str) -> None:
    """Make the tables in a new database. One that is newer or is not ours is refused, and left as it is."""
    tables = {table for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    is_new = version == 0
    if not is_new:
        check_version(version, SCHEMA_VERSION, name)
    if tables - {"entries", "totals", "lost_and_found"}:  # the last is left by sqlite3's .recover
        raise InputError(f"{name} is another program's database. Name another with --cache.")
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
    if is_new:
        connection.executescript(_TABLES)


def _connect(path: Path | None) -> sqlite3.Connection:
    if path is None:
        return sqlite3.connect(":memory:")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    return sqlite3.connect(path, timeout=_WAIT_SECONDS)


@contextmanager
def open_store(path: Path | None) -> Iterator[Store]:
    """Yield the store in the file at `path`, which is made if need be. With no path, it lasts as long as the block."""
    try:
        with closing(_connect(path)) as connection:
            with alone_in(path.parent) if path else nullcontext():  # SQLite does not wait to change its journal mode
                _set_up(connection, str(path))
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise InputError(
            f"Cannot use {path}: {error}. What it holds is kept. Free some space, or wait for the other run that "
            "uses it, and run the same command again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} is damaged, or is another kind of file ({error}). Move it away to start afresh, or save what is "
            "left of it with the .recover command of sqlite3."
        ) from error


def cache_file(out: Path, cache: Path | None, *, dry_run: bool) -> Path | None:
    """Return a run's cache, or None for a dry run that has none yet, since a dry run creates no file."""
    file = out / "cache.sqlite" if cache is None else cache
    return None if dry_run and not file.exists() else file
