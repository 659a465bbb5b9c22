"""Runs the follower, which catches up with the label log, stays up to date, and writes checkpoints."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from kafka.errors import KafkaError

from sentally import clock, metrics
from sentally.errors import BadSettings
from sentally.kafka.admin import Topic, open_cluster
from sentally.kafka.positions import LagReporter
from sentally.labellog.checkpoints import StateFolder
from sentally.labellog.replica import Replica
from sentally.labellog.served import ServedModel
from sentally.labellog.store import is_corruption
from sentally.service.follower.reader import LogReader, has_diverged, open_log
from sentally.service.supervision import Loop
from sentally.settings import Settings
from sentally_model.errors import NotLearned

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 30
EARLY_CHECKPOINT_SECONDS = 2


class Follower(Loop):
    """Follows the log. After a failure it restarts from the last checkpoint, while the scorer keeps its model."""

    def __init__(self, settings: Settings, folder: StateFolder) -> None:
        super().__init__()
        self._settings, self._folder = settings, folder
        self.served: ServedModel | None = None  # set once the first catch-up is done
        self.replica: Replica | None = None  # set while it is up to date
        self.position = 0  # the next offset to read, also while it catches up
        self._changed = threading.Condition()
        self._checkpointed_position = 0
        self._is_corrupt = False

    def replica_when(self, condition: Callable[[Replica], bool], seconds: float) -> Replica | None:
        """Returns the replica once it is following and meets the condition, or None after `seconds`."""
        with self._changed:
            met = self._changed.wait_for(lambda: self.replica and condition(self.replica), seconds)
            return self.replica if met else None

    @contextmanager
    def detecting_corruption(self) -> Iterator[None]:
        """Makes the follower rebuild the store if the block finds it corrupt. The error is still raised."""
        try:
            yield
        except NotLearned as error:
            self._is_corrupt = True
            raise sqlite3.DatabaseError("the store has labels that the counts do not") from error
        except sqlite3.DatabaseError as error:
            self._is_corrupt |= is_corruption(error)
            raise

    def run(self) -> None:
        with open_cluster(self._settings.kafka) as cluster:
            topic = cluster.require(self._settings.topics.labels)
            (readable,), (end,) = (
                cluster.end_offsets(topic).values(),
                cluster.end_offsets(topic, committed=False).values(),
            )
        lag = LagReporter()
        with self.detecting_corruption(), ExitStack() as stack:
            stack.callback(self._publish, None)
            replica = self._open(topic, end)
            stack.callback(replica.store.close)
            reader = stack.enter_context(open_log(self._settings.kafka, topic, replica))
            stack.callback(self._publish, None)  # at once, as closing the reader can take seconds
            try:
                if self._catch_up(reader, replica, topic, readable, lag):
                    self._follow(reader, replica, topic, lag)
            except KafkaError:  # the log may be gone, and then this is the last copy of its labels
                self._checkpoint(reader, replica, topic)
                raise
            self._checkpoint(reader, replica, topic)

    def _open(self, topic: Topic, end: int) -> Replica:
        diverged = partial(has_diverged, self._settings.kafka, topic)
        replica = self._folder.open(
            self._settings.model, topic, end, is_corrupt=self._is_corrupt, has_diverged=diverged
        )
        self._is_corrupt, self._checkpointed_position = False, replica.position
        return replica

    def _catch_up(self, reader: LogReader, replica: Replica, topic: Topic, end: int, lag: LagReporter) -> bool:
        began = time.monotonic()
        while replica.position < end:
            if not self.running():
                return False
            reader.advance()
            self.position = replica.position
            lag.update(reader.consumer, {reader.partition: replica.position})
        replica.refresh_own_constants()
        if not self.served:
            self._refuse_removed_labels(replica)
        self._checkpoint(reader, replica, topic)  # on a disk that is still full, fail now and stay marked as stale
        served = self.served or replica.served
        replica.serve(served)
        self.served = served
        log.info("caught up with the label log at version %d in %.1f s", replica.version, time.monotonic() - began)
        return True

    def _follow(self, reader: LogReader, replica: Replica, topic: Topic, lag: LagReporter) -> None:
        due, has_labels = time.monotonic() + CHECKPOINT_SECONDS, any(replica.model.label_counts.values())
        while self.running():
            if self._is_corrupt:
                raise sqlite3.DatabaseError("the learner found the store corrupt")
            self._publish(replica)
            if time.monotonic() >= due:
                self._checkpoint(reader, replica, topic)
                due = time.monotonic() + CHECKPOINT_SECONDS
            labels = reader.advance()
            self.position = replica.position
            if reader.at_end:
                replica.refresh_own_constants()
            lag.update(reader.consumer, {reader.partition: replica.position})
            if labels:
                now = clock.now()
                metrics.FEEDBACK_DELAY.observe([(now - label.sent_at) / 1000 for label in labels])
            # Until a checkpoint, a retracted text stays on disk, and a folder without labels would not be kept.
            if labels and (not has_labels or any(it.label is None for it in labels)):
                has_labels = True
                due = min(due, time.monotonic() + EARLY_CHECKPOINT_SECONDS)

    def _publish(self, replica: Replica | None) -> None:
        metrics.MODEL_STALE.set(replica is None)
        with self._changed:
            self.replica = replica
            self._changed.notify_all()

    def _checkpoint(self, reader: LogReader, replica: Replica, topic: Topic) -> None:
        if replica.position != self._checkpointed_position:
            self._folder.checkpoint(replica, topic, reader.tail)
            self._checkpointed_position = replica.position

    def _refuse_removed_labels(self, replica: Replica) -> None:
        if removed := sorted(set(replica.store.labels_in_use()) - set(self._settings.model.labels)):
            raise BadSettings(f"model.labels lacks {', '.join(removed)}, which the label log still has in use")
