"""Turns a path, gzipped or not, or standard input into lines of text."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import repeat
from pathlib import Path
from typing import BinaryIO

from isal import igzip_threaded, isal_zlib

from sentally.offline.files.rows import BadFile

STANDARD_INPUT = Path("-")
MAX_ROW_CHARACTERS = 16_000_000
_GZIP_MAGIC = b"\x1f\x8b"


def name_of(path: Path) -> str:
    """Returns what messages call a path."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yields lines with their ends. Only CR and LF end a line; one over the row limit comes in pieces."""
    count = 0
    try:
        with ExitStack() as stack:
            stream = io.TextIOWrapper(_open(path, stack), encoding=_skipping_bom(encoding))
            stack.callback(stream.detach)
            while line := stream.readline(MAX_ROW_CHARACTERS):
                count += 1
                yield line
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            count += error.object[: error.start].count(b"\n")
        raise not_text(path, count + 1, encoding) from None
    except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
        raise BadFile(f"Cannot read {name_of(path)}: {getattr(error, 'strerror', None) or error}.") from None


def whole_lines(lines: Iterator[str], name: str) -> Iterator[str]:
    """Refuses a line that came in pieces, for formats in which a line is a row."""
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_ROW_CHARACTERS:
            raise BadFile(f"{name}, line {number}: a row may have up to {MAX_ROW_CHARACTERS:,} characters.")
        yield line


def without_blank_end(lines: Iterator[str]) -> Iterator[str]:
    """Drops the blank lines at the end. Others stay, so that each review keeps its line number."""
    blanks = 0
    for line in lines:
        if line.isspace():
            blanks += 1
            continue
        yield from repeat("\n", blanks)
        blanks = 0
        yield line


def not_text(path: Path, line: int, encoding: str) -> BadFile:
    """Returns the error for bytes that are not in the stated encoding."""
    return BadFile(
        f"{name_of(path)}, line {line}: this is not {encoding} text. Name the file's encoding with --encoding, "
        "such as cp1252 (Excel on Windows), latin-1 or utf-16."
    )


def _open(path: Path, stack: ExitStack) -> BinaryIO:
    stream = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
    if not isinstance(stream, io.BufferedReader):
        stream = io.BufferedReader(stream)
    if stream.peek(2).startswith(_GZIP_MAGIC):
        return stack.enter_context(igzip_threaded.open(stream, "rb"))  # type: ignore[no-any-return]
    return stream


def _skipping_bom(encoding: str) -> str:
    try:
        "".encode(encoding)
        return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError:
        raise BadFile(f"--encoding {encoding} is unknown. Common ones are utf-8, cp1252, latin-1 and utf-16.") from None
