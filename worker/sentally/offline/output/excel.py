"""Writes a table as an Excel workbook, a row at a time. Text is stored as text, so none of it is a formula."""

import math
import tempfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from sentally.offline.files.batches import NamedColumns
from sentally.offline.files.rows import BadFile, Style
from sentally.offline.files.values import as_text
from sentally.offline.output.table import Table

MAX_ROWS = 1_048_575  # under the header
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_DIGITS_KEPT = 15
_FIRST_YEAR = 1901  # Excel's calendar starts in 1900, and is a day out in its first weeks
_TIME_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
_WIDTH_FOR_A_TIME = 20
_INSTEAD = "Write .csv or .parquet instead."


def check_limits(table: Table, block: NamedColumns) -> None:
    """Raises BadFile once the table, whose newest rows are given, no longer fits a sheet."""
    if table.rows > MAX_ROWS or len(table.columns) > MAX_COLUMNS:
        raise BadFile(f"An Excel sheet holds up to {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. {_INSTEAD}")
    for name, values in block:
        for row, value in enumerate(values, table.rows - len(values) + 1):
            if isinstance(value, str | list | dict | bytes) and len(as_text(value)) > MAX_CELL_CHARACTERS:
                raise BadFile(
                    f"Row {row:,} has more in {name[:60]!r} than the {MAX_CELL_CHARACTERS:,} characters of an Excel "
                    f"cell. {_INSTEAD}"
                )


def write_workbook(file: BinaryIO, table: Table, style: Style) -> None:
    """Writes one sheet. A column of CSV that has only numerals becomes numbers."""
    numeric = [style.untyped and column.has_only_numerals and not column.is_added for column in table.columns]
    with tempfile.TemporaryDirectory() as folder:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = _Sheet(workbook, table)
        row = 0
        for columns in table.blocks():
            for values in zip(*columns, strict=True):
                row += 1
                for at, value in enumerate(values):
                    sheet.write(row, at, float(value) if numeric[at] and value else value)
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, such as a full disk


class _Sheet:
    def __init__(self, workbook: Any, table: Table) -> None:
        self._sheet = workbook.add_worksheet("Reviews")
        self._formats = {kind: workbook.add_format({"num_format": shown}) for kind, shown in _TIME_FORMATS.items()}
        self._sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        for at, (name, column) in enumerate(zip(table.header(), table.columns, strict=True)):
            self._sheet.write_string(0, at, name, bold)
            if column.is_added or any(issubclass(kind, date) for kind in column.types):
                self._sheet.set_column(at, at, max(_WIDTH_FOR_A_TIME, len(name) + 2))

    def write(self, row: int, column: int, value: Any) -> None:
        """Writes the value with its type, or as text if Excel's type would change it."""
        if value is None or value == "" or value != value:
            return
        if isinstance(value, bool):
            self._sheet.write_boolean(row, column, value)
        elif isinstance(value, int | float | Decimal) and _fits_a_number(value):
            self._sheet.write_number(row, column, float(value))
        elif isinstance(value, date | time | timedelta) and _fits_a_time(value):
            shown = next(self._formats[kind] for kind in type(value).__mro__ if kind in self._formats)
            self._sheet.write_datetime(row, column, value, shown)
        else:
            self._sheet.write_string(row, column, as_text(value).encode(errors="backslashreplace").decode())


def _fits_a_number(value: float | Decimal) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return abs(value) < 10**_DIGITS_KEPT and Decimal(f"{value:.{_DIGITS_KEPT}g}") == value


def _fits_a_time(value: date | time | timedelta) -> bool:
    """Excel has no time zones."""
    return getattr(value, "tzinfo", None) is None and getattr(value, "year", _FIRST_YEAR) >= _FIRST_YEAR
