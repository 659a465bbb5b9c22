"""Opens a path or standard input, gzipped or not, and turns its bytes into lines of text."""

import codecs
import io
import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import IO

from isal import igzip_threaded, isal_zlib

from sentally.offline.files import batches
from sentally.offline.files.rows import BadFile

STANDARD_INPUT = Path("-")
MAX_ROW_CHARACTERS = 16_000_000
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_BLOCK_BYTES = 2 << 20  # with less, the unzipping thread mostly waits for the interpreter's lock
_DECODED_AT_ONCE = 1 << 16  # the default of 8 kB makes many calls to the unzipping thread's reader
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)

LineBatches = Iterator[list[str]]


def name_of(path: Path) -> str:
    """Returns what messages call a path."""
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Gives the file's bytes, unzipped. Its `peek` does not fail. Raises BadFile."""
    with ExitStack() as stack:
        with _read_errors(name_of(path)):
            stream = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
            if not isinstance(stream, io.BufferedReader):
                stream = io.BufferedReader(stream)
            if stream.peek(2).startswith(_GZIP_MAGIC):
                stream = stack.enter_context(igzip_threaded.open(stream, "rb", block_size=_GZIP_BLOCK_BYTES))
                stream.peek(1)
        yield stream


@contextmanager
def seekable(stream: io.BufferedReader, name: str) -> Iterator[IO[bytes]]:
    """Gives the stream, or a temporary copy of a pipe, for the formats that keep their index at the end."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        with _read_errors(name):
            shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def encoding_of(stream: io.BufferedReader, stated: str) -> str:
    """Returns the encoding that a byte order mark names, or else the stated one."""
    try:
        "".encode(stated)
    except LookupError:
        raise BadFile(f"--encoding {stated} is unknown. Common ones are utf-8, cp1252, latin-1 and utf-16.") from None
    start = stream.peek(4)[:4]
    return json.detect_encoding(start) if start.startswith(_MARKS) else codecs.lookup(stated).name


def line_batches(stream: io.BufferedReader, encoding: str, name: str) -> LineBatches:
    """Yields lists of lines with their ends. Only CR and LF end a line; one over the row limit comes in pieces."""
    text = io.TextIOWrapper(stream, encoding)
    text._CHUNK_SIZE = _DECODED_AT_ONCE  # type: ignore[attr-defined]
    lines, passed, room, beside = list[str](), 0, batches.BATCH_CHARACTERS, batches.CHARACTERS_BESIDE_ROW
    try:
        with _read_errors(name):
            for line in iter(partial(text.readline, MAX_ROW_CHARACTERS), ""):
                lines.append(line)
                room -= len(line) + beside
                if room <= 0:
                    passed += len(lines)
                    yield lines
                    lines, room = [], batches.BATCH_CHARACTERS
    except UnicodeError as error:
        unread = error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
        raise not_text(name, passed + len(lines) + unread + 1, encoding) from None
    finally:
        if not text.closed:
            text.detach()  # or it would close standard input
    if lines:
        yield lines


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yields a file's lines as `line_batches` cuts them."""
    with open_bytes(path) as stream:
        yield from chain.from_iterable(line_batches(stream, encoding_of(stream, encoding), name_of(path)))


def whole_lines(lines: LineBatches, name: str) -> LineBatches:
    """Refuses a line that came in pieces, for formats in which a line is a row."""
    passed = 0
    for batch in lines:
        passed += len(batch)
        if len(batch[-1]) >= MAX_ROW_CHARACTERS:  # so long a line ends its batch
            raise BadFile(f"{name}, line {passed}: a row may have up to {MAX_ROW_CHARACTERS:,} characters.")
        yield batch


def without_blank_end(lines: Iterable[str]) -> Iterator[str]:
    """Drops the blank lines at the end. Others stay, so that each review keeps its line number."""
    blanks = 0
    for line in lines:
        if line.isspace():
            blanks += 1
            continue
        yield from repeat("\n", blanks)
        blanks = 0
        yield line


def not_text(name: str, line: int, encoding: str) -> BadFile:
    """Returns the error for bytes that are not in the stated encoding."""
    return BadFile(
        f"{name}, line {line}: this is not {encoding.removesuffix('-sig')} text. Name the file's encoding with "
        "--encoding, such as cp1252 (Excel on Windows), latin-1 or utf-16."
    )


@contextmanager
def _read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
        raise BadFile(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None
