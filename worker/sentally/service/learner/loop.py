"""The learner's loop: stand for election, and when chosen, fence, catch up and learn."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from kafka import KafkaConsumer
from kafka.errors import KafkaTimeoutError, NoOffsetForPartitionError, OffsetOutOfRangeError
from kafka.structs import MemberState

from sentally import metrics
from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import open_consumer
from sentally.kafka.patches import subscribe
from sentally.kafka.positions import Lag
from sentally.kafka.transactions import IN_BULK, bury_leftovers, open_transactional_producer
from sentally.labellog.replica import Replica
from sentally.service.follower.loop import Follower
from sentally.service.learner.buffer import Inbox
from sentally.service.learner.election import SoleOwner
from sentally.service.learner.lookup import ReviewTexts
from sentally.service.learner.processor import Term
from sentally.service.learner.resolver import warm_up
from sentally.service.supervision import Loop
from sentally.settings import Settings

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
FOLLOWER_SECONDS = 15
# A transaction costs much the same for one label as for fifty, and takes that time from the scorer.
PACE_SECONDS, YIELDING_PACE_SECONDS = 0.1, 0.5


class Learner(Loop):
    """After any failure it leaves the group and joins anew, so a fenced learner does not fence its successor back."""

    def __init__(self, settings: Settings, follower: Follower, scorer_is_behind: Callable[[], bool]) -> None:
        super().__init__()
        self._settings, self._follower, self._scorer_is_behind = settings, follower, scorer_is_behind
        self._warm = False

    def session(self) -> None:
        while not self._follower.replica_when(lambda _: True, POLL_SECONDS):  # it could not decide anything yet
            if not self.running():
                return
        if not self._warm:
            warm_up(self._settings.model)
            self._warm = True
        topics = self._settings.topics
        options = {"partition_assignment_strategy": [SoleOwner()], "max_partition_fetch_bytes": 4 << 20}
        with open_consumer(self._settings.kafka, group_id=topics.learner_group, **options) as consumer:
            subscribe(consumer, topics.feedback)
            while self.running() and self._follower.replica:  # without one, it leaves the group to the others
                if consumer.assignment() and consumer.group_metadata().state == MemberState.STABLE:
                    self._lead(consumer)
                else:
                    with suppress(NoOffsetForPartitionError, OffsetOutOfRangeError):
                        consumer.poll(int(POLL_SECONDS * 1000))  # only to join: reading starts over after the fence

    def _lead(self, consumer: KafkaConsumer) -> None:
        settings, member, lag = self._settings, consumer.group_metadata(), Lag()
        with ExitStack() as stack:
            cluster = stack.enter_context(open_cluster(settings.kafka))
            producer = stack.enter_context(open_transactional_producer(settings.kafka, member.group_id, **IN_BULK))
            bury_leftovers(producer, (settings.topics.labels, settings.topics.dead_letters), member.group_id)
            (end,) = cluster.ends(cluster.require(settings.topics.labels), committed=False).values()
            replica = self._await(lambda it: it.position >= end)
            settings.state.dir.mkdir(mode=0o700, exist_ok=True)  # if it was removed, the index could never open
            texts = stack.enter_context(closing(ReviewTexts(settings, cluster)))
            inbox, term = Inbox(consumer), Term(settings, producer, member, replica, texts)
            log.info("this replica is now the learner")
            metrics.LEARNER.set(1)
            stack.callback(metrics.LEARNER.set, 0)
            stack.callback(lag.clear)
            while self.running() and self._follower.replica is replica:
                inbox.refill(0 if texts.keep_up() else POLL_SECONDS)
                if consumer.group_metadata() != member:
                    return
                if term.has_work(inbox):
                    self._step(term, inbox)
                lag.show(consumer, inbox.committed)

    def _step(self, term: Term, inbox: Inbox) -> None:
        began = time.monotonic()
        self._await(lambda it: it.version >= term.version)
        with self._follower.noting_damage():
            term.step(inbox)
        if not inbox.waiting:
            pace = YIELDING_PACE_SECONDS if self._scorer_is_behind() else PACE_SECONDS
            self.stopping.wait(began + pace - time.monotonic())

    def _await(self, condition: Callable[[Replica], bool]) -> Replica:
        """A learner whose follower is stuck gives way to another replica."""
        if replica := self._follower.replica_when(condition, FOLLOWER_SECONDS):
            return replica
        raise KafkaTimeoutError("this replica's follower is behind the label log")
