"""Labels, skips and undoes reviews for one labeler."""

from collections import Counter, deque
from typing import NamedTuple

from sentally.admin.feedback_sender import FeedbackSender
from sentally.labeling.queue import AuditQueue, Review

MAX_UNDOS = 100  # as many held reviews still fit the 4 kB that brokers allow an offset's metadata


class Decision(NamedTuple):
    review: Review
    label: str | None  # None if it was skipped


class LabelingSession:
    """Tracks one run of `sentally label`. A crash between two steps can show a review again, but never lose one."""

    def __init__(self, queue: AuditQueue, sender: FeedbackSender, labeler: str) -> None:
        self._queue, self._sender = queue, sender
        self._history: deque[Decision] = deque(maxlen=MAX_UNDOS)
        self.labeler = labeler
        self.counts: Counter[str | None] = Counter()

    def current(self) -> Review | None:
        """Returns the review to show, or None if the queue is empty. Erased reviews are passed over."""
        while (review := self._queue.current()) and self._sender.erased.includes(review.id, review.text):
            self._queue.finish()
        return review

    def decide(self, review: Review, label: str | None) -> None:
        """Labels the current review, or with None skips it. Raises Refused if it is too large, or erased."""
        if label is not None:
            self._sender.label(label, labeler=self.labeler, id=review.id, text=review.text, audit=review.audit)
            self._sender.flush()
        self._queue.finish()
        self._history.append(Decision(review, label))
        self.counts[label] += 1

    def undo(self) -> Decision | None:
        """Takes back the last decision, if there is one, and makes its review the current one."""
        if not self._history:
            return None
        review, label = decision = self._history.pop()
        self._queue.put_back(review)
        if label is not None:
            self._sender.label(None, labeler=self.labeler, id=review.id)
            self._sender.flush()
        self.counts[label] -= 1
        return decision

    def summary(self) -> str:
        skipped = self.counts[None]
        return f"{self.counts.total() - skipped:,} labelled, {skipped:,} skipped"
