"""Reads the label log into a replica."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

from kafka import KafkaConsumer
from kafka.errors import CorruptRecordError, KafkaError

from sentally.kafka.admin import Topic
from sentally.kafka.clients import REQUEST_SECONDS, open_consumer
from sentally.kafka.patches import epoch_end, leader_epochs, seek
from sentally.kafka.positions import poll, positions
from sentally.kafka.reading import read_between
from sentally.labellog.checkpoints import LogTail
from sentally.labellog.records import LabelRecord
from sentally.labellog.replica import Replica
from sentally.messages.records import fault_of
from sentally.settings import Kafka

BATCH_RECORDS = 2000
POLL_SECONDS = 0.2


class LogChanged(KafkaError):
    """The log is no longer the one that was read. The state folder, when it is opened again, decides what follows."""


class LogReader:
    def __init__(self, consumer: KafkaConsumer, topic: Topic, replica: Replica) -> None:
        self.consumer, self._replica = consumer, replica
        self.partition = topic.partitions[0]
        consumer.assign([self.partition])
        self.tail = LogTail.of(replica.store.metadata())
        if replica.position:
            seek(consumer, self.partition, replica.position, self.tail.leader_epoch)
        else:
            consumer.seek_to_beginning(self.partition)

    def advance(self, seconds: float = POLL_SECONDS) -> list[LabelRecord]:
        """Applies what has arrived, waiting a moment if nothing has. Returns the labels that it applied.

        Raises CorruptRecordError at a damaged batch, which could hold a retraction. Another broker may have it whole.
        """
        records = poll(self.consumer, seconds, BATCH_RECORDS).get(self.partition, [])
        if unreadable := next(filter(fault_of, records), None):
            raise CorruptRecordError(
                f"the label log {self.partition.topic} is damaged at offset {unreadable.offset}, "
                "and no later label is applied: see docs/operations.md"
            )
        position = positions(self.consumer, [self.partition]).get(self.partition, self._replica.position)
        if position < (records[-1].offset + 1 if records else self._replica.position):
            raise LogChanged(f"the label log {self.partition.topic} has lost records that were read from it")
        labels = self._replica.apply(records, position)
        self.tail.extend(records)
        self.tail.leader_epoch = leader_epochs(self.consumer).get(self.partition, -1)
        return labels

    @property
    def at_end(self) -> bool:
        """Returns whether the last fetch reached the log's end, apart from a transaction's marker."""
        return self._replica.position + 1 >= (self.consumer.highwater(self.partition) or 0)


@contextmanager
def open_log(kafka: Kafka, topic: Topic, replica: Replica) -> Iterator[LogReader]:
    with open_consumer(kafka, max_partition_fetch_bytes=4 << 20) as consumer:
        yield LogReader(consumer, topic, replica)


def has_diverged(kafka: Kafka, topic: Topic, position: int, tail: LogTail) -> bool:
    """Returns whether the log has changed before `position` in a way that compaction cannot. Raises KafkaError."""
    (partition,) = topic.partitions
    with open_consumer(kafka, fetch_max_wait_ms=20) as consumer:
        if tail.leader_epoch >= 0 and epoch_end(consumer, partition, tail.leader_epoch, REQUEST_SECONDS) < position:
            return True
        start = tail.checksums[0][0] if tail.checksums else position
        records = chain.from_iterable(read_between(consumer, {partition: start}, {partition: position}))
        return not all(fault_of(record) or tail.has(record) for record in records)
