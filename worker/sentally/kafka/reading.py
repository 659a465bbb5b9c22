"""Reads chosen parts of a topic, outside any group."""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import KafkaTimeoutError, OffsetOutOfRangeError

from sentally.kafka.clients import REQUEST_SECONDS, open_consumer
from sentally.kafka.positions import poll, positions
from sentally.kafka.transactions import Offsets
from sentally.settings import Kafka

NEAR_OFFSETS = 100  # reading through a gap this small is quicker than another fetch


class PartitionOffset(NamedTuple):
    partition: int
    offset: int


def read_between(consumer: KafkaConsumer, starts: Offsets, ends: Offsets) -> Iterator[list[ConsumerRecord]]:
    """Yields batches, each of one partition. Raises KafkaTimeoutError if the broker stops answering."""
    for partition, end in ends.items():
        position, stall_timeout = starts.get(partition, 0), StallTimeout()
        consumer.assign([partition])
        consumer.seek(partition, position)
        while position < end:
            if records := [it for it in poll(consumer, 0.2, 5000).get(partition, []) if it.offset < end]:
                yield records
            position = stall_timeout.check(positions(consumer, [partition]).get(partition, position))


def open_lookup_consumer(kafka: Kafka) -> AbstractContextManager[KafkaConsumer]:
    """Opens a consumer for `read_at`.

    After a seek it must wait out the fetch under way, so fetches are small and short.

    It also sleeps through a retry's backoff whenever it seeks to records that an earlier leader wrote.
    """
    return open_consumer(kafka, fetch_max_wait_ms=1, max_partition_fetch_bytes=64 << 10, retry_backoff_ms=5)


def read_at(
    consumer: KafkaConsumer, topic: str, places: Iterable[PartitionOffset]
) -> dict[PartitionOffset, ConsumerRecord]:
    """Returns the records at these offsets, which must be before the topic's end. Deleted ones are left out."""
    wanted, found = set(places), {}
    for first, last in _ranges(wanted):
        for record in _read_range(consumer, TopicPartition(topic, first.partition), first.offset, last.offset + 1):
            if (place := PartitionOffset(record.partition, record.offset)) in wanted:
                found[place] = record
    return found


def _ranges(places: Iterable[PartitionOffset]) -> list[tuple[PartitionOffset, PartitionOffset]]:
    """Returns the first and last of each run of offsets that are near each other."""
    ranges: list[tuple[PartitionOffset, PartitionOffset]] = []
    for place in sorted(places):
        near = ranges and ranges[-1][1] >= PartitionOffset(place.partition, place.offset - NEAR_OFFSETS)
        ranges.append((ranges.pop()[0] if near else place, place))
    return ranges


def _read_range(consumer: KafkaConsumer, partition: TopicPartition, at: int, end: int) -> Iterator[ConsumerRecord]:
    stall_timeout = StallTimeout()
    consumer.assign([partition])
    consumer.seek(partition, at)
    while stall_timeout.check(at) < end:
        try:
            records = consumer.poll(timeout_ms=200, max_records=min(end - at, 2000)).get(partition, [])
        except OffsetOutOfRangeError:
            oldest = consumer.beginning_offsets([partition])[partition]
            consumer.seek(partition, at := oldest if oldest > at else end)
        else:
            yield from records
            at = records[-1].offset + 1 if records else positions(consumer, [partition]).get(partition, at)


class StallTimeout:
    """Raises KafkaTimeoutError when a position stops advancing.

    A poll in an outage returns nothing and raises nothing, so a reader that knows of more records needs this.
    """

    def __init__(self) -> None:
        self._position, self._since = -1, time.monotonic()

    def check(self, position: int) -> int:
        if position != self._position:
            self._position, self._since = position, time.monotonic()
        elif time.monotonic() - self._since > 2 * REQUEST_SECONDS:
            raise KafkaTimeoutError("Kafka has stopped sending records")
        return position
