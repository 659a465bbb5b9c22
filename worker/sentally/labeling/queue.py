"""Serves the audit topic as a queue that several people share, one review at a time.

A consumer group would not do: it gives a whole partition to one member, and evicts a member who goes to lunch. So
nobody joins one, and the committed offsets of the group `<audit topic>-labelers` hold all the state, as `Lane`s.

Each change is one transaction. All processes use the same transactional id, so each fences the others before it reads
the state. A commit therefore proves that nobody else has changed the state since it was read.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from hashlib import blake2b
from typing import TypeVar

from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import AuthorizationError, KafkaError

from sentally.errors import NoPermission
from sentally.kafka.admin import Cluster, open_cluster
from sentally.kafka.clients import REQUEST_SECONDS, call_with_timeout, open_consumer
from sentally.kafka.transactions import open_transactional_producer
from sentally.labeling.audit_topic import AuditTopic, Review
from sentally.labeling.lanes import Lane, Ticket, short_name
from sentally.settings import Settings

T = TypeVar("T")
Lanes = dict[int, Lane]  # by partition
IsErased = Callable[[str, str], bool]  # takes a review's id and text

RETRY_SECONDS = 30
MAX_BACKOFF_SECONDS = 3
SEARCH_RECORDS = 20_000  # a long search for a language is stored in steps, as another process may interrupt it


class AuditQueue:
    """Hands out reviews to any number of labelers, from one thread.

    Every method blocks until Kafka has stored its effect, or raises KafkaError. Calling it again does no harm.
    """

    def __init__(self, settings: Settings, cluster: Cluster, consumer: KafkaConsumer) -> None:
        self._settings, self._cluster, self._consumer = settings, cluster, consumer
        self._topic = AuditTopic(settings.topics.audit, consumer)
        self._group = shared_group(self._topic.name)
        self._ends: dict[int, int] = {}
        self._producer: KafkaProducer | None = None
        self._closing = ExitStack()
        self.waiting = 0  # about how many reviews nobody had taken at the last call: transaction markers count too

    def take(self, labeler: str, language: str | None = None, is_erased: IsErased = lambda *_: False) -> Review | None:
        """Returns the review that the labeler holds, else one that has come back, else the next, else None.

        It is theirs for `audit.hold_seconds`.
        """
        name = short_name(labeler)

        def take(lanes: Lanes) -> tuple[Review | None, bool]:
            found = self._returned(lanes, name, language, is_erased) or self._next(lanes, language, is_erased)
            self._hold(lanes, name, found and found[1])
            return found and found[0], all(lane.front_of(language) >= self._ends[at] for at, lane in lanes.items())

        while True:
            review, at_end = self._change(take)
            if review or at_end:
                return review

    def finish(self, labeler: str, review: Review, *, labelled: bool) -> None:
        """Notes a label or a skip. The labeler is not shown that review again, but another may be."""
        name = short_name(labeler)
        self._change(lambda lanes: lanes[review.partition].finish(review.offset, name, labelled=labelled))

    def put_back(self, labeler: str, review: Review, *, labelled: bool) -> None:
        """Undoes `finish`, so that the labeler holds the review again."""
        name = short_name(labeler)

        def put_back(lanes: Lanes) -> None:
            ticket = lanes[review.partition].reopen(review.offset, review.language, name, labelled=labelled)
            self._hold(lanes, name, ticket)

        self._change(put_back)

    def review_at(self, partition: int, offset: int) -> Review | None:
        """Returns the review at a place, or None if the topic has none there."""
        if offset >= self._ends.get(partition, 0):
            self._read()
        return self._topic.at(partition, offset) if offset < self._ends.get(partition, 0) else None

    def close(self) -> None:
        self._producer = None
        self._closing.close()

    def _returned(
        self, lanes: Lanes, name: str, language: str | None, is_erased: IsErased
    ) -> tuple[Review, Ticket] | None:
        now = int(time.time())
        tickets = [(at, it) for at, lane in lanes.items() for it in lane.tickets if it.is_open_to(name, now)]
        for partition, ticket in sorted(tickets, key=lambda it: (it[1].holder != name, it[1].offset)):
            if language in (None, ticket.language):
                if (review := self._topic.at(partition, ticket.offset)) and not is_erased(review.id, review.text):
                    return review, ticket
                lanes[partition].tickets.remove(ticket)
        return None

    def _next(self, lanes: Lanes, language: str | None, is_erased: IsErased) -> tuple[Review, Ticket] | None:
        for partition, lane in sorted(lanes.items(), key=lambda it: it[1].front - self._ends[it[0]]):
            start = lane.front_of(language)
            end = min(self._ends[partition], start + SEARCH_RECORDS)
            for review in self._topic.between(partition, start, end):
                is_new = review.offset >= lane.front_of(review.language)
                if is_new and language in (None, review.language) and not is_erased(review.id, review.text):
                    lane.advance(language, review.offset + 1)
                    lane.tickets.append(Ticket(review.offset, review.language, self._labels_needed(review)))
                    return review, lane.tickets[-1]
            lane.advance(language, end)
        return None

    def _labels_needed(self, review: Review) -> int:
        draw = int.from_bytes(blake2b(review.id.encode(), digest_size=4).digest()) / 2**32
        return 2 if draw < self._settings.audit.overlap_share else 1

    def _hold(self, lanes: Lanes, name: str, ticket: Ticket | None) -> None:
        """Makes this the one ticket that the labeler holds."""
        for held in (it for lane in lanes.values() for it in lane.tickets if it.holder == name):
            held.release()
        if ticket:
            ticket.holder, ticket.until = name, int(time.time()) + self._settings.audit.hold_seconds

    def _change(self, change: Callable[[Lanes], T]) -> T:
        """Applies a change to the stored state, as often as it takes to commit it, and returns its last result."""
        deadline, backoff = time.monotonic() + RETRY_SECONDS, 0.0
        while True:
            try:
                result = change(lanes := deepcopy(before := self._read()))
                self.waiting = sum(self._ends[at] - lane.front for at, lane in lanes.items())
                if not (changed := {at: lane for at, lane in lanes.items() if lane != before[at]}):
                    return result
                if self._producer:
                    self._commit(self._producer, changed)
                    return result
                fencing = open_transactional_producer(self._settings.kafka, self._group)
                self._producer = self._closing.enter_context(fencing)
            except AuthorizationError:
                raise NoPermission.to("use", f"the group and the transactional id {self._group}") from None
            except KafkaError:  # nearly always another process has fenced us
                self.close()
                if time.monotonic() > deadline:
                    raise
                time.sleep(random.uniform(0, backoff))  # or two processes would fence each other forever
                backoff = min(backoff * 2 + 0.25, MAX_BACKOFF_SECONDS)

    def _read(self) -> Lanes:
        topic, lanes = self._cluster.require(self._topic.name, "READ"), {}
        for partition, start in self._cluster.beginning_offsets(topic).items():
            stored = self._consumer.committed(partition, metadata=True, timeout_ms=REQUEST_SECONDS * 1000)
            lanes[partition.partition] = Lane.decode(stored.offset or 0, stored.metadata) if stored else Lane()
            lanes[partition.partition].advance(None, start)
        self._ends = {partition.partition: end for partition, end in self._cluster.end_offsets(topic).items()}
        # A lane that is past its partition's end is from before that was cut or recreated.
        return {at: lane if lane.front <= self._ends[at] else Lane(self._ends[at]) for at, lane in lanes.items()}

    def _commit(self, producer: KafkaProducer, lanes: Lanes) -> None:
        offsets = {
            TopicPartition(self._topic.name, at): OffsetAndMetadata(lane.front, lane.metadata(int(time.time())), -1)
            for at, lane in lanes.items()
        }

        def commit() -> None:
            producer.begin_transaction()
            producer.send_offsets_to_transaction(offsets, self._group)
            producer.commit_transaction()

        call_with_timeout(REQUEST_SECONDS, commit)


def shared_group(audit_topic: str) -> str:
    return f"{audit_topic}-labelers"


@contextmanager
def open_queue(settings: Settings) -> Iterator[AuditQueue]:
    """Yields the queue. Raises BadTopic if the audit topic is missing."""
    # Fetches are small and short, since a seek has to wait out the one under way.
    options = {"fetch_max_wait_ms": 1, "max_partition_fetch_bytes": 64 << 10, "retry_backoff_ms": 5}
    with open_cluster(settings.kafka) as cluster:
        group = shared_group(cluster.require(settings.topics.audit, "READ").name)
        with (
            open_consumer(settings.kafka, group_id=group, **options) as consumer,
            closing(AuditQueue(settings, cluster, consumer)) as queue,
        ):
            yield queue
