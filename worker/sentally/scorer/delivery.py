"""The two promises of `kafka.delivery`. In both, an offset is committed only once the broker has what it caused."""

import time

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from sentally.kafka.clients import REQUEST_SECONDS
from sentally.kafka.delivery import Offsets, commit_transaction, committable
from sentally.scorer.outbox import Outbox
from sentally.scorer.scoring import Scored
from sentally.scorer.tally import Tally, publish
from sentally.settings import Settings


class AtLeastOnce:
    """Predictions can be read at once. A crash repeats those since the last commit."""

    commit_seconds = 0.25

    def __init__(self, settings: Settings, consumer: KafkaConsumer, producer: KafkaProducer) -> None:
        self._settings, self._consumer, self._producer = settings, consumer, producer
        self._outbox = Outbox(producer)
        self._reached: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}

    def send(self, scored: Scored, reached: Offsets) -> None:
        """Raises KafkaError, as `commit` does. Build new clients then, which start from the committed offsets."""
        self._outbox.send(scored)
        self._reached.update(reached)

    def commit(self) -> None:
        if not self._reached:
            return
        tallies, delivered_at = self._outbox.drain()
        delivered_at = self._commit(delivered_at)
        self._committed, self._reached = self._committed | self._reached, {}
        publish(self._settings, tallies, delivered_at)

    def stand_at(self, positions: Offsets) -> None:
        """Commits positions that no record led to: a new group's start, or the end of what retention deleted.

        Without the first, a later loss would look like a new group. Without the second, a loss would count twice.
        """
        if not positions.items() <= self._committed.items():
            self.send(Scored(Tally()), positions)
            self.commit()

    def _commit(self, acknowledged_at: list[float]) -> list[float]:
        """Returns the times from which each chunk could be read."""
        self._consumer.commit(committable(self._reached), timeout_ms=REQUEST_SECONDS * 1000)
        return acknowledged_at


class ExactlyOnce(AtLeastOnce):
    """Output and offsets share a transaction, so a `read_committed` reader sees each prediction once."""

    commit_seconds = 0.1

    def send(self, scored: Scored, reached: Offsets) -> None:
        if not self._reached:
            self._member = self._consumer.group_metadata()  # the generation that was given these records
            self._producer.begin_transaction()
        super().send(scored, reached)

    def _commit(self, acknowledged_at: list[float]) -> list[float]:
        commit_transaction(self._producer, [], self._reached, self._member)
        return [time.time()] * len(acknowledged_at)
