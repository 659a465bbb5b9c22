"""Runs the scorer, a member of the consumer group on the reviews topics."""

import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from kafka import KafkaConsumer, TopicPartition

from sentally.errors import RegistryUnavailable
from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.batches.unpack import next_offsets
from sentally.kafka.clients import open_consumer, open_producer
from sentally.kafka.patches import defer_rebalances, subscribe
from sentally.kafka.positions import LagReporter, positions
from sentally.kafka.transactions import abort_hanging_transactions, open_transactional_producer
from sentally.labellog.served import ServedModel
from sentally.messages.columns import Records
from sentally.service.scorer.delivery import AtLeastOnce, ExactlyOnce
from sentally.service.scorer.scoring import ChunkScorer
from sentally.service.scorer.stats import initialize_metrics
from sentally.service.supervision import Loop
from sentally.settings import Settings

IDLE_POLL_SECONDS = 0.5
QUIET_SECONDS = 0.1  # a pause this long ends a round early, as the commit then keeps nobody waiting
FETCH_BYTES = 4 << 20  # from each broker


class Scorer(Loop):
    """Works in rounds that each end with a commit. Partitions move only between rounds, so a move repeats nothing.

    Within a round, fetching, scoring and sending overlap.
    """

    def __init__(self, settings: Settings, served: ServedModel) -> None:
        super().__init__()
        self.warm = False  # whether its compiled loops are loaded
        self.partitions: set[TopicPartition] = set()  # those that it had at its last poll
        self._behind_until = 0.0
        self._settings = settings
        self._chunk_scorer = ChunkScorer(settings, served)
        # The group's generation fences a scorer that has lost its partitions, so this id need not outlive the process.
        self._transactional_id = f"{settings.kafka.group}-scorer-{uuid.uuid4().hex}"
        initialize_metrics(settings)

    @property
    def is_behind(self) -> bool:
        """Returns whether a poll has just found a backlog."""
        return time.monotonic() < self._behind_until

    def run(self) -> None:
        self._chunk_scorer.warm_up()
        self._chunk_scorer.register_schema()
        self.warm = True
        lag = LagReporter()
        with self._connected() as (consumer, delivery), ExitStack() as at_exit:
            at_exit.callback(lag.clear)
            reader = BatchReader(consumer, self._chunk_scorer.chunk_records)
            while self.running():
                chunks = reader.poll(IDLE_POLL_SECONDS)
                self.partitions = consumer.assignment()
                if chunks:
                    with defer_rebalances(consumer):
                        self._round(chunks, reader, delivery)
                if self.running():
                    handled = positions(consumer, consumer.assignment())
                    delivery.commit_positions(handled)
                    lag.update(consumer, handled)

    def _round(self, chunks: Iterator[Records] | None, reader: BatchReader, delivery: AtLeastOnce) -> None:
        """Scores for one round, and commits everything that was polled unless the scorer is stopping."""
        ends = time.monotonic() + delivery.round_seconds
        while chunks:
            self._behind_until = time.monotonic() + IDLE_POLL_SECONDS if reader.is_behind else 0.0
            for records in chunks:
                if not self.running():
                    break
                try:
                    scored = self._chunk_scorer.score(records)
                except RegistryUnavailable:
                    delivery.commit()  # so that the pause repeats no prediction
                    raise
                delivery.send(scored, next_offsets(records))
            left = ends - time.monotonic()
            chunks = reader.poll(min(left, QUIET_SECONDS)) if left > 0 and self.running() else None
        delivery.commit()

    @contextmanager
    def _connected(self) -> Iterator[tuple[KafkaConsumer, AtLeastOnce]]:
        kafka, topics = self._settings.kafka, self._settings.topics
        once = kafka.delivery == "exactly-once"
        with (
            open_transactional_producer(kafka, self._transactional_id) if once else open_producer(kafka) as producer,
            open_consumer(kafka, group_id=kafka.group, fetch_max_bytes=FETCH_BYTES) as consumer,
        ):
            if once:
                abort_hanging_transactions(
                    producer, (topics.predictions, topics.audit, topics.dead_letters), kafka.group
                )
            subscribe(consumer, *topics.review_topics)
            yield consumer, (ExactlyOnce if once else AtLeastOnce)(consumer, producer)
