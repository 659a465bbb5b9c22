"""Decides, once for all replicas, what each label does."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sentally.labellog.counting import RecordsByLabeler, newest_live, update_counts
from sentally.labellog.records import LabelRecord, Outcome, Source
from sentally.labellog.store import Store
from sentally.service.learner.identity import Identities
from sentally_model import Model, Recipe

AUDIT, OTHER = "audit", "other"
_DECIDED_BEFORE = (Outcome.RESTORED, Outcome.MOVED, Outcome.ERASED)  # such drafts are written as they come
_TAKEN_FROM_A_REPEAT = ("labeled_at", "partition", "offset", "replay_of", "sent_at", "source")


class LiveChange(NamedTuple):
    """Holds the record that counted for a review before a batch, and the one that counts after it.

    They differ, but may have the same label: as when a second labeler agrees, or the first repeats it.
    """

    before: LabelRecord | None
    after: LabelRecord | None


@dataclass
class Resolution:
    """Holds what was decided about one batch of labels."""

    records: list[LabelRecord] = field(default_factory=list)  # for the log, in order
    live_changes: dict[str, LiveChange] = field(default_factory=dict)  # by review
    first_predictions: list[LabelRecord] = field(default_factory=list)  # the records that the metrics are to count
    unwritten: Counter[str] = field(default_factory=Counter)  # the outcomes of the labels that changed nothing
    without_text: list[LabelRecord] = field(default_factory=list)  # labels of reviews whose text nobody has
    erased: list[LabelRecord] = field(default_factory=list)  # labels of reviews that are erased


class _Review:
    """Follows one review's records through a batch, without going through all its labelers for each label."""

    def __init__(self, by_labeler: RecordsByLabeler) -> None:
        self.by_labeler = by_labeler
        self.before = self.current = newest_live(by_labeler)
        self._sources = {record.reported for record in by_labeler.values()}

    @property
    def reported(self) -> str | None:
        return AUDIT if AUDIT in self._sources else OTHER if OTHER in self._sources else None

    def put(self, record: LabelRecord) -> None:
        self.by_labeler[record.labeler] = record
        self._sources.add(record.reported)
        if record.label and (not self.current or record.rank > self.current.rank):
            self.current = record
        elif self.current and self.current.labeler == record.labeler:
            self.current = newest_live(self.by_labeler)


class LabelResolver:
    """Resolves labels, and brings the learner's private model to the counts that the records give every replica."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._recipe = model.recipe.fingerprint()

    def resolve(self, drafts: list[LabelRecord], store: Store) -> Resolution:
        """Returns the records to write for these drafts. The store must have the whole log, and is only read."""
        identities = Identities(drafts, store)
        drafts, erased = identities.sort_out()
        resolution = Resolution(erased=erased, unwritten=+Counter[str]({Outcome.OUTDATED: identities.outdated}))
        reviews = {review: _Review(identities.reviews[review]) for review in dict.fromkeys(it.id for it in drafts)}
        for run in self._runs(drafts, reviews):
            records = [record for draft in run if (record := _prepare_record(draft, reviews[draft.id], resolution))]
            self._learn(records, reviews, resolution)
        changed = ((name, review) for name, review in reviews.items() if review.current is not review.before)
        resolution.live_changes = {name: LiveChange(review.before, review.current) for name, review in changed}
        return resolution

    def _runs(self, drafts: Iterable[LabelRecord], reviews: dict[str, _Review]) -> Iterator[list[LabelRecord]]:
        """Splits drafts into runs that can be resolved together.

        A run has each review once. Its reviews' current labels leave the model together, so they must be few.
        """
        max_relabelled = 1 + sum(self._model.label_counts.values()) // 100
        run: dict[str, LabelRecord] = {}
        relabelled = 0
        for draft in drafts:
            if draft.id in run or relabelled == max_relabelled:
                yield list(run.values())
                run, relabelled = {}, 0
            run[draft.id] = draft
            relabelled += bool(reviews[draft.id].by_labeler)
        yield list(run.values())

    def _learn(self, records: list[LabelRecord], reviews: dict[str, _Review], resolution: Resolution) -> None:
        undecided = [record for record in records if record.label and record.predicted is None]
        update_counts(self._model, ((reviews[record.id].current, None) for record in undecided))
        taught = self._teach(undecided)
        changes = []
        for record in records:
            review = reviews[record.id]
            counted = taught.get(record.id) or review.current
            if record.id in taught:
                record = _report_once(taught[record.id], resolution)
            if record.outcome not in _DECIDED_BEFORE and review.current and _agree(record, review.current):
                record = record._replace(missed=review.current.missed)  # so that agreeing changes no count
            review.put(record)
            changes.append((counted, review.current))
            resolution.records.append(record)
        update_counts(self._model, changes)

    def _teach(self, records: list[LabelRecord]) -> dict[str, LabelRecord]:
        """Tests the model on each label and then learns it. Returns the records with those predictions, by id."""
        if not records:
            return {}
        lessons = self._model.teach(
            [record.text or "" for record in records], [record.label or "" for record in records]
        )
        taught = {}
        for record, missed, predicted, scores in zip(
            records, lessons.missed.tolist(), lessons.labels, lessons.scores.tolist(), strict=True
        ):
            kept = {"scores": scores, "recipe": self._recipe} if record.audit else {}
            taught[record.id] = record._replace(missed=missed, predicted=predicted or "", **kept)
        return taught


def warm_up(recipe: Recipe) -> None:
    """Loads the compiled loops that learning needs, or compiles them, so that the first label need not wait."""
    model = Model(recipe, spellings=False)
    drafts = [LabelRecord("r", "a", label, "not bad", at, 0, 0, 0) for at, label in enumerate(recipe.labels[:2])]
    with closing(Store(Path(":memory:"))) as store:
        LabelResolver(model).resolve(drafts, store)
    model.refresh()


def _prepare_record(draft: LabelRecord, review: _Review, resolution: Resolution) -> LabelRecord | None:
    """Completes a draft from its review's other records. Returns None if it is to leave no record."""
    previous = review.by_labeler.get(draft.labeler)
    if previous and _is_outdated(draft, previous):
        resolution.unwritten[Outcome.OUTDATED] += 1
        return None
    if draft.source == Source.UPDATE and draft.label and draft.outcome not in _DECIDED_BEFORE:
        if not previous:  # nothing says when the row got its label
            draft = draft._replace(source=Source.SNAPSHOT)
        elif draft.label == _label_of_row(previous):
            resolution.unwritten[Outcome.REPEATED] += 1
            return None
    if draft.label and not draft.text:
        if not review.current:
            resolution.without_text.append(draft)
            return None
        draft = draft._replace(text=review.current.text)
    if draft.outcome in _DECIDED_BEFORE:
        return draft
    draft = draft._replace(reported=review.reported) if review.by_labeler else draft
    if not draft.label:
        return _retraction(draft, previous)
    if not (previous and previous.label):
        return draft
    if not _agree(draft, previous):
        return draft._replace(outcome=Outcome.CHANGED)
    if not (record := _repeat(draft, previous)):
        resolution.unwritten[Outcome.REPEATED] += 1
    return record


def _is_outdated(draft: LabelRecord, previous: LabelRecord) -> bool:
    """Returns whether a draft loses to its labeler's last record of that review."""
    if draft.outcome == Outcome.RESTORED:  # it has lost its place, and must beat its own feedback being read again
        return previous.labeled_at > draft.labeled_at
    if previous.order >= draft.order:
        return True
    if not draft.is_import:
        return False
    # An import's time is when it was read, which says nothing of whether it is newer than what a person did.
    if previous.label:
        return previous.source in (Source.DIRECT, Source.UPDATE)
    if previous.source == Source.SNAPSHOT:  # the row had no label then, and nobody took one back
        return not draft.label
    return draft.source == Source.SNAPSHOT or bool(draft.label and draft.label == previous.retracted_label)


def _label_of_row(previous: LabelRecord) -> str | None:
    """Returns the label that a table's row last had, whether or not somebody has since taken it back."""
    if previous.source in (Source.SNAPSHOT, Source.UPDATE):
        return previous.label
    return previous.label or previous.retracted_label or previous.revoked_label


def _retraction(draft: LabelRecord, previous: LabelRecord | None) -> LabelRecord:
    if previous:
        draft = draft._replace(retracted_digest=previous.digest)
        if draft.source:  # a withdrawal's draft has none, and knows what to remember
            draft = draft._replace(retracted_label=previous.label or previous.retracted_label)
    return draft._replace(outcome=Outcome.RETRACTED)


def _repeat(draft: LabelRecord, previous: LabelRecord) -> LabelRecord | None:
    """Returns the record for a label that its labeler has given before, or None if that is no news."""
    if draft.is_import:
        if previous.source or draft.source == Source.SNAPSHOT:
            return None
        # The release 0.1.0 did not mark a file's labels, and they should not outrank a person's.
        return previous._replace(outcome=Outcome.REPEATED, source=draft.source, sent_at=draft.sent_at)
    if draft.audit and not previous.audit:  # the same label, but its prediction now counts as an audit
        return draft._replace(outcome=Outcome.REPEATED)
    newer = {name: getattr(draft, name) for name in _TAKEN_FROM_A_REPEAT}
    return previous._replace(outcome=Outcome.REPEATED, **newer)


def _agree(one: LabelRecord, other: LabelRecord) -> bool:
    return one.label == other.label and one.text == other.text


def _report_once(record: LabelRecord, resolution: Resolution) -> LabelRecord:
    """Marks a review's first prediction for the metrics, and its first on an audit label if that comes later."""
    source = AUDIT if record.audit else OTHER
    if record.reported not in (source, AUDIT):
        record = record._replace(reported=source)
        resolution.first_predictions.append(record)
    return record
