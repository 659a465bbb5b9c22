"""Processes feedback in transactions, from a learner's election until the group changes or something fails."""

import time
from collections import Counter, deque

from kafka import ConsumerGroupMetadata, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

from sentally import metrics
from sentally.kafka.clients import MAX_VALUE_BYTES, REQUEST_SECONDS, call_with_timeout
from sentally.kafka.transactions import Offsets, commit_transaction, send_all
from sentally.labellog.records import LabelRecord, Outcome, ReservedRecord
from sentally.labellog.replica import Replica
from sentally.messages.codecs import avro_writer_for
from sentally.messages.corrections import corrections, source_header
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.feedback import ERASED, FeedbackReader
from sentally.messages.reviews import qualified_id
from sentally.service.dead_letters import report_dead_letters
from sentally.service.learner.batching import Batch, Batcher
from sentally.service.learner.buffer import FeedbackBuffer
from sentally.service.learner.compaction import SegmentRoller
from sentally.service.learner.constants import ConstantsRefresher
from sentally.service.learner.lookup import TextLookup
from sentally.service.learner.pacing import WriteLimit
from sentally.service.learner.progress import Progress
from sentally.service.learner.reconciler import Reconciler, corrections_that_fit
from sentally.service.learner.resolver import LabelResolver, Resolution
from sentally.settings import Settings

Outbox = deque[ReservedRecord]
"""Takes records from other threads for the next transaction."""


class FeedbackProcessor:
    """Turns feedback into log records. Uncommitted counts are in a private copy of the model, which ends with it."""

    def __init__(
        self,
        settings: Settings,
        producer: KafkaProducer,
        member: ConsumerGroupMetadata,
        replica: Replica,
        buffer: FeedbackBuffer,
        lookup: TextLookup,
        roller: SegmentRoller,
        limit: WriteLimit,
        reconciler: Reconciler | None,
    ) -> None:
        """Without a reconciler, no corrections are published."""
        self._topics, self._producer, self._member = settings.topics, producer, member
        self._store, self._buffer, self._roller, self._limit = replica.store, buffer, roller, limit
        self._served, self._reconciler = replica.served, reconciler
        self.outbox: Outbox = deque()
        self._reader, self._avro = FeedbackReader(settings), avro_writer_for(settings, "correction")
        self._batcher = Batcher(buffer, self._reader, replica.store, lookup)
        with replica.served.reading() as (served_model, version):
            self._model = served_model.copy()
        self.version = version  # the store must have reached it before each step
        self._resolver = LabelResolver(self._model)
        self._constants = ConstantsRefresher(self._model, in_log=not replica.has_other_recipe)

    @property
    def has_work(self) -> bool:
        has_moved = self._buffer.progress() != self._buffer.committed
        is_due = self._constants.due or self._roller.due or bool(self._reconciler and self._reconciler.due)
        return self._batcher.has_work or has_moved or is_due or bool(self.outbox)

    def step(self) -> bool:
        """Processes the next feedback in one transaction, and returns whether more is ready.

        Raises KafkaError, after which this processor must be dropped.
        """
        with self._served.reading() as (served_model, _):
            summary = served_model.summary
        self._model.summary = summary  # so that a label is tested against what the workers would have said
        batch = self._batcher.next_batch(self._limit.bytes)
        resolution = self._resolver.resolve([draft for draft in batch.drafts if _fits(draft, batch)], self._store)
        self._refuse(batch, resolution)
        self._commit(batch, resolution)
        self._count(batch, resolution)
        return not batch.is_empty and self._batcher.has_work

    def _refuse(self, batch: Batch, resolution: Resolution) -> None:
        """Completes the refusals. Whatever else is wrong with feedback on an erased review, its letter has no text."""
        topics = self._topics.review_topics
        form = f", written like {qualified_id(topics[0], 7)}" if len(topics) > 1 else ""
        not_found = Refused(Reason.REVIEW_NOT_FOUND, f"no review in {' or '.join(topics)} has this id{form}")
        names = [self._reader.review_names(record) for record, _ in batch.refused]
        erased = self._store.erased(set().union(*names))
        for row, (record, _) in enumerate(batch.refused):
            if erased & names[row]:
                batch.refused[row] = record, ERASED
        for drafts, refused in ((resolution.without_text, not_found), (resolution.erased, ERASED)):
            for draft in drafts:
                batch.refuse(draft, refused)

    def _reserved_records(self, batch: Batch, resolution: Resolution) -> list[ReservedRecord]:
        """Returns the records that follow the labels. One that is due without any feedback is also in `has_work`."""
        if self._roller.due:
            self._constants.write_again()
        in_bulk = batch.ends_sweep or any(record.outcome == Outcome.RESTORED for record in resolution.records)
        constants = self._constants.record_after(resolution.records, self._store, at_once=in_bulk)
        return [*filter(None, [constants]), *(self.outbox.popleft() for _ in range(len(self.outbox)))]

    def _corrections(self, resolution: Resolution) -> list[tuple[bytes, bytes]]:
        """Returns what the topic lacks of the stored labels, and then what this batch changes."""
        if not self._reconciler:
            return []
        if any(record.outcome == Outcome.RESTORED for record in resolution.records):
            self._reconciler.start_after_restore()
        changes = list(corrections(resolution.live_changes))
        published = [*self._reconciler.advance(changes, self._limit.bytes), *changes]
        return [(self._avro.correction(value), key) for value, key in published] if self._avro else published

    def _commit(self, batch: Batch, resolution: Resolution) -> None:
        records: list[LabelRecord | ReservedRecord] = [*resolution.records, *self._reserved_records(batch, resolution)]
        progress, published = self._buffer.progress(), self._corrections(resolution)
        if not (records or published or batch.refused) and progress == self._buffer.committed:
            return
        letters = [self._reader.dead_letter(*refusal) for refusal in batch.refused]
        entries = [(record.encode(), record.key) for record in records]
        began = time.monotonic()
        try:
            self._producer.begin_transaction()
            sent = send_all(self._producer, self._topics.dead_letters, letters)
            sent += send_all(
                self._producer, self._topics.corrections, published, headers=[source_header(self._topics.labels)]
            )
            sent += send_all(self._producer, self._topics.labels, entries, partition=0)
            epochs = self._buffer.leader_epochs()
            offsets = self._offsets_to_commit(progress, epochs)
            acks = commit_transaction(self._producer, sent, offsets, self._member, epochs)
        except KafkaError:
            self._limit.observe_failure()
            raise
        is_full = batch.is_full or len(published) >= corrections_that_fit(self._limit.bytes)
        self._limit.observe(time.monotonic() - began, is_full)
        self._buffer.committed = progress
        metrics.CORRECTIONS.inc(len(published))
        if records:
            self.version = acks[-1].offset + 1

    def _offsets_to_commit(self, progress: dict[TopicPartition, Progress], epochs: Offsets) -> Offsets:
        """Adds the offsets that carry metadata to the open transaction, and returns the others."""
        marked = {
            partition: OffsetAndMetadata(at.done, at.metadata, epochs.get(partition, -1))
            for partition, at in progress.items()
            if at.metadata
        }
        if marked:
            call_with_timeout(REQUEST_SECONDS, lambda: self._producer.send_offsets_to_transaction(marked, self._member))
        return {partition: at.done for partition, at in progress.items() if partition not in marked}

    def _count(self, batch: Batch, resolution: Resolution) -> None:
        outcomes = Counter(record.outcome for record in resolution.records) + resolution.unwritten
        outcomes.update({Outcome.SKIPPED: batch.skipped, Outcome.REFUSED: len(batch.refused)})
        for outcome, count in outcomes.items():
            metrics.FEEDBACK.labels(outcome).inc(count)
        for series, count in Counter(
            (it.reported, it.label, it.predicted or metrics.NO_LABEL) for it in resolution.first_predictions
        ).items():
            metrics.VERDICTS.labels(*series).inc(count)
        for topic in {record.topic for record, _ in batch.refused}:
            report_dead_letters(topic, Counter(why.reason for record, why in batch.refused if record.topic == topic))


def _fits(draft: LabelRecord, batch: Batch) -> bool:
    """Returns whether a label fits in a record, and refuses it if not.

    One record over the broker's limit would fail its transaction on every retry.
    """
    surely_small = len(draft.text or "") < MAX_VALUE_BYTES // 8  # JSON takes at most six bytes a character
    if surely_small or len(draft.encode()) + len(draft.key) < MAX_VALUE_BYTES - 10_000:
        return True
    batch.refuse(draft, Refused(Reason.TOO_LARGE, "the text does not fit in a label record"))
    return False
