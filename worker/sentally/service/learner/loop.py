"""Runs the learner, which joins its group and, once elected, fences earlier learners, catches up and learns."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial

from kafka import KafkaConsumer
from kafka.errors import KafkaTimeoutError, LogTruncationError, NoOffsetForPartitionError, OffsetOutOfRangeError
from kafka.structs import MemberState

from sentally import metrics
from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import open_consumer
from sentally.kafka.corrections import set_up_corrections
from sentally.kafka.patches import subscribe
from sentally.kafka.positions import LagReporter
from sentally.kafka.transactions import BULK_OPTIONS, abort_hanging_transactions, open_transactional_producer
from sentally.labellog.replica import Replica
from sentally.messages.advice import advise
from sentally.messages.feedback import FeedbackReader
from sentally.service.first_records import FirstRecords
from sentally.service.follower.loop import Follower
from sentally.service.learner.buffer import FeedbackBuffer
from sentally.service.learner.compaction import SegmentRoller
from sentally.service.learner.election import SingleOwnerAssignor
from sentally.service.learner.lookup import TextLookup
from sentally.service.learner.pacing import WriteLimit
from sentally.service.learner.processor import FeedbackProcessor, Outbox
from sentally.service.learner.reconciler import Reconciler
from sentally.service.learner.resolver import warm_up
from sentally.service.supervision import Loop
from sentally.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
FOLLOWER_SECONDS = 15
# A transaction costs much the same for one label as for fifty, and takes that time from the scorer.
STEP_INTERVAL_SECONDS, BUSY_STEP_INTERVAL_SECONDS = 0.1, 0.5


class Learner(Loop):
    """Learns while elected. After a failure it rejoins the group, so a fenced learner never fences its successor."""

    def __init__(self, settings: Settings, follower: Follower, scorer_is_behind: Callable[[], bool]) -> None:
        super().__init__()
        self._settings, self._follower, self._scorer_is_behind = settings, follower, scorer_is_behind
        self.outbox: Outbox | None = None  # a new one at each election, and none between them
        self._warm, self._reader = False, FeedbackReader(settings)
        self._first_records = FirstRecords(partial(advise, settings, "feedback", self._reader.codec))
        self._write_limit = WriteLimit()  # it outlasts a failure, which may have come from too large a transaction

    def run(self) -> None:
        while not self._follower.replica_when(lambda _: True, POLL_SECONDS):  # it could not decide anything yet
            if not self.running():
                return
        if not self._warm:
            warm_up(self._settings.model)
            self._warm = True
        topics = self._settings.topics
        options = {"partition_assignment_strategy": [SingleOwnerAssignor()], "max_partition_fetch_bytes": 4 << 20}
        with open_consumer(self._settings.kafka, group_id=topics.learner_group, **options) as consumer:
            subscribe(consumer, *self._settings.feedback_topics)
            while self.running() and self._follower.replica:  # without one, it leaves the group to the others
                if consumer.assignment() and consumer.group_metadata().state == MemberState.STABLE:
                    self._run_as_learner(consumer)
                else:
                    with suppress(NoOffsetForPartitionError, OffsetOutOfRangeError, LogTruncationError):
                        consumer.poll(int(POLL_SECONDS * 1000))  # only to join: reading starts over after fencing

    def _run_as_learner(self, consumer: KafkaConsumer) -> None:
        settings, member, lag = self._settings, consumer.group_metadata(), LagReporter()
        with ExitStack() as stack:
            cluster = stack.enter_context(open_cluster(settings.kafka))
            producer = stack.enter_context(open_transactional_producer(settings.kafka, member.group_id, **BULK_OPTIONS))
            outputs = [settings.topics.labels, settings.topics.dead_letters]
            if publishes_corrections := set_up_corrections(cluster, settings.topics):
                outputs.append(settings.topics.corrections)
            abort_hanging_transactions(producer, outputs, member.group_id)
            (end,) = cluster.end_offsets(cluster.require(settings.topics.labels), committed=False).values()
            replica = self._await(lambda it: it.position >= end)
            settings.state.dir.mkdir(mode=0o700, exist_ok=True)  # if it was removed, the index could never open
            lookup = stack.enter_context(closing(TextLookup(settings, cluster)))
            buffer = FeedbackBuffer(consumer, self._reader, self._first_records)
            roller = SegmentRoller(cluster, settings.topics.labels, replica)
            reconciler = None
            if publishes_corrections:
                reconciler = Reconciler(settings, cluster, replica.store, self._scorer_is_behind)
                stack.callback(reconciler.close)
            processor = FeedbackProcessor(
                settings, producer, member, replica, buffer, lookup, roller, self._write_limit, reconciler
            )
            self.outbox = processor.outbox
            stack.callback(setattr, self, "outbox", None)
            log.info("this replica is now the learner")
            metrics.LEARNER.set(1)
            stack.callback(metrics.LEARNER.set, 0)
            stack.callback(lag.clear)
            while self.running() and self._follower.replica is replica:
                buffer.refill(0 if lookup.advance_index() or processor.has_work else POLL_SECONDS)
                if consumer.group_metadata() != member:
                    return
                if processor.has_work:
                    self._step(processor, lookup)
                lag.update(consumer, {partition: progress.done for partition, progress in buffer.committed.items()})

    def _step(self, processor: FeedbackProcessor, lookup: TextLookup) -> None:
        began = time.monotonic()
        self._await(lambda it: it.version >= processor.version)
        with self._follower.detecting_corruption():
            if processor.step():
                return
        next_step_at = began + (BUSY_STEP_INTERVAL_SECONDS if self._scorer_is_behind() else STEP_INTERVAL_SECONDS)
        while time.monotonic() < next_step_at and lookup.advance_index():
            pass
        self.stopping.wait(next_step_at - time.monotonic())

    def _await(self, condition: Callable[[Replica], bool]) -> Replica:
        """Waits for the follower. Raises KafkaTimeoutError if that is stuck, so that another replica takes over."""
        if replica := self._follower.replica_when(condition, FOLLOWER_SECONDS):
            return replica
        raise KafkaTimeoutError("this replica's follower is behind the label log")
