"""Reads Parquet with pyarrow, a batch at a time. Only the wanted columns become Python values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from sentally.field_paths import Path, get_path_column
from sentally.offline.files.batches import BATCH_CHARACTERS, CHARACTERS_BESIDE_ROW, NamedColumns
from sentally.offline.files.records import RecordBatch, read_records
from sentally.offline.files.rows import BadFile, Request, Rows, Style

_ROWS_MEASURED = 16


class ArrowBatch(RecordBatch):
    """Holds a `pyarrow.RecordBatch`."""

    def values(self, path: Path) -> list[Any]:
        if path[0] not in self.rows.schema.names:
            return [None] * len(self)
        return get_path_column(_python_values(self.rows.column(path[0])), path[1:])

    def records(self) -> list[dict[str, Any]]:
        names, columns = zip(*self.table(), strict=True)
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def bookkeeping(self, among: Sequence[int]) -> list[int]:
        return []

    def table(self) -> NamedColumns:
        return list(zip(self.rows.schema.names, map(_python_values, self.rows.columns), strict=True))


def read_parquet(file: IO[bytes], request: Request) -> Rows:
    with _read_errors(request.name):
        parquet = pq.ParquetFile(file, buffer_size=BATCH_CHARACTERS, pre_buffer=False)
        names = parquet.schema_arrow.names
        if twin := next((name for at, name in enumerate(names) if name in names[:at]), None):
            raise BadFile(f"{request.name} has two columns named {twin!r}. Rename one.")
        style = Style(names, plain_utf8=True, arrow_schema=parquet.schema_arrow)
        return read_records(_batches(parquet, request.name), request, "Parquet", "row", style)


def _batches(parquet: Any, name: str) -> Iterator[RecordBatch]:
    passed = 0
    with _read_errors(name):
        for group in range(parquet.num_row_groups):
            for batch in parquet.iter_batches(_rows_in_batch(parquet, group), [group], use_threads=False):
                yield ArrowBatch(range(passed + 1, passed + 1 + len(batch)), batch)
                passed += len(batch)


def _rows_in_batch(parquet: Any, group: int) -> int:
    """Returns how many rows make a batch. The stored size alone would be too low where values repeat."""
    stored = parquet.metadata.row_group(group)
    first = next(parquet.iter_batches(_ROWS_MEASURED, [group], use_threads=False), None)
    row_bytes = max(stored.total_byte_size // stored.num_rows, first.nbytes // len(first)) if first else 0
    return max(1, BATCH_CHARACTERS // (row_bytes + CHARACTERS_BESIDE_ROW))


def _python_values(column: Any) -> list[Any]:
    """Returns a column's values. Python's times stop at the microsecond."""
    coarse = _in_microseconds(column.type)
    try:
        values: list[Any] = (column if coarse == column.type else column.cast(coarse, safe=False)).to_pylist()
    except (ValueError, OverflowError) as error:
        raise BadFile(f"A Parquet column of the type {column.type} has a value that cannot be read: {error}") from None
    return values


def _in_microseconds(kind: Any) -> Any:
    if pa.types.is_struct(kind):
        return pa.struct([member.with_type(_in_microseconds(member.type)) for member in kind])
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(_in_microseconds(kind.value_type)))
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


@contextmanager
def _read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise BadFile(f"{name} cannot be read as Parquet: {error}") from None
