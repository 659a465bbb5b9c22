"""Reads the reviews of a workbook from Excel or LibreOffice, with calamine, which holds one sheet in memory."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sentally.offline.files.batches import SheetBatch
from sentally.offline.files.headers import Header, Sample, find_header, infer_without_header, no_header
from sentally.offline.files.rows import BadFile, Request, Rows, Style
from sentally.offline.files.tables import is_filled, read_table
from sentally.offline.files.values import as_text

MAX_UNZIPPED_BYTES = 1_000_000_000
_ROWS_SAMPLED = 200
_EXACT_INTEGERS_BELOW = 2.0**53


@dataclass(frozen=True)
class _Table:
    sheet: CalamineSheet
    header: Header

    @property
    def clarity(self) -> tuple[bool, bool]:
        """Ranks a table with a header and several columns above what may be a sheet of notes or of totals."""
        return bool(self.header.number), self.header.width > 1


def read_workbook(file: IO[bytes], request: Request) -> Rows:
    """Opens the sheet that the user named, or else the one visible sheet that has the needed columns."""
    _refuse_too_large(file, request.name)
    try:
        with CalamineWorkbook.from_filelike(file) as workbook:
            table = _find_table(workbook, request)
    except PasswordError:
        raise BadFile(f"{request.name} has a password. Save a copy without one.") from None
    except CalamineError as error:
        raise BadFile(f"{request.name} cannot be read as a workbook ({error}). Save it as .xlsx or CSV.") from None
    if table is None:
        return Rows(iter(()), "empty")
    columns, number = table.header.columns, table.header.number
    layout = f"sheet {table.sheet.name!r}, {f'header on row {number}' if number else 'no header'}, {columns.describe()}"
    return read_table(columns, islice(_rows(table.sheet), number, None), layout, "row", Style(), SheetBatch)


def _refuse_too_large(file: IO[bytes], name: str) -> None:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as parts:
        if sum(part.file_size for part in parts.infolist()) > MAX_UNZIPPED_BYTES:
            raise BadFile(f"{name} unzips to over {MAX_UNZIPPED_BYTES // 10**6:,} MB. Save it as CSV.")
    file.seek(0)


def _find_table(workbook: CalamineWorkbook, request: Request) -> _Table | None:
    best, rival, largest = None, None, Sample()
    for name in _sheet_names(workbook, request):
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        filled = (row for row in _rows(sheet) if is_filled(row[1]))
        sample = [(number, list(map(as_text, cells))) for number, cells in islice(filled, _ROWS_SAMPLED)]
        largest = max(largest, sample, key=len)
        if sample and (header := find_header(sample, request) or infer_without_header(sample, request)):
            table = _Table(sheet, header)
            if best is None or table.clarity > best.clarity:
                best, rival = table, None
            elif table.clarity == best.clarity:
                rival = name
    if best and rival:
        raise BadFile(
            f"{request.name} has reviews on the sheets {best.sheet.name!r} and {rival!r}. Name one with --sheet."
        )
    if best is None and largest:
        raise no_header(largest, request)
    return best


def _sheet_names(workbook: CalamineWorkbook, request: Request) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if (wanted := request.options.sheet) is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if named := [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]:
        return named
    raise BadFile(f"{request.name} has no sheet {wanted!r}. Found: {', '.join(repr(sheet.name) for sheet in sheets)}.")


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    """Yields each row from the first, and in it each cell from column A."""
    if sheet.start is not None:
        margin = [""] * sheet.start[1]
        rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
        for number, cells in enumerate(rows, 1):
            yield number, [*margin, *map(_value, cells)]


def _value(cell: Any) -> Any:
    """Returns a whole number as an integer, since a sheet has only floats, and an error as it is shown."""
    if type(cell) is float and cell.is_integer() and abs(cell) < _EXACT_INTEGERS_BELOW:
        return int(cell)
    return cell.value if type(cell) is CellError else cell
