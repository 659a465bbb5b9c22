"""Lets a command know which reviews are erased, so that it writes their texts to no topic."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cached_property

from kafka import KafkaConsumer, TopicPartition

from sentally.errors import NoPermission
from sentally.kafka.admin import open_cluster
from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.clients import open_consumer
from sentally.kafka.positions import positions
from sentally.kafka.reading import StallTimeout
from sentally.labellog.records import ERASURE, LabelRecord, decode_record, digest_of
from sentally.settings import Settings

FRESH_SECONDS = 1
_KEY_ENDING = f',"{ERASURE}"]'.encode()


class ErasedReviews:
    """Follows the erasures in the label log. It looks at keys alone, and so reads far faster than a replica.

    If there is no log, or no permission to read it, it knows of none. The learner refuses such labels in any case.
    """

    def __init__(self, settings: Settings, clients: ExitStack) -> None:
        self._settings, self._clients = settings, clients
        self._names: set[str] = set()
        self._position, self._read_at = 0, -math.inf

    def names(self) -> set[str]:
        """Returns the erased ids and digests, as of a second ago. Blocks to read the log, and raises KafkaError."""
        if time.monotonic() > self._read_at + FRESH_SECONDS:
            self._catch_up()
            self._read_at = time.monotonic()
        return self._names

    def add(self, names: Iterable[str]) -> None:
        """Treats these as erased, though the log may lack them. The next call of `names` reads the log again."""
        self._names.update(names)
        self._read_at = -math.inf

    def includes(self, review: str, text: str | None) -> bool:
        names = self.names()
        return bool(names) and (review in names or digest_of(text or "") in names)

    def _catch_up(self) -> None:
        if not self._log:
            return
        partition, consumer, batches = self._log
        end, stall_timeout = consumer.end_offsets([partition])[partition], StallTimeout()
        while stall_timeout.check(self._position) < end:
            for records in batches.poll(0.2) or ():
                for row in (row for row, key in enumerate(records.keys.tolist()) if key.endswith(_KEY_ENDING)):
                    if isinstance(record := decode_record(records.values[row : row + 1].tolist()[0]), LabelRecord):
                        self._names.add(record.id)
            self._position = positions(consumer, [partition]).get(partition, self._position)

    @cached_property
    def _log(self) -> tuple[TopicPartition, KafkaConsumer, BatchReader] | None:
        topic = None
        with open_cluster(self._settings.kafka) as cluster, suppress(NoPermission):
            topic = cluster.describe(self._settings.topics.labels)
        if not topic or (topic.allowed and "READ" not in topic.allowed):
            return None
        consumer = self._clients.enter_context(open_consumer(self._settings.kafka, max_partition_fetch_bytes=8 << 20))
        consumer.assign(topic.partitions[:1])
        consumer.seek_to_beginning()
        return topic.partitions[0], consumer, BatchReader(consumer)
