"""Stores the last record of every key of the label log, in SQLite. Unlearning a label needs its text."""

import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import orjson

from sentally.labellog.counting import RecordsByLabeler
from sentally.labellog.records import LabelRecord, decode_record
from sentally.labellog.withdrawal import Withdrawal

PAGE_BYTES = 16384

# When rows are deleted or resized, SQLite moves their neighbours and leaves copies behind, `secure_delete` or not. So a
# record's bytes, with its text, are in a row that is only ever appended or overwritten at the same size.
_SCHEMA = f"""
PRAGMA secure_delete = ON;
PRAGMA page_size = {PAGE_BYTES};
PRAGMA cache_size = -16000;
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS bodies (body INTEGER PRIMARY KEY, value BLOB);
CREATE TABLE IF NOT EXISTS records (
    body INTEGER PRIMARY KEY, id TEXT, labeler TEXT, label TEXT, labeled_at INTEGER, partition INTEGER, offset INTEGER,
    sent_at INTEGER, audit INTEGER, UNIQUE (id, labeler)
);
CREATE INDEX IF NOT EXISTS live ON records (labeler, labeled_at, partition, label) WHERE label IS NOT NULL;
CREATE INDEX IF NOT EXISTS audited ON records (labeled_at) WHERE audit AND label IS NOT NULL;
"""
_ROWS_PER_INSERT = 100
_PAGE_ROWS = 2000
_JOINED = "records JOIN bodies USING (body)"
_PADDING = b" " * 24  # JSON ignores it, and the key's next record is likely to fit


class Store:
    """Holds label records. Threads may share it, and all see uncommitted writes. A crash keeps only committed ones."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, check_same_thread=False)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error:
            self._db.close()
            raise

    def put(self, records: Iterable[tuple[LabelRecord, bytes]]) -> None:
        """Stores each record, given with the bytes that it was decoded from. The record that it replaces is erased."""
        last = {(record.id, record.labeler): (record, value) for record, value in records}
        taken = self._bodies({review for review, _ in last})
        ((newest,),) = self._query("SELECT coalesce(max(body), 0) FROM bodies")
        overwritten, appended, rows = [], [], []
        for key, (record, value) in last.items():
            body, size = taken.get(key, (0, 0))
            if body:
                overwritten.append(((value if len(value) <= size else b"").ljust(size), body))
            if len(value) > size:
                body = newest = newest + 1
                appended.append((body, value + _PADDING))
            rows.append((body, *key, record.label, *record.order, record.sent_at, record.audit))
        with self._writing():
            self._db.executemany("UPDATE bodies SET value = ? WHERE body = ?", overwritten)
            self._insert("bodies", appended)
            self._insert("records", rows)

    def records_by_review(self, ids: Collection[str]) -> dict[str, RecordsByLabeler]:
        """Returns every record of these reviews, by id and then by labeler. Each id is in the result."""
        found: dict[str, RecordsByLabeler] = {review: {} for review in ids}
        for (value,) in self._of_reviews("value", found):
            record = _decode(value)
            found[record.id][record.labeler] = record
        return found

    def matching(self, withdrawal: Withdrawal) -> Iterator[LabelRecord]:
        """Yields the live labels that a withdrawal matches. The caller may retract them as it goes."""
        if withdrawal.id:
            candidates = iter(self._records("WHERE id = ? AND label IS NOT NULL", withdrawal.id))
        else:
            candidates = self._live_labels_by(withdrawal.labeler, withdrawal.since or 0)
        return filter(withdrawal.matches, candidates)

    def newest_audited(self, limit: int) -> list[LabelRecord]:
        return self._records("WHERE audit AND label IS NOT NULL ORDER BY labeled_at DESC LIMIT ?", limit)

    def labels_in_use(self) -> list[str]:
        return [label for (label,) in self._query("SELECT DISTINCT label FROM records WHERE label IS NOT NULL")]

    def oldest_first(self) -> Iterator[LabelRecord]:
        """Yields every record, oldest first. No other thread may write meanwhile."""
        rows = self._db.execute("SELECT body FROM records ORDER BY labeled_at, partition, offset")
        for (body,) in rows:
            yield from self._records("WHERE body = ?", body)

    def reviews(self) -> Iterator[RecordsByLabeler]:
        """Yields the records of each review in turn. No other thread may write meanwhile."""
        rows = self._db.execute(f"SELECT value FROM {_JOINED} ORDER BY id")
        for _, records in groupby((_decode(value) for (value,) in rows), key=attrgetter("id")):
            yield {record.labeler: record for record in records}

    def metadata(self) -> dict[str, Any]:
        return {name: orjson.loads(value) for name, value in self._query("SELECT name, value FROM notes")}

    def commit(self, metadata: dict[str, Any]) -> None:
        """Makes the records and this metadata durable together."""
        with self._writing():
            self._insert("notes", [(name, orjson.dumps(value)) for name, value in metadata.items()])
            self._db.commit()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Locks the store, and closes it if a write fails.

        SQLite may then have rolled back to the last commit, which no other thread must take for the current state.
        """
        with self._lock:
            try:
                yield
            except sqlite3.Error:
                self._db.close()
                raise

    def _insert(self, table: str, rows: Sequence[tuple[object, ...]]) -> None:
        """Inserts many rows in each statement, since `executemany` would have to reacquire the GIL after each row."""
        for first in range(0, len(rows), _ROWS_PER_INSERT):
            some = rows[first : first + _ROWS_PER_INSERT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self._db.execute(f"INSERT OR REPLACE INTO {table} VALUES {marks}", list(chain.from_iterable(some)))

    def _live_labels_by(self, labeler: str | None, since: int) -> Iterator[LabelRecord]:
        """Reads a page at a time, in the order of the index `live`, and holds no cursor between pages."""
        key, after = "labeled_at, partition, label, body", [since, -1, "", 0]
        condition = f"labeler = ? AND label IS NOT NULL AND ({key}) > (?, ?, ?, ?) ORDER BY {key} LIMIT {_PAGE_ROWS}"
        while rows := self._query(f"SELECT value, {key} FROM {_JOINED} WHERE {condition}", labeler, *after):
            yield from (_decode(value) for value, *_ in rows)
            _, *after = rows[-1]

    def _bodies(self, ids: Iterable[str]) -> dict[tuple[str, str], tuple[int, int]]:
        """Returns the row and size of each stored record of these reviews, by key."""
        rows = self._of_reviews("id, labeler, body, length(value)", ids)
        return {(review, labeler): (body, size) for review, labeler, body, size in rows}

    def _of_reviews(self, columns: str, ids: Iterable[str]) -> Iterator[Any]:
        pending = iter(ids)
        while some := list(islice(pending, 900)):  # SQLite limits the parameters of a statement
            yield from self._query(f"SELECT {columns} FROM {_JOINED} WHERE id IN ({','.join('?' * len(some))})", *some)

    def _records(self, condition: str, *values: object) -> list[LabelRecord]:
        return [_decode(value) for (value,) in self._query(f"SELECT value FROM {_JOINED} {condition}", *values)]

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()


def is_corruption(error: Exception) -> bool:
    """Returns whether the database is corrupt. SQLite raises subclasses for everything else, such as a full disk."""
    return type(error) is sqlite3.DatabaseError


def _decode(value: bytes) -> LabelRecord:
    if isinstance(record := decode_record(value), LabelRecord):
        return record
    raise sqlite3.DatabaseError("a stored label record is corrupt")
