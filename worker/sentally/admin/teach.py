"""Turns labelled files into the feedback that `teach` sends."""

import heapq
from array import array
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sentally.labellog.records import Source
from sentally.offline.files.labelled import LabelledFiles

_ROWS_IN_A_FILE = 1 << 40


class LabelledSource(NamedTuple):
    data: LabelledFiles
    labeler: str

    def rows(self) -> Iterator[tuple[str | int | None, str, str, int]]:
        """Yields each id, text, label and row number, in a shuffled order."""
        return (row for chunk in self.data.chunks() for row in zip(*chunk, strict=True))


class FileFeedback:
    """Iterates over the feedback messages for some files.

    If a labeler has several rows for one review, only the last is sent, since after shuffling any of them might win.
    """

    def __init__(self, sources: Sequence[LabelledSource]) -> None:
        self._sources = sources
        self._superseded = _superseded(sources)
        self.superseded_count = len(self._superseded)

    def __len__(self) -> int:
        return sum(len(source.data) for source in self._sources) - self.superseded_count

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Interleaves the files, since one of negatives and then one of positives would teach badly."""
        each_file = map(self._messages, range(len(self._sources)))
        return (message for _, message in heapq.merge(*each_file, key=itemgetter(0)))

    def _messages(self, file: int) -> Iterator[tuple[float, dict[str, Any]]]:
        """Yields a file's messages, each with the share of the file that comes before it."""
        source = self._sources[file]
        total = len(source.data)
        for read, (review, text, label, number) in enumerate(source.rows()):
            if _place(file, number) not in self._superseded:
                given = {} if review is None else {"id": str(review)}
                given |= {"text": text, "label": label, "labeler": source.labeler, "source": Source.IMPORT}
                yield read / total, given


def _superseded(sources: Sequence[LabelledSource]) -> set[int]:
    """Returns the positions of the rows whose labeler and review come again later."""
    keys, places = array("q"), array("q")
    for file, source in enumerate(sources):
        for review, text, _, number in source.rows():
            keys.append(hash((source.labeler, text if review is None else str(review))))
            places.append(_place(file, number))
    order = np.lexsort((places, keys))
    is_repeated = np.diff(np.take(keys, order)) == 0
    return set(np.take(places, order[:-1][is_repeated]).tolist())


def _place(file: int, row: int) -> int:
    return file * _ROWS_IN_A_FILE + row
