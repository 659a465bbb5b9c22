"""Writes a table as CSV or TSV in which no text runs as a spreadsheet's formula."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from sentally.offline.files.rows import Style
from sentally.offline.files.values import as_text
from sentally.offline.output.table import Table

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]\s*\S")
_SIGNED_NUMBER = re.compile(r"\s*[+-](?=[.,]?[0-9])[0-9]*+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?%?\s*")


def write_delimited(file: BinaryIO, table: Table, style: Style, separator: str) -> None:
    """Writes UTF-8. It has a byte order mark, which Excel needs, unless the input was UTF-8 without one."""

    def write(rows: Iterable[Sequence[str]]) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(rows)
        file.write(text.getvalue().encode(errors="backslashreplace"))

    file.write(b"" if style.plain_utf8 else codecs.BOM_UTF8)
    write([list(map(as_cell, table.header()))])
    for columns in table.blocks():
        write(zip(*(map(as_cell, values) for values in columns), strict=True))


def as_cell(value: Any) -> str:
    """Returns the value's text, after an apostrophe if a spreadsheet could take it for a formula.

    >>> [as_cell(value) for value in ("=1+1", "- good", "-1.5", -2, "-", "-E5", "a=b")]
    ["'=1+1", "'- good", '-1.5', '-2', '-', "'-E5", 'a=b']
    """
    text = value if type(value) is str else as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
