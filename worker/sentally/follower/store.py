"""The last record of every key of the label log, in SQLite. Unlearning a label needs its text."""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import orjson

from sentally.follower.counting import Opinions
from sentally.messages.feedback import Withdrawal
from sentally.messages.label_log import LabelRecord, decode_record

_SCHEMA = """
PRAGMA secure_delete = ON;  -- a retracted text is overwritten, not just unlinked
PRAGMA page_size = 16384;
PRAGMA cache_size = -16000;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS records (
    id TEXT, labeler TEXT, label TEXT, labeled_at INTEGER, partition INTEGER, offset INTEGER, audit INTEGER, value BLOB,
    UNIQUE (id, labeler)
);
CREATE INDEX IF NOT EXISTS live ON records (labeler, labeled_at, partition, label) WHERE label IS NOT NULL;
CREATE INDEX IF NOT EXISTS audited ON records (labeled_at) WHERE audit AND label IS NOT NULL;
"""


class Store:
    """Safe to share between threads, who all see what is not yet committed. A crash keeps only what is."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, check_same_thread=False)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error:
            self._db.close()
            raise

    def put(self, records: Iterable[tuple[LabelRecord, bytes]]) -> None:
        """Takes each record with the bytes that it was decoded from."""
        rows = [(r.id, r.labeler, r.label, *r.order, r.audit, value) for r, value in records]
        with self._lock:
            self._db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def opinions(self, ids: Collection[str]) -> dict[str, Opinions]:
        """Every record of these reviews. Each id is in the result."""
        found: dict[str, Opinions] = {review: {} for review in ids}
        for part in _parts(list(found)):
            for record in self._records(f"WHERE id IN ({_marks(part)})", *part):
                found[record.id][record.labeler] = record
        return found

    def matching(self, withdrawal: Withdrawal, partition: int, limit: int) -> list[LabelRecord]:
        """The live labels that a withdrawal takes back when it arrives through this partition."""
        column, value = ("id", withdrawal.id) if withdrawal.id else ("labeler", withdrawal.labeler)
        condition = f"WHERE {column} = ? AND label IS NOT NULL AND labeled_at >= ? AND partition % ? = ? LIMIT ?"
        return self._records(condition, value, withdrawal.since or 0, withdrawal.partitions, partition, limit)

    def newest_audited(self, limit: int) -> list[LabelRecord]:
        return self._records("WHERE audit AND label IS NOT NULL ORDER BY labeled_at DESC LIMIT ?", limit)

    def labels_in_use(self) -> list[str]:
        return [label for (label,) in self._query("SELECT DISTINCT label FROM records WHERE label IS NOT NULL")]

    def oldest_first(self) -> Iterator[LabelRecord]:
        """Every record. Not for use beside a writer."""
        rows = self._db.execute("SELECT rowid FROM records ORDER BY labeled_at, partition, offset")
        for (rowid,) in rows:
            yield from self._records("WHERE rowid = ?", rowid)

    def reviews(self) -> Iterator[Opinions]:
        """The records of each review in turn. Not for use beside a writer."""
        rows = self._db.execute("SELECT value FROM records ORDER BY id")
        for _, records in groupby((_decode(value) for (value,) in rows), key=attrgetter("id")):
            yield {record.labeler: record for record in records}

    def notes(self) -> dict[str, Any]:
        return {name: orjson.loads(value) for name, value in self._query("SELECT name, value FROM notes")}

    def commit(self, notes: dict[str, Any]) -> None:
        """Makes the records and these notes durable together."""
        with self._lock:
            rows = [(name, orjson.dumps(value)) for name, value in notes.items()]
            self._db.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", rows)
            self._db.commit()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _records(self, condition: str, *values: object) -> list[LabelRecord]:
        return [_decode(value) for (value,) in self._query(f"SELECT value FROM records {condition}", *values)]

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()


def is_damage(error: Exception) -> bool:
    """SQLite raises subclasses for everything else, such as a full disk."""
    return type(error) is sqlite3.DatabaseError


def _decode(value: bytes) -> LabelRecord:
    if isinstance(record := decode_record(value), LabelRecord):
        return record
    raise sqlite3.DatabaseError("a stored label record is damaged")


def _parts(values: Sequence[str], size: int = 900) -> Iterator[Sequence[str]]:
    """SQLite limits the parameters of a statement."""
    return (values[start : start + size] for start in range(0, len(values), size))


def _marks(values: Sequence[str]) -> str:
    return ",".join("?" * len(values))
