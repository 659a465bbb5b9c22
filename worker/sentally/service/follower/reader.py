"""Reads the label log into a replica."""

from collections.abc import Iterator
from contextlib import contextmanager

from kafka import KafkaConsumer
from kafka.errors import CorruptRecordError

from sentally.errors import BadState
from sentally.kafka.admin import Topic
from sentally.kafka.clients import open_consumer
from sentally.kafka.positions import poll, positions
from sentally.labellog.records import LabelRecord
from sentally.labellog.replica import Replica
from sentally.messages.records import fault_of
from sentally.settings import Kafka

BATCH_RECORDS = 2000
POLL_SECONDS = 0.2


class LogReader:
    def __init__(self, consumer: KafkaConsumer, topic: Topic, replica: Replica) -> None:
        self.consumer, self._replica = consumer, replica
        self.partition = topic.partitions[0]
        consumer.assign([self.partition])
        if replica.position:
            consumer.seek(self.partition, replica.position)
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
        if position < self._replica.position:
            raise BadState(f"the label log {self.partition.topic} has become shorter than what was read of it")
        return self._replica.apply(records, position)

    @property
    def at_end(self) -> bool:
        """Returns whether the last fetch reached the log's end, apart from a transaction's marker."""
        return self._replica.position + 1 >= (self.consumer.highwater(self.partition) or 0)


@contextmanager
def open_log(kafka: Kafka, topic: Topic, replica: Replica) -> Iterator[LogReader]:
    with open_consumer(kafka, max_partition_fetch_bytes=4 << 20) as consumer:
        yield LogReader(consumer, topic, replica)
