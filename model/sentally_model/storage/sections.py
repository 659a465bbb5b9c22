"""Model files: a JSON header and some arrays of integers, compressed, with a version and a checksum.

8 bytes   "SENTALLY"
4 bytes   the format's version, little-endian
4 bytes   the CRC-32 of all that follows
sections, each 8 bytes of length and a Zstandard frame. The first holds the header.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import zstandard

from sentally_model.compiled import Array
from sentally_model.errors import BadModelFile, NewerModelFile
from sentally_model.storage.atomic import atomic_write

VERSION = 1

_MAGIC = b"SENTALLY"
_PREAMBLE = struct.Struct("<8sII")
_LENGTH = struct.Struct("<Q")
_MAX_SECTION_BYTES = 1 << 31


def write_sections(path: Path, sections: Iterable[bytes | Array]) -> None:
    """Either the whole new file is on disk when this returns, or the old one is untouched."""
    compressor, checksum = zstandard.ZstdCompressor(level=1), 0
    try:
        with atomic_write(path) as file:
            file.seek(_PREAMBLE.size)
            for section in sections:
                frame = compressor.compress(section)  # type: ignore[arg-type]
                for part in (_LENGTH.pack(len(frame)), frame):
                    checksum = zlib.crc32(part, checksum)
                    file.write(part)
            file.seek(0)
            file.write(_PREAMBLE.pack(_MAGIC, VERSION, checksum))
    except OSError as error:
        raise BadModelFile(f"cannot write the model to {path}: {error.strerror}") from error


def read_sections(path: Path) -> Iterator[bytes]:
    """The checksum is verified before the first section is given."""
    try:
        with path.open("rb") as file:
            magic, version, checksum = _PREAMBLE.unpack(file.read(_PREAMBLE.size).ljust(_PREAMBLE.size, b"\0"))
            if magic != _MAGIC:
                raise BadModelFile(f"{path} is not a Sentally model file")
            if version > VERSION:
                raise NewerModelFile(f"{path} has format {version}, and this release reads {VERSION}: upgrade Sentally")
            body = memoryview(file.read())
    except OSError as error:
        raise BadModelFile(f"cannot read the model {path}: {error.strerror}") from error
    if version != VERSION or zlib.crc32(body) != checksum:
        raise BadModelFile(f"{path} is damaged or cut short: its checksum does not match")
    return _decompress(body)


def _decompress(body: memoryview) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor()
    while body:
        end = _LENGTH.size + int.from_bytes(body[: _LENGTH.size], "little")
        frame, body = body[_LENGTH.size : end], body[end:]
        try:
            if not 0 <= zstandard.frame_content_size(frame) <= _MAX_SECTION_BYTES:
                raise ValueError("a section has an impossible size")
            yield decompressor.decompress(frame)
        except zstandard.ZstdError as error:
            raise ValueError(str(error)) from error
