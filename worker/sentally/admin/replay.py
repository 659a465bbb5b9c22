"""Replays dead letters, and rescores old reviews.

Both happen in this process, with its settings. Nothing is written to the reviews topic: it belongs to other apps.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from sentally.admin.erased_reviews import ErasedReviews
from sentally.admin.feedback_sender import FeedbackSender, open_sender
from sentally.admin.local_replica import read_log, require_same_recipe_as_workers
from sentally.admin.past_commands import past_commands
from sentally.admin.progress import Progress, no_progress
from sentally.kafka.admin import open_cluster
from sentally.kafka.clients import REQUEST_SECONDS, open_consumer, open_producer
from sentally.kafka.reading import PartitionOffset, open_lookup_consumer, read_at, read_between
from sentally.kafka.topics import offsets_of
from sentally.kafka.transactions import to_commit_offsets, wait_for_acks
from sentally.labellog.budget import MAX_BATCH_BYTES
from sentally.labellog.records import ERASURE, LabelRecord
from sentally.labellog.served import ServedModel
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.columns import Records
from sentally.messages.commands import Command
from sentally.messages.dead_letters import Reason, Refused, dead_letter, original_review
from sentally.messages.decode import decode
from sentally.messages.feedback import FeedbackReader
from sentally.messages.review_reader import ReviewReader
from sentally.service.scorer.rescore import rescore
from sentally.settings import Settings

SCORED, RESENT, SKIPPED = "reviews scored", "labels sent to the learner", "skipped"
WITHDRAWN, ERASED = "since retracted or revoked", "of erased reviews"
REFUSED, GONE, OTHER_TOPIC = "dead letters again", "no longer in their topic", "not from our topics"
READ_RECORDS = 16  # at once, by their offsets: any of them may have megabytes


class _DeadLetterReview(NamedTuple):
    """Holds a review as its dead letter has kept it."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes
    headers: Sequence[tuple[str, bytes | None]]
    had_headers: bool  # the letter then has only some of them, so the topic's own record is better


class Replay:
    """Runs one replay, and counts its outcomes in `counts`."""

    def __init__(self, settings: Settings, clients: ExitStack, progress: Progress) -> None:
        self._progress = progress
        self._settings, self._topics, self._clients = settings, settings.topics, clients
        self._cluster = clients.enter_context(open_cluster(settings.kafka))
        self._producer = clients.enter_context(open_producer(settings.kafka))
        self._lookup_consumer = clients.enter_context(open_lookup_consumer(settings.kafka))
        self._reader, self._reviews = FeedbackReader(settings), ReviewReader(settings)
        self._erased = ErasedReviews(settings, clients)
        self._last_sent: dict[int, int] = {}
        self.counts: Counter[str] = Counter()

    def reviews_since(self, since: int) -> Iterator[int]:
        """Rescores the reviews from that time on, and yields the size of each batch as it is done."""
        _, ends = offsets_of(self._cluster, self._topics.review_topics)
        with open_consumer(self._settings.kafka) as consumer:
            firsts = consumer.offsets_for_times(dict.fromkeys(ends, since))
            starts = {
                partition: first.offset if (first := firsts[partition]) else ends[partition] for partition in ends
            }
            for records in read_between(consumer, starts, ends):
                self._score(records)
                yield len(records)

    def dead_letters(self, *, from_start: bool) -> Iterator[int]:
        """Replays the dead letters since the last replay, and yields the size of each batch as it is done.

        A record that fails again gets a new dead letter, which the next replay will find.
        """
        topic, group = self._cluster.require(self._topics.dead_letters, "READ"), f"{self._topics.dead_letters}-replay"
        done = {} if from_start else self._cluster.committed_offsets(group)
        starts = {
            partition: max(at, done.get(partition, 0))
            for partition, at in self._cluster.beginning_offsets(topic).items()
        }
        seen: set[tuple[str, PartitionOffset]] = set()
        with open_consumer(self._settings.kafka, group_id=group) as consumer:
            for records in read_between(consumer, starts, self._cluster.end_offsets(topic)):
                letters: dict[tuple[str, PartitionOffset], _DeadLetterReview | None] = {}
                for where, letter in (it for it in self._parse_letters(records) if it[0] not in seen):
                    letters[where] = letter or letters.get(where)
                seen.update(letters)
                for name in self._topics.review_topics:
                    for reviews in self._find(name, letters):
                        self._score(reviews)
                for name in self._settings.feedback_topics:
                    for feedback in self._find(name, letters):
                        self._resend(feedback)
                last = records[-1]
                offsets = {topic.partitions[last.partition]: last.offset + 1}
                consumer.commit(to_commit_offsets(offsets), timeout_ms=REQUEST_SECONDS * 1000)
                yield len(records)

    def _parse_letters(
        self, records: list[ConsumerRecord]
    ) -> Iterator[tuple[tuple[str, PartitionOffset], _DeadLetterReview | None]]:
        """Yields where each letter's record was, and the review itself if the letter has all of it."""
        for record in records:
            try:
                letter = decode(record.value or b"")
                topic, place = letter["topic"], PartitionOffset(int(letter["partition"]), int(letter["offset"]))
                original = original_review(letter)
                headers = [(name, text.encode()) for name, text in letter.get("headers", {}).items()]
            except (Refused, AttributeError, LookupError, TypeError, ValueError):
                topic = None
            if topic in (*self._topics.review_topics, *self._settings.feedback_topics):
                kept = original and _DeadLetterReview(
                    topic, *place, record.timestamp, *original, headers, "headers" in letter
                )
                yield (topic, place), kept
            else:
                self.counts[OTHER_TOPIC] += 1

    def _find(
        self, topic: str, letters: dict[tuple[str, PartitionOffset], _DeadLetterReview | None]
    ) -> Iterator[list[Any]]:
        """Yields the records that these letters stand for, in order, a few megabytes at a time."""
        kept = [(place, review) for (source, place), review in letters.items() if source == topic]
        if not kept:
            return
        ends = self._cluster.end_offsets(self._cluster.require(topic, "READ"))
        records: list[Any] = []
        size = 0
        for some in (dict(kept[first : first + READ_RECORDS]) for first in range(0, len(kept), READ_RECORDS)):
            partial = (place for place, review in some.items() if not review or review.had_headers)
            wanted = (it for it in partial if 0 <= it.offset < ends.get(TopicPartition(topic, it.partition), 0))
            found = read_at(self._lookup_consumer, topic, wanted)
            available = [
                record for place, review in some.items() if (record := _choose_record(found.get(place), review))
            ]
            self.counts[GONE] += len(some) - len(available)
            records += available
            if (size := size + sum(len(record.value or b"") for record in available)) > MAX_BATCH_BYTES:
                yield records
                records, size = [], 0
        yield records

    def _score(self, records: list[Any]) -> None:
        kept = [record for record in records if not self._is_erased(record)]
        self.counts[ERASED] += len(records) - len(kept)
        if kept := self._refuse_unreadable(kept):
            outcomes = rescore(self._settings, self._served, self._producer, kept)
            self.counts.update({SCORED: outcomes["scored"], SKIPPED: outcomes["skipped"], REFUSED: outcomes["refused"]})

    def _refuse_unreadable(self, records: list[Any]) -> list[Any]:
        """Writes a dead letter for each review that cannot be read, and returns the other records.

        The letter only says where the review is. Nobody can tell whether it is erased, and a copy would outlive it.
        """
        if not records:
            return []
        reviews, topic, letters = self._reviews.read(Records.of(records)), records[0].topic, {}
        rows = reviews.refused.rows[["partition", "offset", "fault"]].tolist()
        for refused, (partition, offset, whole_batch) in zip(reviews.refusals, rows, strict=True):
            if not whole_batch:  # the scorer's letter for a batch has no text
                value, key = dead_letter(refused, topic, partition, offset), f"{topic}-{partition}-{offset}".encode()
                letters[partition, offset] = self._producer.send(self._topics.dead_letters, value, key)
        self.counts[REFUSED] += len(wait_for_acks(letters.values()))
        return [record for record in records if (record.partition, record.offset) not in letters]

    def _is_erased(self, review: Any) -> bool:
        """Returns whether a review's record is known to be erased, whether or not it can be scored."""
        erased = self._erased.names()
        return bool(erased) and not erased.isdisjoint(self._reviews.review_names(Records.of([review])))

    def _resend(self, records: list[ConsumerRecord]) -> None:
        """Sends feedback to the learner again. Each label keeps its time, so it still loses to a newer one."""
        letters = []
        for record in records:
            try:
                draft = self._reader.read(record)
                self.counts[self._send_once(draft) if isinstance(draft, LabelRecord) else SKIPPED] += 1
            except Refused as refused:
                if refused.reason == Reason.ERASED or self._erased.names() & self._reader.review_names(record):
                    self.counts[ERASED] += 1
                else:
                    letter = self._reader.dead_letter(record, refused)
                    letters.append(self._producer.send(self._topics.dead_letters, *letter))
        self.counts[REFUSED] += len(wait_for_acks(letters))
        if records:
            self._sender.flush()

    def _send_once(self, draft: LabelRecord) -> str:
        """Sends a label unless it was withdrawn or just sent, and returns what became of it. Raises Refused.

        A label that failed again in an earlier replay has two dead letters.
        """
        if draft.labeler == ERASURE:  # which a learner of the release 0.1.0 has refused
            self._sender.erase(draft.id)
            return RESENT
        if any(withdrawal.matches(draft) for withdrawal in self._withdrawals):
            return WITHDRAWN
        fields = {name: getattr(draft, name) for name in ("id", "text", "labeler", "labeled_at", "audit", "source")}
        fields["replay_of"] = draft.order[1:]  # so that it loses a tie in time as it would have
        key, content = hash((draft.id, draft.labeler)), hash((draft.label, *fields.values()))
        if self._last_sent.get(key) == content:
            return SKIPPED
        self._sender.label(draft.label, **fields)
        self._last_sent[key] = content
        return RESENT

    @cached_property
    def _withdrawals(self) -> list[Withdrawal]:
        """Returns the feedback topics' withdrawals, among them all that came after any label still there."""
        found = past_commands(self._settings, self._cluster, Command.WITHDRAW, self._settings.feedback_topics)
        # No record that is still there is a stray.
        return [replace(it, strays_before=0) for it in found if isinstance(it, Withdrawal)]

    @cached_property
    def _served(self) -> ServedModel:
        with read_log(self._settings, self._progress) as replica:
            require_same_recipe_as_workers(replica)
            return replica.served

    @cached_property
    def _sender(self) -> FeedbackSender:
        return self._clients.enter_context(open_sender(self._settings))


def _choose_record(in_topic: ConsumerRecord | None, in_letter: _DeadLetterReview | None) -> Any:
    """Returns the topic's record, unless its offset has been used again for another than the letter's."""
    return in_topic if in_topic and (not in_letter or in_letter.value == in_topic.value) else in_letter


@contextmanager
def open_replay(settings: Settings, progress: Progress = no_progress) -> Iterator[Replay]:
    with ExitStack() as clients:
        yield Replay(settings, clients, progress)
