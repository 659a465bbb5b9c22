"""Adds and removes recent reviews."""

import math
import sqlite3
import time
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from sentally.web.recent.schema import FORMAT, SCHEMA, TIME_SHIFT, spaced, tags

ROWS_PER_STATEMENT = 2000  # each statement has many, since `executemany` would reacquire the GIL after each row
DIGEST_CHARACTERS = 16
SCRUB_SECONDS = 3600
_OPTIONS = """
PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000;
PRAGMA journal_size_limit = 67108864;
"""


class NewReview(NamedTuple):
    id: str
    time: int
    source: int
    offset: int
    record_key: bytes | None
    digest: str
    label: str  # as predicted when it was stored, and "" without evidence
    language: str
    fields: dict[str, Any]
    text: str


class RecentWriter:
    """Is the file's only writer. Nothing is durable or seen by readers before `commit`. Methods raise sqlite3.Error."""

    def __init__(self, file: Path, settings: str) -> None:
        """Starts afresh if the file is of another format, or its reviews were read with other settings."""
        self._db = sqlite3.connect(file)
        if self._settings() != (wanted := f"{FORMAT} {settings}"):
            self._db.close()
            remove_database(file)
            self._db = sqlite3.connect(file)
            self._db.executescript(f"{_OPTIONS} BEGIN; {SCHEMA}")
            self._db.execute("INSERT INTO state VALUES (?, 0, 0, 0, 0, ?)", [wanted, math.inf])
            self._db.commit()
        self._db.executescript(_OPTIONS)

    def source(self, topic_id: str, partition: int) -> tuple[int, int]:
        """Returns the number that stands for a partition, and the next offset to read there."""
        known = "SELECT source, position FROM sources WHERE topic_id = ? AND partition = ?"
        added = "INSERT INTO sources VALUES (NULL, ?, ?, 0) RETURNING source, position"
        ((source, position),) = self._rows(known, topic_id, partition) or self._rows(added, topic_id, partition)
        return source, position

    def move(self, source: int, position: int) -> None:
        self._db.execute("UPDATE sources SET position = ? WHERE source = ?", [position, source])

    def add(self, reviews: Sequence[NewReview]) -> None:
        """Takes up to ROWS_PER_STATEMENT. Of the versions of one review, the newest is kept."""
        newest = {review.id: review for review in sorted(reviews, key=lambda it: it.time)}
        replaced = []
        for name, key in self._rows(f"SELECT id, key FROM reviews WHERE id IN ({_marks(newest)})", *newest):
            if newest[name].time // 1000 >= key >> TIME_SHIFT:
                replaced.append(key)
            else:
                del newest[name]
        self._delete(f"key IN ({_marks(replaced)})", *replaced)
        ((serial,),) = self._rows("UPDATE state SET serial = serial + ? RETURNING serial", len(newest))
        ordered = sorted(newest.values(), key=lambda it: it.time)  # the index of words is quick only in key order
        if rows := [_row(review, number) for number, review in enumerate(ordered, serial - len(ordered))]:
            values = ",".join([f"({_marks(rows[0])})"] * len(rows))
            self._db.execute(f"INSERT OR IGNORE INTO reviews VALUES {values}", list(chain.from_iterable(rows)))

    def keep_only(self, offsets: dict[int, range]) -> None:
        """Removes whatever the topic no longer has. It has these offsets, by source."""
        for (source,) in self._rows("SELECT source FROM sources"):
            kept = offsets.get(source, range(0))
            self._delete("source = ? AND offset < ?", source, kept.start)
            self._delete("source = ? AND offset >= ?", source, kept.stop)

    def remove_key(self, source: int, record_key: bytes, before: int) -> None:
        """Applies a tombstone, as compaction will."""
        self._delete("record_key = ? AND +source = ? AND offset < ?", record_key, source, before)

    def trim(self, max_reviews: int, max_bytes: int) -> None:
        """Removes the oldest reviews beyond these limits."""
        if self._rows("SELECT 1 FROM state WHERE removed > reviews / 2"):
            self._merge_words()
        pages = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        ((size,),), ((count,),) = self._rows(f"{pages} pragma_page_size"), self._rows("SELECT reviews FROM state")
        if (excess := count - min(max_reviews, count * max_bytes // size)) > 0:
            self._delete("key IN (SELECT key FROM reviews ORDER BY key LIMIT ?)", excess)

    def erase(self, names: Collection[str]) -> None:
        """Takes every id and digest that is erased. They only ever grow, so their number tells whether any is new."""
        if self._rows("SELECT erasures FROM state") != [(len(names),)]:
            listed = "(SELECT value FROM json_each(?))"
            digests = [name[:DIGEST_CHARACTERS] for name in names if len(name) == 64]
            self._delete(
                f"id IN {listed} OR digest IN {listed}", *(orjson.dumps(list(it)).decode() for it in (names, digests))
            )
            self._db.execute("UPDATE state SET erasures = ?, scrub_at = 0", [len(names)])

    @property
    def needs_scrub(self) -> bool:
        return bool(self._rows("SELECT 1 FROM state WHERE scrub_at <= ?", time.time()))

    def scrub(self) -> None:
        """Rewrites the file, as the words of a removed review stay in the index, in free space and in the journal."""
        self._merge_words()
        self._db.commit()
        self._db.execute("VACUUM")
        ((is_blocked, *_),) = self._rows("PRAGMA wal_checkpoint(TRUNCATE)")
        if not is_blocked:
            self._db.execute("UPDATE state SET scrub_at = ?", [math.inf])
            self._db.commit()

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.close()

    def _merge_words(self) -> None:
        """Drops removed reviews from the index, in which they take twice their room until then."""
        self._db.execute("INSERT INTO words (words) VALUES ('optimize')")
        self._db.execute("UPDATE state SET removed = 0")

    def _delete(self, condition: str, *values: object) -> None:
        if self._db.execute(f"DELETE FROM reviews WHERE {condition}", values).rowcount:
            self._db.execute("UPDATE state SET scrub_at = min(scrub_at, ?)", [time.time() + SCRUB_SECONDS])

    def _settings(self) -> str | None:
        try:
            return str(self._rows("SELECT settings FROM state")[0][0])
        except sqlite3.DatabaseError:
            return None

    def _rows(self, sql: str, *values: object) -> list[Any]:
        return self._db.execute(sql, values).fetchall()


def remove_database(file: Path) -> None:
    for part in file.parent.glob(f"{file.name}*"):
        part.unlink(missing_ok=True)


def _row(review: NewReview, serial: int) -> tuple[object, ...]:
    name, time_, source, offset, record_key, digest, label, language, fields, text = review
    key = (time_ // 1000 << TIME_SHIFT) + serial % (1 << TIME_SHIFT)
    described = label, language, orjson.dumps(fields).decode(), tags(language, fields)
    return key, name, source, offset, record_key, digest[:DIGEST_CHARACTERS], *described, text, spaced(text)


def _marks(values: Iterable[object]) -> str:
    return ",".join("?" for _ in values)
