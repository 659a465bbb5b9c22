"""One learner's time in office, from its fence until the group changes or something fails."""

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
from sentally.service.learner.buffer import Inbox
from sentally.service.learner.constants import ConstantsKeeper
from sentally.service.learner.lookup import ReviewTexts
from sentally.service.learner.resolver import Decisions, Judge
from sentally.settings import Settings

BATCH_RETRACTIONS = 2000


@dataclass
class Batch:
    """The waiting feedback that one transaction deals with."""

    taken: dict[tuple[int, int], ConsumerRecord] = field(default_factory=dict)  # by partition and offset
    drafts: list[LabelRecord] = field(default_factory=list)
    refused: list[tuple[ConsumerRecord, Refused]] = field(default_factory=list)
    skipped: int = 0
    ends_withdrawal: bool = False

    def refuse(self, draft: LabelRecord, reason: Reason, detail: str) -> None:
        self.refused.append((self.taken[draft.partition, draft.offset], Refused(reason, detail)))


class Term:
    """Holds what is not yet committed in a private copy of the model, which is dropped with it."""

    def __init__(
        self,
        settings: Settings,
        producer: KafkaProducer,
        member: ConsumerGroupMetadata,
        replica: Replica,
        texts: ReviewTexts,
    ) -> None:
        self._topics, self._producer, self._member = settings.topics, producer, member
        self._store, self._texts = replica.store, texts
        self._reader = FeedbackReader(settings)
        self._to_retract: Iterator[LabelRecord] | None = None  # what is left of the withdrawal under way
        with replica.served.reading() as (served_model, version):
            model = served_model.copy()
        self.version = version  # the store must have reached it before each step
        self._judge, self._constants = Judge(model), ConstantsKeeper(model, in_log=not replica.constants_are_foreign)

    def has_work(self, inbox: Inbox) -> bool:
        return bool(inbox.waiting) or self._constants.due or inbox.offsets() != inbox.committed

    def step(self, inbox: Inbox) -> None:
        """Deals with the next feedback in one transaction. Leaves it waiting while the index of reviews is behind."""
        batch = self._read(inbox)
        drafts = self._texts.complete(batch.drafts)
        if drafts is None:
            return
        drafts = [draft for draft in drafts if _fits(draft, batch)]
        decisions = self._judge.decide(drafts, self._store.opinions({draft.id for draft in drafts}))
        for draft in decisions.textless:
            batch.refuse(draft, Reason.REVIEW_NOT_FOUND, f"no review in {self._topics.reviews} has this id")
        inbox.take(len(batch.taken))
        self._commit(batch, decisions, inbox)
        self._count(batch, decisions)

    def _read(self, inbox: Inbox) -> Batch:
        """A withdrawal is dealt with alone, since it looks in the store for all that came before it."""
        batch = Batch()
        for record in inbox.waiting:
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
        """A large one takes several transactions, and stays at the head of the inbox until the last."""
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

    def _commit(self, batch: Batch, decisions: Decisions, inbox: Inbox) -> None:
        in_bulk = batch.ends_withdrawal or any(record.outcome == Outcome.RESTORED for record in decisions.records)
        constants = self._constants.after(decisions.records, self._store, at_once=in_bulk)
        records: list[LabelRecord | ConstantsRecord] = [*decisions.records, *filter(None, [constants])]
        offsets = inbox.offsets()
        if not records and offsets == inbox.committed:
            return
        self._producer.begin_transaction()
        letters = (self._reader.dead_letter(*refusal) for refusal in batch.refused)
        sent = send_all(self._producer, self._topics.dead_letters, letters)
        sent += send_all(self._producer, self._topics.labels, ((it.encode(), it.key) for it in records), partition=0)
        receipts = commit_transaction(self._producer, sent, offsets, self._member)
        inbox.committed = offsets
        if records:
            self.version = receipts[-1].offset + 1

    def _count(self, batch: Batch, decisions: Decisions) -> None:
        outcomes = Counter(record.outcome for record in decisions.records)
        outcomes.update(
            {Outcome.OUTDATED: decisions.outdated, Outcome.SKIPPED: batch.skipped, Outcome.REFUSED: len(batch.refused)}
        )
        for outcome, count in outcomes.items():
            metrics.FEEDBACK.labels(outcome).inc(count)
        for verdict, count in Counter((it.reported, it.label, it.predicted) for it in decisions.first_verdicts).items():
            metrics.VERDICTS.labels(*verdict).inc(count)
        report_dead_letters(self._topics.feedback, Counter(refused.reason for _, refused in batch.refused))


def _fits(draft: LabelRecord, batch: Batch) -> bool:
    """One record over the broker's limit would fail its transaction, again and again."""
    surely_small = len(draft.text or "") < MAX_VALUE_BYTES // 8  # JSON takes at most six bytes a character
    if surely_small or len(draft.encode()) + len(draft.key) < MAX_VALUE_BYTES - 10_000:
        return True
    batch.refuse(draft, Reason.TOO_LARGE, "the text does not fit in a label record")
    return False
