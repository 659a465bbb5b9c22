"""Reads the times in a file, as exports and spreadsheets write them. A time without a zone is in UTC."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

from sentally import clock
from sentally.offline.files.rows import BadFile, Block, Rows
from sentally.offline.files.values import as_text

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)[-/.,] ?(\d{4}|\d\d)\b(.*)")
_NAMED_MONTH = re.compile(r"(?:(\d\d?)\.?[ -])?([a-z]{3})[a-z]*\.?[ -](?:(\d\d?)(?:st|nd|rd|th)?,? )?(\d{4})(.*)")
_CLOCK = re.compile(
    r"(?:,? (?:at )?|t)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(?:utc|gmt|z)? ?([+-]\d\d:?\d\d)?"
)
_MAX_CHARACTERS = 60
_LAST_TIME = clock.parse_time("9999-01-01")


def with_times(rows: Rows, name: str) -> Iterator[tuple[Block, list[int | None]]]:
    """Yields each block with its rows' times in milliseconds, or None for one that is missing or cannot be read.

    Raises BadFile if most cannot be read, or if no date shows whether the day or the month comes first.
    """
    reader, waiting = _TimeReader(), list[Block]()
    for block in rows.blocks:
        waiting.append(block)
        if not reader.must_wait(block.times):
            while waiting:
                yield waiting[0], list(map(reader.read, waiting.pop(0).times))
    column = f"{name}: the column {rows.columns.get('time', '')!r}"
    if waiting:
        raise BadFile(
            f"{column} has dates such as {reader.ambiguous!r}, where the day or the month may be first. "
            "Write them as 2026-03-04."
        )
    if reader.unreadable > reader.readable:
        raise BadFile(
            f"{column} holds values such as {reader.first_unreadable!r:.70}, which are no times. Write them as "
            "2026-03-04 14:00, name another column with --time-column, or give it '' for none."
        )


class _TimeReader:
    def __init__(self) -> None:
        self._is_day_first: bool | None = None
        self.readable = self.unreadable = 0
        self.ambiguous = self.first_unreadable = ""
        self._read_written = lru_cache(maxsize=10_000)(self._written_time)

    def must_wait(self, values: Iterable[Any]) -> bool:
        """Returns whether there has been a date such as 03/04/2026, and none yet that shows if the day is first."""
        written = (value.strip() for value in values if type(value) is str) if self._is_day_first is None else ()
        for found in filter(None, map(_YEAR_LAST.match, written)):
            one, other = int(found[1]), int(found[3])
            if found[2] == "." or max(one, other) > 12:
                self._is_day_first = other <= 12
                break
            if one != other:
                self.ambiguous = self.ambiguous or found.string[:_MAX_CHARACTERS]
        return bool(self.ambiguous) and self._is_day_first is None

    def read(self, value: Any) -> int | None:
        if value is None or value == "" or value != value:
            return None
        try:
            time = self._time(value)
        except (ValueError, OverflowError):
            self.unreadable, self.first_unreadable = self.unreadable + 1, self.first_unreadable or as_text(value)
            return None
        self.readable += 1
        return time if time < _LAST_TIME else None

    def _time(self, value: Any) -> int:
        if type(value) is str:
            try:
                return clock.parse_time(value)
            except ValueError:
                return self._read_written(value[:_MAX_CHARACTERS])
        is_count = isinstance(value, int | float) and value >= 1e8  # a smaller number may be 20260304, but is no count
        return clock.parse_time(value) if is_count else self._time(as_text(value))

    def _written_time(self, written: str) -> int:
        text = " ".join(written.lower().split())
        if found := _YEAR_FIRST.fullmatch(text):
            return _at(int(found[1]), int(found[2]), int(found[3]), found[4])
        if found := _YEAR_LAST.fullmatch(text):
            one, other, year = int(found[1]), int(found[3]), int(found[4]) + 2000 * (len(found[4]) == 2)
            return _at(year, *((other, one) if self._is_day_first else (one, other)), found[5])
        if (found := _NAMED_MONTH.fullmatch(text)) and found[2] in _MONTHS:
            return _at(int(found[4]), _MONTHS.index(found[2]) + 1, int(found[1] or found[3] or 0), found[5])
        if re.fullmatch(r"\d{9,}\.\d+", text):
            return clock.parse_time(float(text))
        return clock.parse_time(parsedate_to_datetime(written).isoformat())


def _at(year: int, month: int, day: int, rest: str) -> int:
    """Returns the time of a date and of what follows it. Raises ValueError."""
    if rest and not (found := _CLOCK.fullmatch(rest)):
        raise ValueError("not a time of day")
    hour, minute, second, half, zone = found.groups("") if rest and found else ("",) * 5
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    return clock.parse_time(datetime(year, month, day, hours, int(minute or 0), int(second or 0)).isoformat() + zone)
