"""Implements both `kafka.delivery` guarantees. An offset is committed only once the broker has what it caused."""

import math
import time

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from sentally.kafka.clients import REQUEST_SECONDS
from sentally.kafka.patches import leader_epochs
from sentally.kafka.transactions import Offsets, commit_transaction, to_commit_offsets
from sentally.service.scorer.scoring import ScoredChunk
from sentally.service.scorer.sender import BoundedSender
from sentally.service.scorer.stats import ChunkStats, publish

INITIAL_BUDGET_BYTES, MIN_BUDGET_BYTES = 1 << 20, 1 << 17
QUICK_COMMIT_SECONDS, SLOW_COMMIT_SECONDS = 0.5, 2


class CommitPolicy:
    """Says when a commit cannot wait for the end of the round.

    Slow scoring or a throttled broker could otherwise run every round into a timeout, and nothing would be committed.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds, self._budget = seconds, INITIAL_BUDGET_BYTES
        self._bytes, self._deadline = 0, math.inf

    def is_due_after(self, sent_bytes: int) -> bool:
        now = time.monotonic()
        self._bytes, self._deadline = self._bytes + sent_bytes, min(self._deadline, now + self._seconds)
        return self._bytes >= self._budget or now > self._deadline

    def committed(self, seconds: float) -> None:
        """Fits the budget of bytes to how long this commit had to wait."""
        if seconds > SLOW_COMMIT_SECONDS:
            self._budget = max(min(self._budget, self._bytes) // 2, MIN_BUDGET_BYTES)
        elif seconds < QUICK_COMMIT_SECONDS and self._bytes >= self._budget:
            self._budget *= 2
        self._bytes, self._deadline = 0, math.inf


class AtLeastOnce:
    """Delivers predictions that can be read at once. A crash repeats those since the last commit."""

    round_seconds = 1.0

    def __init__(self, consumer: KafkaConsumer, producer: KafkaProducer) -> None:
        self._consumer, self._producer = consumer, producer
        self._sender = BoundedSender(producer)
        self._policy = CommitPolicy(2 * self.round_seconds)
        self._pending_offsets: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}

    def send(self, scored: ScoredChunk, offsets: Offsets) -> None:
        """Queues a chunk's output, and commits if that is due.

        Raises KafkaError, as `commit` does: build new clients then, which start from the committed offsets.
        """
        self._sender.send(scored)
        self._pending_offsets.update(offsets)
        if self._policy.is_due_after(scored.size):
            self.commit()

    def commit(self) -> None:
        """Blocks until the broker has all output so far, then commits its offsets and updates the metrics."""
        if not self._pending_offsets:
            return
        began = time.monotonic()
        chunk_stats, delivered_at = self._sender.drain()
        delivered_at = self._commit(delivered_at)
        self._policy.committed(time.monotonic() - began)
        self._committed, self._pending_offsets = self._committed | self._pending_offsets, {}
        publish(chunk_stats, delivered_at)

    def commit_positions(self, positions: Offsets) -> None:
        """Commits positions that no record led to: a new group's start, or the end of what retention deleted.

        Without the first, a later loss would look like a new group. Without the second, a loss would count twice.
        """
        if not positions.items() <= self._committed.items():
            self.send(ScoredChunk(ChunkStats()), positions)
            self.commit()

    def _commit(self, acknowledged_at: list[float]) -> list[float]:
        """Commits the offsets, and returns the time from which each chunk could be read."""
        offsets = to_commit_offsets(self._pending_offsets, leader_epochs(self._consumer))
        self._consumer.commit(offsets, timeout_ms=REQUEST_SECONDS * 1000)
        return acknowledged_at


class ExactlyOnce(AtLeastOnce):
    """Commits output and offsets in one transaction, so a `read_committed` reader sees each prediction once."""

    round_seconds = 0.1

    def send(self, scored: ScoredChunk, offsets: Offsets) -> None:
        if not self._pending_offsets:
            self._member = self._consumer.group_metadata()  # the generation that was given these records
            self._producer.begin_transaction()
        super().send(scored, offsets)

    def _commit(self, acknowledged_at: list[float]) -> list[float]:
        commit_transaction(self._producer, [], self._pending_offsets, self._member, leader_epochs(self._consumer))
        return [time.time()] * len(acknowledged_at)
