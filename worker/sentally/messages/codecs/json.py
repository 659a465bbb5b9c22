"""Decodes JSON, hundreds of values in one call."""

import secrets
from typing import Any

import orjson

from sentally.field_paths import Path
from sentally.messages.codecs.base import Codec, Message
from sentally.messages.decode import decode, unwrapped
from sentally.messages.fields import get_field
from sentally.messages.row_errors import RowErrors
from sentally.messages.spans import Spans, join_as_arrays


class JsonCodec(Codec):
    """Drafts with orjson, which rounds an integer beyond 64 bits to a float."""

    def decode(self, value: bytes, not_a_number: Any = None) -> Message:
        return decode(value, not_a_number)

    def decode_column(self, values: Spans, problems: RowErrors) -> list[Any]:
        messages = _parse_together(values) or problems.each(orjson.loads, map(unwrapped, values.tolist()))
        if set(map(type, messages)) <= {dict}:
            return messages
        return problems.each(_decode_unless_parsed, messages, values.tolist())

    def finish(self, field: Any, value: bytes, path: Path) -> Any:
        doubtful = isinstance(field, dict | list) or (isinstance(field, float) and abs(field) >= 2**63)
        return get_field(decode(value), path) if doubtful else field


def _parse_together(values: Spans) -> list[Any] | None:
    """Parses all values as one JSON array, in half the time, or returns None if one of them is not JSON by itself.

    A random number follows each value. If every second item is that number, then no value has reached into the next,
    or has counted as two: it would have had to hold a number that was drawn after it was written.
    """
    sentinel = secrets.randbits(63)
    array, _, _ = join_as_arrays(b",", values, b",%d " % sentinel)
    array[0], array[-1] = b"[]"
    try:
        items = orjson.loads(array.data)
    except orjson.JSONDecodeError:
        return None
    return items[::2] if items[1::2] == [sentinel] * len(values) else None


def _decode_unless_parsed(message: Any, value: bytes) -> Any:
    return message if type(message) is dict else decode(value)
