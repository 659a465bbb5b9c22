"""Makes kafka-python's consumers read past damaged and oversized batches. Like `patches.py`, it uses private names."""

import logging
import time
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from types import SimpleNamespace
from typing import Any

from kafka import OffsetSpec, TopicPartition
from kafka.consumer.fetcher import CompletedFetch, ConsumerRecord, Fetcher
from kafka.errors import CorruptRecordError, KafkaError, KafkaTimeoutError, for_code
from kafka.protocol.consumer import FetchRequest, ListOffsetsRequest
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch

from sentally.kafka.batches.compression import decompressed_size
from sentally.kafka.batches.headers import intact_batches, is_legacy
from sentally.kafka.batches.layout import FORMAT_VERSION, HEADER_BYTES
from sentally.kafka.batches.salvage import Damage, Served, salvage
from sentally.messages.records import (
    CORRUPT,
    FAULT_HEADER,
    FAULT_NAMES,
    MAX_BATCH_BYTES,
    MAX_BATCH_RECORDS,
    MAX_RECORD_BYTES,
    OVERSIZED,
)

log = logging.getLogger(__name__)

STUCK_SECONDS = 1
QUIET_SECONDS = 60
_STAND_IN_VALUES = {CORRUPT: b"", OVERSIZED: bytes(MAX_RECORD_BYTES + 1)}  # which no reader takes for a message


class DamageGuard:
    """Checks the first batch of each fetch before a consumer reads it, and salvages a partition that is stuck.

    The readers stop before a later batch that is not intact, so that it comes first in the next fetch. In place of
    a fetch's records they may be given a `Damage`.
    """

    def __init__(self, consumer: Any) -> None:
        self._fetcher = fetcher = consumer._fetcher
        self._parse, fetcher._parse_fetched_data = fetcher._parse_fetched_data, self._parse_checked
        self._handle, fetcher._handle_fetch_response = fetcher._handle_fetch_response, self._handle_response
        self._ends: dict[TopicPartition, int] = {}
        self._asked: dict[TopicPartition, tuple[int, float]] = {}  # the offset last asked for, and when it is overdue

    def _handle_response(self, node: int, offsets: dict[TopicPartition, int], sent_at: float, response: Any) -> None:
        """Queues a check of each partition that has records and yields none. Responses leave such partitions out."""
        self._handle(node, offsets, sent_at, response)
        now = time.monotonic()
        for partition, offset in offsets.items():
            if offset < self._ends.get(partition, 0):
                asked, due = self._asked.get(partition, (None, now))
                if now >= due or asked != offset:
                    self._asked[partition] = offset, now + STUCK_SECONDS
                if now >= due and asked == offset:
                    self._fetcher._completed_fetches.append(CompletedFetch(partition, offset, 0, None, None))

    def _parse_checked(self, completed: Any) -> Any:
        partition, answer, subscriptions = completed.topic_partition, completed.partition_data, self._subscriptions
        state = subscriptions.assignment[partition] if subscriptions.is_fetchable(partition) else None
        if not state or state.position.offset != completed.fetched_offset:
            return None
        epoch = state.position.leader_epoch
        if answer and not answer.error_code:
            self._ends[partition] = _readable_end(self._fetcher, answer)
        if answer and self._is_intact(completed):
            parsed = self._parse(completed)
        else:
            parsed = self._salvage(partition, completed.fetched_offset)
        if parsed:
            parsed.leader_epoch = epoch  # an empty fetch would erase it, and a truncation then go unnoticed
        return parsed

    @property
    def _subscriptions(self) -> Any:
        return self._fetcher._subscriptions

    def _is_intact(self, completed: Any) -> bool:
        answer = completed.partition_data
        if answer.error_code or not answer.records:
            return bool(answer.error_code != CorruptRecordError.errno)
        if first := next(intact_batches(answer.records), None):
            end = self._ends[completed.topic_partition]
            return bool(0 <= first.base_offset <= completed.fetched_offset < first.next_offset <= end)
        return is_legacy(answer.records)

    def _salvage(self, partition: TopicPartition, position: int) -> Any:
        """Asks the leader afresh, which also undoes damage by the network. Without an answer, a later fetch does."""
        leader, name = _Leader(self._fetcher, partition), f"{partition.topic}-{partition.partition}"
        try:
            offsets = range(leader.offset(OffsetSpec.EARLIEST), leader.offset(OffsetSpec.LATEST))
            if position not in offsets:
                return None
            found = salvage(leader, position, offsets)
        except KafkaError:
            return None
        self._ends[partition] = offsets.stop
        state = self._subscriptions.assignment.get(partition)
        if state:
            state.highwater = max(state.highwater or 0, offsets.stop)
        if not found:
            log.error("the broker has records of %s from offset %d on, and does not send them", name, position)
            self._asked[partition] = position, time.monotonic() + QUIET_SECONDS
            return None
        if isinstance(found, Damage):
            log.error("offsets %d to %d of %s are damaged on the broker", position, found.next_offset - 1, name)
        return self._fetcher.PartitionRecords(
            position,
            partition,
            found if isinstance(found, Damage) else MemoryRecords(found.data),
            isolation_level=self._fetcher._isolation_level,
            aborted_transactions=None if isinstance(found, Damage) else found.aborted,
            on_drain=self._fetcher._on_partition_records_drain,
        )


def _readable_end(fetcher: Any, answer: Any) -> int:
    return int(answer.last_stable_offset if fetcher._isolation_level else answer.high_watermark)


class _Leader:
    """Asks a partition's leader single questions, outside the consumer's fetch session. Each raises KafkaError."""

    def __init__(self, fetcher: Any, partition: TopicPartition) -> None:
        self._fetcher, self._partition = fetcher, partition

    def fetch(self, offset: int, max_bytes: int) -> Served:
        topic = FetchRequest.FetchTopic
        wanted = topic.FetchPartition(
            partition=self._partition.partition, fetch_offset=offset, partition_max_bytes=max_bytes
        )
        topics = [topic(topic=self._partition.topic, partitions=[wanted])]
        limits = {"max_wait_ms": 0, "min_bytes": 0, "max_bytes": max_bytes}
        response = self._ask(FetchRequest, topics=topics, min_version=4, max_version=12, **limits)
        while not response.responses and response.throttle_time_ms:  # a quota has withheld the answer
            response = self._ask(FetchRequest, topics=topics, min_version=4, max_version=12, **limits)
        if not response.responses:
            raise for_code(response.error_code)()
        (answer,) = response.responses[0].partitions
        if answer.error_code == CorruptRecordError.errno:
            return Served(is_refused=True)
        if answer.error_code:
            raise for_code(answer.error_code)()
        end = _readable_end(self._fetcher, answer)
        if end <= offset:
            raise KafkaTimeoutError("a new leader has yet to catch up")
        return Served(bytes(answer.records or b""), answer.aborted_transactions or (), end)

    def is_on_local_disk(self, offset: int) -> bool:
        """Returns False also if the broker is too old to say."""
        try:
            return self.offset(OffsetSpec.EARLIEST_LOCAL) <= offset
        except KafkaError:
            return False

    def offset(self, spec: OffsetSpec) -> int:
        topic = ListOffsetsRequest.ListOffsetsTopic
        wanted = topic.ListOffsetsPartition(partition_index=self._partition.partition, timestamp=spec)
        topics = [topic(name=self._partition.topic, partitions=[wanted])]
        version = max(ListOffsetsRequest.min_version_for_timestamp(spec), 2)
        (answer,) = self._ask(ListOffsetsRequest, topics=topics, min_version=version).topics[0].partitions
        if answer.error_code:
            raise for_code(answer.error_code)()
        return int(answer.offset)

    def _ask(self, kind: Any, **fields: Any) -> Any:
        manager = self._fetcher._manager
        request = kind(replica_id=-1, isolation_level=self._fetcher._isolation_level, **fields)
        leader = manager.cluster.leader_for_partition(self._partition)

        async def ask() -> Any:
            while throttled_ms := self._fetcher._client.throttle_delay(leader):
                await manager._net.sleep(throttled_ms / 1000 + 0.01)
            return await manager.send(request, node_id=leader)

        return manager.run(ask)


def use_stand_ins(consumer: Any) -> None:
    """Makes a consumer of the client's own records give one stand-in record for a batch that it cannot read.

    The stand-in has the batch's last offset, and `FAULT_HEADER`. What is decompressed is bounded, in each batch and in
    each partition's fetch.
    """

    class CheckedFetch(Fetcher.PartitionRecords):
        def _unpack_records(self, tp: TopicPartition, records: Any, *deserializers: Any) -> Iterator[Any]:
            if isinstance(records, Damage):
                self.next_fetch_offset, self.leader_epoch = records.next_offset, -1
                self.drain()
                yield _stand_in_for_damage(tp, records)
            else:
                batches = SimpleNamespace(next_batch=partial(next, _batches(records), None))
                yield from super()._unpack_records(tp, batches, *deserializers)  # type: ignore[misc]

        def _contains_abort_marker(self, batch: Any) -> bool:
            """Takes any marker for the end of its transaction. The client reads it, but the cleaner empties some."""
            return bool(batch.is_control_batch)

    consumer._fetcher.PartitionRecords = CheckedFetch


def _batches(records: Any) -> Iterator[Any]:
    data, total = records._buffer, 0
    if is_legacy(data):
        yield from takewhile(lambda batch: batch.magic < FORMAT_VERSION, records)
    for header in intact_batches(data):
        batch = _CheckedBatch(memoryview(data)[header.start : header.end])
        yield batch
        if (total := total + batch.plain_bytes) > MAX_BATCH_BYTES:
            return  # the rest is fetched again


class _CheckedBatch(DefaultRecordBatch):
    plain_bytes = 0  # known once it has been read, if it is compressed

    def validate_crc(self) -> bool:
        return True  # `intact_batches` has already checked it

    def __iter__(self) -> Any:
        batch: Any = self
        fault = OVERSIZED if self.records_count > MAX_BATCH_RECORDS else None
        if self.compression_type and not fault:
            self.plain_bytes, fault = decompressed_size(self.compression_type, memoryview(batch._buffer)[HEADER_BYTES:])
        if not fault:
            try:
                batch._maybe_uncompress()
                yield from iter(self.__next__, None)
                return
            except Exception:  # the client's parser and each codec have errors of their own
                fault = CORRUPT
        value, headers = _stand_in(fault)
        yield DefaultRecord(0, self.last_offset, self.max_timestamp, self.timestamp_type, None, value, headers)


def _stand_in_for_damage(partition: TopicPartition, damage: Damage) -> ConsumerRecord:
    value, headers = _stand_in(CORRUPT)
    return ConsumerRecord(*partition, -1, damage.next_offset - 1, -1, 0, None, value, headers, None, -1, 0, -1)


def _stand_in(fault: int) -> tuple[bytes, list[tuple[str, bytes]]]:
    return _STAND_IN_VALUES[fault], [(FAULT_HEADER, FAULT_NAMES[fault])]
