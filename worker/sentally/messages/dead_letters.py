"""Dead letters: records that we cannot use, with the reason."""

from enum import StrEnum
from typing import Any

import orjson

MAX_KEPT_CHARACTERS = 100_000  # of one field; JSON escapes take at most six bytes each, so a letter always fits


class Reason(StrEnum):
    INVALID_JSON = "invalid_json"
    UNSUPPORTED_FORMAT = "unsupported_format"
    NOT_AN_OBJECT = "not_an_object"
    MISSING_TEXT = "missing_text"
    INVALID_FIELD = "invalid_field"
    TOO_LARGE = "too_large"
    MISSING_LABEL = "missing_label"
    UNKNOWN_LABEL = "unknown_label"
    REVIEW_NOT_FOUND = "review_not_found"


class Refused(Exception):
    """A record becomes a dead letter."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


def dead_letter(refused: Refused, topic: str, partition: int, offset: int, **kept: Any) -> bytes:
    """Encodes a letter. `kept` is what it keeps of the record, which the caller has cut to fit."""
    where = {"topic": topic, "partition": partition, "offset": offset}
    return orjson.dumps({"reason": refused.reason, "detail": refused.detail, **where, **kept})
