"""Reads a chunk of reviews, one step at a time over hundreds of records.

Each step has a function that decides for one record. It is skipped when a quick look at the whole column shows
that it would change nothing, which is the usual case.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, repeat
from types import NoneType
from typing import Any

import numpy as np

from sentally.field_paths import Path, parse_path, pass_through_names
from sentally.labellog.records import digest_of
from sentally.messages.codecs import codec_for
from sentally.messages.columns import Records
from sentally.messages.dead_letters import MAX_KEY_BYTES, Reason, Refused
from sentally.messages.decode import encode
from sentally.messages.fields import add_headers, get_field, get_field_column, header_names
from sentally.messages.headers import header_texts
from sentally.messages.json_columns import json_values
from sentally.messages.records import CORRUPT, MAX_BATCH_BYTES, MAX_BATCH_RECORDS, MAX_RECORD_BYTES
from sentally.messages.reviews import MAX_ID_CHARACTERS, UNAVAILABLE, is_deletion, join_title, qualified_id, review_key
from sentally.messages.row_errors import RowErrors, Skipped
from sentally.messages.spans import Spans, as_array
from sentally.settings import Settings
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


class ReviewReader:
    """Parses reviews with the configured format and field paths. With several topics, each id is `topic:id`."""

    def __init__(self, settings: Settings) -> None:
        """Raises MissingExtra if the format needs a library that is not installed."""
        self._fields = fields = settings.reviews
        self._has_several_topics = len(settings.topics.review_topics) > 1
        self._id, self._text, self._title = map(parse_path, (fields.id, fields.text, fields.title))
        self._pass_through = {name: parse_path(path) for name, path in pass_through_names(fields.pass_through).items()}
        self._rating = parse_path(fields.rating) if fields.rating else None
        self._deleted: Path = ("payload", "__deleted") if self._text[0] == "payload" else ("__deleted",)
        paths = [self._id, self._text, self._title, self._rating or (), *self._pass_through.values()]
        self.header_names = header_names(paths)
        self.codec = codec_for(fields.format, settings.schema_registry, paths, bare_field="text")

    def read(self, records: Records) -> Reviews:
        """Returns a chunk's reviews. No record's content makes it raise, or changes how another record is read.

        Raises RegistryUnavailable if a record needs a schema that cannot be fetched now.
        """
        ids: list[Any] = []
        parts: list[Texts] = []
        ratings: list[Any] = []
        pass_through: dict[str, list[bytes]] = {name: [] for name in self._pass_through}
        problems: dict[int, Exception] = {}
        for first in range(0, len(records), PARSE_BATCH_RECORDS):
            some, found = records[first : first + PARSE_BATCH_RECORDS], RowErrors()
            values = _values(some, found)
            messages = self._messages(some, values, found)
            written = self._texts(messages, found)
            parts.append(Texts.of([text or "" for text in written] if found else written))
            ids += self._ids(some, messages, values, found)
            ratings += self._exact_column(messages, values, self._rating) if self._rating else ()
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

    def review_names(self, record: Records) -> set[str]:
        """Returns the ids and the digest by which one record may have been erased, even if it cannot be scored."""
        problems, fields, names = RowErrors(), self._fields, set()
        values = _values(record, problems)
        messages = self._messages(record, values, problems)
        (given,) = self._exact_column(messages, values, self._id)
        ((partition, offset),) = record.rows[["partition", "offset"]].tolist()
        names.add(f"{record.topic}-{partition}-{offset}" if given in (None, "") else str(given))
        names.update(key.decode(errors="replace") for key in record.keys.tolist() if key and fields.key_is_id)
        if self._has_several_topics:
            names |= {qualified_id(record.topic, name) for name in names}
        with suppress(Refused):
            names.add(digest_of(join_title(get_field(messages[0], self._title), get_field(messages[0], self._text))))
        return names

    def _messages(self, records: Records, values: Spans, problems: RowErrors) -> list[Any]:
        messages = self.codec.decode_column(values, problems)
        if self.header_names:
            for message, headers in zip(messages, header_texts(records.headers, self.header_names), strict=True):
                add_headers(message, headers)
        return messages

    def _exact_column(self, messages: list[Any], values: Spans, path: Path) -> list[Any]:
        column = get_field_column(messages, path)
        if set(map(type, column)) <= {str, int, bool, NoneType}:
            return column
        return RowErrors().each(self.codec.finish, column, values.tolist(), repeat(path))

    def _texts(self, messages: list[Any], problems: RowErrors) -> list[Any]:
        texts, titles = get_field_column(messages, self._text), get_field_column(messages, self._title)
        marked = get_field_column(messages, self._deleted)  # such a deletion may still carry its text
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
                raise Skipped
            found = _keys_found(message, self._text)
            raise Refused(Reason.MISSING_TEXT, f"there is no text at {self._fields.text}; {found}")

    def _ids(self, records: Records, messages: list[Any], values: Spans, problems: RowErrors) -> list[Any]:
        ids = self._exact_column(messages, values, self._id)
        if self._fields.key_is_id:
            ids = problems.each(_id_from_key, records.keys.tolist(), ids)
        if not all(ids):
            places = zip(ids, records.rows[["partition", "offset"]].tolist(), strict=True)
            ids = [f"{records.topic}-{part}-{at}" if given in (None, "") else given for given, (part, at) in places]
        _check_ids(ids, problems)
        if self._has_several_topics:
            ids = [qualified_id(records.topic, "" if row in problems else given) for row, given in enumerate(ids)]
            _check_ids(ids, problems)
        return ids

    def _pass_through_fields(self, messages: list[Any], values: Spans, problems: RowErrors) -> dict[str, list[bytes]]:
        columns = [
            problems.each(encode, self._exact_column(messages, values, path), instead=b"")
            for path in self._pass_through.values()
        ]
        if sum(max(map(len, column), default=0) for column in columns) > MAX_PASS_THROUGH_BYTES:
            problems.each(_check_pass_through_size, *columns)
        return dict(zip(self._pass_through, columns, strict=True))


def _values(records: Records, problems: RowErrors) -> Spans:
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
        return Skipped()
    limits = f"{MAX_RECORD_BYTES >> 20} MiB, or its key than {MAX_KEY_BYTES:,} bytes"
    return Refused(Reason.TOO_LARGE, f"the value is larger than {limits}")


def _check_ids(ids: list[Any], problems: RowErrors) -> None:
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
        raise Skipped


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
    on_the_way = (get_field(message, path[:steps]) for steps in reversed(range(len(path))))
    keys = list(next(found for found in on_the_way if isinstance(found, dict)))
    shown = ", ".join(key[:50] for key in keys[:30]) + (", …" if len(keys) > 30 else "")
    return f"the keys found are {shown}" if keys else "no keys were found"
