"""Waits for records to be acknowledged, alone or in one transaction with the offsets that caused them."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

from kafka import ConsumerGroupMetadata, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import CommitFailedError

from sentally.kafka.clients import DELIVERY_SECONDS, REQUEST_SECONDS, open_producer
from sentally.kafka.patches import commit_with_offsets, write_abort_markers
from sentally.settings import Kafka

Offsets = Mapping[TopicPartition, int]

BULK_OPTIONS = {"batch_size": 900_000, "linger_ms": 1000}
_FRAMING_BYTES = 20
TRANSACTION_SECONDS = 10  # the longest that a dead replica's open transaction holds readers back


class SendFuture(Protocol):
    def get(self, timeout: float | None = None) -> Any: ...


def wait_for_acks(sent: Iterable[SendFuture], seconds: float = DELIVERY_SECONDS + 1) -> list[Any]:
    """Waits for every send, and returns the broker's acknowledgements. `flush()` would hide a failed send.

    Raises KafkaError. The producer may then hang permanently: build a new one.
    """
    deadline = time.monotonic() + seconds
    return [future.get(timeout=max(deadline - time.monotonic(), 0)) for future in sent]


def send_all(
    producer: KafkaProducer, topic: str, messages: Iterable[tuple[bytes, bytes]], **options: Any
) -> list[SendFuture]:
    """Sends values with their keys through a producer with `BULK_OPTIONS`, one full batch at a time.

    While a second batch is queued, the client wakes its network thread for each record, which doubles its cost.
    """
    sent: list[SendFuture] = []
    queued = 0
    for value, key in messages:
        size = len(value) + len(key) + _FRAMING_BYTES
        if (queued := queued + size) > BULK_OPTIONS["batch_size"]:
            producer.flush(DELIVERY_SECONDS)
            queued = size
        sent.append(producer.send(topic, value, key, **options))
    if sent:
        producer.flush(DELIVERY_SECONDS)
    return sent


def to_commit_offsets(offsets: Offsets, epochs: Offsets | None = None) -> dict[TopicPartition, OffsetAndMetadata]:
    """With the consumer's `leader_epochs`, whoever goes on from these offsets notices if the log was truncated."""
    return {it: OffsetAndMetadata(offset, "", (epochs or {}).get(it, -1)) for it, offset in offsets.items()}


@contextmanager
def open_transactional_producer(kafka: Kafka, transactional_id: str, **options: Any) -> Iterator[KafkaProducer]:
    """Fences every earlier producer of this id. Their open transaction has ended by the time this yields."""
    timeout_ms = TRANSACTION_SECONDS * 1000
    with open_producer(kafka, transactional_id=transactional_id, transaction_timeout_ms=timeout_ms, **options) as it:
        it.init_transactions()
        yield it


def abort_hanging_transactions(producer: KafkaProducer, topics: Iterable[str], group: str) -> None:
    """Writes abort markers to these topics.

    Call it before a producer's first transaction, with all that its id has ever written to.

    Kafka 4.3 and 4.4 end a transaction without a marker where a partition has no leader. Readers would stop at those
    records until our next commit, which would then take them along.
    """
    partitions = [TopicPartition(topic, number) for topic in topics for number in producer.partitions_for(topic)]
    write_abort_markers(producer, partitions, group, REQUEST_SECONDS)


def commit_transaction(
    producer: KafkaProducer,
    sent: Iterable[SendFuture],
    offsets: Offsets,
    member: ConsumerGroupMetadata,
    epochs: Offsets | None = None,
) -> list[Any]:
    """Commits the open transaction with these offsets, and returns the broker's acknowledgement of each send.

    `member` must be taken right after the poll that gave the records. Raises KafkaError, after which the outcome is
    unknown: build a new producer, and go back to the committed offsets.
    """
    if member.generation_id < 0:  # an evicted member says -1, which brokers would let through
        raise CommitFailedError("this replica is no longer a member of its group")
    acks = wait_for_acks(sent, TRANSACTION_SECONDS)  # the client would commit although a batch has expired
    commit_with_offsets(producer, to_commit_offsets(offsets, epochs), member, REQUEST_SECONDS)
    return acks
