"""Fixes the faults of kafka-python that would hang a client, lose records or exhaust memory.

These use private names of the client, so pyproject.toml pins its version. `batches/hooks.py` has the only others.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

from kafka import ConsumerGroupMetadata, ConsumerRebalanceListener, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaTimeoutError
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from sentally.kafka.batches.compression import decompressed_size
from sentally.kafka.batches.layout import FORMAT_VERSION
from sentally.messages.records import MAX_BATCH_BYTES, MAX_RECORD_BYTES, OVERSIZED

_TOO_LARGE = bytes(MAX_RECORD_BYTES + 1)


def subscribe(consumer: Any, topic: str) -> None:
    """Subscribes so that a rebalance always ends, and is always followed by a start from the committed offsets."""

    class Listener(ConsumerRebalanceListener):
        def on_partitions_revoked(self, revoked: object) -> None:
            # A join that new metadata caused would be left half done, forever, if a poll timed out during it.
            consumer._coordinator.request_rejoin()
            # The client would keep the positions of partitions that come back, though another member has had them.
            consumer._subscription.assign_from_subscribed([])
            consumer._coordinator._offset_fetch_futures.clear()

        def on_partitions_assigned(self, assigned: object) -> None:
            pass

    consumer.subscribe([topic], listener=Listener())


@contextmanager
def defer_rebalances(consumer: Any) -> Iterator[None]:
    """Polls in this block keep their partitions, so they need no commit before them. The group waits meanwhile."""
    consumer._coordinator.poll = lambda timeout_ms: True  # which also saves a trip to the network thread
    try:
        yield
    finally:
        del consumer._coordinator.poll


def commit_with_offsets(producer: Any, offsets: Any, member: Any, seconds: float) -> None:
    """Sends the offsets and commits, as the producer's own two calls do, but each with a timeout."""
    _end_transaction(producer, offsets, member, producer._transaction_manager.begin_commit, seconds)


def write_abort_markers(producer: Any, partitions: Iterable[TopicPartition], group: str, seconds: float) -> None:
    """Writes an abort marker to these partitions and to the group's offsets, through a transaction with no record."""
    producer.begin_transaction()
    for partition in partitions:
        producer._transaction_manager.maybe_add_partition_to_transaction(partition)
    _end_transaction(producer, {}, ConsumerGroupMetadata(group), producer._transaction_manager.begin_abort, seconds)


def _end_transaction(producer: Any, offsets: Any, member: Any, end: Callable[[], Any], seconds: float) -> None:
    for ask in (partial(producer._transaction_manager.send_offsets_to_transaction, offsets, member), end):
        answer = ask()
        producer._sender.wakeup()
        if not answer.wait(timeout_ms=seconds * 1000):
            raise KafkaTimeoutError(f"Kafka did not end a transaction in {seconds:g} s")


def drain_before_fetching(consumer: Any) -> None:
    """Holds the next fetch back while a response is waiting.

    Without this, a poll overlooks a response that lands just as it sends the next fetch, and sleeps for 100 ms.
    """
    fetcher, send_fetches = consumer._fetcher, consumer._fetcher._send_fetches_async

    async def unless_one_waits() -> Any:  # it runs on the network thread, so no response can come in between
        return [] if fetcher._completed_fetches else await send_fetches()

    fetcher._send_fetches_async = unless_one_waits


def ignore_heartbeat_deadline(consumer: Any) -> None:
    """Lets a poll wait for its whole timeout. Heartbeats do not need it, as the network thread sends them.

    The client ends each wait when a heartbeat is due. While the broker does not answer, one is always due, so `poll()`
    spins. Each turn leaves a callback on the pending fetch, which adds up to some 20 MB a second.
    """
    consumer._coordinator.time_to_next_poll = lambda: math.inf


def limit_decompression(consumer: Any) -> None:
    """Bounds what a consumer of the client's own records decompresses, in each batch and in each partition's fetch.

    A batch past the cap gives one record, at its last offset, with a value that is too large for any of our readers.
    One that does not decompress gives an empty value.
    """

    class LimitedFetch(Fetcher.PartitionRecords):
        def _unpack_records(self, tp: TopicPartition, records: Any, *deserializers: Any) -> Any:
            limited = SimpleNamespace(next_batch=partial(next, _limited(records), None))
            return super()._unpack_records(tp, limited, *deserializers)  # type: ignore[misc]

    consumer._fetcher.PartitionRecords = LimitedFetch


def _limited(batches: Iterable[Any]) -> Iterator[Any]:
    total = 0
    for batch in batches:
        size, fault = 0, None
        if batch.magic == FORMAT_VERSION and batch.compression_type:
            size, fault = decompressed_size(batch.compression_type, memoryview(batch._buffer)[batch._pos :])
        yield _PlaceholderBatch(batch._buffer, _TOO_LARGE if fault == OVERSIZED else b"") if fault else batch
        if (total := total + size) > MAX_BATCH_BYTES:
            return  # the rest is fetched again


class _PlaceholderBatch(DefaultRecordBatch):
    def __init__(self, buffer: bytes, value: bytes) -> None:
        super().__init__(buffer)
        self._value = value

    def __iter__(self) -> Any:
        yield DefaultRecord(0, self.last_offset, self.max_timestamp, self.timestamp_type, None, self._value, [])
