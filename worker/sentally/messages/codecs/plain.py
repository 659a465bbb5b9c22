"""Converts what a binary format has decoded into the types of JSON."""

import math
from base64 import b64encode
from datetime import date, time
from decimal import Decimal
from typing import Any

from sentally.messages.dead_letters import Reason, Refused


def as_json_types(value: Any, not_a_number: Any = None) -> Any:
    """Returns times in ISO 8601, decimals as numbers and bytes in Base64. Raises Refused.

    >>> as_json_types([date(2027, 1, 5), Decimal("4.50"), Decimal("7"), b"ab", math.nan])
    ['2027-01-05', 4.5, 7, 'YWI=', None]
    """
    try:
        return _convert(value, not_a_number)
    except RecursionError:
        raise Refused(Reason.TOO_LARGE, "the value is nested too deeply") from None


def _convert(value: Any, not_a_number: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case dict():
            return {key: _convert(item, not_a_number) for key, item in value.items()}
        case list():
            return [_convert(item, not_a_number) for item in value]
        case float():
            return value if math.isfinite(value) else not_a_number
        case Decimal():
            is_whole = value.as_tuple().exponent == 0 and value.adjusted() < 1000
            return int(value) if is_whole else _convert(float(value), not_a_number)
        case date() | time():
            return value.isoformat()
        case bytes():
            return b64encode(value).decode()
    return str(value)
