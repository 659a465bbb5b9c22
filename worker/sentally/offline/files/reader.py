"""Detects a file's format from its first bytes, its first lines and its name, and opens it."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from sentally.extras import needs_extra
from sentally.offline.files.delimited import detect_delimited, find_delimited
from sentally.offline.files.folders import read_folder
from sentally.offline.files.json_files import is_json, read_json
from sentally.offline.files.rows import BadFile, Block, FileOptions, Request, Rows, Style
from sentally.offline.files.source import (
    LineBatches,
    encoding_of,
    line_batches,
    name_of,
    not_text,
    open_bytes,
    seekable,
    whole_lines,
    without_blank_end,
)
from sentally.offline.files.tables import read_synthetic_table

_TABLES = {".csv", ".tsv"}
_NOT_READ = {".numbers", ".zip", ".bz2", ".xz", ".zst", ".tar", ".tgz"}
_PARQUET_MAGIC = b"PAR1\x15"
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive, and the container of .xls
_HEAD_LINES = 200


def read_rows(
    path: Path,
    options: FileOptions,
    *,
    labelled: bool = False,
    text_optional: bool = False,
    timed: bool = False,
    fields: Sequence[str] = (),
    optional_fields: Sequence[str] = (),
    whole_rows: bool = False,
    instead_of_label: str | None = None,
) -> Rows:
    """Opens a file, a folder or `-`, whose rows then come once, in order. Opening and reading raise `BadFile`.

    The text and the id are always read, and the rest only if asked for:

    - `labelled` needs a label column, and `text_optional` does without a text column.
    - `instead_of_label` names a field that makes the label column optional, in a file that has it.
    - `timed` gives each row's time, if `Rows.columns` has a "time".
    - `fields` and `optional_fields` name further columns, by name, number or path. Only the second may be absent.
    - `whole_rows` keeps all else that the rows hold, in `Block.batch`.

    Times and fields are as the file has them: strings from CSV, and typed or nested values from the other formats.
    """
    request = Request(
        name_of(path), options, labelled, text_optional, timed, fields, optional_fields, whole_rows, instead_of_label
    )
    if path.is_dir():
        return read_folder(path, request)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _NOT_READ:
        raise BadFile(f"{request.name}: {suffix} files are not read. Unpack it, or save it as CSV or JSON Lines.")
    with ExitStack() as stack:
        stream = stack.enter_context(open_bytes(path))
        if stream.peek(8).startswith(_PARQUET_MAGIC) or suffix == ".parquet":
            with needs_extra("parquet"):
                from sentally.offline.files.parquet import read_parquet
            rows = read_parquet(stack.enter_context(seekable(stream, request.name)), request)
        elif stream.peek(8).startswith(_WORKBOOK_MAGIC):
            with needs_extra("excel"):
                from sentally.offline.files.excel import read_workbook
            rows = read_workbook(stack.enter_context(seekable(stream, request.name)), request)
        else:
            rows = _read_text(stream, suffix, request)
        return replace(rows, blocks=_closing(rows.blocks, stack.pop_all()))


def _closing(blocks: Iterator[Block], stack: ExitStack) -> Iterator[Block]:
    with stack:
        yield from blocks


def _read_text(stream: io.BufferedReader, suffix: str, request: Request) -> Rows:
    encoding = encoding_of(stream, request.options.encoding)
    style = Style(plain_utf8=encoding == "utf-8")
    head, batches = _with_head(line_batches(stream, encoding, request.name))
    start = "".join(head)[:100]
    if start.count("\0") > len(start) / 3:  # UTF-16 without its mark passes for UTF-8
        raise not_text(request.name, 1, encoding)
    if all(map(str.isspace, head)):
        if not all(map(str.isspace, chain.from_iterable(batches))):
            raise BadFile(f"{request.name} starts with {len(head):,} or more empty lines. Remove them.")
        return Rows(iter(()), "empty", style=style)
    if is_json(head, suffix):
        return read_json(head, batches, suffix, request, style)
    lines = chain.from_iterable(whole_lines(batches, request.name))
    if request.labelled or suffix in _TABLES or request.options.text_column:
        return find_delimited(head, request).read(lines, style)
    if table := detect_delimited(head, request):
        return table.read(lines, style)
    reviews = ([line.rstrip("\n")] for line in without_blank_end(lines))
    return read_synthetic_table(["text"], enumerate(reviews, 1), request, "a review on each line", "line")


def _with_head(batches: LineBatches) -> tuple[list[str], LineBatches]:
    """Returns a copy of the first lines, at least two if there are, and all of the batches."""
    taken = list(islice(batches, 2))
    lines = taken[0] + taken[1][:1] if len(taken) > 1 else taken[0] if taken else []
    end = next((at for at in range(_HEAD_LINES, len(lines)) if not lines[at - 1].isspace()), len(lines))
    return lines[:end], chain(iter(taken), batches)
