"""Model files: a JSON header and some arrays of integers, compressed, with a version and a checksum.

8 bytes   "SENTALLY"
4 bytes   the format's version, little-endian
4 bytes   the CRC-32 of all that follows
sections, each 8 bytes of length and a Zstandard frame. The first holds the header.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import zstandard

from sentally_model.compiled import Array
from sentally_model.errors import BadModelFile, NewerModelFile

VERSION = 2

_MAGIC = b"SENTALLY"
_PREAMBLE = struct.Struct("<8sII")
_LENGTH = struct.Struct("<Q")
_MAX_SECTION_BYTES = 1 << 31


def write_sections(file: BinaryIO, sections: Iterable[bytes | Array]) -> None:
    compressor, checksum = zstandard.ZstdCompressor(level=1), 0
    file.seek(_PREAMBLE.size)
    for section in sections:
        frame = compressor.compress(section)  # type: ignore[arg-type]
        for part in (_LENGTH.pack(len(frame)), frame):
            checksum = zlib.crc32(part, checksum)
            file.write(part)
    file.seek(0)
    file.write(_PREAMBLE.pack(_MAGIC, VERSION, checksum))


def read_sections(file: BinaryIO, name: str) -> tuple[int, Iterator[bytes]]:
    """Returns the format's version and the sections, once the checksum is verified. Raises BadModelFile."""
    magic, version, checksum = _PREAMBLE.unpack(file.read(_PREAMBLE.size).ljust(_PREAMBLE.size, b"\0"))
    if magic != _MAGIC:
        raise BadModelFile(f"{name} is not a Sentally model file")
    if version > VERSION:
        raise NewerModelFile(f"{name} has format {version}, and this release reads up to {VERSION}: upgrade Sentally")
    body = memoryview(file.read())
    if not version or zlib.crc32(body) != checksum:
        raise BadModelFile(f"{name} is damaged or cut short: its checksum does not match")
    return version, _decompress(body)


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
