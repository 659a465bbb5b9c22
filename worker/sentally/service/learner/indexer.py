"""Keeps the index of reviews up to date with their topic."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kafka import KafkaConsumer

from sentally.kafka.admin import Cluster, Topic
from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.batches.unpack import next_offsets
from sentally.kafka.clients import open_consumer
from sentally.kafka.positions import positions
from sentally.kafka.transactions import Offsets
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
        consumer.assign(list(topic.partitions))
        for partition, start in cluster.beginning_offsets(topic).items():
            index.positions[partition.partition] = max(start, index.positions.get(partition.partition, 0))
            consumer.seek(partition, index.positions[partition.partition])

    def has_reached(self, ends: Offsets) -> bool:
        return all(self.index.positions[partition.partition] >= end for partition, end in ends.items())

    def advance(self, seconds: float) -> int:
        """Indexes one more fetch, and returns the number of records left."""
        for records in filter(None, self._batches.poll(seconds) or ()):
            if (reviews := self._reviews.read(records)).ids:
                self.index.add(reviews.id_columns()[1], reviews.records.rows)
            self._move_to(next_offsets(records))
        self._move_to(reached := positions(self._consumer, self.topic.partitions))
        if time.monotonic() >= self._prune_at:
            self.index.prune({it.partition: start for it, start in self._cluster.beginning_offsets(self.topic).items()})
            self._prune_at = time.monotonic() + PRUNE_SECONDS
        return sum(max((self._consumer.highwater(it) or 0) - offset, 0) for it, offset in reached.items())

    def _move_to(self, offsets: Offsets) -> None:
        self.index.positions |= {partition.partition: offset for partition, offset in offsets.items()}


@contextmanager
def open_indexer(settings: Settings, cluster: Cluster, topic: Topic) -> Iterator[Indexer]:
    """Opens a topic's index. Each of several topics has a folder of its own."""
    reviews, folder = settings.reviews, settings.state.dir
    source = [topic.id, reviews.model_dump_json(include={"id", "text", "title", "key_is_id"})]
    if reviews.format != "json":
        source += [reviews.format, settings.schema_registry.url or ""]
    if len(settings.topics.review_topics) > 1:
        (folder := folder / f"index-{topic.name}").mkdir(mode=0o700, exist_ok=True)
    index = ReviewIndex(folder, " ".join(map(str, source)))
    with open_consumer(settings.kafka, max_partition_fetch_bytes=4 << 20) as consumer:
        try:
            yield Indexer(index, consumer, cluster, topic, ReviewReader(settings))
        finally:
            with suppress(OSError):  # it only saves reading those reviews again
                index.save()
