"""Decodes a record's bytes into a JSON object, and encodes values again."""

import json
import re
from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any

import orjson

from sentally.messages import lenient_json
from sentally.messages.dead_letters import Reason, Refused

REGISTRY_PREFIX_BYTES = 5  # a zero, then the schema's id

_NUMERALS_TO_ZERO = bytes.maketrans(b"-123456789", b"0" * 10)
_BINARY = re.compile(rb"[^{]{0,64}?[\x00-\x08\x0e-\x1f]")
_TOO_DEEP = "the value is nested more than 1,000 levels deep"


def decode(value: bytes, not_a_number: Any = None) -> dict[str, Any]:
    r"""Reads a message as apps really write it. Every string in the result can be encoded, and every integer is exact.

    Raises Refused. Its detail never quotes the value, which may hold secrets.

    >>> decode(b'\0\0\0\0\7{"id": 18446744073709551617, "stars": NaN, "text": "fine \\ud83d"}')
    {'id': 18446744073709551617, 'stars': None, 'text': 'fine �'}
    """
    message = _parse(unwrapped(value), value, not_a_number)
    if isinstance(message, str):  # it was encoded twice
        message = embedded_json(message, not_a_number)
    if not isinstance(message, dict):
        raise Refused(Reason.NOT_AN_OBJECT, "the value is JSON, but not an object")
    return message


def embedded_json(text: str, not_a_number: Any = None) -> Any:
    """Returns the object or list that a string holds as JSON, read as `decode` would, or None."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(Refused):
            return _parse(body := text.encode(), body, not_a_number)
    return None


def _parse(body: bytes, value: bytes, not_a_number: Any) -> Any:
    try:
        message = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if "depth limit" in error.msg:
            raise Refused(Reason.TOO_LARGE, _TOO_DEEP) from None
        message = _decode_leniently(body, value, not_a_number)
    else:
        if b"0" * 20 in body.translate(_NUMERALS_TO_ZERO):  # orjson rounds an integer beyond 64 bits to a float
            message = _decode_leniently(body, value, not_a_number)
    return message


def unwrapped(value: bytes) -> bytes:
    """Returns the value without a schema registry's prefix or a byte order mark."""
    return value[REGISTRY_PREFIX_BYTES:] if value[:1] == b"\0" else value.removeprefix(BOM_UTF8)


def encode(value: Any) -> bytes:
    """Encodes a part of a decoded message as JSON again. Raises Refused."""
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # for an integer beyond 64 bits, a lone surrogate, or more than 254 levels
        try:
            text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
            return text.encode(errors="backslashreplace")  # which is also JSON's escape for a lone surrogate
        except (RecursionError, ValueError):
            raise Refused(Reason.TOO_LARGE, "a field is nested too deeply, or has too large a number") from None


def _decode_leniently(body: bytes, value: bytes, not_a_number: Any) -> Any:
    try:
        return lenient_json.loads(body.decode(), not_a_number)
    except RecursionError:
        raise Refused(Reason.TOO_LARGE, _TOO_DEEP) from None
    except ValueError as error:
        raise _why_not_json(error, body, value) from None


def _why_not_json(error: ValueError, body: bytes, value: bytes) -> Refused:
    if not value:
        return Refused(Reason.INVALID_JSON, "the value is empty")
    if not body.lstrip().startswith(b"{") and _BINARY.match(value):
        return Refused(Reason.UNSUPPORTED_FORMAT, "the value is binary, such as Avro or Protobuf, and not JSON")
    if isinstance(error, UnicodeDecodeError):
        return Refused(Reason.INVALID_JSON, f"not UTF-8, at byte {error.start}")
    if isinstance(error, json.JSONDecodeError):
        return Refused(Reason.INVALID_JSON, f"not JSON, at character {error.pos}")
    return Refused(Reason.TOO_LARGE, "a number has thousands of digits")
