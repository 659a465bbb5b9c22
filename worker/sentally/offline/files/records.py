"""Reads JSON Lines, and JSON arrays of any size, one record at a time."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import orjson

from sentally.messages import lenient_json
from sentally.messages.reviews import join_title
from sentally.offline.files.columns import find_columns, no_such_column
from sentally.offline.files.rows import NO_TEXT, BadFile, FileOptions, Row, Rows
from sentally.offline.files.source import MAX_ROW_CHARACTERS

# An array of records, bare or as the first member of an object: [{…}] or {"reviews": [{…}]}.
ARRAY_START = re.compile(r'\s*(\{\s*"[^"]*"\s*:\s*)?\[(?=\s*(\{\s*["}]|"|\]))')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_RECORDS_SAMPLED = 1000
_READ_AHEAD = 1 << 16
_NOT_JSON = object()

Records = Iterator[tuple[int, Any, str]]
"""Each value with its number and, if its large integers may have been rounded, its JSON."""


def json_lines(lines: Iterator[str]) -> Records:
    for number, line in enumerate(lines, 1):
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError:
            if line.isspace():
                continue
            record = _lenient(line)
        yield number, record, line


def _lenient(line: str) -> Any:
    """Parses a line that may also have a byte order mark before it, or a comma after it."""
    try:
        return lenient_json.loads(line.lstrip("\ufeff").rstrip().removesuffix(","))
    except (ValueError, RecursionError):
        return _NOT_JSON


def json_items(lines: Iterator[str], start: int, name: str) -> Records:
    """Yields the values from character `start` on, to the end of their array or, if there is none, of the file."""
    buffer, at, number, ended = _read(lines, start + _READ_AHEAD), start, 1, False
    while True:
        at = _BETWEEN_ITEMS.match(buffer, at).end()  # type: ignore[union-attr]
        if buffer.startswith("]", at):
            if (buffer[at + 1 :] + _read(lines, _READ_AHEAD)).strip() not in ("", "}"):
                raise BadFile(f"{name}: more follows the array of reviews. Save them as one array, or as JSON Lines.")
            return
        if ended and at == len(buffer) and not start:
            return
        try:
            record, at = lenient_json.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            if ended or len(buffer) - at > MAX_ROW_CHARACTERS:
                cause = getattr(error, "msg", "nested too deeply or too long")
                raise BadFile(f"{name}, item {number}: this is not valid JSON, or it is cut off ({cause}).") from None
            more = _read(lines, max(_READ_AHEAD, len(buffer) - at))
            buffer, at, ended = buffer[at:] + more, 0, not more
        else:
            yield number, record, ""
            number += 1


def _read(lines: Iterator[str], characters: int) -> str:
    pieces = []
    while characters > 0 and (line := next(lines, "")):
        pieces.append(line)
        characters -= len(line)
    return "".join(pieces)


def read_records(records: Records, unit: str, name: str, options: FileOptions, labelled: bool) -> Rows:
    """Picks the keys from the first records that have them, since an export may open with other kinds."""
    passed, names = 0, list[str]()
    while sample := list(islice(records, _RECORDS_SAMPLED)):
        names = list(dict.fromkeys(key for _, record, _ in sample for key in _flat(record)))
        columns = find_columns(names, options)
        if not columns.missing(options, labelled):
            keys = [_key(role, at, names, options) for role, at in vars(columns).items()]
            if columns.text is None and columns.title is None:
                keys[1] = None
            others = (Row(number, problem=NO_TEXT) for number in range(1, passed + 1))
            rows = chain(others, _rows(chain(sample, records), *keys))
            return Rows(rows, f"JSON, {columns.describe(names)}", unit)
        passed += len(sample)
        if not labelled:
            break
    if passed and not names:
        raise BadFile(f"{name} is not valid JSON, or holds no objects.")
    if not passed:
        return Rows(iter(()), "empty")
    raise no_such_column(columns.missing(options, labelled) or "text", names, options, name)


def _key(role: str, at: int | None, names: list[str], options: FileOptions) -> str | None:
    """Returns the key to read for a role.

    An optional key may first appear after the sample, so the default is the role's own name.
    """
    if at is not None:
        return names[at]
    return role if options.column(role) is None else None


def _flat(record: Any, prefix: str = "", depth: int = 8) -> dict[Any, Any]:
    """Returns a record's values by their dotted paths. A bare string is a record with only a text."""
    if not isinstance(record, dict):
        return {"text": record} if isinstance(record, str) else {}
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            flat.update(_flat(value, f"{prefix}{key}.", depth - 1))
        else:
            flat[prefix + key] = value
    return flat


def _rows(records: Records, *keys: str | None) -> Iterator[Row]:
    text_key, title_key, label_key, id_key = keys
    nested = any("." in key for key in keys if key)
    for number, record, source in records:
        if record is _NOT_JSON:
            yield Row(number, problem="not valid JSON")
            continue
        if nested or type(record) is not dict:
            record = _flat(record)
        text, title, label, id_ = record.get(text_key), record.get(title_key), record.get(label_key), record.get(id_key)
        if type(title) is str and title and (text is None or type(text) is str):
            text = join_title(title, text or "")
        if id_ is not None and type(id_) is not str:
            rounded = type(id_) is float and source  # orjson turns an integer of over 64 bits into a float
            id_ = _whole_id(_flat(_lenient(source)).get(id_key) if rounded else id_)
        if type(text) is not str:
            yield Row(number, id_, label=_label_as_text(label), problem=NO_TEXT)
            continue
        yield Row(number, id_, text, label if type(label) is str else _label_as_text(label))


def _whole_id(value: Any) -> int | str | None:
    if isinstance(value, float):
        return int(value) if value.is_integer() else str(value)
    return value if type(value) is int else None


def _label_as_text(value: Any) -> str:
    if isinstance(value, list) and len(value) == 1:  # as labeling tools export a single choice
        value = value[0]
    if isinstance(value, list | dict):
        return "(several values)" if value else ""
    return "" if value is None else str(value)
