"""Defines the rows that every format is read into, and what the user and the caller ask of a file."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from sentally.errors import SentallyError

if TYPE_CHECKING:
    from sentally.offline.files.batches import Batch

NO_TEXT = "no text"
NO_LABEL = "no label"
BOOKKEEPING = "an export's retraction, replaced label or last line"


class BadFile(SentallyError):
    """A file cannot be read, or could be read in more than one way."""


@dataclass(frozen=True)
class FileOptions:
    """Says how to read a file. A column that is None is found by its name; an empty one is not read."""

    encoding: str = "utf-8"
    text_column: str | tuple[str, ...] | None = None
    title_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    time_column: str | None = None
    sheet: str | None = None

    def choices(self, role: str) -> tuple[str, ...] | None:
        """Returns the columns that the user named for a role, such as "text", or None if they left it to us."""
        choice: str | tuple[str, ...] | None = getattr(self, f"{role}_column")
        return None if choice is None else tuple(filter(None, [choice] if isinstance(choice, str) else choice))


@dataclass(frozen=True)
class Request:
    """Says what is wanted from one file. `read_rows` describes the members."""

    name: str
    options: FileOptions
    labelled: bool = False
    text_optional: bool = False
    timed: bool = False
    fields: Sequence[str] = ()
    optional_fields: Sequence[str] = ()
    whole_rows: bool = False
    instead_of_label: str | None = None


class Row(NamedTuple):
    """Holds one review as the file has it. With a `problem`, it has no text that could be scored."""

    number: int
    id: str | int | None = None
    text: str = ""
    label: str = ""
    problem: str | None = None
    rejected: bool = False  # the labeler said that `label` is wrong
    time: Any = None
    fields: Mapping[str, Any] = {}


@dataclass
class Block:
    """Holds one or more consecutive rows as columns, of about half a megabyte in all. The members are those of `Row`.

    `problems` and `rejected` go by a row's index in the block. A column that was not asked for is empty.
    """

    numbers: Sequence[int]
    ids: Sequence[str | int | None]
    texts: list[str]
    labels: Sequence[str] = ()
    problems: dict[int, str] = field(default_factory=dict)
    rejected: Set[int] = frozenset()
    times: Sequence[Any] = ()
    fields: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    batch: "Batch | None" = None

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Row]:
        for at, (number, id_, text) in enumerate(zip(self.numbers, self.ids, self.texts, strict=True)):
            label, time = self.labels[at] if self.labels else "", self.times[at] if self.times else None
            fields = {name: values[at] for name, values in self.fields.items()}
            yield Row(number, id_, text, label, self.problems.get(at), at in self.rejected, time, fields)


@dataclass(frozen=True)
class Style:
    """Holds what a copy of a file's table should keep, besides its values."""

    header: Sequence[str] = ()
    separator: str = ","
    plain_utf8: bool = False  # the file is text in UTF-8 with no byte order mark, or is Parquet
    untyped: bool = False  # every value is a string, numbers too
    arrow_schema: Any = None


@dataclass(frozen=True)
class Rows:
    """Holds an open file. `layout` tells the user how it was understood, and `unit` what `Row.number` counts.

    `columns` gives the file's name for each role, such as "time", and `fields` lists the further fields that it has.
    """

    blocks: Iterator[Block]
    layout: str
    unit: str = "line"
    columns: Mapping[str, str] = field(default_factory=dict)
    fields: Sequence[str] = ()
    style: Style = Style()

    @property
    def rows(self) -> Iterator[Row]:
        """Yields the blocks' rows one by one, which is slower."""
        return (row for block in self.blocks for row in block)
