"""Parses the JSON that real exporters write and orjson refuses or rounds. It is slower, so try orjson first.

It accepts NaN and Infinity, raw control characters in strings, and lone surrogates, which a text that was cut in the
middle of an emoji has. Integers of any size stay exact.
"""

import json
import re
from functools import cache
from typing import Any

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_PAIR_BACKSLASH_OR_LONE_SURROGATE = re.compile(r"(\\ud[89ab]..\\ud[c-f]..|\\\\)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)


def loads(text: str, not_a_number: Any = None) -> Any:
    r"""Returns the value, with U+FFFD for each lone surrogate. Raises ValueError or RecursionError.

    >>> loads('[NaN, 18446744073709551617, "fine \\ud83d"]')
    [None, 18446744073709551617, 'fine �']
    """
    repaired = _PAIR_BACKSLASH_OR_LONE_SURROGATE.sub(lambda escape: escape[1] or r"\ufffd", text)
    return _decoder(not_a_number).decode(repaired)


def raw_decode(text: str, start: int) -> tuple[Any, int]:
    """Reads the one value that begins at `start` as `loads` would, and returns it with the index at which it ends."""
    value, end = _decoder(None).raw_decode(text, start)
    return loads(text[start:end]) if _SURROGATE.search(text, start, end) else value, end


@cache
def _decoder(not_a_number: Any) -> json.JSONDecoder:
    return json.JSONDecoder(strict=False, parse_constant=lambda _: not_a_number)
