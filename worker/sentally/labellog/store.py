"""Stores the last record of every key of the label log, in SQLite. Unlearning a label needs its text."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from sentally.labellog.budget import split_by_bytes
from sentally.labellog.counting import RecordsByLabeler
from sentally.labellog.database import PAGE_BYTES, Database, add_checksum, corrupt, is_corruption, verify_checksum
from sentally.labellog.records import ERASURE, LabelRecord, decode_record
from sentally.labellog.withdrawal import Withdrawal

__all__ = ["PAGE_BYTES", "Store", "is_corruption"]

# When rows are deleted or resized, SQLite moves their neighbours and leaves copies behind, `secure_delete` or not. So a
# record's bytes, with its text, are in a row that is only ever appended or overwritten at the same size.
#
# SQLite has no checksums, and a flipped bit in an index hides a row without an error. So each body has a checksum, and
# each search that a retraction depends on takes two separate paths, which must agree.
_SCHEMA = (
    "CREATE TABLE checkpoint (row INTEGER PRIMARY KEY, value BLOB)",
    "CREATE TABLE bodies (body INTEGER PRIMARY KEY, value BLOB)",
    "CREATE TABLE records (body INTEGER PRIMARY KEY, id TEXT, labeler TEXT, label TEXT, labeled_at INTEGER, "
    "partition INTEGER, offset INTEGER, audit INTEGER, digest INTEGER)",
    "CREATE UNIQUE INDEX by_key ON records (id, labeler)",
    "CREATE INDEX by_key_again ON records (id, labeler)",
    "CREATE INDEX by_text ON records (digest) WHERE digest IS NOT NULL",
    "CREATE INDEX live ON records (labeler, labeled_at, label) WHERE label IS NOT NULL",
    "CREATE INDEX audited ON records (labeled_at) WHERE audit AND label IS NOT NULL",
)
_MAX_PARAMETERS = 900  # SQLite limits those of a statement
_PADDING = b" " * 24  # JSON ignores it, and the key's next record is likely to fit


class Store:
    """Holds label records. Threads may share it, and all see uncommitted writes. A crash keeps only committed ones.

    Any method may raise sqlite3.Error, and `is_corruption` says whether the store must then be rebuilt.
    """

    def __init__(self, path: Path) -> None:
        self._db = Database(path)
        self.writes = 0  # lets a reader tell that records have changed, which the model's version does not
        try:
            self._is_legacy = self._db.has_table("notes")
            if not self._is_legacy:
                self._db.require_schema(_SCHEMA)
        except BaseException:
            self._db.close()
            raise

    def put(self, records: Iterable[tuple[LabelRecord, bytes]]) -> None:
        """Stores each record, given with the bytes that it was decoded from. The record that it replaces is erased."""
        last = {(record.id, record.labeler): (record, value) for record, value in records}
        taken = {
            (review, labeler): (body, size)
            for review, labeler, body, size in self._by_id(
                "id, labeler, body, (SELECT length(value) - 4 FROM bodies WHERE bodies.body = records.body)",
                {review for review, _ in last},
            )
        }
        ((newest,),) = self._db.query("SELECT coalesce(max(body), 0) FROM bodies")
        overwritten, appended, rows = [], [], []
        for key, (record, value) in last.items():
            body, size = taken.get(key, (0, 0))
            if body:
                overwritten.append((value if len(value) <= size else b"", size, body))
            if len(value) > size:
                body = newest = newest + 1
                appended.append((body, add_checksum(value + _PADDING, body)))
            digest = record.digest
            text_key = _text_key(digest) if digest and digest != record.id else None
            rows.append((body, *key, record.label, *record.order, record.audit, text_key))
        with self._db.writing() as connection:
            padded = ((add_checksum(value.ljust(size), body), body) for value, size, body in overwritten)
            connection.executemany("UPDATE bodies SET value = ? WHERE body = ?", padded)
            self._db.insert("bodies", appended)
            self._db.insert("records", rows)
            self.writes += len(rows)

    def records_by_review(self, ids: Collection[str]) -> dict[str, RecordsByLabeler]:
        """Returns every record of these reviews, by id and then by labeler. Each id is in the result."""
        found: dict[str, RecordsByLabeler] = {review: {} for review in ids}
        texts: dict[str | None, str | None] = {}
        with self._db.lock:  # or the follower could move a body between the search and the reading
            for review, labeler, body in self._by_id("id, labeler, body", found):
                found[review][labeler] = _sharing_text(self._load(body), texts)
        return found

    def each_review(self, ids: Iterable[str]) -> Iterator[tuple[str, RecordsByLabeler]]:
        """Yields what `records_by_review` returns, and loads only a few megabytes at a time."""
        for _, page in _parameter_batches(ids):
            for some in split_by_bytes(page, str, self.stored_bytes(page)):
                yield from self.records_by_review(some).items()

    def stored_bytes(self, ids: Iterable[str]) -> dict[str, int]:
        """Returns the size of the records of each of these reviews that has any."""
        sql = "SELECT id, sum(length(value)) FROM records JOIN bodies USING (body) WHERE id IN ({}) GROUP BY id"
        return {review: size or 0 for review, size in self._query_in(sql, ids)}

    def erased(self, ids: Iterable[str]) -> set[str]:
        """Returns those of these ids and digests that are erased."""
        return {review for (review,) in self._by_id("id", ids, f"AND labeler = '{ERASURE}'")}

    def erasures(self) -> set[str]:
        """Returns every id and digest that is erased."""
        return set(self._ids(f"labeler = '{ERASURE}'"))

    def ids(self) -> list[str]:
        """Returns the reviews that have any record, in order. Unlike `reviews`, it lets other threads write."""
        return sorted(self._ids("true"))

    def records_of_texts(self, digests: Iterable[str]) -> Iterator[tuple[str, LabelRecord]]:
        """Yields the records that these texts have under other ids, by digest. Each has only key, label and order."""
        wanted = {key: digest for digest in digests if (key := _text_key(digest)) is not None}
        columns = "digest, id, labeler, label, NULL, labeled_at, partition, offset, 0"
        sql = f"SELECT {columns} FROM records WHERE digest IN ({{}})"
        rows = self._query_in(sql, wanted)
        return ((wanted[key], LabelRecord(*fields)) for key, *fields in rows if key in wanted)

    def labels_after(self, review: str, limit: int) -> list[tuple[str, str]]:
        """Returns the next ids that have a live label and are no digest, each with its label, or "" if it has two."""
        return self._db.query(
            "SELECT id, CASE min(label) WHEN max(label) THEN min(label) ELSE '' END FROM records INDEXED BY by_key "
            "WHERE id > ? AND label IS NOT NULL AND digest IS NOT NULL GROUP BY id ORDER BY id LIMIT ?",
            review,
            limit,
        )

    @property
    def is_empty(self) -> bool:
        return not self._db.query("SELECT 1 FROM records LIMIT 1")

    def matching(self, withdrawal: Withdrawal) -> Iterator[LabelRecord]:
        """Yields the live labels that a withdrawal matches. The caller may retract them as it goes."""
        if withdrawal.id:
            bodies = self._live_bodies([withdrawal.id])
        else:
            bodies = self._search("live", "labeler = ? AND labeled_at >= ?", withdrawal.labeler, withdrawal.since or 0)
        return filter(withdrawal.matches, map(self._load, bodies))

    def ids_labelled_by(self, labeler: str | None, since: int) -> list[str]:
        """Returns the reviews that have a live label by this labeler, from that time or later. It loads no text."""
        return self._ids("label IS NOT NULL AND labeler = ? AND labeled_at >= ?", labeler, since)

    def live_labels_of(self, ids: Collection[str]) -> Iterator[LabelRecord]:
        """Yields the live labels whose id, or whose text's digest, is among these. The caller may retract them."""
        bodies = set(self._live_bodies(ids))
        for marks, some in _parameter_batches(key for key in map(_text_key, ids) if key is not None):
            bodies.update(self._search("by_text", f"digest IN ({marks})", *some))
        return (it for it in map(self._load, sorted(bodies)) if it.id in ids or it.digest in ids)

    def newest_audited(self, limit: int) -> dict[str, str]:
        """Returns the reviews of the newest audit labels, each with the labeler of its newest one."""
        sql = "SELECT id, labeler FROM records WHERE audit AND label IS NOT NULL ORDER BY labeled_at DESC LIMIT ?"
        return dict(reversed(self._db.query(sql, limit)))

    def labels_in_use(self) -> list[str]:
        rows = self._db.query("SELECT label, min(body) FROM records WHERE label IS NOT NULL GROUP BY label")
        if any(self._load(body).label != label for label, body in rows):
            raise corrupt("an index differs from the records")
        return [label for label, _ in rows]

    def oldest_first(self) -> Iterator[LabelRecord]:
        """Yields the erasures, and then every other record, oldest first. No other thread may write meanwhile."""
        return self._scan(f"labeler != '{ERASURE}', labeled_at, partition, offset")

    def reviews(self) -> Iterator[RecordsByLabeler]:
        """Yields the records of each review in turn. No other thread may write meanwhile."""
        for _, records in groupby(self._scan("id"), key=attrgetter("id")):
            texts: dict[str | None, str | None] = {}
            yield {record.labeler: _sharing_text(record, texts) for record in records}

    def metadata(self) -> dict[str, Any]:
        """Returns all that `note` and `commit` were given.

        A store of the release 0.1.0 can only be scanned. Its metadata names no format, so it is never resumed.
        """
        if self._is_legacy:
            notes = self._db.query("SELECT name, value FROM notes WHERE name != 'format'")
            return {name: orjson.loads(value) for name, value in notes}
        rows = self._db.query("SELECT row, value FROM checkpoint")
        return {
            name: value for row, stored in rows for name, value in orjson.loads(verify_checksum(stored, row)).items()
        }

    def note(self, metadata: dict[str, Any]) -> None:
        """Adds to the metadata, which the next commit makes durable."""
        value = add_checksum(orjson.dumps(self.metadata() | metadata), 1)
        with self._db.writing():
            self._db.insert("checkpoint", [(1, value)])

    def commit(self, metadata: dict[str, Any]) -> None:
        """Makes the records and this metadata durable together."""
        self.note(metadata)
        with self._db.writing() as connection:
            connection.commit()

    def close(self) -> None:
        self._db.close()

    def _query_in(self, sql: str, values: Iterable[Any]) -> Iterator[Any]:
        """Yields the rows of a query whose `IN ({})` stands for any number of values."""
        for marks, some in _parameter_batches(values):
            yield from self._db.query(sql.format(marks), *some)

    def _by_id(self, columns: str, ids: Iterable[str], condition: str = "") -> Iterator[Any]:
        """Yields columns of these reviews' records, on which both indexes of the keys agree."""
        for marks, some in _parameter_batches(ids):
            sql = f"SELECT {columns} FROM records INDEXED BY {{}} WHERE id IN ({marks}) {condition}"
            with self._db.lock:
                rows, again = (self._db.query(sql.format(index), *some) for index in ("by_key", "by_key_again"))
            if rows != again or any(None in row for row in rows):
                raise corrupt("two indexes differ")
            yield from rows

    def _ids(self, condition: str, *values: object) -> list[str]:
        """Returns the ids that meet a condition. They come in one row, since each row has to reacquire the GIL."""
        ((ids,),) = self._db.query(f"SELECT json_group_array(DISTINCT id) FROM records WHERE {condition}", *values)
        return list(orjson.loads(ids))

    def _live_bodies(self, ids: Iterable[str]) -> Iterator[int]:
        return iter([body for (body,) in self._by_id("body", ids) if self._load(body).label])

    def _search(self, index: str, condition: str, *values: object) -> Iterator[int]:
        """Returns the bodies of the live labels that meet a condition, on which an index and the whole table agree."""
        sql = f"SELECT coalesce(group_concat(body), '') FROM records {{}} WHERE label IS NOT NULL AND {condition}"
        with self._db.lock:
            answers = [self._db.query(sql.format(path), *values) for path in (f"INDEXED BY {index}", "NOT INDEXED")]
        indexed, scanned = (np.sort(np.fromstring(bodies, np.int64, sep=",")) for ((bodies,),) in answers)
        if not np.array_equal(indexed, scanned):
            raise corrupt("an index differs from the records")
        return map(int, scanned)

    def _scan(self, order: str) -> Iterator[LabelRecord]:
        total = self._db.query("SELECT count(*), total(body) FROM records INDEXED BY live WHERE label IS NOT NULL")
        live, sum_of_bodies = 0, 0
        with closing(self._db.stream(f"SELECT body FROM records NOT INDEXED ORDER BY {order}")) as rows:
            for (body,) in rows:
                yield (record := self._load(body))
                if record.label:
                    live, sum_of_bodies = live + 1, sum_of_bodies + body
        if total != [(live, sum_of_bodies)]:
            raise corrupt("an index differs from the records")

    def _load(self, body: int) -> LabelRecord:
        for (value,) in self._db.query("SELECT value FROM bodies WHERE body = ?", body):
            record = decode_record(value if self._is_legacy else verify_checksum(value, body))
            if isinstance(record, LabelRecord):
                return record
        raise corrupt("a label record is missing")


def _parameter_batches(values: Iterable[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Yields the values in lists that fit one statement, each with its placeholders."""
    pending = iter(values)
    while some := list(islice(pending, _MAX_PARAMETERS)):
        yield ",".join("?" * len(some)), some


def _text_key(digest: str) -> int | None:
    """Returns the first 60 bits of a digest, or None for an id that is no digest."""
    try:
        return int(digest[:15], 16) if len(digest) == 64 else None
    except ValueError:
        return None


def _sharing_text(record: LabelRecord, texts: dict[str | None, str | None]) -> LabelRecord:
    """Keeps one copy of a text, however many labelers have labelled it."""
    text = texts.setdefault(record.text, record.text)
    return record if text is record.text else record._replace(text=text)
