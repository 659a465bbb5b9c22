"""Finds the text of a review that was labelled by id alone."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from kafka import KafkaConsumer
from kafka.consumer.fetcher import ConsumerRecord

from sentally.kafka.admin import Cluster
from sentally.kafka.reading import PartitionOffset, open_lookup_consumer, read_at
from sentally.kafka.transactions import Offsets
from sentally.labellog.records import LabelRecord
from sentally.labellog.store import is_corruption
from sentally.messages.columns import Records
from sentally.messages.review_reader import ReviewReader
from sentally.service.learner.indexer import Indexer, open_indexer
from sentally.settings import Settings

INDEX_FILE = "reviews.db"
MAX_INDEXING_SECONDS = 1  # how long indexing may keep the learner from polling
BEHIND_RECORDS = 5000
POLL_SECONDS = 0.05


class TextLookup:
    """Looks up texts. It reads nothing until the first label without one, so it costs nothing if there is none."""

    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        self._settings, self._cluster = settings, cluster
        self._reviews = ReviewReader(settings.reviews)
        self._clients = ExitStack()
        self._opened: tuple[Indexer, KafkaConsumer] | None = None
        self._ends: Offsets | None = None  # where the topic ended when the waiting labels were first seen
        self._is_behind = False

    def fill_texts(self, drafts: list[LabelRecord]) -> list[LabelRecord] | None:
        """Gives each label its review's text as it was at the label's time, if the topic still has it.

        Returns None while the index is behind: ask again with the same drafts.
        """
        without_text = [draft for draft in drafts if draft.label and not draft.text]
        if not without_text:
            return drafts
        with self._deleting_corrupt_index():
            if not (opened := self._catch_up()):
                return None
            indexer, lookup_consumer = opened
            places = {draft.order: indexer.index.find(draft.id, draft.labeled_at) for draft in without_text}
        texts = self._texts(read_at(lookup_consumer, indexer.topic.name, filter(None, places.values())))
        return [it._replace(text=texts.get(place)) if (place := places.get(it.order)) else it for it in drafts]

    def advance_index(self) -> bool:
        """Indexes what has arrived, and returns whether much is left.

        Waits for records only while it is behind. The caller then polls without waiting, and would spin in an outage.
        """
        if self._opened:
            with self._deleting_corrupt_index():
                self._is_behind = self._opened[0].advance(POLL_SECONDS if self._is_behind else 0) > BEHIND_RECORDS
        return self._is_behind

    def close(self) -> None:
        self._clients.close()
        self._opened, self._ends, self._is_behind = None, None, False

    def _texts(self, records: dict[PartitionOffset, ConsumerRecord]) -> dict[PartitionOffset, str]:
        if not records:
            return {}
        reviews = self._reviews.read(Records.of(list(records.values())))
        places = reviews.records.rows[["partition", "offset"]].tolist()
        return dict(zip(map(PartitionOffset._make, places), reviews.texts, strict=True))

    def _catch_up(self) -> tuple[Indexer, KafkaConsumer] | None:
        if not self._opened or not self._ends:
            topic = self._cluster.require(self._settings.topics.reviews)
            if not self._opened or self._opened[0].topic != topic:  # it was recreated, or has gained partitions
                self.close()
                indexer = open_indexer(self._settings, self._cluster, topic, self._settings.state.dir / INDEX_FILE)
                lookup_consumer = open_lookup_consumer(self._settings.kafka)
                self._opened = self._clients.enter_context(indexer), self._clients.enter_context(lookup_consumer)
            self._ends = self._cluster.end_offsets(topic)
        deadline = time.monotonic() + MAX_INDEXING_SECONDS
        while not self._opened[0].has_reached(self._ends):
            if time.monotonic() > deadline:
                return None
            self._opened[0].advance(POLL_SECONDS)
        self._ends = None
        return self._opened

    @contextmanager
    def _deleting_corrupt_index(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self.close()
            for file in self._settings.state.dir.glob(f"{INDEX_FILE}*"):
                file.unlink()
            raise OSError("the index of reviews was corrupt, and is rebuilt") from error
