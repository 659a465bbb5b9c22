"""Finds the text of a review that was named by id alone."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack

from kafka import KafkaConsumer

from sentally import metrics
from sentally.kafka.admin import Cluster
from sentally.kafka.reading import PartitionOffset, open_lookup_consumer, read_at
from sentally.kafka.transactions import Offsets
from sentally.labellog.budget import split_by_bytes
from sentally.messages.columns import Records
from sentally.messages.review_reader import ReviewReader
from sentally.messages.reviews import topic_of
from sentally.service.learner.index import Location
from sentally.service.learner.indexer import Indexer, open_indexer
from sentally.settings import Settings

BEHIND_RECORDS = 5000
POLL_SECONDS = 0.05
RECHECK_SECONDS = 5  # while something waits, the topic's end is asked for again, as it may have been cut or recreated


class TextLookup:
    """Looks up texts. It reads nothing until the first ticket is taken, so it costs nothing if none is.

    A review is missing only if the index lacks it once it has all that the topic had when the review was asked for.
    A ticket stands for that moment. So each wait has an end, however fast further reviews arrive.
    """

    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        self._settings, self._cluster = settings, cluster
        self._reviews = ReviewReader(settings)
        self._clients = ExitStack()
        self._indexers: dict[str, Indexer] = {}  # by topic
        self._consumer: KafkaConsumer | None = None
        self._pending: deque[tuple[int, dict[str, Offsets]]] = deque()  # tickets, with each topic's end at the time
        self._last_ticket, self._last_ticket_at = 0, 0.0
        self._is_behind = False
        self.reached = 0  # the newest ticket whose reviews are all in the index

    def take_ticket(self) -> int:
        topics = list(map(self._cluster.require, self._settings.topics.review_topics))
        if topics != [it.topic for it in self._indexers.values()]:  # one was recreated, or has gained partitions
            self.close()
            enter = self._clients.enter_context
            self._indexers = {it.name: enter(open_indexer(self._settings, self._cluster, it)) for it in topics}
            self._consumer = enter(open_lookup_consumer(self._settings.kafka))
        self._last_ticket, self._last_ticket_at = self._last_ticket + 1, time.monotonic()
        self._pending.append((self._last_ticket, {it.name: self._cluster.end_offsets(it) for it in topics}))
        self._note_progress()
        return self._last_ticket

    def advance_index(self) -> bool:
        """Indexes what has arrived, and returns whether it should be called again at once.

        Waits for records only while it is behind. The caller then polls without waiting, and would spin in an outage.
        """
        if self._pending and time.monotonic() > self._last_ticket_at + RECHECK_SECONDS:
            self.take_ticket()
        if indexers := self._indexers.values():
            seconds = POLL_SECONDS / len(indexers) if self._is_behind or self._pending else 0
            metrics.INDEX_LAG.set(left := sum(indexer.advance(seconds) for indexer in indexers))
            self._note_progress()
            self._is_behind = left > BEHIND_RECORDS or bool(self._pending)
        return self._is_behind

    def await_ticket(self, ticket: int, seconds: float) -> None:
        """Indexes until the ticket is reached or the time is up."""
        deadline = time.monotonic() + seconds
        while self.reached < ticket and time.monotonic() < deadline:
            self.advance_index()

    def versions(self, ids: Sequence[str]) -> list[list[Location]]:
        found: dict[str, list[Location]] = {}
        for topic, indexer in self._indexers.items():
            if its_ids := [review for review in ids if self._topic_of(review) == topic]:
                found.update(zip(its_ids, indexer.index.versions(its_ids), strict=True))
        return [found.get(review, []) for review in ids]

    def texts(self, wanted: Iterable[tuple[str, Location]]) -> Iterator[tuple[tuple[str, Location], str]]:
        """Yields the text of each version of a review that the topic still has. It reads a few megabytes at a time."""
        wanted = list(wanted)
        for topic in self._indexers:
            yield from self._texts_in(topic, [it for it in wanted if self._topic_of(it[0]) == topic])

    def _topic_of(self, review: str) -> str | None:
        return topic_of(review, self._settings.topics.review_topics)

    def _texts_in(self, topic: str, wanted: list[tuple[str, Location]]) -> Iterator[tuple[tuple[str, Location], str]]:
        assert self._consumer
        by_place = {PartitionOffset(at.partition, at.offset): (review, at) for review, at in wanted}
        sizes = {place: at.value_size for place, (_, at) in by_place.items()}
        for places in split_by_bytes(sorted(by_place), lambda place: place, sizes):
            if records := list(read_at(self._consumer, topic, places).values()):
                reviews = self._reviews.read(Records.of(records))
                found = reviews.records.rows[["partition", "offset"]].tolist()
                for place, review, text in zip(found, reviews.keys, reviews.texts, strict=True):
                    if by_place[place][0] == review:
                        yield by_place[place], text

    def close(self) -> None:
        self._clients.close()
        self._pending.clear()
        self._indexers, self._consumer, self._is_behind = {}, None, False
        metrics.INDEX_LAG.set(0)

    def _note_progress(self) -> None:
        for ticket, ends in self._pending:
            if all(indexer.has_reached(ends[topic]) for topic, indexer in self._indexers.items()):
                self.reached = ticket
        while self._pending and self._pending[0][0] <= self.reached:
            self._pending.popleft()
