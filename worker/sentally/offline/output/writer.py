"""Chooses the format of a table by its file's name, and writes the file whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sentally.extras import needs_extra
from sentally.offline.files.batches import Batch, NamedColumns
from sentally.offline.files.rows import BadFile, Block, Style
from sentally.offline.output.delimited import write_delimited
from sentally.offline.output.table import Table
from sentally_model.storage.atomic import atomic_write

AddRows = Callable[[Block, NamedColumns], None]
"""Takes a block that was read with `whole_rows`, and our columns for it."""


@contextmanager
def open_table(path: Path, style: Style, added: NamedColumns) -> Iterator[AddRows]:
    """Gives the function that adds rows. The file is written when the block ends without an error.

    `added` holds our columns with typical values, so that a table has them, with their types, whatever its rows.
    Raises BadFile for an unknown format or past a format's limits, and MissingExtra.
    """
    write: Callable[[BinaryIO, Table, Style], None]
    columns_of: Callable[[Batch], NamedColumns] = lambda batch: batch.table()  # noqa: E731
    check: Callable[[Table, NamedColumns], None] = lambda table, block: None  # noqa: E731
    match path.suffix.lower():
        case ".csv":
            write = partial(write_delimited, separator="," if style.separator == "\t" else style.separator)
        case ".tsv":
            write = partial(write_delimited, separator="\t")
        case ".xlsx":
            with needs_extra("excel"):
                from sentally.offline.output.excel import check_limits, write_workbook
            write, check = write_workbook, check_limits
        case ".parquet":
            with needs_extra("parquet"):
                from sentally.offline.output.parquet import arrow_columns, write_parquet
            write, columns_of = write_parquet, arrow_columns
        case _:
            raise BadFile(
                f"{path}: a table is written as .csv, .tsv, .xlsx or .parquet. For JSON Lines, redirect the output."
            )

    def add_rows(block: Block, ours: NamedColumns) -> None:
        assert block.batch is not None
        own = columns_of(block.batch)
        table.add(len(block), own, ours)
        check(table, own)

    with closing(Table(style.header, added)) as table, atomic_write(path) as file:
        yield add_rows
        write(file, table, style)
