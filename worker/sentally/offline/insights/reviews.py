"""Holds the reviews to be analysed: their texts in temporary files, and a few numbers for each in memory."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sentally.errors import SentallyError
from sentally.offline.files.values import as_id, as_text, valid_unicode
from sentally_model import Texts
from sentally_model.compiled import Array
from sentally_model.text.texts import MAX_TEXT_BYTES

NO_TIME = 0
NO_GROUP = -1
MAX_GROUPS = 1_000_000

_MAX_NAME_CHARACTERS = 200
_BLOCK_BYTES, _BYTES_BESIDE_TEXT = 1 << 19, 50

Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]
"""Takes a job's description and its number of steps, if known. Its context gives the function that counts steps."""


class NoInsights(SentallyError):
    """The reviews cannot be analysed as asked."""


@dataclass(frozen=True)
class ReviewBatch:
    """Holds columns of equal length, in any order of time. Every text has something to read."""

    texts: Sequence[str]
    times: Sequence[int]
    """In milliseconds since 1970, or NO_TIME."""
    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each review's value of the fields to group by, or an empty string. All batches have the same fields."""
    ids: Sequence[str] = ()
    """An id may be empty. A review that comes again with the same id counts once."""
    corrections: Mapping[int, str] = field(default_factory=dict)
    """The labels that people gave, by row. They outrank predictions."""


def as_names(values: list[Any]) -> list[str]:
    """Returns a field's values as text, so that 7, 7.0 and "7" are one group, and a missing value is none.

    >>> as_names([7, 7.0, "7", None, float("nan"), True])
    ['7', '7', '7', '', '', 'true']
    """
    if set(map(type, values)) <= {str}:
        return values
    return [as_text(as_id(value) if type(value) is float else value) for value in values]


@dataclass(frozen=True)
class Grouping:
    """Gives each review's index in `names`, or NO_GROUP."""

    field: str
    names: Sequence[str]
    codes: Array


class TextColumn:
    """Keeps texts in a temporary file. They can be read once `finish` has been called."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
        self._parts = [np.zeros(1, np.int64)]

    def add(self, texts: Sequence[str]) -> None:
        encoded = Texts.of([text[:MAX_TEXT_BYTES] for text in texts])
        self._parts.append(encoded.ends + self._file.tell())
        self._file.write(encoded.data.data)

    def finish(self) -> None:
        self._file.flush()
        self._bounds = np.concatenate(self._parts)
        self._parts.clear()

    def take(self, rows: Array) -> list[str]:
        spans = zip(self._bounds[rows].tolist(), self._bounds[rows + 1].tolist(), strict=True)
        return [self._read(start, end).decode(errors="replace") for start, end in spans]

    def blocks(self, rows: Array) -> Iterator[tuple[Array, Texts]]:
        """Yields some of the rows, which must be in order, with their texts, about half a megabyte at a time."""
        numbers = (self._bounds[rows] + rows * _BYTES_BESIDE_TEXT) // _BLOCK_BYTES
        for some in np.split(rows, np.flatnonzero(np.diff(numbers)) + 1) if len(rows) else ():
            starts, ends = self._bounds[some], self._bounds[some + 1]
            yield some, Texts(self._read(starts[0], ends[-1]), starts - starts[0], ends - starts[0])

    def close(self) -> None:
        self._file.close()

    def _read(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), end - start, start)


class ReviewStore:
    """Numbers the reviews in the order in which they came. Use it in a `with` block, which removes its files."""

    def __init__(self) -> None:
        self.texts, self.ids = TextColumn(), TextColumn()
        self.corrections: dict[int, str] = {}

    def fill(self, batches: Iterable[ReviewBatch], *, edits_replace: bool) -> None:
        """Reads all the batches. Raises NoInsights if a field has too many values.

        With `edits_replace` the newest review of an id stands for it, and otherwise only an exact repeat is dropped.
        """
        times, keys, count = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], 0
        encoders: dict[str, _GroupEncoder] = {}
        for batch in batches:
            ids = batch.ids or [""] * len(batch.texts)
            self.texts.add(batch.texts)
            self.ids.add(ids)
            times.append(np.array(batch.times, np.int64))
            hashes = map(hash, ids if edits_replace else zip(ids, batch.texts, strict=True))
            keys.append(np.fromiter(hashes, np.int64) * np.fromiter(map(bool, ids), np.bool_))
            for name, values in batch.fields.items():
                encoders.setdefault(name, _GroupEncoder(name)).add(values)
            self.corrections |= {count + row: label for row, label in batch.corrections.items()}
            count += len(ids)
        self.texts.finish()
        self.ids.finish()
        self.times = np.concatenate(times)
        self.is_repeat = _is_repeat(np.concatenate(keys), self.times)
        self.groupings = {name: encoder.grouping() for name, encoder in encoders.items()}

    def __len__(self) -> int:
        return len(self.times)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.texts.close()
        self.ids.close()


class _GroupEncoder:
    def __init__(self, field: str) -> None:
        self._field, self._codes, self._parts = field, {"": NO_GROUP}, list[Array]()

    def add(self, values: Sequence[str]) -> None:
        names = {value: valid_unicode(value.strip()[:_MAX_NAME_CHARACTERS]) for value in dict.fromkeys(values)}
        codes = {value: self._codes.setdefault(name, len(self._codes) - 1) for value, name in names.items()}
        if len(self._codes) - 1 > MAX_GROUPS:
            raise NoInsights(f"{self._field} has over {MAX_GROUPS:,} different values. Group by another field.")
        self._parts.append(np.fromiter(map(codes.__getitem__, values), np.int32))

    def grouping(self) -> Grouping:
        return Grouping(self._field, list(self._codes)[1:], np.concatenate(self._parts))


def _is_repeat(keys: Array, times: Array) -> Array:
    """Marks all but the newest review of each key. A key of 0 is none."""
    order, is_repeat = np.lexsort((times, keys)), np.zeros(len(keys), np.bool_)
    ordered = keys[order]
    is_repeat[order[:-1]] = (ordered[:-1] == ordered[1:]) & (ordered[1:] != 0)
    return is_repeat
