"""Finds a table's header, which may have a title above it or be absent, in a sample of its first rows."""

from dataclasses import dataclass, replace

from sentally.messages.ratings import normalize
from sentally.offline.files.columns import Columns, NoSuchColumn, find_columns
from sentally.offline.files.rows import FileOptions, Request
from sentally.offline.files.schemes import BLANKS, looks_like_label

MAX_ROWS_ABOVE_HEADER = 20

Sample = list[tuple[int, list[str]]]
"""Holds the number and the cells of rows that are not empty."""


@dataclass(frozen=True)
class Header:
    """Holds a table's columns, and the number of the row that names them, which is 0 if none does."""

    columns: Columns
    number: int

    @property
    def width(self) -> int:
        return len(self.columns.names)


def find_header(sample: Sample, request: Request) -> Header | None:
    """Returns the first row that names the needed columns."""
    main = request.options.choices("text") or (request.text_optional and request.options.choices("id")) or ()
    numbered = any(map(str.isdecimal, main))
    for at, (number, names) in enumerate(sample[:MAX_ROWS_ABOVE_HEADER]):
        # Without names to go by, a review titled "Liked" would pass for the header, and the rows above it be lost.
        if numbered and (not _usual(names) or any(_filled(row) >= _filled(names) for _, row in sample[:at])):
            continue
        columns = find_columns(names, request)
        if not columns.missing() and (request.labelled or not _is_above_the_table(names, sample[at + 1 :])):
            return Header(columns, number)
    return None


def infer_without_header(sample: Sample, request: Request) -> Header | None:
    """Returns the columns if the user gave their numbers, or if one of just two holds labels."""
    names = [f"column {number}" for number in range(1, usual_width(sample) + 1)]
    columns = find_columns(names, request)
    rows = [cells for _, cells in sample]
    filled = [at for at in range(len(names)) if any(at < len(cells) and cells[at].strip() for cells in rows)]
    if request.options.text_column is None and len(filled) == 2:
        with_labels = [at for at in filled if _is_label_column([cells[at] for cells in rows if at < len(cells)])]
        detected = with_labels[0] if len(with_labels) == 1 else None
        label = columns.first("label") if request.options.label_column else detected
        if label in filled:
            other = filled[filled[0] == label]
            text = {} if other == columns.first("id") else {"text": [other]}
            columns = replace(columns, positions=columns.positions | text | {"label": [label]})
    return None if columns.missing() else Header(columns, 0)


def no_header(sample: Sample, request: Request) -> NoSuchColumn:
    """Returns the error for a table that lacks a needed column, with the names of what is probably its header."""
    names = next((cells for _, cells in sample if len(cells) == usual_width(sample)), [])
    return find_columns(names, request).no_such_column()


def usual_width(sample: Sample) -> int:
    widths = sorted(len(cells) for _, cells in sample)
    return widths[len(widths) // 2] if widths else 0


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _usual(names: list[str]) -> set[str]:
    """Returns the roles for which these cells have a usual name."""
    return set(find_columns(names, Request("", FileOptions(time_column=""))).positions)


def _is_above_the_table(names: list[str], below: Sample) -> bool:
    """Returns whether the row is a title, such as "Reviews", which fills fewer cells than the real header under it."""
    return any(
        _filled(cells) > _filled(names) and "text" in _usual(cells) for _, cells in below[:MAX_ROWS_ABOVE_HEADER]
    )


def _is_label_column(cells: list[str]) -> bool:
    """Returns whether most cells are labels. The first must be a label or blank, or it could be an unknown header."""
    starts_with_label = looks_like_label(cells[0]) or normalize(cells[0]) in BLANKS
    return starts_with_label and sum(map(looks_like_label, cells)) > len(cells) / 2
