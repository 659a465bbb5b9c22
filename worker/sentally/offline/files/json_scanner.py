"""Walks through JSON of any size, and holds one record at a time."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from sentally.messages import lenient_json
from sentally.offline.files.rows import BadFile
from sentally.offline.files.source import MAX_ROW_CHARACTERS

_PUNCTUATION = re.compile(r"[\s,:]*")
_READ_AHEAD = 1 << 16
_MAX_ENVELOPE_DEPTH = 8

Items = Iterator[tuple[Any, int]]
"""Yields values, each with the number of characters that it took."""


class JsonScanner:
    """Reads values from lines, or from pieces of lines. Its methods raise BadFile for what is not JSON."""

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self._lines = iter(lines)
        self._name = name
        self._buffer = ""
        self._at = 0
        self._item = 1

    def peek(self) -> str:
        """Returns the next character after any blanks, commas and colons, or "" at the end of the file."""
        while True:
            self._at = _PUNCTUATION.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def values(self) -> Items:
        """Yields the values up to the end of the file."""
        while self.peek():
            yield self._value()
            self._item += 1

    def items(self) -> Items:
        """Yields the items of the array that comes next."""
        self.peek()
        self._at, self._item = self._at + 1, 1
        while self.peek() != "]":
            yield self._value()
            self._item += 1
        self._at += 1

    def arrays(self, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Items]]:
        """Yields the keys that lead to each array inside the object that comes next, and the array's items."""
        if self.peek() != "{":
            raise self._invalid("expected an object")
        self._at += 1
        while self.peek() != "}":
            keys = (*above, str(self._value()[0]))
            if self.peek() == "[":
                yield keys, (items := self.items())
                for _ in items:  # those that the caller left
                    pass
            elif self.peek() == "{" and len(keys) < _MAX_ENVELOPE_DEPTH:
                yield from self.arrays(keys)
            else:
                self._value()
        self._at += 1

    def _value(self) -> tuple[Any, int]:
        while True:
            try:
                value, end = lenient_json.raw_decode(self._buffer, self._at)
            except (ValueError, RecursionError) as error:
                if len(self._buffer) - self._at > MAX_ROW_CHARACTERS or not self._read_more():
                    raise self._invalid(getattr(error, "msg", "nested too deeply or too long")) from None
            else:
                size, self._at = end - self._at, end
                return value, size

    def _read_more(self) -> bool:
        """Adds at least as much as is left in the buffer, so that a long value is parsed only a few times."""
        pieces = [self._buffer[self._at :]]
        wanted = max(_READ_AHEAD, len(pieces[0]))
        while wanted > 0 and (line := next(self._lines, "")):
            pieces.append(line)
            wanted -= len(line)
        self._buffer, self._at = "".join(pieces), 0
        return len(pieces) > 1

    def _invalid(self, cause: str) -> BadFile:
        return BadFile(f"{self._name}, item {self._item}: this is not valid JSON, or it is cut off ({cause}).")
