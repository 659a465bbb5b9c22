"""Changes labels by sending feedback, since the learner is the label log's only writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

import orjson
from kafka import KafkaProducer, TopicPartition

from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import MAX_VALUE_BYTES, open_producer
from sentally.kafka.transactions import SendFuture, wait_for_acks
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.feedback import COMMAND_HEADER, Command
from sentally.settings import Settings

MAX_UNACKNOWLEDGED_BYTES = 4 << 20  # the producer's own buffer has no bound


class FeedbackSender:
    """Sends feedback without waiting for the broker. Only `flush` promises that it has arrived."""

    def __init__(self, producer: KafkaProducer, topic: str, partitions: int) -> None:
        self._producer, self._topic, self._partitions = producer, topic, partitions
        self._waiting: list[SendFuture] = []
        self._waiting_bytes = 0
        self.sent: dict[TopicPartition, range] = {}  # from our first acknowledged offset to our last

    def label(self, label: str | None, *, labeler: str, **fields: Any) -> None:
        """Sends a label, or with None retracts it. `fields` are feedback's others: id, text, audit, labeled_at.

        Raises Refused if the message is too large for Kafka.
        """
        self._send(Command.LABEL, {**fields, "label": label, "labeler": labeler})

    def restore(self, message: dict[str, Any]) -> None:
        """Sends an exported record. All take one partition, so that ties in time keep their order."""
        self._send(Command.RESTORE, message, partition=0)

    def withdraw(self, *, id: str | None = None, labeler: str | None = None, since: int | None = None) -> None:
        """Sends a withdrawal to every partition, so that it follows whatever is queued in each."""
        message = {"id": id, "labeler": labeler, "since": since, "partitions": self._partitions}
        for partition in range(self._partitions):
            self._send(Command.WITHDRAW, message, partition)

    def flush(self) -> None:
        """Blocks until the broker has everything sent so far. Raises KafkaError."""
        for ack in wait_for_acks(self._waiting):
            earlier = self.sent.get(ack.topic_partition)
            self.sent[ack.topic_partition] = range(earlier.start if earlier else ack.offset, ack.offset + 1)
        self._waiting, self._waiting_bytes = [], 0

    def _send(self, command: Command, message: dict[str, Any], partition: int | None = None) -> None:
        value = orjson.dumps(message)
        if len(value) > MAX_VALUE_BYTES:
            raise Refused(Reason.TOO_LARGE, f"the message is larger than {MAX_VALUE_BYTES} bytes")
        # One review's messages share a partition, so they keep their order. A key also suits a compacted topic.
        review = message.get("id") or message.get("text") or ""
        key = blake2b(orjson.dumps([command, str(review), message.get("labeler")]), digest_size=8).hexdigest().encode()
        headers = [(COMMAND_HEADER, command.encode())]
        self._waiting.append(self._producer.send(self._topic, value, key, headers, partition))
        self._waiting_bytes += len(value) + 1000  # and about the size of its future
        if self._waiting_bytes > MAX_UNACKNOWLEDGED_BYTES:
            self.flush()


@contextmanager
def open_sender(settings: Settings) -> Iterator[FeedbackSender]:
    """Yields a sender, and flushes it if the block succeeds. Raises BadTopic if the feedback topic is missing."""
    with open_cluster(settings.kafka) as cluster:
        topic = cluster.require(settings.topics.feedback, "WRITE")
    with open_producer(settings.kafka, linger_ms=5) as producer:
        sender = FeedbackSender(producer, topic.name, len(topic.partitions))
        yield sender
        sender.flush()
