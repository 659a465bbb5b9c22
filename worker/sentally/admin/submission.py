"""Waits for the learner, and finds out what became of a command's feedback."""

import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from kafka import TopicPartition

from sentally.admin.feedback_sender import FeedbackSender, open_sender
from sentally.admin.progress import Progress, no_progress
from sentally.field_paths import get_path
from sentally.kafka.admin import Cluster, open_cluster
from sentally.kafka.clients import open_consumer
from sentally.kafka.reading import read_between
from sentally.kafka.transactions import Offsets
from sentally.labellog.records import LabelRecord, decode_record
from sentally.messages.dead_letters import Refused
from sentally.messages.decode import decode
from sentally.settings import Settings

CHECK_SECONDS = 0.1
WORKER_START_SECONDS = 3  # for a worker that was started just before this command
WORKER_RESTART_SECONDS = 20  # a worker that restarts is back within this


@dataclass
class SubmissionResult:
    """Counts what the learner did with a command's feedback."""

    outcomes: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)  # by the dead letter's reason


class FeedbackSubmission:
    """Tracks one command's feedback. Others may be sending at the same time."""

    def __init__(self, settings: Settings, cluster: Cluster, sender: FeedbackSender, progress: Progress) -> None:
        self.sender = sender
        self._settings, self._cluster, self._progress = settings, cluster, progress
        self._labels_before = self._ends(settings.topics.labels)
        self._letters_before = self._ends(settings.topics.dead_letters)

    @property
    def log_was_empty(self) -> bool:
        """Returns whether the log had no label record. It reads the log, as markers and constants take offsets too."""
        values = self._values_between(dict.fromkeys(self._labels_before, 0), self._labels_before)
        return not any(isinstance(decode_record(value), LabelRecord) for value in values)

    def queued(self) -> int:
        """Returns about how many feedback messages the learner has yet to see."""
        topics = self._settings.topics
        return self._cluster.lag(topics.learner_group, self._ends(topics.feedback))

    def wait(self, labelers: Collection[str] | None = None) -> SubmissionResult | None:
        """Blocks until the learner has processed everything sent, and returns the outcomes.

        Returns None if no worker runs, and the feedback then stays queued.
        """
        self.sender.flush()
        if not self._await_learner():
            return None
        result, topics = SubmissionResult(), self._settings.topics
        for value in self._values_between(self._labels_before, self._ends(topics.labels)):
            record = decode_record(value)
            if isinstance(record, LabelRecord) and self._ours(
                record.partition, record.offset, record.labeler, labelers
            ):
                result.outcomes[record.outcome] += 1
        for value in self._values_between(self._letters_before, self._ends(topics.dead_letters)):
            with suppress(Refused):
                letter = decode(value or b"")
                place = letter.get("partition"), letter.get("offset"), get_path(letter, ("fields", "labeler"))
                if letter.get("topic") == topics.feedback and self._ours(*place, labelers):
                    result.refusals[letter["reason"]] += 1
        return result

    def _await_learner(self) -> bool:
        group, sent = self._settings.topics.learner_group, self.sender.sent
        ends = {partition: offsets.stop for partition, offsets in sent.items()}
        left, give_up_at = self._cluster.lag(group, ends), time.monotonic() + WORKER_START_SECONDS
        with self._progress("Learning", left) as advance:
            while left:
                if self._cluster.has_members(group):
                    give_up_at = time.monotonic() + WORKER_RESTART_SECONDS
                elif time.monotonic() > give_up_at:
                    return False
                time.sleep(CHECK_SECONDS)
                before, left = left, self._cluster.lag(group, ends)
                advance(before - left)
        return True

    def _ours(self, partition: Any, offset: Any, labeler: Any, labelers: Collection[str] | None) -> bool:
        offsets = self.sender.sent.get(TopicPartition(self._settings.topics.feedback, partition), ())
        return offset in offsets and (labelers is None or labeler in labelers)

    def _ends(self, name: str) -> dict[TopicPartition, int]:
        topic = self._cluster.describe(name)
        return self._cluster.end_offsets(topic) if topic else {}

    def _values_between(self, starts: Offsets, ends: Offsets) -> Iterator[bytes | None]:
        if ends != starts:
            with open_consumer(self._settings.kafka) as consumer:
                yield from (record.value for records in read_between(consumer, starts, ends) for record in records)


@contextmanager
def open_submission(settings: Settings, progress: Progress = no_progress) -> Iterator[FeedbackSubmission]:
    with open_cluster(settings.kafka) as cluster, open_sender(settings) as sender:
        yield FeedbackSubmission(settings, cluster, sender, progress)
