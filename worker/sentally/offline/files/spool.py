"""Holds any number of rows, and gives them back shuffled, in bounded memory.

Rows gather in memory. When that fills, they are spread at random over a fixed number of buckets in a temporary file.
Reading shuffles one bucket after another, so any part of the output is a fair sample of the whole.
"""

import marshal
import os
import tempfile
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np

from sentally.offline.files.rows import BadFile

T = TypeVar("T")

BUCKETS = 256
MEMORY_BYTES = 48_000_000
CHUNK_BYTES = 4_000_000
_BYTES_BESIDE_TEXT = 200


class Spool(Generic[T]):
    """Holds plain tuples. The same rows and seed give the same order, and a seed of None keeps the order of `add`."""

    def __init__(self, seed: int | None) -> None:
        self._seed = seed
        self._rows: list[T] = []
        self._count = 0
        self._bytes_held = 0
        self._bytes_spilled = 0
        self._spills: list[np.ndarray] = []  # where each bucket's share of a spill starts and ends
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()

    def add(self, row: T, size: int) -> None:
        self._rows.append(row)
        self._count += 1
        self._bytes_held += size + _BYTES_BESIDE_TEXT
        if self._bytes_held > MEMORY_BYTES:
            self._spill()

    def chunks(self) -> Iterator[list[T]]:
        """Yields every row once, a few megabytes at a time. Each call gives the same order."""
        rows_in_chunk = max(1, CHUNK_BYTES * self._count // max(1, self._bytes_held + self._bytes_spilled))
        if self._spills and self._rows:
            self._spill()
        chunk: list[T] = []
        for bucket in self._buckets():
            chunk += bucket
            whole = len(chunk) - len(chunk) % rows_in_chunk
            yield from (chunk[start : start + rows_in_chunk] for start in range(0, whole, rows_in_chunk))
            del chunk[:whole]
        if chunk:
            yield chunk

    def close(self) -> None:
        self._file.close()

    def _buckets(self) -> Iterator[list[T]]:
        if not self._spills:
            yield self._shuffled(self._rows, 0)
        elif self._seed is None:
            yield from (self._load(spill, bucket) for spill in self._spills for bucket in range(BUCKETS))
        else:
            for bucket in range(BUCKETS):
                yield self._shuffled([row for spill in self._spills for row in self._load(spill, bucket)], bucket)

    def _shuffled(self, rows: list[T], draw: int) -> list[T]:
        if self._seed is None:
            return rows
        return [rows[at] for at in np.random.default_rng([self._seed, draw]).permutation(len(rows)).tolist()]

    def _spill(self) -> None:
        rows, ends = self._shuffled(self._rows, BUCKETS + len(self._spills)), [self._file.tell()]
        try:
            for bucket in range(BUCKETS):
                share = rows[len(rows) * bucket // BUCKETS : len(rows) * (bucket + 1) // BUCKETS]
                ends.append(ends[-1] + self._file.write(marshal.dumps(share)))
            self._file.flush()
        except OSError as error:
            where = tempfile.gettempdir()
            raise BadFile(
                f"Cannot keep the rows in {where}: {error.strerror}. Set TMPDIR to a roomier place."
            ) from None
        self._spills.append(np.array(ends))
        self._rows, self._bytes_held, self._bytes_spilled = [], 0, self._bytes_spilled + self._bytes_held

    def _load(self, spill: np.ndarray, bucket: int) -> list[T]:
        start, end = spill[bucket : bucket + 2].tolist()
        rows: list[T] = marshal.loads(os.pread(self._file.fileno(), end - start, start))
        return rows
