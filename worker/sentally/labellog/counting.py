"""Turns label records into counts. A review's label is its newest live one, and an import's only if it has no other."""

from collections.abc import Iterable, Mapping

from sentally.labellog.records import LabelRecord
from sentally_model import Model

RecordsByLabeler = dict[str, LabelRecord]  # one review's records, by labeler


def newest_live(by_labeler: Mapping[str, LabelRecord]) -> LabelRecord | None:
    """Returns the record whose label counts for a review, or None if all are retractions."""
    newest = None
    for record in by_labeler.values():
        if record.label is not None and (newest is None or record.rank > newest.rank):
            newest = record
    return newest


def update_counts(model: Model, changes: Iterable[tuple[LabelRecord | None, LabelRecord | None]]) -> None:
    """For each review, takes the first record out of the counts and puts the second in.

    A label that this model does not know is left out of both.
    """
    leaving, entering = [], []
    for old, new in changes:
        if old and new and (old.label, old.missed, old.text) == (new.label, new.missed, new.text):
            continue
        if old and old.label in model.recipe.labels:
            leaving.append((old.text, old.label, old.missed))
        if new and new.label in model.recipe.labels:
            entering.append((new.text, new.label, new.missed))
    if leaving:
        model.remove(*zip(*leaving, strict=True))
    if entering:
        model.add(*zip(*entering, strict=True))
