"""Holds any number of rows, and gives them back shuffled, in bounded memory.

Rows gather in memory. When that fills, they are spread at random over a fixed number of buckets in a temporary file.
Reading shuffles one bucket after another, so any part of the output is a fair sample of the whole.
"""

import marshal
import os
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter
from typing import Any, Generic, TypeVar

import numpy as np

from sentally.offline.files.rows import BadFile

T = TypeVar("T", bound=tuple[Any, ...])

BUCKETS = 256
MEMORY_BYTES = 48_000_000
CHUNK_BYTES = 4_000_000
_BYTES_BESIDE_TEXT = 200
_TURN_STEP = 157  # odd, and near the golden section of BUCKETS, so that the turns spread evenly


class _RowBuffer(Generic[T]):
    """Gathers rows until their size passes a limit."""

    def __init__(self, limit: int) -> None:
        self.rows: list[T] = []
        self._limit = limit
        self._bytes = 0

    def fill(self, rows: list[T]) -> Iterator[list[T]]:
        """Takes the rows, and yields its contents at each row that fills it."""
        sizes = np.fromiter(map(len, map(itemgetter(0), rows)), np.int64, len(rows)) + _BYTES_BESIDE_TEXT
        held, start = self._bytes + sizes.cumsum(), 0
        while (last := int(held.searchsorted(self._limit, "right"))) < len(rows):
            full, self.rows = self.rows + rows[start : last + 1], []
            held, start = held - held[last], last + 1
            yield full
        self.rows += rows[start:]
        self._bytes = int(held[-1]) if rows else self._bytes


class Spool(Generic[T]):
    """Holds plain tuples that start with a text.

    The same rows and seed give the same order, and a seed of None keeps the order of `add`.
    """

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        self._held: _RowBuffer[T] = _RowBuffer(MEMORY_BYTES)
        self._spills: list[np.ndarray] = []  # where each bucket's share of a spill starts and ends
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()

    def add(self, rows: list[T]) -> None:
        for full in self._held.fill(rows):
            self._spill(full)

    def chunks(self) -> Iterator[list[T]]:
        """Yields every row once, a few megabytes at a time. Each call gives the same order."""
        if self._spills and self._held.rows:
            self._spill(self._held.rows)
            self._held = _RowBuffer(MEMORY_BYTES)
        chunk: _RowBuffer[T] = _RowBuffer(CHUNK_BYTES)
        for bucket in self._buckets():
            yield from chunk.fill(bucket)
        if chunk.rows:
            yield chunk.rows

    def close(self) -> None:
        self._file.close()

    def _buckets(self) -> Iterator[list[T]]:
        if not self._spills:
            yield self._shuffled(self._held.rows, 0)
        elif self._seed is None:
            yield from (self._load(spill, bucket) for spill in self._spills for bucket in range(BUCKETS))
        else:
            for bucket in range(BUCKETS):
                yield self._shuffled([row for spill in self._spills for row in self._load(spill, bucket)], bucket)

    def _shuffled(self, rows: list[T], draw: int) -> list[T]:
        if self._seed is None:
            return rows
        return [rows[at] for at in np.random.default_rng([self._seed, draw]).permutation(len(rows)).tolist()]

    def _spill(self, rows: list[T]) -> None:
        rows, ends = self._shuffled(rows, BUCKETS + len(self._spills)), [self._file.tell()]
        turn = len(self._spills) * _TURN_STEP % BUCKETS  # or a few large rows would always go to the same buckets
        try:
            for start, end in pairwise((len(rows) * bucket + turn) // BUCKETS for bucket in range(BUCKETS + 1)):
                ends.append(ends[-1] + self._file.write(marshal.dumps(rows[start:end])))
            self._file.flush()
        except OSError as error:
            where = tempfile.gettempdir()
            raise BadFile(
                f"Cannot keep the rows in {where}: {error.strerror}. Set TMPDIR to a roomier place."
            ) from None
        self._spills.append(np.array(ends))

    def _load(self, spill: np.ndarray, bucket: int) -> list[T]:
        start, end = spill[bucket : bucket + 2].tolist()
        rows: list[T] = marshal.loads(os.pread(self._file.fileno(), end - start, start))
        return rows
