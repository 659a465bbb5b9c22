"""A batch of texts as UTF-8 bytes, which is what the compiled loops read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, starmap
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sentally_model.errors import BadExamples

MAX_TEXT_BYTES = 100_000
"""Only this much of a text is read. The rest is ignored, and the prediction says `cut`."""

BLOCK_BYTES = 256 * 1024
BLOCK_TEXTS = 2000
"""Texts pass through the loops in blocks of about these sizes: few calls from Python, and yet work for two threads."""


class Texts:
    """Text `i` is `data[starts[i]:ends[i]]`. Ranges may overlap or leave gaps, and `data` is not copied.

    Bytes that are not UTF-8 read as spaces.

    >>> list(Texts(b"good|bad", starts=[0, 5], ends=[4, 8]))
    ['good', 'bad']
    """

    def __init__(self, data: bytes | bytearray | memoryview | NDArray[np.uint8], starts: ArrayLike, ends: ArrayLike):
        self.data = np.frombuffer(memoryview(data).toreadonly(), np.uint8)  # type: ignore[arg-type]
        self.starts = np.array(starts, np.int64)
        self.ends = np.array(ends, np.int64)
        if self.starts.ndim != 1 or self.starts.shape != self.ends.shape:
            raise ValueError("every text needs one start and one end")
        if ((self.starts < 0) | (self.starts > self.ends) | (self.ends > len(self.data))).any():
            raise ValueError("a text's range lies outside the buffer")

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        try:
            encoded = list(map(str.encode, texts))
        except UnicodeEncodeError:
            encoded = [str.encode(text, errors="surrogatepass") for text in texts]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        ends = lengths.cumsum()
        return cls(b"".join(encoded), ends - lengths, ends)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Returns the texts of one part after another.

        >>> list(Texts.joined([Texts.of(["good", "bad"]), Texts.of(["fair"])]))
        ['good', 'bad', 'fair']
        """
        if len(parts) < 2:
            return parts[0] if parts else cls.of([])
        shifts = np.cumsum([0, *(len(part.data) for part in parts[:-1])]).repeat(list(map(len, parts)))
        data, starts, ends = map(np.concatenate, zip(*((it.data, it.starts, it.ends) for it in parts), strict=True))
        return cls(data, starts + shifts, ends + shifts)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[str]:
        return map(self.decode, self.starts, self.ends)

    def decode(self, start: int, end: int) -> str:
        return self.data[start:end].tobytes().decode(errors="replace")

    def take(self, which: slice | NDArray[Any]) -> Self:
        """Returns some of the texts, in the given order."""
        taken = object.__new__(type(self))
        taken.data, taken.starts, taken.ends = self.data, self.starts[which], self.ends[which]
        return taken

    @property
    def cut(self) -> NDArray[np.bool_]:
        return self.ends - self.starts > MAX_TEXT_BYTES

    @property
    def sizes(self) -> NDArray[np.int64]:
        """How many bytes of each text are read."""
        return np.minimum(self.ends - self.starts, MAX_TEXT_BYTES)  # type: ignore[no-any-return]


AnyTexts = Iterable[str | None] | Texts


def batch(texts: AnyTexts, *, may_be_missing: bool = False) -> list[str] | Texts:
    """Takes any sequence of texts, or a table's one column. A missing text, where one may be, reads as an empty one.

    Raises BadExamples.
    """
    if isinstance(texts, Texts):
        return texts
    listed: list[Any] = texts if type(texts) is list else _listed(texts)
    if set(map(type, listed)) <= {str}:
        return listed
    for text in listed:
        if not isinstance(text, str) and not (may_be_missing and _is_missing(text)):
            raise BadExamples(f"every text must be a string, and one is of the type {type(text).__name__}")
    return [text if isinstance(text, str) else "" for text in listed]


def _listed(texts: Any) -> list[Any]:
    if isinstance(texts, str | bytes | Mapping):
        raise BadExamples(f"expected a list of texts, not one {'mapping' if isinstance(texts, Mapping) else 'text'}")
    if not hasattr(texts, "__array__"):
        return list(texts)
    table = np.asarray(texts, object)  # a data frame would iterate over its columns' names
    if table.shape[1:] not in ((), (1,)):
        raise BadExamples(f"expected one column of texts, not a table of the shape {table.shape}")
    return table.ravel().tolist()  # type: ignore[no-any-return]


def _is_missing(text: object) -> bool:
    """Returns whether this is None, NaN or the missing value of pandas."""
    return text is None or (isinstance(text, float) and text != text) or type(text).__name__ == "NAType"


def shuffled(texts: list[str] | Texts) -> tuple[list[str] | Texts, NDArray[np.intp]]:
    """Returns the texts in a mixed order, the same every time, and that order."""
    if len(texts) < 2:
        return texts, np.arange(len(texts))
    order = np.random.RandomState(0).permutation(len(texts))
    return texts.take(order) if isinstance(texts, Texts) else list(map(texts.__getitem__, order.tolist())), order


def plan_blocks(texts: list[str] | Texts, most: int = BLOCK_TEXTS) -> list[slice]:
    """Returns the rows of each block. A string is measured in characters, as it is encoded only with its block."""
    sizes = texts.sizes if isinstance(texts, Texts) else np.fromiter(map(len, texts), np.int64, len(texts))
    filled, edges = sizes.cumsum(), [0]
    while (first := edges[-1]) < len(texts):
        edges.append(min(int(filled.searchsorted(filled[first] + BLOCK_BYTES)), first + most))
    return list(starmap(slice, pairwise(edges)))


def block_of(texts: list[str] | Texts, rows: slice) -> Texts:
    return texts.take(rows) if isinstance(texts, Texts) else Texts.of(texts[rows])
