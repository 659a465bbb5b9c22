"""A batch of texts as UTF-8 bytes, which is what the compiled loops read."""

from collections.abc import Iterator, Sequence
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

_NOT_STRINGS = "every text must be a string"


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
        except TypeError as error:
            raise BadExamples(_NOT_STRINGS) from error
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        ends = lengths.cumsum()
        return cls(b"".join(encoded), ends - lengths, ends)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The texts of one part after another.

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
        """Some of the texts, in the given order."""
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


AnyTexts = Sequence[str] | Texts


def batch(texts: AnyTexts) -> list[str] | Texts:
    if isinstance(texts, str | bytes):
        raise BadExamples("expected a list of texts, not one text")
    return texts if isinstance(texts, Texts | list) else list(texts)


def plan_blocks(texts: list[str] | Texts, most: int = BLOCK_TEXTS) -> list[slice]:
    """The rows of each block. A string is measured in characters, so that it is encoded only with its block."""
    try:
        sizes = texts.sizes if isinstance(texts, Texts) else np.fromiter(map(len, texts), np.int64, len(texts))
    except TypeError as error:
        raise BadExamples(_NOT_STRINGS) from error
    filled, edges = sizes.cumsum(), [0]
    while (first := edges[-1]) < len(texts):
        edges.append(min(int(filled.searchsorted(filled[first] + BLOCK_BYTES)), first + most))
    return list(starmap(slice, pairwise(edges)))


def block_of(texts: list[str] | Texts, rows: slice) -> Texts:
    return texts.take(rows) if isinstance(texts, Texts) else Texts.of(texts[rows])
