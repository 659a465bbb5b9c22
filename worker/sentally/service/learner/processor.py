"""Processes feedback in transactions, from a learner's election until the group changes or something fails."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from kafka import ConsumerGroupMetadata, KafkaProducer
from kafka.consumer.fetcher import ConsumerRecord

from sentally import metrics
from sentally.kafka.clients import MAX_VALUE_BYTES
from sentally.kafka.transactions import commit_transaction, send_all
from sentally.labellog.records import ConstantsRecord, LabelRecord, Outcome
from sentally.labellog.replica import Replica
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.dead_letters import Reason, Refused
from sentally.messages.feedback import FeedbackReader
from sentally.service.dead_letters import report_dead_letters
from sentally.service.learner.buffer import FeedbackBuffer
from sentally.service.learner.constants import ConstantsRefresher
from sentally.service.learner.lookup import TextLookup
from sentally.service.learner.resolver import LabelResolver, Resolution
from sentally.settings import Settings

BATCH_RETRACTIONS = 2000


@dataclass
class Batch:
    """Holds the waiting feedback that one transaction deals with."""

    taken: dict[tuple[int, int], ConsumerRecord] = field(default_factory=dict)  # by partition and offset
    drafts: list[LabelRecord] = field(default_factory=list)
    refused: list[tuple[ConsumerRecord, Refused]] = field(default_factory=list)
    skipped: int = 0
    ends_withdrawal: bool = False

    def refuse(self, draft: LabelRecord, reason: Reason, detail: str) -> None:
        self.refused.append((self.taken[draft.partition, draft.offset], Refused(reason, detail)))


class FeedbackProcessor:
    """Turns feedback into log records. Uncommitted counts are in a private copy of the model, which ends with it."""

    def __init__(
        self,
        settings: Settings,
        producer: KafkaProducer,
        member: ConsumerGroupMetadata,
        replica: Replica,
        lookup: TextLookup,
    ) -> None:
        self._topics, self._producer, self._member = settings.topics, producer, member
        self._store, self._lookup = replica.store, lookup
        self._reader = FeedbackReader(settings)
        self._to_retract: Iterator[LabelRecord] | None = None  # what is left of the withdrawal under way
        with replica.served.reading() as (served_model, version):
            model = served_model.copy()
        self.version = version  # the store must have reached it before each step
        self._resolver, self._constants = (
            LabelResolver(model),
            ConstantsRefresher(model, in_log=not replica.has_other_recipe),
        )

    def has_work(self, buffer: FeedbackBuffer) -> bool:
        return bool(buffer.waiting) or self._constants.due or buffer.offsets() != buffer.committed

    def step(self, buffer: FeedbackBuffer) -> None:
        """Processes the next feedback in one transaction, or leaves it waiting while the index of reviews is behind.

        Raises KafkaError, after which this processor must be dropped.
        """
        batch = self._read(buffer)
        drafts = self._lookup.fill_texts(batch.drafts)
        if drafts is None:
            return
        drafts = [draft for draft in drafts if _check_size(draft, batch)]
        resolution = self._resolver.resolve(drafts, self._store.records_by_review({draft.id for draft in drafts}))
        for draft in resolution.without_text:
            batch.refuse(draft, Reason.REVIEW_NOT_FOUND, f"no review in {self._topics.reviews} has this id")
        buffer.take(len(batch.taken))
        self._commit(batch, resolution, buffer)
        self._count(batch, resolution)

    def _read(self, buffer: FeedbackBuffer) -> Batch:
        """Returns the next batch. A withdrawal is a batch by itself, as the store must have all that came before it."""
        batch = Batch()
        for record in buffer.waiting:
            try:
                message = self._reader.read(record)
            except Refused as refused:
                batch.refused.append((record, refused))
            else:
                if isinstance(message, Withdrawal):
                    return batch if batch.taken else self._withdraw(message, record)
                batch.drafts += [message] if message else []
                batch.skipped += not message
            batch.taken[record.partition, record.offset] = record
        return batch

    def _withdraw(self, withdrawal: Withdrawal, record: ConsumerRecord) -> Batch:
        """Returns a withdrawal's next retractions.

        A large one takes several transactions, and stays at the head of the buffer until the last.
        """
        place, sent_at = (record.partition, record.offset), withdrawal.sent_at
        self._to_retract = self._to_retract or self._store.matching(withdrawal)
        drafts = [
            LabelRecord(live.id, live.labeler, None, None, max(sent_at, live.labeled_at + 1), *place, sent_at)
            for live in islice(self._to_retract, BATCH_RETRACTIONS)
        ]
        if len(drafts) == BATCH_RETRACTIONS:
            return Batch(drafts=drafts)
        self._to_retract = None
        return Batch({place: record}, drafts, ends_withdrawal=True)

    def _commit(self, batch: Batch, resolution: Resolution, buffer: FeedbackBuffer) -> None:
        in_bulk = batch.ends_withdrawal or any(record.outcome == Outcome.RESTORED for record in resolution.records)
        constants = self._constants.record_after(resolution.records, self._store, at_once=in_bulk)
        records: list[LabelRecord | ConstantsRecord] = [*resolution.records, *filter(None, [constants])]
        offsets = buffer.offsets()
        if not records and offsets == buffer.committed:
            return
        self._producer.begin_transaction()
        letters = (self._reader.dead_letter(*refusal) for refusal in batch.refused)
        sent = send_all(self._producer, self._topics.dead_letters, letters)
        sent += send_all(self._producer, self._topics.labels, ((it.encode(), it.key) for it in records), partition=0)
        acks = commit_transaction(self._producer, sent, offsets, self._member)
        buffer.committed = offsets
        if records:
            self.version = acks[-1].offset + 1

    def _count(self, batch: Batch, resolution: Resolution) -> None:
        outcomes = Counter(record.outcome for record in resolution.records)
        outcomes.update(
            {Outcome.OUTDATED: resolution.outdated, Outcome.SKIPPED: batch.skipped, Outcome.REFUSED: len(batch.refused)}
        )
        for outcome, count in outcomes.items():
            metrics.FEEDBACK.labels(outcome).inc(count)
        for series, count in Counter(
            (it.reported, it.label, it.predicted) for it in resolution.first_predictions
        ).items():
            metrics.VERDICTS.labels(*series).inc(count)
        report_dead_letters(self._topics.feedback, Counter(refused.reason for _, refused in batch.refused))


def _check_size(draft: LabelRecord, batch: Batch) -> bool:
    """Returns whether a label fits in a record, and refuses it if not.

    One record over the broker's limit would fail its transaction on every retry.
    """
    surely_small = len(draft.text or "") < MAX_VALUE_BYTES // 8  # JSON takes at most six bytes a character
    if surely_small or len(draft.encode()) + len(draft.key) < MAX_VALUE_BYTES - 10_000:
        return True
    batch.refuse(draft, Reason.TOO_LARGE, "the text does not fit in a label record")
    return False
