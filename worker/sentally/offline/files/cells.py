"""Splits lines into cells. Each function yields the number of a row's first line, and the row's cells."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from sentally.offline.files.rows import BadFile
from sentally.offline.files.source import MAX_ROW_CHARACTERS

Cells = Iterator[tuple[int, list[str]]]

csv.field_size_limit(MAX_ROW_CHARACTERS)


def split_cells(
    lines: Iterable[str], separator: str, name: str, first_line: int = 1, width: int = 2, *, trim: bool = True
) -> Cells:
    """Yields each row's line number and cells. Raises BadFile for quotes that could have swallowed other rows.

    `trim` drops the spaces after a separator, so that a quote after them still opens a cell.
    """
    if separator == "\t":
        return _tab_separated(iter(lines), first_line, max(1, width - 1))
    return _quoted(lines, separator, name, first_line, trim)


def _quoted(lines: Iterable[str], separator: str, name: str, first_line: int, trim: bool) -> Cells:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=trim, strict=True)
    number = first_line
    try:
        for cells in reader:
            yield number, cells
            number = first_line + reader.line_num
    except csv.Error as error:
        raise BadFile(
            f"{name}, line {number}: a quoted cell does not end properly ({error}). "
            'Put the whole cell in quotes, and write each quote inside it as "".'
        ) from None


def _tab_separated(lines: Iterator[str], number: int, tabs_in_a_row: int) -> Cells:
    """Splits TSV.

    Spreadsheets quote cells in TSV and most corpora do not, so a quote counts only if it encloses a cell.
    """
    put_back: deque[str] = deque()

    def take() -> str:
        return put_back.popleft() if put_back else next(lines, "")

    def continued(taken: list[str]) -> Iterator[str]:
        yield taken[0]
        looks_whole = taken[0].count("\t") >= tabs_in_a_row
        while following := take():
            taken.append(following)
            if looks_whole and following.count("\t") >= tabs_in_a_row:
                return
            yield following

    while line := take():
        cells, taken = line.rstrip("\n").split("\t"), [line]
        if line.startswith('"') or '\t"' in line:
            try:
                cells = next(csv.reader(continued(taken), delimiter="\t", strict=True))
            except csv.Error:
                put_back.extendleft(reversed(taken[1:]))
                del taken[1:]
        yield number, cells
        number += len(taken)
