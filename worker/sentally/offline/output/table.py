"""Keeps a table in a temporary file until all of its columns and their types are known.

A file's header comes first, and a key of JSON, an aspect or a column's first fraction may turn up in the last row.
"""

import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from sentally.offline.files.batches import NamedColumns

PREFIX = "sentally"

# Those that read the same as a number. A postcode with a leading zero, a long id and version 2.10 do not.
_NUMERAL = re.compile(r"(?=.{1,16}$)(?!-0$)-?(0|[1-9][0-9]{0,10})(\.(0|[0-9]*[1-9]))?")


@dataclass
class Column:
    """Describes a column. `types` are those of its values, without None and the empty string."""

    name: str
    is_added: bool
    types: set[type] = field(default_factory=set)
    has_only_numerals: bool = True
    largest_integer: int = 0

    def observe(self, values: list[Any]) -> None:
        self.types |= {type(value) for value in values if value is not None and value != ""}
        if int in self.types:
            integers = (abs(value) for value in values if type(value) is int)
            self.largest_integer = max(self.largest_integer, max(integers, default=0))
        if self.has_only_numerals:
            self.has_only_numerals = self.types <= {str} and all(map(_NUMERAL.fullmatch, filter(None, values)))


_Key = tuple[bool, str, int]  # whether we added the column, its name, and how many before it have that name


class Table:
    """Takes rows a block at a time, and gives them back with every column. Call `close` to remove its file."""

    def __init__(self, header: Sequence[str], added: NamedColumns) -> None:
        """Takes the columns that the table has even without rows: the user's names, and ours with typical values."""
        self.rows = 0
        self._blocks = 0
        self._columns: dict[_Key, Column] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
        self._observe([(name, []) for name in header], added)

    def add(self, rows: int, own: NamedColumns, added: NamedColumns) -> None:
        """Adds rows. A column's values are a list, or an Arrow array, which is kept as it is."""
        pickle.dump((rows, self._observe(own, added)), self._file, pickle.HIGHEST_PROTOCOL)
        self.rows += rows
        self._blocks += 1

    @property
    def columns(self) -> list[Column]:
        """Returns the user's columns, and then ours."""
        return [self._columns[key] for key in self._keys()]

    def header(self) -> list[str]:
        """Returns the columns' names. Ours have a prefix, which is numbered if the user's columns already use it."""
        taken = {column.name.strip().casefold() for column in self.columns if not column.is_added}
        prefixes = (f"{PREFIX}_" if number == 1 else f"{PREFIX}_{number}_" for number in count(1))
        added = [column.name.casefold() for column in self.columns if column.is_added]
        prefix = next(prefix for prefix in prefixes if taken.isdisjoint(prefix + name for name in added))
        return [prefix + column.name if column.is_added else column.name for column in self.columns]

    def blocks(self) -> Iterator[list[Any]]:
        """Yields each block's values, column by column."""
        keys = self._keys()
        self._file.seek(0)
        for _ in range(self._blocks):
            rows, values = pickle.load(self._file)
            yield [values[key] if key in values else [None] * rows for key in keys]

    def close(self) -> None:
        self._file.close()

    def _keys(self) -> list[_Key]:
        return sorted(self._columns, key=lambda key: key[0])

    def _observe(self, own: NamedColumns, added: NamedColumns) -> dict[_Key, Any]:
        by_key, seen = {}, Counter[tuple[bool, str]]()
        for is_added, columns in ((False, own), (True, added)):
            for name, values in columns:
                key = is_added, name, seen[is_added, name]
                seen[is_added, name] += 1
                by_key[key] = values
                column = self._columns.setdefault(key, Column(name, is_added))
                if isinstance(values, list):
                    column.observe(values)
        return by_key
