"""Reading chosen parts of a topic, outside any group."""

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


class Place(NamedTuple):
    partition: int
    offset: int


def read_between(consumer: KafkaConsumer, starts: Offsets, ends: Offsets) -> Iterator[list[ConsumerRecord]]:
    """Yields batches, each of one partition. Raises KafkaTimeoutError if the broker falls silent."""
    for partition, end in ends.items():
        position, patience = starts.get(partition, 0), Patience()
        consumer.assign([partition])
        consumer.seek(partition, position)
        while position < end:
            if records := [it for it in poll(consumer, 0.2, 5000).get(partition, []) if it.offset < end]:
                yield records
            position = patience.note(positions(consumer, [partition]).get(partition, position))


def open_seeker(kafka: Kafka) -> AbstractContextManager[KafkaConsumer]:
    """A consumer for `read_at`. After a seek it must wait out the fetch under way, so fetches are small and short.

    It also sleeps through a retry's backoff whenever it seeks to records that an earlier leader wrote.
    """
    return open_consumer(kafka, fetch_max_wait_ms=1, max_partition_fetch_bytes=64 << 10, retry_backoff_ms=5)


def read_at(consumer: KafkaConsumer, topic: str, places: Iterable[Place]) -> dict[Place, ConsumerRecord]:
    """The records at these places, which must be before the topic's end. Those that Kafka has deleted are left out."""
    wanted, found = set(places), {}
    for first, last in _stretches(wanted):
        for record in _read_stretch(consumer, TopicPartition(topic, first.partition), first.offset, last.offset + 1):
            if (place := Place(record.partition, record.offset)) in wanted:
                found[place] = record
    return found


def _stretches(places: Iterable[Place]) -> list[tuple[Place, Place]]:
    """The first and last of each run of places that are near each other."""
    stretches: list[tuple[Place, Place]] = []
    for place in sorted(places):
        near = stretches and stretches[-1][1] >= Place(place.partition, place.offset - NEAR_OFFSETS)
        stretches.append((stretches.pop()[0] if near else place, place))
    return stretches


def _read_stretch(consumer: KafkaConsumer, partition: TopicPartition, at: int, end: int) -> Iterator[ConsumerRecord]:
    patience = Patience()
    consumer.assign([partition])
    consumer.seek(partition, at)
    while patience.note(at) < end:
        try:
            records = consumer.poll(timeout_ms=200, max_records=min(end - at, 2000)).get(partition, [])
        except OffsetOutOfRangeError:
            oldest = consumer.beginning_offsets([partition])[partition]
            consumer.seek(partition, at := oldest if oldest > at else end)
        else:
            yield from records
            at = records[-1].offset + 1 if records else positions(consumer, [partition]).get(partition, at)


class Patience:
    """A poll in an outage looks like one on a quiet topic, except that we know there is more to read."""

    def __init__(self) -> None:
        self._position, self._since = -1, time.monotonic()

    def note(self, position: int) -> int:
        if position != self._position:
            self._position, self._since = position, time.monotonic()
        elif time.monotonic() - self._since > 2 * REQUEST_SECONDS:
            raise KafkaTimeoutError("Kafka has stopped sending records")
        return position
