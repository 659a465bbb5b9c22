"""Remembers which label each of Label Studio's annotations became, since a deletion names only the annotation."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

MAX_ANNOTATIONS = 1_000_000
# A labeler's newer annotation of a review replaces the row of the older, whose deletion then retracts nothing.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS annotations_1 (name TEXT UNIQUE, review TEXT, labeler TEXT, UNIQUE (review, labeler))
"""


class Annotations:
    """Holds ids and names, and no text. Any thread may use it, and its methods raise sqlite3.Error."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def remember(self, annotations: Iterable[tuple[str, str, str]]) -> None:
        """Takes each annotation's name, review and labeler. Beyond MAX_ANNOTATIONS, the oldest are forgotten."""
        with self._connect() as db:
            db.executemany("INSERT OR REPLACE INTO annotations_1 VALUES (?, ?, ?)", annotations)
            oldest = "SELECT max(rowid) - ? FROM annotations_1"
            db.execute(f"DELETE FROM annotations_1 WHERE rowid <= ({oldest})", [MAX_ANNOTATIONS])

    def labels_of(self, names: Iterable[str]) -> list[tuple[str, str]]:
        """Returns the review and the labeler of each annotation that is known."""
        with self._connect() as db:
            sql = "SELECT review, labeler FROM annotations_1 WHERE name = ?"
            return [row for name in names for row in db.execute(sql, [name])]

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._file)) as db, db:
            db.execute(_SCHEMA)
            yield db
