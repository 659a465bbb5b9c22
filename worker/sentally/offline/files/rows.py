"""Defines the rows that every format is read into, and the user's options for reading."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sentally.errors import SentallyError


class BadFile(SentallyError):
    """A file cannot be read, or could be read in more than one way."""


@dataclass(frozen=True)
class FileOptions:
    """Says how to read a file. A column that is None is found by its name; an empty one is not read."""

    encoding: str = "utf-8"
    text_column: str | None = None
    title_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    text_optional: bool = False

    def column(self, role: str) -> str | None:
        """Returns what the user chose for "text", "title", "label" or "id"."""
        choice: str | None = getattr(self, f"{role}_column")
        return choice


class Row(NamedTuple):
    """Holds one review as the file has it. With a `problem`, it has no text that could be scored."""

    number: int
    id: str | int | None = None
    text: str = ""
    label: str = ""
    problem: str | None = None


@dataclass(frozen=True)
class Rows:
    """Holds an open file. `layout` tells the user how it was understood, and `unit` what `Row.number` counts."""

    rows: Iterator[Row]
    layout: str
    unit: str = "line"


NO_TEXT = "no text"
