"""Encodes dead letters, which report the records that cannot be used and the reason for each."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import Any

import orjson

MAX_KEPT_CHARACTERS = 100_000  # of one field; JSON escapes take at most six bytes each, so a letter always fits
MAX_KEY_BYTES = 10_000
MAX_KEPT_HEADERS, MAX_KEPT_HEADER_CHARACTERS = 40, 1024


class Reason(StrEnum):
    INVALID_JSON = "invalid_json"
    UNSUPPORTED_FORMAT = "unsupported_format"
    UNKNOWN_SCHEMA = "unknown_schema"
    INVALID_RECORD = "invalid_record"
    NOT_AN_OBJECT = "not_an_object"
    MISSING_TEXT = "missing_text"
    INVALID_FIELD = "invalid_field"
    TOO_LARGE = "too_large"
    CORRUPT_BATCH = "corrupt_batch"
    MISSING_LABEL = "missing_label"
    UNKNOWN_LABEL = "unknown_label"
    REVIEW_NOT_FOUND = "review_not_found"
    ERASED = "erased"


class Refused(Exception):
    """A record cannot be used, and becomes a dead letter."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


def dead_letter(refused: Refused, topic: str, partition: int, offset: int, **kept: Any) -> bytes:
    """Encodes a dead letter. `kept` holds fields of the record, which the caller has truncated to fit."""
    where = {"topic": topic, "partition": partition, "offset": offset}
    return orjson.dumps({"reason": refused.reason, "detail": refused.detail, **where, **kept})


def review_fields_for_dead_letter(
    key: bytes | None, value: bytes, headers: dict[str, str] | None = None
) -> dict[str, Any]:
    """Returns a review's key and value for its dead letter, as text, or in Base64 if they are not UTF-8.

    `headers` are those that we read or copy, as others may hold secrets. They are None if the record has none at all.
    """
    kept_value, value_is_cut = _encode_field("original", value, MAX_KEPT_CHARACTERS)
    kept_key, key_is_cut = ({}, False) if key is None else _encode_field("key", key, MAX_KEY_BYTES)
    kept_headers = {} if headers is None else {"headers": dict(islice(_short_headers(headers), MAX_KEPT_HEADERS))}
    return {**kept_key, **kept_value, **kept_headers, "cut": value_is_cut or key_is_cut}


def original_review(letter: dict[str, Any]) -> tuple[bytes | None, bytes] | None:
    """Returns the review's key and value from its dead letter, or None unless both are whole. Raises ValueError."""
    value = _decode_field(letter, "original")
    return None if value is None or letter.get("cut") else (_decode_field(letter, "key"), value)


def _short_headers(headers: dict[str, str]) -> Iterator[tuple[str, str]]:
    return ((name, text) for name, text in headers.items() if len(text) <= MAX_KEPT_HEADER_CHARACTERS)


def _encode_field(name: str, data: bytes, limit: int) -> tuple[dict[str, str], bool]:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return {f"{name}_base64": b64encode(data[:limit]).decode()}, len(data) > limit
    return {name: text[:limit]}, len(text) > limit


def _decode_field(letter: dict[str, Any], name: str) -> bytes | None:
    text, binary = letter.get(name), letter.get(f"{name}_base64")
    return text.encode() if isinstance(text, str) else b64decode(binary) if isinstance(binary, str) else None
