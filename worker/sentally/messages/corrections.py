"""Writes corrections, which tell apps the label that people have given a review."""

from collections.abc import Iterator, Mapping

import orjson

from sentally import clock
from sentally.labellog.records import LabelRecord, digest_of

SOURCE_HEADER = "sentally-label-log"

_DIGEST_CHARACTERS = len(digest_of(""))


def corrections(changes: Mapping[str, tuple[LabelRecord | None, LabelRecord | None]]) -> Iterator[tuple[bytes, bytes]]:
    """Takes the record that counted for each review and the one that counts now. Yields values with their keys.

    A review that is known only by its text is left out, since no app has its id.
    """
    for review, (before, after) in changes.items():
        if (before and before.label) == (after and after.label) or _is_named_by_text(review, after or before):
            continue
        yield correction(review, after)


def source_header(label_log: str) -> tuple[str, bytes]:
    """Returns the header that says whose correction this is, in case two deployments write to one topic."""
    return SOURCE_HEADER, label_log.encode()


def correction(review: str, live: LabelRecord | None) -> tuple[bytes, bytes]:
    """Returns the value and the key that say which label counts for a review."""
    label, labeler, at = (live.label, live.labeler, live.labeled_at) if live else (None, None, clock.now())
    message = {"id": review, "label": label, "labeler": labeler, "labeled_at": clock.format_time(at)}
    return orjson.dumps(message), review.encode()


def _is_named_by_text(review: str, record: LabelRecord | None) -> bool:
    return len(review) == _DIGEST_CHARACTERS and record is not None and review == record.digest
