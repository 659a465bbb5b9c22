"""Holds a column of byte strings as ranges of one buffer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sentally_model.compiled import kernel, step, u64

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]


def as_array(data: bytes) -> Bytes:
    return np.frombuffer(data, np.uint8)


@dataclass(frozen=True)
class Spans:
    """Holds row `i` as `data[starts[i]:ends[i]]`. The compiled loops rely on every span lying inside `data`.

    >>> words = Spans.of([b"good", b"bad"])
    >>> join(b"<", words[::-1], b">").tolist()
    [b'<bad>', b'<good>']
    """

    data: bytes
    starts: Integers
    ends: Integers

    @classmethod
    def of(cls, items: Sequence[bytes]) -> Spans:
        sizes = np.fromiter(map(len, items), np.int64, len(items))
        ends = sizes.cumsum()
        return cls(b"".join(items), ends - sizes, ends)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Spans:
        return Spans(self.data, self.starts[rows], self.ends[rows])

    @property
    def sizes(self) -> Integers:
        return self.ends - self.starts

    @property
    def arrays(self) -> tuple[Bytes, Integers, Integers]:
        """Returns the arguments for a compiled loop, always of the same types, so that it is compiled once."""
        return as_array(self.data), np.ascontiguousarray(self.starts), np.ascontiguousarray(self.ends)

    def only(self, wanted: NDArray[np.bool_]) -> Spans:
        """Returns the same rows, but empty where they are not wanted."""
        return Spans(self.data, self.starts, np.where(wanted, self.ends, self.starts))

    def tolist(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]


def join(*pieces: Spans | bytes) -> Spans:
    """Joins columns of one length row by row. A piece that is plain bytes goes into every row."""
    data, starts, ends = join_as_arrays(*pieces)
    return Spans(data.tobytes(), starts, ends)


def join_as_arrays(*pieces: Spans | bytes) -> tuple[Bytes, Integers, Integers]:
    sizes: Any = sum(len(piece) if isinstance(piece, bytes) else piece.sizes for piece in pieces)
    ends = sizes.cumsum()
    out, cursors = np.empty(sizes.sum(), np.uint8), ends - sizes
    for piece in pieces:
        if isinstance(piece, bytes):
            _append_constant(out, cursors, as_array(piece))
        else:
            _append_column(out, cursors, *piece.arrays)
    return out, ends - sizes, ends


@step
def copy(out: Bytes, at: int, data: Bytes, start: int, end: int) -> int:
    """Copies `data[start:end]` to `out[at:]`, and returns where it ends there."""
    for i in range(end - start):
        out[u64(at + i)] = data[u64(start + i)]  # unsigned indexes let the compiler use wide moves
    return at + end - start


@kernel
def _append_constant(out: Bytes, cursors: Integers, constant: Bytes) -> None:
    for row in range(len(cursors)):
        cursors[row] = copy(out, cursors[row], constant, 0, len(constant))


@kernel
def _append_column(out: Bytes, cursors: Integers, data: Bytes, starts: Integers, ends: Integers) -> None:
    for row in range(len(cursors)):
        cursors[row] = copy(out, cursors[row], data, starts[row], ends[row])
