"""Gathers a file's rows, as they are written, into batches, so that the later steps work a column at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from sentally.field_paths import Path, get_path_column
from sentally.offline.files.values import as_text

BATCH_CHARACTERS = 500_000  # larger ones fall out of the processor's cache between one step and the next
CHARACTERS_BESIDE_ROW = 100  # so that a batch has at most 5,000 rows

NamedColumns = list[tuple[str, Any]]


@dataclass
class Batch:
    """Holds consecutive rows. `problems` has the reason for each row, by its index, that could not be parsed."""

    numbers: Sequence[int]
    rows: Any
    problems: dict[int, str] = field(default_factory=dict, kw_only=True)

    def __len__(self) -> int:
        return len(self.numbers)

    def values(self, path: Path) -> list[Any]:
        """Returns each row's value as the file has it, or None for a row that lacks it."""
        return get_path_column(self.rows, path)

    def cells(self, path: Path) -> list[Any]:
        """Returns the values as they count for a text, a label or an id."""
        return self.values(path)

    def table(self) -> NamedColumns:
        """Returns all that the rows hold, as columns. Two columns may have one name."""
        raise NotImplementedError


@dataclass
class TableBatch(Batch):
    """Holds lists of cells."""

    header: Sequence[str]

    def table(self) -> NamedColumns:
        columns = zip_longest(self.header, map(list, zip_longest(*self.rows)))
        return [(name or "", cells or [None] * len(self)) for name, cells in columns if name is not None or any(cells)]


class SheetBatch(TableBatch):
    """Holds lists of typed cells, which count as the text that CSV would have for them."""

    def cells(self, path: Path) -> list[Any]:
        return list(map(as_text, self.values(path)))


def in_batches(rows: Iterable[tuple[int, Any, int]]) -> Iterator[tuple[list[int], list[Any]]]:
    """Takes each row with its number and its size in characters, and yields the numbers and rows of each batch."""
    numbers, batch, characters = list[int](), [], 0
    for number, row, size in rows:
        numbers.append(number)
        batch.append(row)
        characters += size + CHARACTERS_BESIDE_ROW
        if characters >= BATCH_CHARACTERS:
            yield numbers, batch
            numbers, batch, characters = [], [], 0
    if batch:
        yield numbers, batch
