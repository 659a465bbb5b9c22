"""Keeps one labeler's text from counting twice: once under a review's id, and once under the digest of the text.

Reviews with different ids stay different reviews, even if their texts are the same.
"""

from sentally.labellog.counting import RecordsByLabeler
from sentally.labellog.records import ERASURE, LabelRecord, Outcome
from sentally.labellog.store import Store


class Identities:
    """Loads the records that a batch of drafts needs, and decides which review each draft is about."""

    def __init__(self, drafts: list[LabelRecord], store: Store) -> None:
        self._drafts = [(draft, draft.digest if draft.text else None) for draft in drafts]
        self._ids = store.ids_of_texts({draft.id for draft in drafts})  # by digest and labeler
        for draft, digest in self._drafts:
            if digest and digest != draft.id:
                self._ids[digest, draft.labeler] = min(draft.id, self._ids.get((digest, draft.labeler), draft.id))
        names = {
            name
            for draft, digest in self._drafts
            for name in (draft.id, digest, self._ids.get((draft.id, draft.labeler)))
            if name
        }
        self.reviews: dict[str, RecordsByLabeler] = store.records_by_review(names)

    def sort_out(self) -> tuple[list[LabelRecord], list[LabelRecord]]:
        """Returns the drafts to resolve, each under its review's id, and the labels of erased reviews."""
        kept, erased, moved = [], [], set()
        for draft, digest in self._drafts:
            if draft.label and any(ERASURE in self.reviews[name] for name in (draft.id, digest) if name):
                erased.append(draft)
                continue
            if draft.outcome != Outcome.RESTORED and draft.source:
                if review := self._ids.get((draft.id, draft.labeler)):
                    draft, digest = draft._replace(id=review), draft.id
                if digest and digest != draft.id and digest not in moved and self._has_label(digest, draft.labeler):
                    kept += self._moves(digest, draft)
                    moved.add(digest)
            kept.append(draft)
        return kept, erased

    def _has_label(self, review: str, labeler: str) -> bool:
        record = self.reviews[review].get(labeler)
        return bool(record and record.label)

    def _moves(self, digest: str, draft: LabelRecord) -> list[LabelRecord]:
        """Returns the drafts that move every label of a text to the id that it turns out to have, as they are."""
        moves = []
        for label in (record for record in self.reviews[digest].values() if record.label):
            moves.append(label.retraction(draft.partition, draft.offset, draft.sent_at)._replace(outcome=Outcome.MOVED))
            moves.append(label._replace(id=draft.id, sent_at=draft.sent_at, outcome=Outcome.MOVED))
        return moves
