"""Polls a consumer for records as columns."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from kafka import KafkaConsumer

from sentally.kafka.batches.hooks import enable_raw_fetches, prefetch
from sentally.kafka.batches.unpack import unpack
from sentally.kafka.positions import poll
from sentally.messages.columns import CHUNK_RECORDS, Records

MAX_FETCHES_PER_POLL = 16
BACKLOG_BYTES = 64 << 10  # with less, records fetched ahead would only wait, and those after them for a whole turn


class BatchReader:
    """Takes over the polling of a `read_committed` consumer. The caller still assigns and seeks."""

    def __init__(self, consumer: KafkaConsumer, chunk_records: int = CHUNK_RECORDS) -> None:
        enable_raw_fetches(consumer)
        self._consumer = consumer
        self._chunk_records = chunk_records
        self.is_behind = False  # as of the last poll

    def poll(self, seconds: float) -> Iterator[Records] | None:
        """Waits for records, and returns None if none came.

        The consumer's position is at once past all the chunks. They are decompressed only as they are taken.
        """
        by_partition = poll(self._consumer, seconds, MAX_FETCHES_PER_POLL)
        polled = [item for it in sorted(by_partition, key=lambda it: it.topic) for item in by_partition[it]]
        self.is_behind = sum(len(item.raw_fetch.data) for item in polled if hasattr(item, "raw_fetch")) > BACKLOG_BYTES
        if self.is_behind:
            prefetch(self._consumer)
        return self._chunks(polled) if polled else None

    def _chunks(self, polled: list[Any]) -> Iterator[Records]:
        for (_, is_raw), items in groupby(polled, _topic_and_kind):
            if is_raw:
                yield from unpack([item.raw_fetch for item in items], self._chunk_records)
            else:
                yield Records.of(list(items))


def _topic_and_kind(item: Any) -> tuple[str, bool]:
    return (item.raw_fetch.partition.topic, True) if hasattr(item, "raw_fetch") else (item.topic, False)
