"""Brings the corrections topic in line with the label log, a slice at a time between the learner's batches."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain

from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaError

from sentally.errors import NoPermission
from sentally.kafka.admin import Cluster
from sentally.kafka.clients import open_consumer
from sentally.kafka.reading import read_between
from sentally.labellog.counting import newest_live
from sentally.labellog.store import Store
from sentally.messages.codecs import codec_for
from sentally.messages.corrections import correction, source_header
from sentally.messages.dead_letters import Refused
from sentally.settings import Settings

log = logging.getLogger(__name__)

SLICE_REVIEWS = 2000
QUIET_SECONDS = 3  # for the scorer to start, or for a restore, which has no last message, to end
_CORRECTION_BYTES = 200
_ROWS_PER_INSERT = 400
# `settled` marks a review that has had a correction since the comparison began, which nothing read before may undo.
_SCHEMA = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    CREATE TABLE reviews (id TEXT PRIMARY KEY, published TEXT, stored TEXT, settled INTEGER) WITHOUT ROWID
"""

Corrections = list[tuple[bytes, bytes]]


class Reconciler:
    """Compares the topic with the store at the learner's election and after a restore, in a file in the state folder.

    An empty log is not compared. It may have been lost, and the apps keep their corrections until it is restored.
    """

    def __init__(self, settings: Settings, cluster: Cluster, store: Store, is_busy: Callable[[], bool]) -> None:
        """No comparison begins while `is_busy`, as it would take the GIL from the scorer."""
        self._settings, self._cluster, self._store, self._is_busy = settings, cluster, store, is_busy
        self._path = settings.state.dir / "corrections.db"
        self._codec = codec_for(settings.predictions.format, settings.schema_registry, [("label",)], "label")
        self._due_at = math.inf if store.is_empty else time.monotonic() + QUIET_SECONDS
        self._slices: Generator[Corrections, None, None] | None = None
        self._changes: Corrections = []
        self._slice_reviews = SLICE_REVIEWS

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_at and bool(self._slices or not self._is_busy())

    def start_after_restore(self) -> None:
        self.close()
        self._due_at = time.monotonic() + QUIET_SECONDS

    def advance(self, changes: Corrections, max_bytes: int) -> Corrections:
        """Returns the corrections to write before a batch's `changes`, in the same transaction.

        The store must have all that earlier transactions wrote.
        """
        if not self.due:
            return []
        self._changes, self._slice_reviews = changes, min(SLICE_REVIEWS, corrections_that_fit(max_bytes))
        self._slices = self._slices or self._compare()
        try:
            return next(self._slices)
        except StopIteration:
            pass
        except (NoPermission, KafkaError, sqlite3.OperationalError) as error:
            log.warning("corrections from before now may be missing or stale, as they cannot be checked: %s", error)
        self.close()
        return []

    def close(self) -> None:
        if self._slices:
            self._slices.close()
        self._slices, self._due_at = None, math.inf
        self._path.unlink(missing_ok=True)

    def _compare(self) -> Generator[Corrections, None, None]:
        self._path.unlink(missing_ok=True)
        with closing(sqlite3.connect(self._path)) as db:
            db.executescript(_SCHEMA)
            for phase in (self._read_topic, self._read_store, self._differences):
                for found in phase(db):
                    _set(db, "settled", [(key.decode(), True) for _, key in self._changes])
                    yield found

    def _read_topic(self, db: sqlite3.Connection) -> Iterator[Corrections]:
        topic = self._cluster.require(self._settings.topics.corrections, "READ")
        starts, ends = self._cluster.beginning_offsets(topic), self._cluster.end_offsets(topic, committed=False)
        with open_consumer(self._settings.kafka) as consumer:
            for records in read_between(consumer, starts, ends):
                _set(db, "published", [(it.key.decode(errors="replace"), self._label(it)) for it in records if it.key])
                yield []

    def _label(self, record: ConsumerRecord) -> str | None:
        """Returns None for another deployment's correction too, which is not ours to take back."""
        name, ours = source_header(self._settings.topics.labels)
        if dict(record.headers).get(name, ours) != ours:
            return None
        with suppress(Refused):
            if isinstance(label := self._codec.decode(record.value or b"").get("label"), str):
                return label
        return None

    def _read_store(self, db: sqlite3.Connection) -> Iterator[Corrections]:
        last = ""
        while labels := self._store.labels_after(last, SLICE_REVIEWS):
            _set(db, "stored", labels)
            last, _ = labels[-1]
            yield []

    def _differences(self, db: sqlite3.Connection) -> Iterator[Corrections]:
        sql = (
            "SELECT id, published FROM reviews WHERE id > ? AND settled IS NULL AND published IS NOT stored "
            "ORDER BY id LIMIT ?"
        )
        last, count = "", 0
        while published := dict(db.execute(sql, (last, self._slice_reviews))):
            live = ((review, newest_live(by_labeler)) for review, by_labeler in self._store.each_review(published))
            found = [correction(review, it) for review, it in live if (it and it.label) != published[review]]
            last, count = next(reversed(published)), count + len(found)
            yield found
        if count:
            log.info("published %d corrections that %s lacked", count, self._settings.topics.corrections)


def corrections_that_fit(max_bytes: int) -> int:
    return 1 + max_bytes // _CORRECTION_BYTES


def _set(db: sqlite3.Connection, column: str, rows: Sequence[tuple[str, object]]) -> None:
    """Sets a column by id. Each statement has many rows, since each has to reacquire the GIL."""
    for first in range(0, len(rows), _ROWS_PER_INSERT):
        some = rows[first : first + _ROWS_PER_INSERT]
        db.execute(
            f"INSERT INTO reviews (id, {column}) VALUES {','.join(['(?,?)'] * len(some))} "
            f"ON CONFLICT (id) DO UPDATE SET {column} = excluded.{column}",
            list(chain.from_iterable(some)),
        )
