"""Tracks where a consumer starts, what it has lost to retention or truncation, and how far it lags."""

import logging
from collections.abc import Collection
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import LogTruncationError, NoOffsetForPartitionError, OffsetOutOfRangeError

from sentally import metrics
from sentally.kafka.patches import seek, was_recreated

log = logging.getLogger(__name__)


def poll(consumer: KafkaConsumer, seconds: float, max_records: int | None = None) -> dict[TopicPartition, list[Any]]:
    """Polls. A new group starts at the earliest offset, and records that are gone are logged and counted.

    If a partition has lost its end, the position goes back to where the new records begin.
    """
    try:
        return consumer.poll(timeout_ms=int(seconds * 1000), max_records=max_records)
    except NoOffsetForPartitionError as error:
        _reset_to_beginning(consumer, dict.fromkeys(error.args[0]))
    except OffsetOutOfRangeError as error:
        _reset_to_beginning(consumer, error.args[0])
    except LogTruncationError as error:
        _seek_after_truncation(consumer, error)
    return {}


def _seek_after_truncation(consumer: KafkaConsumer, error: LogTruncationError) -> None:
    for partition, diverging in error.divergent_offsets.items():
        if partition not in consumer.assignment():
            continue
        name = f"{partition.topic}-{partition.partition}"
        if diverging and not was_recreated(consumer, partition.topic):
            log.error("%s has lost its records from offset %d on, and is read again from there", name, diverging.offset)
            seek(consumer, partition, diverging.offset, diverging.leader_epoch)
        else:
            log.error("%s is not the partition that was read so far, so it is read from its start", name)
            _reset_to_beginning(consumer, {partition: None})


def _reset_to_beginning(consumer: KafkaConsumer, wanted: dict[TopicPartition, int | None]) -> None:
    for partition, first in consumer.beginning_offsets(list(wanted)).items():
        offset, name = wanted[partition], f"{partition.topic}-{partition.partition}"
        if offset is not None and offset < first:
            log.error("%d records of %s were deleted before they were read", first - offset, name)
            metrics.LOST_RECORDS.labels(partition.topic).inc(first - offset)
        elif offset is not None:
            log.error("%s now ends before offset %d, so it is read again from its start", name, offset)
        consumer.seek(partition, first)


def positions(consumer: KafkaConsumer, partitions: Collection[TopicPartition]) -> dict[TopicPartition, int]:
    """Returns the next offsets to read, where known. Unlike the last record's offset, they pass transaction markers."""
    try:
        found = {partition: consumer.position(partition, timeout_ms=0) for partition in partitions}
    except NoOffsetForPartitionError:  # a new group, whose start the next poll sets
        return {}
    except LogTruncationError as error:
        _seek_after_truncation(consumer, error)
        return positions(consumer, partitions)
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
