"""Serves the audit topic as a queue that several people share, one review at a time.

A consumer group would not do: it gives a whole partition to one member, and evicts a member who goes to lunch. So
nobody joins a group, and two sets of committed offsets hold all the state:

- The group `<audit topic>-labelers` has the queue's front.
- The group `<audit topic>-labelers-<name>` has, in its metadata, the reviews that one labeler has taken but not done.

Taking a review changes both in one transaction. All labelers use the same transactional id, so each fences the others
before reading the front. A commit therefore proves that nobody else has moved the front since it was read.
"""

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import orjson
from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import AuthorizationError, KafkaError, KafkaTimeoutError

from sentally.errors import NewerFormat, NoPermission
from sentally.kafka.admin import Cluster, Topic, open_cluster
from sentally.kafka.clients import REQUEST_SECONDS, call_with_timeout, open_consumer
from sentally.kafka.positions import poll
from sentally.kafka.transactions import open_transactional_producer, to_commit_offsets
from sentally.messages.dead_letters import Refused
from sentally.messages.decode import decode
from sentally.messages.reviews import join_title, review_key
from sentally.settings import Kafka, Settings

HELD_FORMAT = 1
POLL_SECONDS = 0.2
RETRY_SECONDS = 30
MAX_BACKOFF_SECONDS = 3


@dataclass(frozen=True)
class Review:
    id: str
    text: str
    audit: bool
    partition: TopicPartition
    offset: int


class AuditQueue:
    """Gives one labeler's view of the queue.

    Every method blocks until Kafka has stored its effect, or raises KafkaError.
    """

    def __init__(self, kafka: Kafka, cluster: Cluster, consumer: KafkaConsumer, topic: Topic) -> None:
        self._kafka, self._cluster, self._consumer, self._topic = kafka, cluster, consumer, topic
        self._shared_group = shared_group(topic.name)
        self._own_group: str = consumer.config["group_id"]
        self._held: list[Review] = []
        self._producer: KafkaProducer | None = None
        self._closing = ExitStack()

    def current(self) -> Review | None:
        """Returns the review to show: one that this labeler holds already, else the next in the queue, else None."""
        deadline, backoff = time.monotonic() + RETRY_SECONDS, 0.0
        while True:
            try:
                if self._producer is None:
                    self._fence_and_read()
                if not self._held:
                    self._take()
                return self._held[0] if self._held else None
            except AuthorizationError:
                raise NoPermission.to("use", f"the groups and the transactional id {self._shared_group}*") from None
            except KafkaError:  # nearly always another labeler has fenced us
                self.close()
                if time.monotonic() > deadline:
                    raise
                time.sleep(random.uniform(0, backoff))  # or two labelers would fence each other forever
                backoff = min(backoff * 2 + 0.25, MAX_BACKOFF_SECONDS)

    def finish(self) -> None:
        """Releases the current review, which nobody is shown again."""
        self._hold(self._held[1:])

    def put_back(self, review: Review) -> None:
        """Makes a finished review the current one again."""
        self._hold([review, *self._held])

    def waiting(self) -> int:
        """Returns about how many reviews nobody has taken: transaction markers count too."""
        return self._cluster.lag(self._shared_group, self._cluster.end_offsets(self._topic))

    def close(self) -> None:
        self._producer = None
        self._closing.close()

    def _fence_and_read(self) -> None:
        self._topic = self._cluster.require(self._topic.name, "READ")
        self._consumer.assign(self._topic.partitions)
        starts = self._cluster.beginning_offsets(self._topic)
        self._producer = self._closing.enter_context(open_transactional_producer(self._kafka, self._shared_group))
        front = self._cluster.committed_offsets(self._shared_group)
        kept = [(partition, offset) for partition, offset in self._held_places() if offset >= starts[partition]]
        self._held = [review for place in kept if (review := self._fetch(*place))]
        for partition, start in starts.items():
            self._consumer.seek(partition, max(front.get(partition, 0), start))
        self._consumer.resume(*self._topic.partitions)

    def _take(self) -> None:
        while records := poll(self._consumer, POLL_SECONDS, max_records=1):
            ((record,),) = records.values()
            if review := _parse(record):
                call_with_timeout(REQUEST_SECONDS, lambda: self._commit_taking(review))
                self._held = [review]
                return

    def _commit_taking(self, review: Review) -> None:
        assert self._producer
        front = to_commit_offsets({review.partition: review.offset + 1})
        self._producer.begin_transaction()
        self._producer.send_offsets_to_transaction(front, self._shared_group)
        self._producer.send_offsets_to_transaction(self._as_offsets([review]), self._own_group)
        self._producer.commit_transaction()

    def _hold(self, reviews: list[Review]) -> None:
        self._consumer.commit(self._as_offsets(reviews), timeout_ms=REQUEST_SECONDS * 1000)
        self._held = reviews

    def _as_offsets(self, held: list[Review]) -> dict[TopicPartition, OffsetAndMetadata]:
        places = [(review.partition.partition, review.offset) for review in held]
        metadata = orjson.dumps({"format": HELD_FORMAT, "held": places}).decode()
        return {self._topic.partitions[0]: OffsetAndMetadata(0, metadata, -1)}

    def _held_places(self) -> list[tuple[TopicPartition, int]]:
        stored = self._consumer.committed(self._topic.partitions[0], metadata=True, timeout_ms=REQUEST_SECONDS * 1000)
        if not stored or not stored.metadata:
            return []
        state = orjson.loads(stored.metadata)
        if state["format"] > HELD_FORMAT:
            raise NewerFormat(f"a later release of Sentally has used the group {self._own_group}: upgrade this one")
        return [(self._topic.partitions[number], offset) for number, offset in state["held"]]

    def _fetch(self, partition: TopicPartition, offset: int) -> Review | None:
        """Returns the review at an offset, or None if compaction has removed it."""
        self._consumer.pause(*self._topic.partitions)
        self._consumer.resume(partition)
        self._consumer.seek(partition, offset)
        if not (records := poll(self._consumer, REQUEST_SECONDS, max_records=1)):
            raise KafkaTimeoutError(f"Kafka did not send a review in {REQUEST_SECONDS} s")
        (record,) = records[partition]
        return _parse(record) if record.offset == offset else None


def shared_group(audit_topic: str) -> str:
    return f"{audit_topic}-labelers"


@contextmanager
def open_queue(settings: Settings, labeler: str) -> Iterator[AuditQueue]:
    """Yields the labeler's queue. Raises BadTopic if the audit topic is missing."""
    kafka = settings.kafka
    with open_cluster(kafka) as cluster:
        topic = cluster.require(settings.topics.audit, "READ")
        with open_consumer(kafka, group_id=f"{shared_group(topic.name)}-{labeler}", fetch_max_wait_ms=50) as consumer:
            queue = AuditQueue(kafka, cluster, consumer, topic)
            try:
                yield queue
            finally:
                queue.close()


def _parse(record: ConsumerRecord) -> Review | None:
    """Returns the record's review, or None if no worker would have written it."""
    try:
        message = decode(record.value or b"")
        review_id, text = review_key(message.get("id")), join_title(None, message.get("text"))
    except Refused:
        return None
    partition = TopicPartition(record.topic, record.partition)
    return Review(review_id, text, message.get("audit") is True, partition, record.offset) if text else None
