"""Reads CSV and TSV: finds the separator and the header, which may have a title above it or be absent."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from sentally.messages.ratings import normalize
from sentally.messages.reviews import join_title
from sentally.offline.files.cells import split_cells
from sentally.offline.files.columns import Columns, find_columns, no_such_column, refuse_duplicate_columns
from sentally.offline.files.rows import NO_TEXT, BadFile, FileOptions, Row, Rows
from sentally.offline.files.schemes import BLANKS, looks_like_label
from sentally.offline.files.source import without_blank_end

SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_MAX_ROWS_ABOVE_HEADER = 20

_Sample = list[tuple[int, list[str]]]


@dataclass
class Table:
    """Describes how a file's rows are laid out. `header_line` is 0 when there is no header."""

    separator: str
    names: list[str]
    columns: Columns
    header_line: int

    def __post_init__(self) -> None:
        if len(self.names) == 1:  # then a comma is part of the text
            self.separator = "\t"

    def fits(self, head: Sequence[str]) -> bool:
        """Returns whether each of a file's first rows has a cell for every column, and no more."""
        return all(len(cells) == len(self.names) for _, cells in _sample(head, self.separator, ""))

    def read(self, lines: Iterator[str], name: str) -> Rows:
        header = f"header on line {self.header_line}" if self.header_line else "no header"
        lines, columns = islice(lines, self.header_line, None), self.columns.describe(self.names)
        if len(self.names) == 1:
            return Rows(self._rows(without_blank_end(lines), name), f"one column, {header}")
        return Rows(self._rows(lines, name), f"{SEPARATORS[self.separator]}, {header}, {columns}")

    def _rows(self, lines: Iterator[str], name: str) -> Iterator[Row]:
        width = len(self.names)
        # An absent column reads the empty cell that is added to each row.
        text, title, label, id_ = (-1 if at is None else at for at in vars(self.columns).values())
        padded = max(text, title, label, id_) + 2
        for number, cells in split_cells(lines, self.separator, name, self.header_line + 1, width):
            if width > 1 and not any(map(str.strip, cells)):
                continue
            if len(cells) > width and any(map(str.strip, cells[width:])):
                yield Row(number, problem="more cells than columns (a separator outside quotes?)")
                continue
            problem = NO_TEXT if width > 1 and len(cells) <= text else None
            cells += [""] * max(1, padded - len(cells))
            yield Row(number, cells[id_].strip() or None, join_title(cells[title], cells[text]), cells[label], problem)


def find_table(head: Sequence[str], name: str, options: FileOptions, labelled: bool) -> Table:
    """Works out the layout from a file's first lines, or raises `BadFile`."""
    samples = {separator: _sample(head, separator, name) for separator in SEPARATORS}
    by_width = sorted(samples, key=lambda separator: -_usual_width(samples[separator]))
    headed = [table for each in by_width if (table := _with_header(each, samples[each], options, labelled))]
    bare = [table for each in by_width if (table := _without_header(each, samples[each], options, labelled))]
    # Split at the wrong separator, a review such as "Fine, comments, none" passes for a header. The real one is higher.
    header = min(headed, key=lambda table: (len(table.names) == 1, table.header_line), default=None)
    if header and (labelled or options.text_column or not bare or bare[0].separator == header.separator):
        refuse_duplicate_columns(header.names, header.columns, options, name)
        return header
    if bare:
        return bare[0]
    sample = samples[by_width[0]]
    if not sample:
        list(split_cells(head, ",", name))  # raises if broken quotes are why there are no rows
    names = next((cells for _, cells in sample if len(cells) == _usual_width(sample)), [])
    raise no_such_column(find_columns(names, options).missing(options, labelled) or "text", names, options, name)


def _sample(head: Sequence[str], separator: str, name: str) -> _Sample:
    sample = []
    with suppress(BadFile):  # the head may end inside a cell, and a wrong separator may break the quoting
        for number, cells in split_cells(head, separator, name):
            if any(map(str.strip, cells)):
                sample.append((number, cells))
    return sample


def _usual_width(sample: _Sample) -> int:
    widths = sorted(len(cells) for _, cells in sample)
    return widths[len(widths) // 2] if widths else 0


def _with_header(separator: str, sample: _Sample, options: FileOptions, labelled: bool) -> Table | None:
    numbered = (options.text_column or (options.text_optional and options.id_column) or "").isdecimal()
    for at, (number, names) in enumerate(sample[:_MAX_ROWS_ABOVE_HEADER]):
        columns = find_columns(names, options)
        # Without names to go by, a review titled "Liked" would pass for the header, and the rows above it be lost.
        if numbered and (not _has_usual_name(names) or any(_filled(row) >= _filled(names) for _, row in sample[:at])):
            continue
        if columns.missing(options, labelled) or _is_above_the_table(names, sample[at + 1 :], labelled):
            continue
        last_line = number + sum(name.count("\n") for name in names)
        return Table(separator, names, columns, last_line)
    return None


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _has_usual_name(names: list[str]) -> bool:
    return any(at is not None for at in vars(find_columns(names, FileOptions())).values())


def _is_above_the_table(names: list[str], below: _Sample, labelled: bool) -> bool:
    """Returns whether the row is a title, such as "Reviews", which fills fewer cells than the real header under it."""
    return not labelled and any(
        _filled(cells) > _filled(names) and find_columns(cells, FileOptions()).text is not None
        for _, cells in below[:_MAX_ROWS_ABOVE_HEADER]
    )


def _without_header(separator: str, sample: _Sample, options: FileOptions, labelled: bool) -> Table | None:
    """Returns a layout if the user gave the columns' numbers, or if one of just two columns holds labels."""
    names = [f"column {number}" for number in range(1, _usual_width(sample) + 1)]
    columns = find_columns(names, options)
    rows = [cells for _, cells in sample]
    filled = [at for at in range(len(names)) if any(at < len(cells) and cells[at].strip() for cells in rows)]
    with_labels = [at for at in filled if _is_label_column([cells[at] for cells in rows if at < len(cells)])]
    if columns.text is None and options.text_column is None and len(filled) == 2:
        label = columns.label if options.label_column else with_labels[0] if len(with_labels) == 1 else None
        if label in filled:
            other = filled[filled[0] == label]
            columns = replace(columns, text=None if other == columns.id else other, label=label)
    if columns.missing(options, labelled):
        return None
    return Table(separator, names, columns, 0)


def _is_label_column(cells: list[str]) -> bool:
    """Returns whether most cells are labels. The first must be a label or blank, or it could be an unknown header."""
    return (looks_like_label(cells[0]) or normalize(cells[0]) in BLANKS) and sum(map(looks_like_label, cells)) > len(
        cells
    ) / 2
