"""Indexes the offsets of reviews by id. The index holds no text, and can always be rebuilt."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from sentally.kafka.reading import PartitionOffset

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA cache_size = -32000;
CREATE TABLE IF NOT EXISTS source (name TEXT);
CREATE TABLE IF NOT EXISTS progress (partition INTEGER PRIMARY KEY, position INTEGER);
CREATE TABLE IF NOT EXISTS places (
    partition INTEGER, offset INTEGER, timestamp INTEGER, id TEXT, PRIMARY KEY (partition, offset)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_id ON places (id, timestamp);
"""
_LAST_UNTIL = "timestamp <= ? ORDER BY timestamp DESC, partition DESC, offset DESC"
_FIRST_AFTER = "timestamp > ? ORDER BY timestamp, partition, offset"
PRUNE_ROWS = 20_000


class ReviewIndex:
    def __init__(self, path: Path, source: str) -> None:
        """Opens the index, and empties it if `source`, which names the topic and how ids are read, has changed."""
        self._db = sqlite3.connect(path)
        self._db.executescript(_SCHEMA)
        if self._db.execute("SELECT name FROM source").fetchall() != [(source,)]:
            with self._db:
                for table in ("places", "progress", "source"):
                    self._db.execute(f"DELETE FROM {table}")
                self._db.execute("INSERT INTO source VALUES (?)", (source,))

    def positions(self) -> dict[int, int]:
        """Returns the next offset to index, by partition."""
        return dict(self._db.execute("SELECT partition, position FROM progress"))

    def add(self, rows: Iterable[tuple[int, int, int, str]], positions: dict[int, int]) -> None:
        """Adds rows of partition, offset, timestamp and id, in one transaction with the positions reached."""
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?)", rows)
            self._db.executemany("INSERT OR REPLACE INTO progress VALUES (?, ?)", positions.items())

    def find(self, review: str, at: int) -> PartitionOffset | None:
        """Returns where the review is as it was at a time, or None.

        If every version is later, as when clocks differ, it returns the first.
        """
        for choice in (_LAST_UNTIL, _FIRST_AFTER):
            query = f"SELECT partition, offset FROM places WHERE id = ? AND {choice} LIMIT 1"
            if row := self._db.execute(query, (review, at)).fetchone():
                return PartitionOffset(*row)
        return None

    def prune(self, partition: int, start: int) -> bool:
        """Deletes some of the rows before `start`, and returns whether more may be left."""
        expired = "SELECT offset FROM places WHERE partition = :p AND offset < :start LIMIT :most"
        with self._db:
            values = {"p": partition, "start": start, "most": PRUNE_ROWS}
            deleted = self._db.execute(f"DELETE FROM places WHERE partition = :p AND offset IN ({expired})", values)
        return deleted.rowcount == PRUNE_ROWS

    def close(self) -> None:
        self._db.close()
