"""Reads CSV and TSV: finds the separator at which the first lines make a table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from sentally.offline.files.cells import split_cells
from sentally.offline.files.headers import Header, Sample, find_header, infer_without_header, no_header, usual_width
from sentally.offline.files.rows import BadFile, Request, Rows, Style
from sentally.offline.files.source import without_blank_end
from sentally.offline.files.tables import is_filled, read_table

SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}


@dataclass(frozen=True)
class Delimited:
    """Describes how a file's rows are laid out."""

    head: Sequence[str]
    found_at: str
    header: Header

    @property
    def separator(self) -> str:
        return self.found_at if self.header.width > 1 else "\t"  # in one column, a comma is part of the text

    def is_clearly_a_table(self) -> bool:
        """Plain reviews have commas too, so a table needs rows of equal width, and a header or tabs."""
        is_even = all(len(cells) == self.header.width for _, cells in _sample(self.head, self.separator))
        return self.header.width > 1 and is_even and bool(self.header.number or self.separator == "\t")

    def read(self, lines: Iterator[str], style: Style) -> Rows:
        columns, width = self.header.columns, self.header.width
        last_line = self.header.number and self.header.number + sum(name.count("\n") for name in columns.names)
        lines, header = islice(lines, last_line, None), f"header on line {last_line}" if last_line else "no header"
        if width == 1:
            lines, layout = without_blank_end(lines), f"one column, {header}"
        else:
            layout = f"{SEPARATORS[self.separator]}, {header}, {columns.describe()}"
            style = replace(style, separator=self.separator)
        trim = not columns.request.whole_rows or self._has_spaces_before_quotes()
        rows = split_cells(lines, self.separator, columns.request.name, last_line + 1, width, trim=trim)
        return read_table(columns, rows, layout, "line", replace(style, untyped=True))

    def _has_spaces_before_quotes(self) -> bool:
        trimmed, as_written = (
            [[cell.lstrip(" ") for cell in cells] for _, cells in _sample(self.head, self.separator, trim)]
            for trim in (True, False)
        )
        return trimmed != as_written


def find_delimited(head: Sequence[str], request: Request) -> Delimited:
    """Works out the layout from a file's first lines, or raises `BadFile`."""
    samples = {separator: _sample(head, separator) for separator in SEPARATORS}
    by_width = sorted(samples, key=lambda separator: -usual_width(samples[separator]))
    headed = [Delimited(head, each, header) for each in by_width if (header := find_header(samples[each], request))]
    bare = [
        Delimited(head, each, header) for each in by_width if (header := infer_without_header(samples[each], request))
    ]
    # Split at the wrong separator, a review such as "Fine, comments, none" passes for a header. The real one is higher.
    best = min(headed, key=lambda table: (table.header.width == 1, table.header.number), default=None)
    if best and (request.labelled or request.options.text_column or not bare or bare[0].separator == best.separator):
        return best
    if bare:
        return bare[0]
    if not samples[by_width[0]]:
        list(split_cells(head, ",", request.name))  # raises if broken quotes are why there are no rows
    raise no_header(samples[by_width[0]], request)


def detect_delimited(head: Sequence[str], request: Request) -> Delimited | None:
    """Returns the layout if the file is clearly a table, else None."""
    with suppress(BadFile):
        if (table := find_delimited(head, request)).is_clearly_a_table():
            return table
    return None


def _sample(head: Sequence[str], separator: str, trim: bool = True) -> Sample:
    sample = []
    with suppress(BadFile):  # the head may end inside a cell, and a wrong separator may break the quoting
        for row in split_cells(head, separator, "", trim=trim):
            if is_filled(row[1]):
                sample.append(row)
    return sample
