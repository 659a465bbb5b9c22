"""Writes a table as Parquet. Columns that came from Parquet keep their schema, and others get their values' type."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from itertools import count
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from sentally.offline.files.batches import Batch, NamedColumns
from sentally.offline.files.parquet import ArrowBatch
from sentally.offline.files.rows import Style
from sentally.offline.files.values import as_text
from sentally.offline.output.table import Column, Table

_ROW_GROUP_BYTES = 16_000_000
_TYPES: list[
    tuple[set[type], int, Any]
] = [  # the Python types that each takes, and the largest integer that it keeps exactly
    ({bool}, 0, pa.bool_()),
    ({int}, 2**63 - 1, pa.int64()),
    ({int, float}, 2**53, pa.float64()),
    ({date}, 0, pa.date32()),
    ({date, datetime}, 0, pa.timestamp("us")),
    ({time}, 0, pa.time64("us")),
    ({timedelta}, 0, pa.duration("us")),
]


def arrow_columns(batch: Batch) -> NamedColumns:
    """Returns the batch's columns, as Arrow arrays if it has them."""
    if isinstance(batch, ArrowBatch):
        return list(zip(batch.rows.schema.names, batch.rows.columns, strict=True))
    return batch.table()


def write_parquet(file: BinaryIO, table: Table, style: Style) -> None:
    kept = pa.schema([]) if style.arrow_schema is None else style.arrow_schema
    named = list(zip(_distinct(table.header()), table.columns, strict=True))[len(kept) :]
    schema = pa.schema([*kept, *(pa.field(name, _type_of(column)) for name, column in named)], kept.metadata)
    with pq.ParquetWriter(file, schema) as writer:
        group, size = [], 0
        for columns in table.blocks():
            group.append(pa.record_batch(list(map(_array, columns, schema.types)), schema=schema))
            size += group[-1].nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _distinct(names: list[str]) -> Iterator[str]:
    """Numbers a name that repeats an earlier one, as readers of Parquet refuse those."""
    taken, seen = set(names), set()
    for name in names:
        if name in seen:
            name = next(numbered for number in count(2) if (numbered := f"{name}_{number}") not in taken)
            taken.add(name)
        seen.add(name)
        yield name


def _type_of(column: Column) -> Any:
    """Returns the type that holds every value of the column, which for mixed values is text."""
    fitting = (kind for types, largest, kind in _TYPES if column.types <= types and column.largest_integer <= largest)
    return next(fitting, pa.string()) if column.types else pa.string()


def _array(values: Any, kind: Any) -> Any:
    if not isinstance(values, list):
        return values
    if kind == pa.string():
        return pa.array(
            [None if each is None else as_text(each).encode(errors="backslashreplace") for each in values], kind
        )
    if pa.types.is_timestamp(kind):
        values = [datetime.combine(each, time()) if type(each) is date else each for each in values]
    return pa.array([None if each == "" else each for each in values], kind)
