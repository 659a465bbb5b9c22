"""Chooses the feedback that each transaction deals with."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile

from kafka.consumer.fetcher import ConsumerRecord

from sentally.labellog.budget import ByteBudget
from sentally.labellog.erasure import digests_to_erase, erased_labels, erasures_of_texts
from sentally.labellog.records import LabelRecord
from sentally.labellog.store import Store
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import FeedbackReader
from sentally.service.learner.buffer import BATCH_RECORDS, FeedbackBuffer, Lane, Message
from sentally.service.learner.index import version_at
from sentally.service.learner.lookup import TextLookup

ERASURES_PER_SWEEP = 400
INDEXING_SECONDS = 0.25  # how long a batch waits for the index, which is enough unless that is far behind
_FIELD_BYTES = 400  # of a log record, beside its text


@dataclass
class Batch:
    """Holds the drafts and the refusals of one transaction."""

    drafts: list[LabelRecord] = field(default_factory=list)
    refused: list[tuple[ConsumerRecord, Refused]] = field(default_factory=list)
    records: dict[tuple[int, int], ConsumerRecord] = field(default_factory=dict)  # of the labels, by their place
    skipped: int = 0
    ends_sweep: bool = False
    is_full: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.drafts or self.refused or self.skipped or self.ends_sweep)

    def admit(self, budget: ByteBudget, review: str | None, size: int) -> bool:
        """Returns whether a message, with its review's stored records, fits in the budget."""
        fits = budget.admit(review, size + _FIELD_BYTES)
        self.is_full |= not fits
        return fits

    def add(self, draft: LabelRecord, record: ConsumerRecord) -> None:
        self.drafts.append(draft)
        self.records[draft.partition, draft.offset] = record

    def refuse(self, draft: LabelRecord, refused: Refused) -> None:
        self.refused.append((self.records[draft.partition, draft.offset], refused))


@dataclass
class _Sweep:
    """Holds the drafts of a withdrawal or of some erasures, which may take many transactions.

    Nothing else is resolved meanwhile. Its messages stay in the buffer until `finish`, so a new learner starts it anew.
    """

    drafts: Iterator[LabelRecord]
    finish: Callable[[], object]
    next_drafts: deque[LabelRecord] = field(default_factory=deque)


class Batcher:
    """Takes batches from the buffer. Before each, the store must have all that the earlier ones wrote.

    A label by id steps aside until the index has its review, and later feedback overtakes it. That changes no result,
    as labels are ordered by their own times, and a withdrawal also retracts the labels that wait.
    """

    def __init__(self, buffer: FeedbackBuffer, reader: FeedbackReader, store: Store, lookup: TextLookup) -> None:
        self._buffer, self._reader, self._store, self._lookup = buffer, reader, store, lookup
        self._lanes = deque(buffer.lanes.values())
        self._sweep: _Sweep | None = None

    @property
    def has_work(self) -> bool:
        return any(lane.unread or (lane.waiting and self._is_ready(lane.waiting[0])) for lane in self._lanes)

    def next_batch(self, max_bytes: int) -> Batch:
        """Returns a batch that loads and writes about so many bytes. It is empty if all that is left has to wait."""
        self._lanes.rotate()  # so that no partition's backlog starves another
        self._sweep = self._sweep or next(filter(None, map(self._start_sweep, self._lanes)), None)
        if self._sweep:
            return self._continue_sweep(self._sweep, max_bytes)
        batch = Batch()
        self._take_unread(batch, max_bytes)
        self._take_waiting(batch, max_bytes)
        batch.drafts.sort(key=lambda draft: (draft.partition, draft.offset))
        return batch

    def _take_unread(self, batch: Batch, max_bytes: int) -> None:
        heads = [(lane, _first(lane.unread, _is_plain)) for lane in self._lanes]
        reviews = {it.review for _, head in heads for it in head if it.review}
        budget, set_aside = ByteBudget(self._store.stored_bytes(reviews), max_bytes), []
        has_room_to_wait = self._buffer.has_room_to_wait
        for lane, head in heads:
            for message in head:
                if not (has_room_to_wait if message.needs_index else batch.admit(budget, message.review, message.size)):
                    break
                if message.needs_index:
                    set_aside.append(lane.set_aside())
                elif isinstance(request := lane.unread.popleft().request, LabelRecord):
                    batch.add(request, message.record)
                elif isinstance(request, Refused):
                    batch.refused.append((message.record, request))
                else:
                    batch.skipped += 1
        self._give_ticket(set_aside)

    def _take_waiting(self, batch: Batch, max_bytes: int) -> None:
        heads = ((lane, _first(lane.waiting, self._is_ready_label)) for lane in self._lanes)
        if not (ready := list(islice(((lane, it.draft) for lane, head in heads for it in head), BATCH_RECORDS))):
            return
        reviews = [draft.id for _, draft in ready]
        stored_bytes = self._store.stored_bytes(reviews)
        budget, taken = ByteBudget(stored_bytes, max_bytes), []
        for (lane, draft), versions in zip(ready, self._lookup.versions(reviews), strict=True):
            at = version_at(versions, draft.labeled_at)
            if not batch.admit(budget, draft.id, at.value_size if at else stored_bytes.get(draft.id, 0)):
                break
            taken.append((lane.take_waiting(), at))
        texts = dict(self._lookup.texts((it.draft.id, at) for it, at in taken if at))
        for message, at in taken:
            batch.add(message.draft._replace(text=at and texts.get((message.draft.id, at))), message.record)

    def _give_ticket(self, messages: list[Message]) -> None:
        if messages:
            ticket = self._lookup.take_ticket()
            for message in messages:
                message.ticket = ticket
            self._lookup.await_ticket(ticket, INDEXING_SECONDS)

    def _is_ready(self, message: Message) -> bool:
        return message.ticket <= self._lookup.reached

    def _is_ready_label(self, message: Message) -> bool:
        return self._is_ready(message) and not message.is_erasure

    def _start_sweep(self, lane: Lane) -> _Sweep | None:
        """Returns the sweep that is due in a lane, if any.

        An erasure has two: one at once, for what the log knows of its review, and one for the texts in the topic.
        """
        if lane.unread and isinstance(withdrawal := lane.unread[0].request, Withdrawal):
            if self._buffer.has_read(withdrawal.partition, withdrawal.offset):
                return _Sweep(self._withdrawal_drafts(withdrawal, lane.unread[0].record), lane.unread.popleft)
        elif self._buffer.has_room_to_wait and (unread := _erasures(lane.unread)):
            drafts = self._erasure_drafts([*unread, *erasures_of_texts(unread, self._store)])
            return _Sweep(drafts, lambda: self._give_ticket([lane.set_aside() for _ in unread]))
        if ready := _erasures(takewhile(self._is_ready, lane.waiting)):
            drafts = self._erasure_drafts(self._erasures_of_versions(ready))
            return _Sweep(drafts, lambda: [lane.take_waiting() for _ in ready])
        return None

    def _continue_sweep(self, sweep: _Sweep, max_bytes: int) -> Batch:
        drafts, batch = sweep.next_drafts, Batch()
        drafts += islice(sweep.drafts, BATCH_RECORDS - len(drafts))
        budget = ByteBudget(self._store.stored_bytes({draft.id for draft in drafts}), max_bytes)
        is_last = len(drafts) < BATCH_RECORDS
        while drafts and batch.admit(budget, drafts[0].id, 0):
            batch.drafts.append(drafts.popleft())
        if is_last and not drafts:
            sweep.finish()
            self._sweep, batch.ends_sweep = None, True
        return batch

    def _withdrawal_drafts(self, withdrawal: Withdrawal, record: ConsumerRecord) -> Iterator[LabelRecord]:
        place = self._reader.place(record)
        for label in chain(self._store.matching(withdrawal), self._waiting_labels(withdrawal)):
            yield withdrawal.retraction(label, *place)

    def _waiting_labels(self, withdrawal: Withdrawal) -> Iterator[LabelRecord]:
        """Yields the waiting labels that a withdrawal matches, unless their labeler has since said something else."""
        by_review: dict[str, list[LabelRecord]] = {}
        for draft in (message.draft for lane in self._lanes for message in lane.waiting):
            if draft.label and withdrawal.matches(draft):
                by_review.setdefault(draft.id, []).append(draft)
        for review, by_labeler in self._store.each_review(by_review):
            for draft in by_review[review]:
                if draft.labeler not in by_labeler or by_labeler[draft.labeler].order < draft.order:
                    yield draft

    def _erasure_drafts(self, erasures: list[LabelRecord]) -> Iterator[LabelRecord]:
        yield from erasures
        for label, erasure in erased_labels(erasures, self._store):
            yield label.retraction(erasure.partition, erasure.offset, erasure.sent_at)

    def _erasures_of_versions(self, erasures: list[LabelRecord]) -> list[LabelRecord]:
        by_review = {erasure.id: erasure for erasure in erasures}
        versions = zip(by_review, self._lookup.versions(list(by_review)), strict=True)
        texts = self._lookup.texts((review, at) for review, locations in versions for at in locations)
        digests = dict.fromkeys((review, it) for (review, _), text in texts for it in digests_to_erase(text))
        return [by_review[review]._replace(id=digest) for review, digest in digests]


def _first(messages: Iterable[Message], condition: Callable[[Message], bool]) -> list[Message]:
    return list(islice(takewhile(condition, messages), BATCH_RECORDS))


def _is_plain(message: Message) -> bool:
    return not (message.is_erasure or isinstance(message.request, Withdrawal))


def _erasures(messages: Iterable[Message]) -> list[LabelRecord]:
    return [message.draft for message in _first(messages, lambda it: it.is_erasure)[:ERASURES_PER_SWEEP]]
