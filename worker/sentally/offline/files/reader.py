"""Detects a file's format from its first lines and its name, and opens it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from sentally.offline.files.folders import read_folder
from sentally.offline.files.records import ARRAY_START, json_items, json_lines, read_records
from sentally.offline.files.rows import BadFile, FileOptions, Row, Rows
from sentally.offline.files.source import name_of, not_text, read_lines, whole_lines, without_blank_end
from sentally.offline.files.tables import Table, find_table

_JSON_LINES = {".jsonl", ".ndjson"}
_TABLES = {".csv", ".tsv"}
_NOT_TEXT = {".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".zip", ".bz2", ".xz", ".zst", ".tar", ".tgz"}
_OBJECT_START = re.compile(r'\s*\{\s*["}]')
_HEAD_LINES = 200
_HEAD_CHARACTERS = 1_000_000


def read_rows(path: Path, options: FileOptions, *, labelled: bool = False) -> Rows:
    """Opens a file, a folder or `-`, whose rows then come once, in order. Opening and reading raise `BadFile`."""
    if path.is_dir():
        return read_folder(path, options.encoding)
    name, suffix = name_of(path), Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _NOT_TEXT:
        raise BadFile(f"{name}: {suffix} files are not read. Unpack it, or save it as CSV or JSON Lines.")
    rest = read_lines(path, options.encoding)
    head = _head(rest)
    start = "".join(head)
    lines: Iterator[str] = chain(head, rest)
    if start[:100].count("\0") > len(start[:100]) / 3:  # UTF-16 without its mark passes for UTF-8
        raise not_text(path, 1, options.encoding)
    if not start.strip():
        return Rows(iter(()), "empty")
    json_by_line = suffix in _JSON_LINES or _is_json_lines(head)
    if (array := ARRAY_START.match(start)) and not (array[1] and json_by_line):
        return read_records(json_items(lines, array.end(), name), "item", name, options, labelled)
    if json_by_line or (_OBJECT_START.match(start) and head[0].strip() != "{"):
        return read_records(json_lines(whole_lines(lines, name)), "line", name, options, labelled)
    if suffix == ".json" or _OBJECT_START.match(start):
        return read_records(json_items(lines, 0, name), "item", name, options, labelled)
    lines = whole_lines(lines, name)
    if labelled or suffix in _TABLES or options.text_column:
        return find_table(head, name, options, labelled).read(lines, name)
    if table := _detect_table(head, name, options):
        return table.read(lines, name)
    rows = (Row(number, text=line.rstrip("\n")) for number, line in enumerate(without_blank_end(lines), 1))
    return Rows(rows, "a review on each line")


def _head(lines: Iterator[str]) -> list[str]:
    head, characters = [], 0
    for line in lines:
        head.append(line)
        characters += len(line)
        if characters >= _HEAD_CHARACTERS or (len(head) >= _HEAD_LINES and not line.isspace()):
            break
    return head


def _is_json_lines(head: list[str]) -> bool:
    return len([line for line in head if line.startswith("{") and line.rstrip().endswith("}")]) > max(1, len(head) / 2)


def _detect_table(head: list[str], name: str, options: FileOptions) -> Table | None:
    """Returns the layout if the file is clearly a table, else None.

    Plain reviews have commas too, so a table needs rows of equal width, and a header or tabs.
    """
    with suppress(BadFile):
        table = find_table(head, name, options, labelled=False)
        if len(table.names) > 1 and table.fits(head) and (table.header_line or table.separator == "\t"):
            return table
    return None
