"""Reads and formats times, which are milliseconds since 1970 throughout, as in Kafka."""

import time
from datetime import UTC, datetime, timedelta

_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> int:
    return time.time_ns() // 1_000_000


def parse_time(value: object) -> int:
    """Reads ISO 8601 (UTC unless it says otherwise), or a count since 1970 in any usual unit. Raises ValueError.

    >>> parse_time("2024-01-01T01:00:00+01:00") == parse_time(1704067200) == parse_time("1704067200000000")
    True
    """
    if isinstance(value, str) and not (value.isdecimal() and len(value) > len("20240101")):
        moment = datetime.fromisoformat(value.strip())
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND
    count = int(value) if isinstance(value, str) else value
    if isinstance(count, bool) or not isinstance(count, int | float) or not 0 <= count < 1e20:
        raise ValueError("not a time")
    if count < 1e11:  # as seconds this is the year 5138, as milliseconds 1973
        return round(count * 1000)
    return to_milliseconds(int(count))


def to_milliseconds(count: int) -> int:
    """Returns a count of milliseconds as it is, and converts one of microseconds or nanoseconds."""
    while count >= 1e14:
        count //= 1000
    return count


def format_time(milliseconds: int) -> str:
    return (_EPOCH + milliseconds * _MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")
