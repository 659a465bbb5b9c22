"""Keeps the index of reviews up to date with their topic."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kafka import KafkaConsumer

from sentally import metrics
from sentally.kafka.admin import Cluster, Topic
from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.clients import open_consumer
from sentally.kafka.positions import positions
from sentally.kafka.transactions import Offsets
from sentally.messages.columns import Records
from sentally.messages.review_reader import ReviewReader
from sentally.service.learner.index import ReviewIndex
from sentally.settings import Settings

PRUNE_SECONDS = 60


class Indexer:
    """Reads the reviews topic, outside any group, into the index."""

    def __init__(
        self, index: ReviewIndex, consumer: KafkaConsumer, cluster: Cluster, topic: Topic, reviews: ReviewReader
    ) -> None:
        self.index, self.topic = index, topic
        self._consumer, self._cluster, self._reviews = consumer, cluster, reviews
        self._batches = BatchReader(consumer)
        self._prune_at = 0.0
        indexed = index.positions()
        self._positions = {
            it: max(start, indexed.get(it.partition, 0)) for it, start in cluster.beginning_offsets(topic).items()
        }
        consumer.assign(list(topic.partitions))
        for partition, offset in self._positions.items():
            consumer.seek(partition, offset)

    def has_reached(self, ends: Offsets) -> bool:
        return all(self._positions[partition] >= end for partition, end in ends.items())

    def advance(self, seconds: float) -> int:
        """Indexes one more fetch, and returns the number of records left."""
        rows = [row for records in self._batches.poll(seconds) or () for row in self._rows(records)]
        reached = self._positions | positions(self._consumer, self.topic.partitions)
        if reached != self._positions:
            self.index.add(rows, {it.partition: offset for it, offset in reached.items()})
            self._positions = reached
        if time.monotonic() >= self._prune_at:
            self._prune()
        left = sum(max((self._consumer.highwater(it) or 0) - offset, 0) for it, offset in reached.items())
        metrics.INDEX_LAG.set(left)
        return left

    def _rows(self, records: Records) -> Iterator[tuple[int, int, int, str]]:
        reviews = self._reviews.read(records)
        columns = (reviews.records.rows[name].tolist() for name in ("partition", "offset", "timestamp"))
        return zip(*columns, reviews.keys, strict=True)

    def _prune(self) -> None:
        more = [
            self.index.prune(it.partition, start) for it, start in self._cluster.beginning_offsets(self.topic).items()
        ]
        self._prune_at = 0.0 if any(more) else time.monotonic() + PRUNE_SECONDS


@contextmanager
def open_indexer(settings: Settings, cluster: Cluster, topic: Topic, path: Path) -> Iterator[Indexer]:
    source = f"{topic.id} {settings.reviews.model_dump_json(exclude={'pass_through'})}"
    with closing(ReviewIndex(path, source)) as index, open_consumer(settings.kafka) as consumer:
        try:
            yield Indexer(index, consumer, cluster, topic, ReviewReader(settings.reviews))
        finally:
            metrics.INDEX_LAG.set(0)
