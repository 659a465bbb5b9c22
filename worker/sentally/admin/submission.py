"""Waits for the learner, and finds out what became of a command's feedback."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from sentally.admin.feedback_sender import FeedbackSender, open_sender
from sentally.admin.progress import Progress, no_progress
from sentally.errors import NoBroker
from sentally.field_paths import get_path
from sentally.kafka.admin import Cluster, open_cluster
from sentally.kafka.clients import open_consumer
from sentally.kafka.reading import read_between
from sentally.kafka.transactions import Offsets
from sentally.labellog.records import LabelRecord, Outcome, decode_record
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.decode import decode
from sentally.messages.feedback import FeedbackReader
from sentally.service.learner.progress import Progress as LearnerProgress
from sentally.settings import Settings

T = TypeVar("T")

CHECK_SECONDS = 0.1
PLAIN_WAIT_SECONDS = 1  # after this, what waits for the index of reviews is told from what has not been read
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
        return self._cluster.lag(self._settings.topics.learner_group, self._feedback_ends())

    def feedback_ends(self) -> dict[int, int]:
        """Returns where each feedback partition ends, by its number in the label log."""
        reader = FeedbackReader(self._settings)
        return {reader.partition_number(*partition): end for partition, end in self._feedback_ends().items()}

    def dead_letter_fields(self) -> Iterator[dict[str, Any]]:
        """Yields the fields of all the feedback that is a dead letter now."""
        if topic := self._cluster.describe(self._settings.topics.dead_letters):
            letters = self._letters_since(self._cluster.beginning_offsets(topic))
            yield from (letter["fields"] for letter in letters if isinstance(letter.get("fields"), dict))

    def send_each(self, messages: Iterable[T], count: int, send: Callable[[T], None]) -> Counter[Reason]:
        """Sends the messages through a method of `sender`, and returns how many it refused, by reason."""
        left_out: Counter[Reason] = Counter()
        with self._progress("Sending", count) as advance:
            for message in messages:
                try:
                    send(message)
                except Refused as refused:
                    left_out[refused.reason] += 1
                advance(1)
        self.sender.flush()
        return left_out

    def wait(self, labelers: Collection[str] | None = None) -> SubmissionResult | None:
        """Blocks until the learner has processed everything sent, and returns the outcomes.

        Returns None if no worker runs, and the feedback then stays queued.
        """
        self.sender.flush()
        if not self._await_learner():
            return None
        result, topics = SubmissionResult(), self._settings.topics
        for record in self._our_records(labelers):
            result.outcomes[record.outcome] += 1
        for letter in self._letters_since(self._letters_before):
            place = letter.get("partition"), letter.get("offset"), get_path(letter, ("fields", "labeler"))
            if letter.get("topic") == topics.feedback and self._is_ours(*place, labelers):
                result.refusals[letter["reason"]] += 1
        return result

    def without_text(self, erased: Collection[str]) -> list[str]:
        """Returns those of the ids that we erased for which the learner found no text. Call it after `wait`."""
        names: defaultdict[int, set[str]] = defaultdict(set)  # of what each message erased
        for record in self._our_records(None):
            names[record.offset].add(record.id if record.outcome == Outcome.ERASED else "")
        alone = {name for its_names in names.values() if len(its_names) == 1 for name in its_names}
        return [review for review in erased if review in alone]

    def _our_records(self, labelers: Collection[str] | None) -> Iterator[LabelRecord]:
        for value in self._values_between(self._labels_before, self._ends(self._settings.topics.labels)):
            it = decode_record(value)
            if isinstance(it, LabelRecord) and self._is_ours(it.partition, it.offset, it.labeler, labelers):
                yield it

    def _letters_since(self, starts: Offsets) -> Iterator[dict[str, Any]]:
        for value in self._values_between(starts, self._ends(self._settings.topics.dead_letters)):
            with suppress(Refused):
                yield decode(value or b"")

    def _await_learner(self) -> bool:
        group, began = self._settings.topics.learner_group, time.monotonic()
        ends = {partition: offsets.stop for partition, offsets in self.sender.sent.items()}
        left, give_up_at = self._cluster.lag(group, ends), began + WORKER_START_SECONDS
        with ExitStack() as stack:
            advance, consumer = stack.enter_context(self._progress("Learning", left)), None
            while left:
                if self._cluster.has_members(group):
                    give_up_at = time.monotonic() + WORKER_RESTART_SECONDS
                elif time.monotonic() > give_up_at:
                    return False
                time.sleep(CHECK_SECONDS)
                before, left = left, self._cluster.lag(group, ends)
                advance(before - left)
                if left == before and not self.sender.needs_index and time.monotonic() > began + PLAIN_WAIT_SECONDS:
                    with suppress(KafkaError, NoBroker):  # as in a failover, which the other requests wait out
                        consumer = consumer or stack.enter_context(open_consumer(self._settings.kafka, group_id=group))
                        if _has_read(consumer, ends):
                            break
        return True

    def _feedback_ends(self) -> dict[TopicPartition, int]:
        topics = map(self._cluster.require, self._settings.feedback_topics)
        return {partition: end for topic in topics for partition, end in self._cluster.end_offsets(topic).items()}

    def _is_ours(self, partition: Any, offset: Any, labeler: Any, labelers: Collection[str] | None) -> bool:
        offsets = self.sender.sent.get(TopicPartition(self._settings.topics.feedback, partition), ())
        return offset in offsets and (labelers is None or labeler in labelers)

    def _ends(self, name: str) -> dict[TopicPartition, int]:
        topic = self._cluster.describe(name)
        return self._cluster.end_offsets(topic) if topic else {}

    def _values_between(self, starts: Offsets, ends: Offsets) -> Iterator[bytes | None]:
        if ends != starts:
            with open_consumer(self._settings.kafka) as consumer:
                yield from (record.value for records in read_between(consumer, starts, ends) for record in records)


def _has_read(consumer: KafkaConsumer, ends: Offsets) -> bool:
    """Returns whether the consumer's group is past these offsets, apart from what waits for the index."""
    stored = {it: consumer.committed(it, metadata=True, timeout_ms=PLAIN_WAIT_SECONDS * 1000) for it in ends}
    return all(offset and LearnerProgress.of(offset).read >= ends[it] for it, offset in stored.items())


@contextmanager
def open_submission(settings: Settings, progress: Progress = no_progress) -> Iterator[FeedbackSubmission]:
    with open_cluster(settings.kafka) as cluster, open_sender(settings) as sender:
        yield FeedbackSubmission(settings, cluster, sender, progress)
