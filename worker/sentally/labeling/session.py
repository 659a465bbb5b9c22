"""Labels, skips and undoes reviews for one labeler."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from sentally.admin.feedback_sender import FeedbackSender
from sentally.labeling.audit_topic import Review
from sentally.labeling.queue import AuditQueue


class Decision(NamedTuple):
    review: Review
    label: str | None  # None if it was skipped


@dataclass(frozen=True)
class Labeler:
    """Keeps no state, so any process can take the next step. A crash within one can repeat a review, not lose it."""

    queue: AuditQueue
    sender: FeedbackSender
    name: str

    def take(self, language: str | None) -> Review | None:
        """Returns the review to show, or None if the queue has none. Erased reviews are passed over."""
        return self.queue.take(self.name, language, self.sender.erased.includes)

    def decide(self, decision: Decision) -> None:
        """Raises Refused if the review is too large to send, or erased."""
        review, label = decision
        if label is not None:
            self.sender.label(label, labeler=self.name, id=review.id, text=review.text, audit=review.audit)
            self.sender.flush()
        self.queue.finish(self.name, review, labelled=label is not None)

    def undo(self, decision: Decision) -> None:
        """Takes a decision back, and makes its review the one that the labeler holds."""
        review, label = decision
        self.queue.put_back(self.name, review, labelled=label is not None)
        if label is not None:
            self.sender.label(None, labeler=self.name, id=review.id)
            self.sender.flush()


class LabelingSession:
    """Remembers one run of `sentally label`: the review on the screen, and the decisions so far."""

    def __init__(self, labeler: Labeler, language: str | None = None) -> None:
        self.labeler, self.language = labeler, language
        self._review: Review | None = None
        self._history: list[Decision] = []
        self._counts: Counter[bool] = Counter()  # by whether a review was labelled

    def current(self) -> Review | None:
        """Returns the review to show. It is taken only once, so that its hold runs out if nobody looks."""
        if not self._review or self.labeler.sender.erased.includes(self._review.id, self._review.text):
            self._review = self.labeler.take(self.language)
        return self._review

    def decide(self, review: Review, label: str | None) -> None:
        """Labels the current review, or with None skips it. Raises Refused."""
        self.labeler.decide(decision := Decision(review, label))
        self._history.append(decision)
        self._counts[label is not None] += 1
        self._review = None

    def undo(self) -> Decision | None:
        """Takes back the last decision, if there is one, and makes its review the current one."""
        if not self._history:
            return None
        self.labeler.undo(decision := self._history.pop())
        self._counts[decision.label is not None] -= 1
        self._review = decision.review
        return decision

    def summary(self) -> str:
        return f"{self._counts[True]:,} labelled, {self._counts[False]:,} skipped"
