"""Reads a chunk of reviews, one step at a time over hundreds of records.

Each step has a function that decides for one record. It is skipped when a quick look at the whole column shows
that it would change nothing, which is the usual case.
"""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress, repeat
from types import NoneType
from typing import Any

import numpy as np
import orjson

from sentally import settings
from sentally.field_paths import Path, get_path, get_path_column, parse_path, pass_through_names
from sentally.messages.columns import Records
from sentally.messages.dead_letters import MAX_KEY_BYTES, Reason, Refused
from sentally.messages.decode import decode, encode, unwrapped
from sentally.messages.json_columns import json_values
from sentally.messages.records import CORRUPT, MAX_BATCH_BYTES, MAX_BATCH_RECORDS, MAX_RECORD_BYTES
from sentally.messages.reviews import MAX_ID_CHARACTERS, UNAVAILABLE, is_deletion, join_title, review_key
from sentally.messages.spans import Spans, as_array, join_as_arrays
from sentally_model import Texts

MAX_PASS_THROUGH_BYTES = 500_000
PARSE_BATCH_RECORDS = 900  # so that the messages stay in the processor's cache from one step to the next


@dataclass(frozen=True)
class Reviews:
    """Holds the reviews in a chunk that can be scored, as columns, and what became of its other records."""

    records: Records
    ids: list[str | int]
    texts: Texts
    pass_through: dict[str, list[bytes]]  # the JSON of each field that passes through, by its name in the prediction
    refused: Records
    refusals: list[Refused]
    skipped: int
    ratings: list[Any]  # as they were written; empty without `reviews.rating`

    @property
    def keys(self) -> list[str]:
        """Returns the ids as strings, which is how they are compared."""
        return list(map(str, self.ids))

    def id_columns(self) -> tuple[Spans, Spans]:
        """Returns the ids as JSON and as plain bytes. Unless one needs an escape, only the quotes differ."""
        as_json = json_values(self.ids)
        if b"\\" in as_json.data:
            return as_json, Spans.of(list(map(str.encode, self.keys)))
        quoted = as_array(as_json.data)[as_json.starts] == ord('"')
        return as_json, Spans(as_json.data, as_json.starts + quoted, as_json.ends - quoted)


class _Skipped(Exception):
    """The record says that a review is gone or unchanged, which is no error."""


class _RowErrors(dict[int, Exception]):
    """Holds the first error of each row that has one.

    Later steps still see such a row, and their results are dropped.
    """

    def each(self, step: Callable[..., Any], *columns: Iterable[Any], instead: Any = None) -> list[Any]:
        """Returns `list(map(step, *columns))`, but a row on which `step` raises is recorded and gives `instead`."""
        results: list[Any] = []
        pending = map(step, *columns)
        while True:
            try:
                results.extend(pending)
                return results
            except (Refused, _Skipped, orjson.JSONDecodeError) as problem:
                if not isinstance(problem, orjson.JSONDecodeError):
                    problem.__context__ = None
                    self.setdefault(len(results), problem.with_traceback(None))
                results.append(instead)


class ReviewReader:
    """Parses reviews with the configured field paths."""

    def __init__(self, fields: settings.Reviews) -> None:
        self._fields = fields
        self._id, self._text, self._title = map(parse_path, (fields.id, fields.text, fields.title))
        self._pass_through = {name: parse_path(path) for name, path in pass_through_names(fields.pass_through).items()}
        self._rating = parse_path(fields.rating) if fields.rating else None
        self._deleted: Path = ("payload", "__deleted") if self._text[0] == "payload" else ("__deleted",)

    def read(self, records: Records) -> Reviews:
        """Returns a chunk's reviews. No record's content makes it raise, or changes how another record is read."""
        ids: list[Any] = []
        parts: list[Texts] = []
        ratings: list[Any] = []
        pass_through: dict[str, list[bytes]] = {name: [] for name in self._pass_through}
        problems: dict[int, Exception] = {}
        for first in range(0, len(records), PARSE_BATCH_RECORDS):
            some, found = records[first : first + PARSE_BATCH_RECORDS], _RowErrors()
            values = _values(some, found)
            messages = _messages(values, found)
            written = self._texts(messages, found)
            parts.append(Texts.of([text or "" for text in written] if found else written))
            ids += self._ids(some, messages, values, found)
            ratings += get_path_column(messages, self._rating) if self._rating else ()
            for name, column in self._pass_through_fields(messages, values, found).items():
                pass_through[name] += column
            problems |= {first + row: problem for row, problem in found.items()}
        texts = Texts.joined(parts)
        if not problems:
            return Reviews(records, ids, texts, pass_through, records[:0], [], 0, ratings)
        refused = {row: problem for row, problem in sorted(problems.items()) if isinstance(problem, Refused)}
        good = np.array([row not in problems for row in range(len(records))])
        ids, texts, ratings = list(compress(ids, good)), texts.take(good), list(compress(ratings, good))
        pass_through = {name: list(compress(column, good)) for name, column in pass_through.items()}
        bad, skipped = records[np.array(list(refused), np.int64)], len(problems) - len(refused)
        return Reviews(records[good], ids, texts, pass_through, bad, list(refused.values()), skipped, ratings)

    def _texts(self, messages: list[Any], problems: _RowErrors) -> list[Any]:
        texts, titles = get_path_column(messages, self._text), get_path_column(messages, self._title)
        marked = get_path_column(messages, self._deleted)  # such a deletion may still carry its text
        if UNAVAILABLE in texts or any(marked):
            problems.each(_check_present, messages, texts, marked)
        if titles.count(None) == len(titles) and _all_nonblank(texts):
            return texts
        texts = problems.each(join_title, titles, texts)
        if not all(texts):
            problems.each(self._check_text, messages, texts)
        return texts

    def _check_text(self, message: Any, text: str | None) -> None:
        if not text and message is not None:
            if is_deletion(message):
                raise _Skipped
            found = _keys_found(message, self._text)
            raise Refused(Reason.MISSING_TEXT, f"there is no text at {self._fields.text}; {found}")

    def _ids(self, records: Records, messages: list[Any], values: Spans, problems: _RowErrors) -> list[Any]:
        ids = _exact_column(messages, values, self._id)
        if self._fields.key_is_id:
            ids = problems.each(_id_from_key, records.keys.tolist(), ids)
        if not all(ids):
            places = zip(ids, records.rows[["partition", "offset"]].tolist(), strict=True)
            ids = [f"{records.topic}-{part}-{at}" if given in (None, "") else given for given, (part, at) in places]
        _check_ids(ids, problems)
        return ids

    def _pass_through_fields(self, messages: list[Any], values: Spans, problems: _RowErrors) -> dict[str, list[bytes]]:
        columns = [
            problems.each(encode, _exact_column(messages, values, path), instead=b"")
            for path in self._pass_through.values()
        ]
        if sum(max(map(len, column), default=0) for column in columns) > MAX_PASS_THROUGH_BYTES:
            problems.each(_check_pass_through_size, *columns)
        return dict(zip(self._pass_through, columns, strict=True))


def _values(records: Records, problems: _RowErrors) -> Spans:
    """Returns the values, with an empty one for each record that must not be parsed."""
    rows = records.rows
    unreadable = ~records.has_value | (rows["value_size"] > MAX_RECORD_BYTES) | (rows["key_size"] > MAX_KEY_BYTES)
    for row in np.flatnonzero(unreadable).tolist():
        problems[row] = _why_unread(rows[row])
    return records.values.only(~unreadable) if problems else records.values


def _why_unread(row: Any) -> Exception:
    batch = f"offsets {row['offset']} to {row['next_offset'] - 1} are in a batch that"
    if row["fault"] == CORRUPT:
        return Refused(Reason.CORRUPT_BATCH, f"{batch} is corrupt")
    if row["fault"]:
        limits = f"{MAX_BATCH_BYTES >> 20} MiB or {MAX_BATCH_RECORDS:,} records"
        return Refused(Reason.TOO_LARGE, f"{batch} decompresses to more than {limits}")
    if row["value_size"] < 0:
        return _Skipped()
    limits = f"{MAX_RECORD_BYTES >> 20} MiB, or its key than {MAX_KEY_BYTES:,} bytes"
    return Refused(Reason.TOO_LARGE, f"the value is larger than {limits}")


def _messages(values: Spans, problems: _RowErrors) -> list[Any]:
    """Returns a dict for each value that holds one. Integers beyond 64 bits may be rounded: see `_exact_column`."""
    messages = _parse_together(values) or problems.each(orjson.loads, map(unwrapped, values.tolist()))
    if set(map(type, messages)) <= {dict}:
        return messages
    return problems.each(_decode_unless_parsed, messages, values.tolist())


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


def _exact_column(messages: list[Any], values: Spans, path: Path) -> list[Any]:
    """Returns a field of every message, read again the slow way where orjson may have rounded an integer."""
    column = get_path_column(messages, path)
    if set(map(type, column)) <= {str, int, bool, NoneType}:
        return column
    return _RowErrors().each(_read_again_if_rounded, column, values.tolist(), repeat(path))


def _read_again_if_rounded(field: Any, value: bytes, path: Path) -> Any:
    doubtful = isinstance(field, dict | list) or (isinstance(field, float) and abs(field) >= 2**63)
    return get_path(decode(value), path) if doubtful else field


def _check_ids(ids: list[Any], problems: _RowErrors) -> None:
    kinds = set(map(type, ids))
    short_strings = kinds == {str} and max(map(len, ids)) <= MAX_ID_CHARACTERS
    if not (short_strings or (kinds == {int} and max(map(abs, ids)) < 2**64)):
        problems.each(review_key, ids)


def _id_from_key(key: bytes, otherwise: Any) -> Any:
    try:
        return key.decode() or otherwise
    except UnicodeDecodeError:
        raise Refused(Reason.INVALID_FIELD, "the key is not UTF-8, so it cannot be the id") from None


def _check_present(message: Any, text: Any, marked: Any) -> None:
    if text == UNAVAILABLE or (marked and is_deletion(message)):
        raise _Skipped


def _check_pass_through_size(*fields: bytes) -> None:
    if sum(map(len, fields)) > MAX_PASS_THROUGH_BYTES:
        raise Refused(Reason.TOO_LARGE, f"the fields that pass through take more than {MAX_PASS_THROUGH_BYTES:,} bytes")


def _all_nonblank(texts: list[Any]) -> bool:
    try:
        return all(texts) and not any(map(str.isspace, texts))
    except TypeError:
        return False


def _keys_found(message: dict[str, Any], path: Path) -> str:
    """Lists the keys of the innermost object on the way to a field."""
    on_the_way = (get_path(message, path[:steps]) for steps in reversed(range(len(path))))
    keys = list(next(found for found in on_the_way if isinstance(found, dict)))
    shown = ", ".join(key[:50] for key in keys[:30]) + (", …" if len(keys) > 30 else "")
    return f"the keys found are {shown}" if keys else "no keys were found"
