"""Shares one SQLite connection between threads, and reports every kind of damage to its file in one way."""

import sqlite3
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from crc32c import crc32c

PAGE_BYTES = 16384
_OPTIONS = f"PRAGMA secure_delete = ON; PRAGMA page_size = {PAGE_BYTES}; PRAGMA cache_size = -16000;"
_ROWS_PER_INSERT = 100
# Our statements are fixed and right, so these come from a damaged schema, header or value.
_DAMAGE_CODES = {None, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG}


class Database:
    """Runs statements one at a time. Hold `lock` around several that must see the same state."""

    def __init__(self, path: Path) -> None:
        self.lock = threading.RLock()
        self._connection = sqlite3.connect(path, check_same_thread=False)
        try:
            with _report_corruption():
                self._connection.executescript(_OPTIONS)
        except sqlite3.Error:
            self._connection.close()
            raise

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def require_schema(self, statements: Sequence[str]) -> None:
        """Creates the schema in an empty database, and takes any other schema for damage."""
        found = {sql for (sql,) in self.query("SELECT sql FROM sqlite_master")}
        if not found and self.query("PRAGMA page_count") <= [(1,)]:
            with self.writing() as connection:
                connection.executescript(";".join(["BEGIN", *statements, "COMMIT"]))
        elif found != set(statements):
            raise corrupt("the tables are not those of this release")

    def query(self, sql: str, *values: object) -> list[Any]:
        with self.lock, _report_corruption():
            return self._connection.execute(sql, values).fetchall()

    def stream(self, sql: str) -> Generator[Any, None, None]:
        """Yields the rows one by one, without the lock."""
        with _report_corruption():
            for row in self._connection.execute(sql):  # noqa: UP028 (`yield from` would use a closed database)
                yield row

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Locks the database, and closes it if a write fails.

        SQLite may then have rolled back to the last commit, which no other thread must take for the current state.
        """
        with self.lock:
            try:
                with _report_corruption():
                    yield self._connection
            except sqlite3.Error:
                self._connection.close()
                raise

    def insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """Inserts or replaces rows, within `writing`.

        Each statement has many, since `executemany` would have to reacquire the GIL after each row.
        """
        for first in range(0, len(rows), _ROWS_PER_INSERT):
            some = rows[first : first + _ROWS_PER_INSERT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self._connection.execute(f"INSERT OR REPLACE INTO {table} VALUES {marks}", list(chain.from_iterable(some)))

    def close(self) -> None:
        with self.lock:
            self._connection.close()


def add_checksum(value: bytes, row: int) -> bytes:
    """Returns the value behind four bytes of checksum, which also covers the number of its row."""
    return crc32c(value, row & 0xFFFFFFFF).to_bytes(4) + value


def verify_checksum(stored: object, row: int) -> bytes:
    """Returns the value without its checksum. Raises sqlite3.DatabaseError if they do not match."""
    if not isinstance(stored, bytes) or add_checksum(value := stored[4:], row) != stored:
        raise corrupt("a checksum is wrong")
    return value


def corrupt(cause: object) -> sqlite3.DatabaseError:
    return sqlite3.DatabaseError(f"the stored labels are corrupt: {cause}")


def is_corruption(error: Exception) -> bool:
    """Returns whether the database is corrupt. SQLite raises subclasses for everything else, such as a full disk."""
    return type(error) is sqlite3.DatabaseError


@contextmanager
def _report_corruption() -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, sqlite3.IntegrityError, sqlite3.DataError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_READONLY or (code and code & 0xFF) in _DAMAGE_CODES:  # the first from its header
            raise corrupt(type(error).__name__) from None  # SQLite's message may quote a text
        raise
