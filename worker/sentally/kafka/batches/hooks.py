"""Hooks into kafka-python so that it hands over raw fetches, and takes batches that are already encoded.

The client keeps the connections, the group, positions, sequence numbers, retries and the compression of output.
The hooks use its private names, so pyproject.toml pins its version.
"""

import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import KafkaTimeoutError
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder

from sentally.kafka.batches.encoder import Encoded
from sentally.kafka.batches.fetch import Fetch, plan_damage, plan_fetch
from sentally.kafka.batches.headers import is_legacy
from sentally.kafka.batches.layout import FORMAT_VERSION
from sentally.kafka.batches.salvage import Damage

# Reading


def enable_raw_fetches(consumer: Any) -> None:
    """Makes `poll()` return one record for each partition's fetch, with its plan as `raw_fetch`.

    Records in the formats from before Kafka 0.11 still come one by one.
    """

    class RawFetch(Fetcher.PartitionRecords):
        def _unpack_records(self, tp: TopicPartition, records: Any, *deserializers: Any) -> Iterator[Any]:
            if isinstance(records, Damage):
                yield self._whole(plan_damage(tp, self.fetch_offset, records.next_offset))
            elif is_legacy(records._buffer):
                yield from super()._unpack_records(tp, records, *deserializers)  # type: ignore[misc]
            elif records.has_next():
                aborted = [(ended.producer_id, ended.first_offset) for ended in self.aborted_transactions]
                yield self._whole(plan_fetch(tp, self.fetch_offset, bytes(records._buffer), aborted))
            self.drain()

        def _whole(self, fetch: Fetch) -> SimpleNamespace:
            self.next_fetch_offset, self.leader_epoch = fetch.next_offset, fetch.leader_epoch
            self.bytes_read = len(fetch.data)  # gives the other partitions their turn
            self.drain()
            return SimpleNamespace(offset=self.fetch_offset, raw_fetch=fetch)

    consumer._fetcher.PartitionRecords = RawFetch


def prefetch(consumer: Any) -> None:
    """Asks for the next records now. A poll that had to wait leaves that to the next poll."""
    consumer._fetcher.send_fetches()


# Writing


class BatchFuture:
    """Tracks the outcome of one batch, which the client splits if the broker finds it too large."""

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

    # These two replace the batch's list of futures, which only a split reads.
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


def send_batches(producer: Any, topic: str, batches: Iterable[Encoded]) -> list[BatchFuture]:
    """Queues batches behind whatever was sent before. Does not block, and the queue has no limit."""
    accumulator, transactions, sent = producer._accumulator, producer._transaction_manager, []
    for encoded in batches:
        partition = TopicPartition(topic, encoded.partition)
        if transactions.is_transactional():
            transactions.maybe_add_partition_to_transaction(partition)
        batch: Any = ProducerBatch(partition, _filled_builder(encoded, producer.config["compression_attrs"]))
        batch._record_futures = BatchFuture(batch)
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
