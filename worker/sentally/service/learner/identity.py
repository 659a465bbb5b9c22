"""Keeps a text from counting twice: once under a review's id, and once under the digest of the text.

That is for one labeler's labels, and for an import beside anybody's. Reviews with different ids stay different reviews,
even if their texts are the same. Drafts are taken in turn, so it does not matter where a batch ends.
"""

from collections import defaultdict

from sentally.labellog.counting import RecordsByLabeler
from sentally.labellog.records import ERASURE, LabelRecord, Outcome
from sentally.labellog.store import Store


class _Text:
    """Holds the records that one text has under reviews' ids, of which the store gives only key, label and order."""

    def __init__(self) -> None:
        self.ids: set[str] = set()
        self.by_labeler: defaultdict[str, dict[str, LabelRecord]] = defaultdict(dict)  # and then by id
        self.was_labelled = False
        self.nameless: list[int] = []  # where this batch has drafts under the digest

    def add(self, record: LabelRecord) -> None:
        self.ids.add(record.id)
        self.by_labeler[record.labeler][record.id] = record
        self.was_labelled |= bool(record.label)


class Identities:
    """Loads the records that a batch of drafts needs, and decides which review each draft is about."""

    def __init__(self, drafts: list[LabelRecord], store: Store) -> None:
        self._drafts = [(draft, draft.digest if draft.text else None) for draft in drafts]
        self._store = store
        self.reviews: dict[str, RecordsByLabeler] = {}
        self._retracted: set[tuple[str, str | None]] = set()  # the reviews and labels that `retract` has taken back
        self._imported: set[str] = set()  # the reviews that have an import
        self._load({name for draft, digest in self._drafts for name in (draft.id, digest) if name})
        self._texts: defaultdict[str, _Text] = defaultdict(_Text)
        stored = (digest for _, digest in self._drafts if digest and self.reviews[digest])
        for digest, record in store.records_of_texts({*stored, *(draft.id for draft in drafts)}):
            self._texts[digest].add(record)
        self._moves: dict[tuple[str, str], list[LabelRecord]] = {}  # by digest and labeler
        self._kept: list[LabelRecord] = []
        self.outdated = 0

    def sort_out(self) -> tuple[list[LabelRecord], list[LabelRecord]]:
        """Returns the drafts to resolve, each under its review's id, and the labels of erased reviews."""
        erased = []
        for draft, digest in self._drafts:
            if draft.label and any(ERASURE in self.reviews[name] for name in (draft.id, digest) if name):
                erased.append(draft)
            elif draft.outcome == Outcome.RESTORED or not draft.source:
                self._kept.append(draft)
            elif not self._place(draft, digest):
                self.outdated += 1
        return [*(move for moves in self._moves.values() for move in moves), *self._kept], erased

    def _load(self, names: set[str]) -> None:
        self.reviews |= (loaded := self._store.records_by_review(names))
        for record in (it for by_labeler in loaded.values() for it in by_labeler.values()):
            if record.is_import:
                self._imported.add(record.id)
            elif record.retracted_label and not record.source:  # a labeler's own retraction has a source
                self._retracted.add((record.id, record.retracted_label))

    def _place(self, draft: LabelRecord, digest: str | None) -> bool:
        """Keeps a draft under its review's id, unless it is outdated. Returns whether it was kept."""
        if digest in (None, draft.id):
            digest = draft.id
            draft = draft._replace(id=self._id_for(draft))
        assert digest
        text = self._texts[digest]
        if self._was_retracted(draft, digest) or (draft.id == digest and self._counts_under_ids(draft)):
            return False
        if draft.id == digest:
            text.nameless.append(len(self._kept))
        else:
            text.add(draft)
            self._move_to_id(digest, draft)
        if draft.is_import:
            self._imported.add(draft.id)
        self._kept.append(draft)
        return True

    def _id_for(self, draft: LabelRecord) -> str:
        """Returns the one id that a draft's text is known by, or else the id that the draft has."""
        text = self._texts[draft.id]
        own = text.by_labeler.get(draft.labeler)
        if len(own or text.ids) != 1:
            return draft.id
        (review,) = own or text.ids
        if review not in self.reviews:
            self._load({review})
        return review if own or draft.is_import or review in self._imported else draft.id

    def _counts_under_ids(self, draft: LabelRecord) -> bool:
        """Returns whether a draft that names only a text says nothing beyond the labels of that text's several ids."""
        text, previous = self._texts[draft.id], self.reviews[draft.id].get(draft.labeler)
        if draft.is_import and text.was_labelled and not (previous and previous.label):
            return True
        return any(record.order >= draft.order for record in text.by_labeler.get(draft.labeler, {}).values())

    def _was_retracted(self, draft: LabelRecord, digest: str) -> bool:
        """Returns whether a draft is an import of what `retract`, or its own labeler by text, has taken back."""
        if not (draft.is_import and draft.label):
            return False
        by_text = self.reviews[digest].get(draft.labeler)
        if by_text and by_text.retracted_label == draft.label and digest != draft.id:
            return True
        return not self._retracted.isdisjoint([(draft.id, draft.label), (digest, draft.label)])

    def _move_to_id(self, digest: str, draft: LabelRecord) -> None:
        """Moves labels of a text to the id that it turns out to have, as they are.

        If the text has several ids, only labels move that the draft outranks, so that none decides for a wrong review.
        """
        text = self._texts[digest]
        stored = [it for it in self.reviews[digest].values() if it.label and (digest, it.labeler) not in self._moves]
        in_order = sorted([*stored, *(self._kept[row] for row in text.nameless)], key=lambda it: it.order)
        labels = [it for it in {it.labeler: it for it in in_order}.values() if it.label]
        linked = [it for it in labels if it.labeler == draft.labeler or it.is_import]
        if len(text.ids) > 1:
            moving = {it.labeler for it in linked if it.rank < draft.rank}
        else:
            moving = {it.labeler for it in labels} if linked or draft.is_import else set()
        for label in (it for it in stored if it.labeler in moving):
            retraction = label.retraction(draft.partition, draft.offset, draft.sent_at)
            moved = label._replace(id=draft.id, sent_at=draft.sent_at)
            self._moves[digest, label.labeler] = [it._replace(outcome=Outcome.MOVED) for it in (retraction, moved)]
            text.add(moved)
        for row in (row for row in text.nameless if self._kept[row].labeler in moving):
            self._kept[row] = self._kept[row]._replace(id=draft.id)
            text.add(self._kept[row])
        text.nameless = [row for row in text.nameless if self._kept[row].id == digest]
        if any(it.is_import and it.labeler in moving for it in labels):
            self._imported.add(draft.id)
