"""Changes labels by sending feedback, since the learner is the label log's only writer."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from hashlib import blake2b
from typing import Any

import orjson
from kafka import KafkaProducer, TopicPartition

from sentally.admin.erased_reviews import ErasedReviews
from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import MAX_VALUE_BYTES, open_producer
from sentally.kafka.transactions import SendFuture, wait_for_acks
from sentally.labellog.records import ERASURE
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.commands import COMMAND_HEADER, FOLLOWS_HEADER, Command
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.feedback import ERASED
from sentally.settings import Settings

MAX_UNACKNOWLEDGED_BYTES = 250_000  # the producer's own buffer has no bound, and a write quota may drain it slowly


class FeedbackSender:
    """Sends feedback without waiting for the broker. Only `flush` promises that it has arrived."""

    def __init__(self, producer: KafkaProducer, topic: str, partitions: int, erased: ErasedReviews) -> None:
        self._producer, self._topic, self._partitions = producer, topic, partitions
        self._waiting: list[SendFuture] = []
        self._waiting_bytes = 0
        self.erased = erased
        self.sent: dict[TopicPartition, range] = {}  # from our first acknowledged offset to our last
        self.needs_index = False  # whether the learner must look any of it up in the reviews

    def label(self, label: str | None, *, labeler: str, **fields: Any) -> None:
        """Sends a label, or with None retracts it. `fields` are feedback's others, and the label's `source`.

        Raises Refused if the message is too large for Kafka, or if its review is erased.
        """
        self._send_label(Command.LABEL, {**fields, "label": label, "labeler": labeler})

    def restore(self, message: dict[str, Any]) -> None:
        """Sends an exported record. All take one partition, so that ties in time keep their order. Raises Refused."""
        if message["labeler"] == ERASURE:
            self.erase(message["id"])
        else:
            self._send_label(Command.RESTORE, message, partition=0)

    def erase(self, review: str) -> None:
        self.needs_index = True
        self._send(Command.ERASE, {"id": review}, partition=0)

    def withdraw(self, withdrawal: Withdrawal, ends: Mapping[int, int], strays_before: int) -> None:
        """Sends a withdrawal for every partition, so that it follows whatever is queued in each.

        `ends` has the partitions by their number in the label log. The withdrawal for one of the source topic goes to
        our own topic, and says which offset it follows.
        """
        message = {name: getattr(withdrawal, name) for name in ("id", "labeler", "since")}
        message["partitions"] = self._partitions
        for partition in range(self._partitions):
            self._send(Command.WITHDRAW, message, partition, {"strays_before": strays_before})
        for number in (number for number in ends if number < 0):
            self._send(Command.WITHDRAW, message, 0, {"partition": number, "offset": ends[number]})

    def flush(self) -> None:
        """Blocks until the broker has everything sent so far. Raises KafkaError."""
        for ack in wait_for_acks(self._waiting):
            earlier = self.sent.get(ack.topic_partition)
            self.sent[ack.topic_partition] = range(earlier.start if earlier else ack.offset, ack.offset + 1)
        self._waiting, self._waiting_bytes = [], 0

    def _send_label(self, command: Command, message: dict[str, Any], partition: int | None = None) -> None:
        if message.get("label"):
            if self.erased.includes(str(message.get("id", "")), message.get("text")):
                raise Refused(ERASED.reason, ERASED.detail)
            self.needs_index |= not message.get("text")
        self._send(command, message, partition)

    def _send(
        self, command: Command, message: dict[str, Any], partition: int | None, follows: dict[str, int] | None = None
    ) -> None:
        value = orjson.dumps(message)
        if len(value) > MAX_VALUE_BYTES:
            raise Refused(Reason.TOO_LARGE, f"the message is larger than {MAX_VALUE_BYTES} bytes")
        # One review's messages share a partition, so they keep their order. A key also suits a compacted topic.
        subject = [command, str(message.get("id") or message.get("text") or ""), message.get("labeler")]
        headers = [(COMMAND_HEADER, command.encode())]
        if follows:
            subject.append(follows.get("partition"))
            headers.append((FOLLOWS_HEADER, orjson.dumps(follows)))
        key = blake2b(orjson.dumps(subject), digest_size=8).hexdigest().encode()
        self._waiting.append(self._producer.send(self._topic, value, key, headers, partition))
        self._waiting_bytes += len(value) + 200
        if self._waiting_bytes > MAX_UNACKNOWLEDGED_BYTES:
            self.flush()


@contextmanager
def open_sender(settings: Settings) -> Iterator[FeedbackSender]:
    """Yields a sender, and flushes it if the block succeeds. Raises BadTopic if the feedback topic is missing."""
    with open_cluster(settings.kafka) as cluster:
        topic = cluster.require(settings.topics.feedback, "WRITE")
    with ExitStack() as clients:
        producer = clients.enter_context(open_producer(settings.kafka, linger_ms=5))
        sender = FeedbackSender(producer, topic.name, len(topic.partitions), ErasedReviews(settings, clients))
        yield sender
        sender.flush()
