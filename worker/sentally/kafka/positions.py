"""Tracks where a consumer starts, what it has lost to retention, and how far it lags."""

import logging
from collections.abc import Iterable
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import NoOffsetForPartitionError, OffsetOutOfRangeError

from sentally import metrics

log = logging.getLogger(__name__)


def poll(consumer: KafkaConsumer, seconds: float, max_records: int | None = None) -> dict[TopicPartition, list[Any]]:
    """Polls. A new group starts at the earliest offset, and records that are gone are logged and counted."""
    try:
        return consumer.poll(timeout_ms=int(seconds * 1000), max_records=max_records)
    except NoOffsetForPartitionError as error:
        _reset_to_beginning(consumer, dict.fromkeys(error.args[0]))
    except OffsetOutOfRangeError as error:
        _reset_to_beginning(consumer, error.args[0])
    return {}


def _reset_to_beginning(consumer: KafkaConsumer, wanted: dict[TopicPartition, int | None]) -> None:
    for partition, first in consumer.beginning_offsets(list(wanted)).items():
        offset, name = wanted[partition], f"{partition.topic}-{partition.partition}"
        if offset is not None and offset < first:
            log.error("%d records of %s were deleted before they were read", first - offset, name)
            metrics.LOST_RECORDS.labels(partition.topic).inc(first - offset)
        elif offset is not None:
            log.error("%s now ends before offset %d, so it is read again from its start", name, offset)
        consumer.seek(partition, first)


def positions(consumer: KafkaConsumer, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
    """Returns the next offsets to read, where known. Unlike the last record's offset, they pass transaction markers."""
    try:
        found = {partition: consumer.position(partition, timeout_ms=0) for partition in partitions}
    except NoOffsetForPartitionError:  # a new group, whose start the next poll sets
        return {}
    return {partition: offset for partition, offset in found.items() if offset is not None}


class LagReporter:
    """Publishes the lag of the partitions that one consumer owns, and of no others."""

    def __init__(self) -> None:
        self._reported: set[TopicPartition] = set()

    def update(self, consumer: KafkaConsumer, done: dict[TopicPartition, int]) -> None:
        """Sets the gauges, without a request to the broker. `done` has the next offset to handle in each partition."""
        owned = done.keys() & consumer.assignment()
        for partition in self._reported - owned:
            metrics.LAG.remove(*partition)
        for partition in owned:
            metrics.LAG.labels(*partition).set(max((consumer.highwater(partition) or 0) - done[partition], 0))
        self._reported = owned

    def clear(self) -> None:
        while self._reported:
            metrics.LAG.remove(*self._reported.pop())
