"""Decides, once for all replicas, what each label does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sentally.labellog.counting import RecordsByLabeler, newest_live, update_counts
from sentally.labellog.records import LabelRecord, Outcome
from sentally_model import Model, Recipe

AUDIT, OTHER = "audit", "other"


@dataclass
class Resolution:
    """Holds what was decided about one batch of labels."""

    records: list[LabelRecord] = field(default_factory=list)  # for the log, in order
    first_predictions: list[LabelRecord] = field(default_factory=list)  # those of them that the metrics are to count
    outdated: int = 0  # labels that lost to a newer one from the same labeler
    without_text: list[LabelRecord] = field(default_factory=list)  # labels of reviews whose text nobody has


class LabelResolver:
    """Resolves labels, and brings the learner's private model to the counts that the records give every replica."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._recipe = model.recipe.fingerprint()

    def resolve(self, drafts: list[LabelRecord], reviews: dict[str, RecordsByLabeler]) -> Resolution:
        """Returns the records to write for these drafts.

        `reviews` has the log's records of each draft's review, and is updated in place.
        """
        resolution = Resolution()
        for run in self._runs(drafts, reviews):
            records = [record for draft in run if (record := _prepare_record(draft, reviews[draft.id], resolution))]
            self._learn(records, reviews, resolution)
        return resolution

    def _runs(self, drafts: Iterable[LabelRecord], reviews: dict[str, RecordsByLabeler]) -> Iterator[list[LabelRecord]]:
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
            relabelled += bool(reviews[draft.id])
        yield list(run.values())

    def _learn(self, records: list[LabelRecord], reviews: dict[str, RecordsByLabeler], resolution: Resolution) -> None:
        before = {record.id: newest_live(reviews[record.id]) for record in records}
        undecided = [record for record in records if record.label and record.predicted is None]
        update_counts(self._model, ((before[record.id], None) for record in undecided))
        taught = self._teach(undecided)
        changes = []
        for record in records:
            by_labeler, counted = reviews[record.id], taught.get(record.id) or before[record.id]
            if record.id in taught:
                record = _report_once(taught[record.id], resolution)
            if record.outcome != Outcome.RESTORED and (current := before[record.id]) and _agree(record, current):
                record = record._replace(missed=current.missed)  # so that agreeing changes no count
            by_labeler[record.labeler] = record
            changes.append((counted, newest_live(by_labeler)))
            resolution.records.append(record)
        update_counts(self._model, changes)

    def _teach(self, records: list[LabelRecord]) -> dict[str, LabelRecord]:
        """Tests the model on each label and then learns it. Returns the records with those predictions, by id."""
        if not records:
            return {}
        lessons = self._model.teach(
            [record.text or "" for record in records], [record.label or "" for record in records]
        )
        names, taught = self._model.recipe.labels, {}
        for record, missed, best, scores in zip(
            records, lessons.missed.tolist(), lessons.best.tolist(), lessons.scores.tolist(), strict=True
        ):
            kept = {"scores": scores, "recipe": self._recipe} if record.audit else {}
            taught[record.id] = record._replace(missed=missed, predicted=names[best], **kept)
        return taught


def warm_up(recipe: Recipe) -> None:
    """Loads the compiled loops that learning needs, or compiles them, so that the first label need not wait."""
    model = Model(recipe, spellings=False)
    drafts = [LabelRecord("", "", label, "not bad", at, 0, 0, 0) for at, label in enumerate(recipe.labels[:2])]
    LabelResolver(model).resolve(drafts, {"": {}})
    model.refresh()


def _prepare_record(draft: LabelRecord, by_labeler: RecordsByLabeler, resolution: Resolution) -> LabelRecord | None:
    """Completes a draft from its review's other records. Returns None if it is to leave no record."""
    previous = by_labeler.get(draft.labeler)
    # A restored record has lost its partition and offset, and must beat its own feedback being read again.
    wins_ties = previous and draft.outcome == Outcome.RESTORED and previous.labeled_at == draft.labeled_at
    if previous and previous.order >= draft.order and not wins_ties:
        resolution.outdated += 1
        return None
    if draft.label and not draft.text:
        if not (current := newest_live(by_labeler)):
            resolution.without_text.append(draft)
            return None
        draft = draft._replace(text=current.text)
    if draft.outcome == Outcome.RESTORED:
        return draft
    if by_labeler:
        sources = {record.reported for record in by_labeler.values()}
        draft = draft._replace(reported=AUDIT if AUDIT in sources else OTHER if OTHER in sources else None)
    if not draft.label:
        return draft._replace(outcome=Outcome.RETRACTED)
    if not (previous and previous.label):
        return draft
    if not _agree(draft, previous):
        return draft._replace(outcome=Outcome.CHANGED)
    if draft.audit and not previous.audit:  # the same label, but its prediction now counts as an audit
        return draft._replace(outcome=Outcome.REPEATED)
    when = {name: getattr(draft, name) for name in ("labeled_at", "partition", "offset", "sent_at")}
    return previous._replace(outcome=Outcome.REPEATED, **when)


def _agree(one: LabelRecord, other: LabelRecord) -> bool:
    return one.label == other.label and one.text == other.text


def _report_once(record: LabelRecord, resolution: Resolution) -> LabelRecord:
    """Marks a review's first prediction for the metrics, and its first on an audit label if that comes later."""
    source = AUDIT if record.audit else OTHER
    if record.reported not in (source, AUDIT):
        record = record._replace(reported=source)
        resolution.first_predictions.append(record)
    return record
