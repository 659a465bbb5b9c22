"""Defines the label log's records. docs/labels.md gives the format, which every later release has to read."""

import dataclasses
import hashlib
from dataclasses import dataclass
from enum import StrEnum
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple

import orjson

from sentally.errors import NewerFormat

FORMAT = 1
ERASURE = ""  # the labeler of a record that marks its review as erased; feedback can never name it


class Outcome(StrEnum):
    """Says what a feedback message did. The last three write no record, and neither does a repeated import."""

    LEARNED = "learned"
    CHANGED = "changed"
    REPEATED = "repeated"
    RETRACTED = "retracted"
    RESTORED = "restored"
    MOVED = "moved"
    ERASED = "erased"
    OUTDATED = "outdated"
    SKIPPED = "skipped"
    REFUSED = "refused"


class Source(StrEnum):
    """Says how a label came. Only a direct label's time is when somebody decided on it."""

    DIRECT = "direct"
    IMPORT = "import"  # from a file
    SNAPSHOT = "snapshot"  # from a table that change data capture has read whole
    UPDATE = "update"  # from a row of such a table in which any column may have changed


class LabelRecord(NamedTuple):
    """Holds one labeler's newest label for one review. A retraction or an erasure has neither label nor text."""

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
    # These depend on when the label was learned, so the learner decides them once for every replica.
    missed: bool = False
    predicted: str | None = None  # empty if the model had no evidence
    scores: list[float] | None = None  # kept for audit labels, which calibration follows
    recipe: str | None = None  # the one that gave the scores
    reported: str | None = None  # the source under which this review's prediction went into the metrics
    # The release 0.1.0 wrote none of the rest.
    source: str | None = None
    retracted_label: str | None = None  # an import cannot bring this label back
    retracted_digest: str | None = None  # lets a later erasure find the same text under other ids
    revoked_label: str | None = None  # a row's update cannot bring this label back, but a file can
    replay_of: list[int] | None = None  # the partition and offset of the feedback that `replay` has sent again

    @property
    def order(self) -> tuple[int, int, int]:
        """Returns a sort key, which is greater for a newer record."""
        partition, offset = self.replay_of or (self.partition, self.offset)
        return self.labeled_at, partition, offset

    @property
    def is_import(self) -> bool:
        return self.source in (Source.IMPORT, Source.SNAPSHOT)

    @property
    def rank(self) -> tuple[bool, int, int, int]:
        """Returns a sort key, which is greatest for the label that counts for its review."""
        return not self.is_import, *self.order

    @property
    def digest(self) -> str | None:
        """Returns the digest of the text that this record has, or has taken back."""
        return digest_of(self.text) if self.text else self.retracted_digest

    @property
    def key(self) -> bytes:
        return orjson.dumps((self.id, self.labeler))

    def retraction(self, partition: int, offset: int, sent_at: int) -> "LabelRecord":
        """Returns the draft that takes this label back for the message at that place, whatever the clocks say."""
        labeled_at = max(sent_at, self.labeled_at + 1)
        return LabelRecord(self.id, self.labeler, None, None, labeled_at, partition, offset, sent_at)

    def encode(self) -> bytes:
        return orjson.dumps(dict(zip(_FIELDS, (FORMAT, *self), strict=True)))


_FIELDS = ("format", *LabelRecord._fields)
_label_fields = itemgetter(*LabelRecord._fields)


def digest_of(text: str) -> str:
    """Returns the text's SHA-256, which is also the id of a review that has no other."""
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class ReservedRecord:
    """Is the base of all records other than labels. Each kind has one key, so only its last record counts.

    A kind's key is the name of a field that no other kind has. A label's key is a JSON array, so none can clash.
    To add a kind, subclass this and handle it in `Replica._adopt`. Earlier releases ignore it, with a warning.
    """

    key: ClassVar[bytes]

    def encode(self) -> bytes:
        return orjson.dumps({"format": FORMAT, **vars(self)})


@dataclass(frozen=True)
class ConstantsRecord(ReservedRecord):
    """Holds the values that depend on all the counts, as the learner last computed them for its recipe."""

    recipe: str
    constants: dict[str, Any]

    key = b"constants"


@dataclass(frozen=True)
class StreamWeightsRecord(ReservedRecord):
    """Holds the large half of the stream summary, which is seldom written."""

    recipe: str
    stream_weights: dict[str, Any]

    key = b"stream_weights"


@dataclass(frozen=True)
class StreamMixRecord(ReservedRecord):
    """Holds the small half: by language, the positive share of the stream and the tilt that labels have caused."""

    recipe: str
    stream_mix: dict[str, float]
    tilts: dict[str, float]

    key = b"stream_mix"


def decode_record(value: bytes | None) -> LabelRecord | ReservedRecord | None:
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
        if "labeler" in fields:
            return LabelRecord._make(_label_fields(LabelRecord._field_defaults | fields))
        (kind,) = (kind for kind in ReservedRecord.__subclasses__() if kind.key.decode() in fields)
        return kind(**{it.name: fields[it.name] for it in dataclasses.fields(kind) if it.name in fields})
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
