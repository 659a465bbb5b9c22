"""Finds recent reviews."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from sentally.admin.timeline import MINUTE, Timeline
from sentally.web.recent.schema import TIME_SHIFT, spaced, tag

NEWEST = 2**63 - 1
BATCH_REVIEWS = 2000


class StoredReview(NamedTuple):
    key: int  # sorts by time
    id: str
    label: str | None  # what the model predicted when the review was stored
    language: str
    fields: dict[str, Any]
    text: str

    @property
    def time(self) -> int:
        return (self.key >> TIME_SHIFT) * 1000


@dataclass(frozen=True)
class Search:
    """Asks for the reviews that have all these words, and this language and this value of a field."""

    words: str = ""
    language: str = ""
    field: str = ""
    value: str = ""

    def as_match(self) -> str:
        """Returns an FTS5 query, in which every word is quoted and so is no operator.

        Punctuation is not in the index. It is ignored beside words, and alone it matches nothing.
        """
        given = self.words.replace("\0", " ").split()
        words = [word for word in given if any(map(str.isalnum, word))] or given
        terms = ['text:"{}"'.format((spaced(word) or word).replace('"', '""')) for word in words]
        wanted = (("", self.language), (self.field, self.value))
        return " AND ".join([*terms, *(f'tags:"{tag(name, value)}"' for name, value in wanted if value)])


class RecentReviews:
    """Reads from any thread, without waiting for the writer. Its methods raise sqlite3.Error.

    A review can still be here for a moment after it was erased, so check with the label store before showing one.
    """

    def __init__(self, file: Path) -> None:
        self._uri = f"{file.absolute().as_uri()}?mode=ro"

    def get(self, review: str) -> StoredReview | None:
        return next(iter(self._reviews("id = ?", review)), None)

    def newest(self, search: Search, limit: int, before: int = NEWEST) -> list[StoredReview]:
        """Returns the matches with a key below `before`, newest first."""
        if not (match := search.as_match()):
            return self._reviews("key < ? ORDER BY key DESC LIMIT ?", before, limit)
        keys = "SELECT rowid FROM words WHERE words MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?"
        return self._reviews(f"key IN ({keys}) ORDER BY key DESC", match, before, limit)

    def batches(self, limit: int) -> Iterator[list[StoredReview]]:
        """Yields that many of the newest reviews."""
        before = NEWEST
        while reviews := self.newest(Search(), min(limit, BATCH_REVIEWS), before):
            yield reviews
            before, limit = reviews[-1].key, limit - len(reviews)

    def version(self) -> object:
        """Returns a value that changes whenever a review is added or removed."""
        return self._rows("SELECT serial, reviews FROM state")

    def count(self) -> int:
        return int(self._rows("SELECT reviews FROM state")[0][0])

    def mix(self) -> Timeline:
        """Counts the reviews over time, by the label that was predicted when each was stored, or "" for none."""
        ((first, last),) = self._rows("SELECT (SELECT min(minute) FROM tallies), (SELECT max(minute) FROM tallies)")
        if first is None:
            return Timeline()
        timeline = Timeline.spanning(first * MINUTE, last * MINUTE)
        sql = "SELECT min(minute), label, sum(count) FROM tallies WHERE minute >= ? GROUP BY minute / ?, label"
        for minute, label, count in self._rows(sql, timeline.start // MINUTE, timeline.step // MINUTE):
            timeline.add(minute * MINUTE, label, count)
        return timeline

    def _reviews(self, condition: str, *values: object) -> list[StoredReview]:
        rows = self._rows(f"SELECT key, id, label, language, fields, text FROM reviews WHERE {condition}", *values)
        return [
            StoredReview(key, name, label or None, language, orjson.loads(fields), text)
            for key, name, label, language, fields, text in rows
        ]

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self._uri, uri=True)) as db:
            return db.execute(sql, values).fetchall()
