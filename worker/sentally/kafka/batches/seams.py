"""Every private name of kafka-python that we use. pyproject.toml pins the versions that these were tested with.

The client keeps the connections, the group, positions, sequence numbers, retries and the compression of output.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from kafka import ConsumerGroupMetadata, ConsumerRebalanceListener, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError, KafkaTimeoutError
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from sentally.kafka.batches.compression import measure
from sentally.kafka.batches.layout import FORMAT_VERSION
from sentally.messages.records import MAX_BATCH_BYTES, MAX_RECORD_BYTES, OVERSIZED

if TYPE_CHECKING:  # commands use this module too, and should not wait for numba
    from sentally.kafka.batches.encoder import Encoded
    from sentally.kafka.batches.fetch import Fetch

_TOO_LARGE = bytes(MAX_RECORD_BYTES + 1)


# Groups


def subscribe(consumer: Any, topic: str) -> None:
    """Subscribes so that a rebalance always ends, and is always followed by a start from the committed offsets."""

    class Listener(ConsumerRebalanceListener):
        def on_partitions_revoked(self, revoked: object) -> None:
            # A join that new metadata caused would be left half done, for ever, if a poll timed out during it.
            consumer._coordinator.request_rejoin()
            # The client would keep the positions of partitions that come back, though another member has had them.
            consumer._subscription.assign_from_subscribed([])
            consumer._coordinator._offset_fetch_futures.clear()

        def on_partitions_assigned(self, assigned: object) -> None:
            pass

    consumer.subscribe([topic], listener=Listener())


@contextmanager
def rebalances_put_off(consumer: Any) -> Iterator[None]:
    """Polls in this block keep their partitions, so they need no commit before them. The group waits meanwhile."""
    consumer._coordinator.poll = lambda timeout_ms: True  # which also saves a trip to the network thread
    try:
        yield
    finally:
        del consumer._coordinator.poll


def commit_with_offsets(producer: Any, offsets: Any, member: Any, seconds: float) -> None:
    """Sends the offsets and commits, as the producer's own two calls do, but each with a timeout."""
    _end_transaction(producer, offsets, member, producer._transaction_manager.begin_commit, seconds)


def abort_on(producer: Any, partitions: Iterable[TopicPartition], group: str, seconds: float) -> None:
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


# Reading


def hand_over_whole_fetches(consumer: Any, plan_fetch: Callable[..., Fetch]) -> None:
    """Makes `poll()` return one record for each partition's fetch, with its plan as `whole`.

    Records in the formats from before Kafka 0.11 still come one by one.
    """
    doubted: dict[TopicPartition, int] = {}

    class WholeFetch(Fetcher.PartitionRecords):
        def _unpack_records(self, tp: TopicPartition, records: Any, *deserializers: Any) -> Iterator[Any]:
            aborted = [(ended.producer_id, ended.first_offset) for ended in self.aborted_transactions]
            fetch = plan_fetch(tp, self.fetch_offset, bytes(records._buffer), aborted) if records.has_next() else None
            if fetch and fetch.damaged and _is_legacy(records._buffer):
                yield from super()._unpack_records(tp, records, *deserializers)  # type: ignore[misc]
            elif fetch and fetch.damaged and doubted.get(tp) != self.fetch_offset:
                doubted[tp] = self.fetch_offset  # the network may be to blame, so it is fetched once more
            elif fetch:
                self.next_fetch_offset, self.leader_epoch = fetch.next_offset, fetch.leader_epoch
                self.bytes_read = records.size_in_bytes()  # gives the other partitions their turn
                self.drain()
                yield SimpleNamespace(offset=self.fetch_offset, whole=fetch)
            self.drain()

    consumer._fetcher.PartitionRecords = WholeFetch


def _is_legacy(data: bytes) -> bool:
    with suppress(CorruptRecordError):
        first: Any = MemoryRecords(data).next_batch()
        return bool(0 <= first.magic < FORMAT_VERSION and first.validate_crc())
    return False


def fetch_ahead(consumer: Any) -> None:
    """Asks for the next records now. A poll that had to wait leaves that to the next poll."""
    consumer._fetcher.send_fetches()


def drain_before_fetching(consumer: Any) -> None:
    """Without this, a poll overlooks a response that lands just as it sends the next fetch, and sleeps for 100 ms."""
    fetcher, send_fetches = consumer._fetcher, consumer._fetcher._send_fetches_async

    async def unless_one_waits() -> Any:  # it runs on the network thread, so no response can come in between
        return [] if fetcher._completed_fetches else await send_fetches()

    fetcher._send_fetches_async = unless_one_waits


def cap_batches(consumer: Any) -> None:
    """Bounds what a consumer of the client's own records decompresses, in each batch and in each partition's fetch.

    A batch past the cap gives one record, at its last offset, with a value that is too large for any of our readers.
    One that does not decompress gives an empty value.
    """

    class CappedFetch(Fetcher.PartitionRecords):
        def _unpack_records(self, tp: TopicPartition, records: Any, *deserializers: Any) -> Any:
            capped = SimpleNamespace(next_batch=partial(next, _capped(records), None))
            return super()._unpack_records(tp, capped, *deserializers)  # type: ignore[misc]

    consumer._fetcher.PartitionRecords = CappedFetch


def _capped(batches: Iterable[Any]) -> Iterator[Any]:
    total = 0
    for batch in batches:
        size, fault = 0, None
        if batch.magic == FORMAT_VERSION and batch.compression_type:
            size, fault = measure(batch.compression_type, memoryview(batch._buffer)[batch._pos :])
        yield _StandIn(batch._buffer, _TOO_LARGE if fault == OVERSIZED else b"") if fault else batch
        if (total := total + size) > MAX_BATCH_BYTES:
            return  # the rest is fetched again


class _StandIn(DefaultRecordBatch):
    def __init__(self, buffer: bytes, value: bytes) -> None:
        super().__init__(buffer)
        self._value = value

    def __iter__(self) -> Any:
        yield DefaultRecord(0, self.last_offset, self.max_timestamp, self.timestamp_type, None, self._value, [])


# Writing


class SentBatch:
    """The outcome of one batch, which the client splits if the broker finds it too large."""

    def __init__(self, batch: Any) -> None:
        self._result, self._records = batch.produce_future, batch.record_count
        self._answered_at: float | None = None
        self._result.add_both(self._note_time)

    def get(self, timeout: float | None = None) -> float:
        """Waits for the broker to acknowledge every record, and returns when it did. Raises KafkaError."""
        deadline = None if timeout is None else time.monotonic() + timeout
        if not self._result.wait(timeout):
            raise KafkaTimeoutError(f"the broker has not acknowledged a batch for {self._result.topic_partition}")
        for future in [self._future(0)] if self._result.is_done else self._futures:
            future.get(None if deadline is None else max(deadline - time.monotonic(), 0))
        return self._answered_at or time.time()

    # These two stand in for the batch's list of futures, which only a split reads.
    def __len__(self) -> int:
        return len(self._futures)

    def __getitem__(self, index: int) -> Any:
        return self._futures[index]

    @cached_property
    def _futures(self) -> list[Any]:
        return [self._future(index) for index in range(self._records)]

    def _future(self, index: int) -> Any:
        return FutureRecordMetadata(self._result, index, None, None, -1, -1, -1)

    def _note_time(self, _: object) -> None:
        self._answered_at = time.time()


def send_batches(producer: Any, topic: str, batches: Iterable[Encoded]) -> list[SentBatch]:
    """Queues batches behind whatever was sent before. Does not block, and the queue has no limit."""
    accumulator, transactions, sent = producer._accumulator, producer._transaction_manager, []
    for encoded in batches:
        partition = TopicPartition(topic, encoded.partition)
        if transactions.is_transactional():
            transactions.maybe_add_partition_to_transaction(partition)
        batch: Any = ProducerBatch(partition, _filled_builder(encoded, producer.config["compression_attrs"]))
        batch._record_futures = SentBatch(batch)
        sent.append(batch._record_futures)
        with accumulator._tp_lock(partition):
            accumulator._incomplete.add(batch)
            accumulator._batches[partition].append(batch)
    producer._sender.wakeup()
    return sent


def _filled_builder(encoded: Encoded, codec: Any) -> Any:
    records: Any = MemoryRecordsBuilder(FORMAT_VERSION, codec, batch_size=0)  # full, so that nothing is appended
    builder = records._builder
    builder._buffer += encoded.body
    builder._first_timestamp = builder._max_timestamp = int(time.time() * 1000)
    builder._last_offset = encoded.records - 1
    builder._num_records = records._next_offset = encoded.records
    return records
