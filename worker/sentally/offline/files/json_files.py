"""Finds the records of a JSON file: one on each line, one after another, in an array, or inside an envelope."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import orjson

from sentally.field_paths import Path
from sentally.messages import lenient_json
from sentally.offline.files.batches import NamedColumns
from sentally.offline.files.envelopes import is_envelope, read_envelope
from sentally.offline.files.json_scanner import Items, JsonScanner
from sentally.offline.files.records import RecordBatch, as_records, flat_columns, read_records, record_batches
from sentally.offline.files.rows import BadFile, Request, Rows, Style
from sentally.offline.files.source import LineBatches, whole_lines

_JSON_LINES = {".jsonl", ".ndjson"}
_ARRAY_START = re.compile(r'\s*\[\s*(\{\s*["}]|"|\])')
_OBJECT_START = re.compile(r'\s*\{\s*["}]')
_ROUNDED_FROM = 2.0**63  # orjson turns an integer of over 64 bits into a float
_NOT_JSON: dict[str, Any] = {}


def is_json(head: Sequence[str], suffix: str) -> bool:
    """Returns whether a file with these first lines and this suffix is JSON of any kind."""
    start = "".join(head)
    starts_as_json = _ARRAY_START.match(start) or _OBJECT_START.match(start)
    return bool(starts_as_json) or suffix in (".json", *_JSON_LINES) or _are_mostly_objects(head)


def read_json(head: Sequence[str], lines: LineBatches, suffix: str, request: Request, style: Style) -> Rows:
    """Opens JSON. `lines` has all of the file, and `head` a copy of its start."""
    start = "".join(head).lstrip()
    scanner = JsonScanner(chain.from_iterable(lines), request.name)
    if _ARRAY_START.match(start):
        return read_records(record_batches(_whole_array(scanner, request.name)), request, "JSON", "item", style)
    by_line = suffix in _JSON_LINES or _are_mostly_objects(head)
    first = _first_value(start)
    if start.startswith("{"):
        alone = not by_line and first == start.rstrip()
        if is_envelope(first, alone, request) if first else not by_line:
            return read_envelope(scanner, request, style)
        by_line |= "\n" not in (first or "")
    if by_line:
        return read_records(_json_lines(whole_lines(lines, request.name)), request, "JSON", "line", style)
    return read_records(record_batches(scanner.values()), request, "JSON", "item", style)


@dataclass
class _LineBatch(RecordBatch):
    """Holds records that orjson parsed, and their lines, to parse again if it has rounded a wanted number."""

    lines: list[str]

    def values(self, path: Path) -> list[Any]:
        values = super().values(path)
        return self._exact().values(path) if _has_rounded(values) else values

    def table(self) -> NamedColumns:
        table = super().table()
        return flat_columns(self._exact().rows) if any(_has_rounded(values) for _, values in table) else table

    def _exact(self) -> RecordBatch:
        return RecordBatch(self.numbers, as_records(list(map(_lenient, self.lines))))


def _has_rounded(values: list[Any]) -> bool:
    return float in set(map(type, values)) and any(
        type(each) is float and abs(each) >= _ROUNDED_FROM for each in values
    )


def _json_lines(batches: LineBatches) -> Iterator[RecordBatch]:
    passed = 0
    for lines in batches:
        numbers: Sequence[int] = range(passed + 1, passed + 1 + len(lines))
        passed += len(lines)
        try:
            values, problems = list(map(orjson.loads, lines)), {}
        except orjson.JSONDecodeError:
            numbers = [number for number, line in zip(numbers, lines, strict=True) if not line.isspace()]
            lines = [line for line in lines if not line.isspace()]
            values = list(map(_parse_line, lines))
            problems = {at: "not valid JSON" for at, value in enumerate(values) if value is _NOT_JSON}
        if values:
            yield _LineBatch(numbers, as_records(values), lines, problems=problems)


def _parse_line(line: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        return _lenient(line)


def _lenient(line: str) -> Any:
    """Parses a line that may also have a byte order mark before it, or a comma after it."""
    try:
        return lenient_json.loads(line.lstrip("\ufeff").rstrip().removesuffix(","))
    except (ValueError, RecursionError):
        return _NOT_JSON


def _whole_array(scanner: JsonScanner, name: str) -> Items:
    yield from scanner.items()
    if scanner.peek():
        raise BadFile(f"{name}: more follows the array of reviews. Save them as one array, or as JSON Lines.")


def _are_mostly_objects(head: Sequence[str]) -> bool:
    return len([line for line in head if line.startswith("{") and line.rstrip().endswith("}")]) > max(1, len(head) / 2)


def _first_value(start: str) -> str | None:
    """Returns the JSON of the file's first value, or None if it is broken or goes on past the head."""
    with suppress(ValueError, RecursionError):
        return start[: lenient_json.raw_decode(start, 0)[1]]
    return None
