"""Turns the typed values of JSON, Excel and Parquet into text and ids."""

import json
from datetime import date, time
from typing import Any


def as_text(value: Any) -> str:
    """Returns what a CSV file would have for the value.

    >>> [as_text(value) for value in (None, 5, True, date(2026, 3, 1), ["é", None])]
    ['', '5', 'true', '2026-03-01', '["é", null]']
    """
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return str(value)


def as_label(value: Any) -> str:
    while isinstance(value, list) and len(value) == 1:  # as labeling tools export a single choice
        value = value[0]
    if isinstance(value, list | dict):
        return "(several values)" if value else ""
    return as_text(value)


def as_id(value: Any) -> str | int | None:
    """Returns a string or a whole number as it is, and None for what is no id, such as a list or NaN."""
    if value is None or type(value) in (str, int):
        return value  # type: ignore[no-any-return]
    if isinstance(value, bool | list | dict) or value != value:
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else as_text(value)


def valid_unicode(text: str) -> str:
    """Replaces what JSON cannot hold: half of an emoji, or the bytes of a file's name that are not Unicode."""
    return text.encode(errors="replace").decode()
