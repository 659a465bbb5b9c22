"""Reads the rows under a table's header, whether they come from CSV or from a sheet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from operator import itemgetter, length_hint
from typing import Any

from sentally.offline.files.batches import Batch, TableBatch, in_batches
from sentally.offline.files.columns import Columns, find_columns
from sentally.offline.files.picker import Picker
from sentally.offline.files.rows import FileOptions, Request, Rows, Style

NumberedRows = Iterable[tuple[int, list[Any]]]

_TOO_MANY_CELLS = "more cells than columns (a separator outside quotes?)"


def read_table(
    columns: Columns, rows: NumberedRows, layout: str, unit: str, style: Style, kind: type[TableBatch] = TableBatch
) -> Rows:
    """Opens rows of cells. Raises BadFile if it is unclear which column is meant."""
    columns.refuse_ambiguity(strict=True)
    picker = _picker(columns, strips_ids=True)
    return picker.read(
        map(picker.pick, _batches(rows, columns.names, kind)), layout, unit, replace(style, header=columns.names)
    )


def read_synthetic_table(names: Sequence[str], rows: NumberedRows, request: Request, layout: str, unit: str) -> Rows:
    """Opens rows whose columns we have made and named ourselves, so that the user's names for columns do not apply."""
    options = FileOptions(id_column="" if request.options.id_column == "" else None)
    picker = _picker(find_columns(names, replace(request, options=options)), strips_ids=False)
    return picker.read(map(picker.pick, _batches(rows, names, TableBatch)), layout, unit, Style(names, plain_utf8=True))


def is_filled(cells: list[Any]) -> bool:
    return any(map(str.strip, map(str, cells)))


def _picker(columns: Columns, strips_ids: bool) -> Picker:
    return Picker.of(columns, [(at,) for at in range(len(columns.names))], strips_ids=strips_ids)


def _batches(rows: NumberedRows, names: Sequence[str], kind: type[TableBatch]) -> Iterator[Batch]:
    """Skips empty rows, unless the table has one column, where each stands for a review."""
    width = len(names)
    for numbers, batch in in_batches(
        (number, cells, sum(map(length_hint, cells), len(cells))) for number, cells in rows
    ):
        if width > 1 and not (all(batch) and all(map(str.strip, map(str, map(itemgetter(0), batch))))):
            filled = list(map(is_filled, batch))
            numbers, batch = list(compress(numbers, filled)), list(compress(batch, filled))
        problems = {}
        if max(map(len, batch), default=0) > width:
            problems = {at: _TOO_MANY_CELLS for at, cells in enumerate(batch) if is_filled(cells[width:])}
        if batch:
            yield kind(numbers, batch, names, problems=problems)
