"""Sends the scorer's output, no faster than the broker takes it."""

import time
from collections import deque

from kafka import KafkaProducer

from sentally.kafka.batches.hooks import BatchFuture
from sentally.kafka.batches.writer import send
from sentally.kafka.transactions import wait_for_acks
from sentally.service.scorer.scoring import ScoredChunk
from sentally.service.scorer.stats import ChunkStats

MAX_BYTES_IN_FLIGHT = 8 << 20


class BoundedSender:
    """Applies back-pressure. The producer's own queue has no limit, so it would grow behind a slow or absent broker."""

    def __init__(self, producer: KafkaProducer) -> None:
        self._producer = producer
        self._in_flight: deque[tuple[list[BatchFuture], int]] = deque()
        self._bytes = 0
        self._chunk_stats: list[ChunkStats] = []
        self._delivered_at: list[float] = []

    def send(self, scored: ScoredChunk) -> None:
        """Queues a chunk's output, and blocks while too much is unacknowledged.

        Raises KafkaError, after which the producer must be replaced.
        """
        sent = [batch for output in scored.outputs for batch in send(self._producer, *output)]
        self._chunk_stats.append(scored.stats)
        self._in_flight.append((sent, scored.size))
        self._bytes += scored.size
        while self._bytes > MAX_BYTES_IN_FLIGHT:
            self._wait_for_oldest()

    def drain(self) -> tuple[list[ChunkStats], list[float]]:
        """Waits until the broker has everything.

        Returns the stats and arrival time of each chunk since the last drain.
        """
        while self._in_flight:
            self._wait_for_oldest()
        delivered = self._chunk_stats, self._delivered_at
        self._chunk_stats, self._delivered_at = [], []
        return delivered

    def _wait_for_oldest(self) -> None:
        sent, size = self._in_flight.popleft()
        self._delivered_at.append(max(wait_for_acks(sent), default=time.time()))
        self._bytes -= size
