"""A consumer that gives its records as columns."""

from collections.abc import Iterator
from itertools import groupby

from kafka import KafkaConsumer

from sentally.kafka.batches.fetch import plan_fetch
from sentally.kafka.batches.hooks import fetch_ahead, hand_over_whole_fetches
from sentally.kafka.batches.unpack import unpack
from sentally.kafka.positions import poll
from sentally.messages.columns import CHUNK_RECORDS, Records

FETCHES_AT_ONCE = 16
BACKLOG_BYTES = 64 << 10  # with less, records fetched ahead would only wait, and those after them for a whole turn


class BatchReader:
    """Takes over the polling of a `read_committed` consumer of one topic. The caller still assigns and seeks."""

    def __init__(self, consumer: KafkaConsumer, chunk_records: int = CHUNK_RECORDS) -> None:
        hand_over_whole_fetches(consumer, plan_fetch)
        self._consumer = consumer
        self._chunk_records = chunk_records
        self.is_behind = False  # as of the last poll

    def poll(self, seconds: float) -> Iterator[Records] | None:
        """Waits for records, and returns None if none came.

        The consumer's position is at once past all the chunks. They are decompressed only as they are taken.
        """
        polled = [item for items in poll(self._consumer, seconds, FETCHES_AT_ONCE).values() for item in items]
        self.is_behind = sum(len(item.whole.data) for item in polled if hasattr(item, "whole")) > BACKLOG_BYTES
        if self.is_behind:
            fetch_ahead(self._consumer)
        return self._chunks(polled) if polled else None

    def _chunks(self, polled: list[object]) -> Iterator[Records]:
        for whole, items in groupby(polled, lambda item: hasattr(item, "whole")):
            if whole:
                yield from unpack([item.whole for item in items], self._chunk_records)  # type: ignore[attr-defined]
            else:
                yield Records.of(list(items))
