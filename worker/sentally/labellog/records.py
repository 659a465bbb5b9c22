"""Defines the label log's records. docs/labels.md gives the format, which every later release has to read."""

from dataclasses import dataclass
from enum import StrEnum
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from sentally.errors import NewerFormat

FORMAT = 1
CONSTANTS_KEY = b"constants"  # a label's key is a JSON array, so none can be this


class Outcome(StrEnum):
    """Says what a feedback message did. Only the first five write a record."""

    LEARNED = "learned"
    CHANGED = "changed"
    REPEATED = "repeated"
    RETRACTED = "retracted"
    RESTORED = "restored"
    OUTDATED = "outdated"
    SKIPPED = "skipped"
    REFUSED = "refused"


class LabelRecord(NamedTuple):
    """Holds one labeler's newest label for one review. A retraction has neither label nor text."""

    id: str
    labeler: str
    label: str | None
    text: str | None
    labeled_at: int
    partition: int  # this, the offset and `sent_at` are the feedback message's
    offset: int
    sent_at: int
    audit: bool = False
    outcome: str = Outcome.LEARNED
    # The rest depends on when the label was learned, so the learner decides it once for every replica.
    missed: bool = False
    predicted: str | None = None
    scores: list[float] | None = None  # kept for audit labels, which calibration follows
    recipe: str | None = None  # the one that gave the scores
    reported: str | None = None  # the source under which this review's prediction went into the metrics

    @property
    def order(self) -> tuple[int, int, int]:
        """Returns a sort key, which is greater for a newer record."""
        return self.labeled_at, self.partition, self.offset

    @property
    def key(self) -> bytes:
        return orjson.dumps((self.id, self.labeler))

    def encode(self) -> bytes:
        return orjson.dumps(dict(zip(_FIELDS, (FORMAT, *self), strict=True)))


_FIELDS = ("format", *LabelRecord._fields)
_label_fields = itemgetter(*LabelRecord._fields)


@dataclass(frozen=True)
class ConstantsRecord:
    """Holds the values that depend on all the counts, as the learner last computed them for its recipe."""

    recipe: str
    constants: dict[str, Any]

    key = CONSTANTS_KEY

    def encode(self) -> bytes:
        return orjson.dumps({"format": FORMAT, "recipe": self.recipe, "constants": self.constants})


def decode_record(value: bytes | None) -> LabelRecord | ConstantsRecord | None:
    """Returns the record, or None for a value that no learner wrote. Raises NewerFormat.

    A field that the value lacks takes its default, and an unknown field is ignored. So a release can add a field with
    a default and keep the format's version.
    """
    try:
        fields = orjson.loads(value or b"")
        if (version := fields["format"]) > FORMAT:
            raise NewerFormat(
                f"the label log has a record of format {version}, from a newer release; "
                f"this one reads up to format {FORMAT}, so upgrade Sentally here"
            )
        if "constants" in fields:
            return ConstantsRecord(fields["recipe"], fields["constants"])
        return LabelRecord._make(_label_fields(LabelRecord._field_defaults | fields))
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
