"""Decompresses batches a few at a time, and none past the size limit."""

from collections.abc import Callable, Iterator
from typing import Any

import cramjam
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from sentally.kafka.batches.layout import CODEC
from sentally.messages.records import CORRUPT, MAX_BATCH_BYTES, NO_FAULT, OVERSIZED

GROUP_BYTES = 3 << 20

_GzipError: type[Exception] = isal_zlib.error  # type: ignore[assignment]
_XERIAL_MAGIC, _XERIAL_HEADER_BYTES = b"\x82SNAPPY\x00", 16


class _Oversized(Exception):
    """A batch decompresses to more than the size limit."""


def decompressed(data: bytes, batches: NDArray[Any]) -> Iterator[tuple[bytes, NDArray[Any]]]:
    """Yields the batches in groups, each with the plain bytes that its `start` and `end` now point into."""
    codecs = batches["attributes"] & CODEC
    if not codecs.any():
        yield data, batches
        return
    source, out = memoryview(data), np.empty(GROUP_BYTES + MAX_BATCH_BYTES, np.uint8).data
    pending = zip(codecs.tolist(), batches["start"].tolist(), batches["end"].tolist(), batches["fault"].tolist())  # noqa: B905
    while len(batches):
        places, used = [], 0
        for codec, start, end, fault in pending:
            size, fault = (0, fault) if fault else _decompress(codec, source[start:end], out[used:][:MAX_BATCH_BYTES])
            places.append((used, used + size, fault))
            used += size
            if used >= GROUP_BYTES:
                break
        group, batches = batches[: len(places)], batches[len(places) :]
        group[["start", "end", "fault"]] = places
        yield out[:used].tobytes(), group


def decompressed_size(codec: int, payload: memoryview) -> tuple[int, int]:
    """Returns a batch's decompressed size, and its fault if it has one."""
    return _decompress(codec, payload, np.empty(MAX_BATCH_BYTES, np.uint8).data)


def _decompress(codec: int, payload: memoryview, out: memoryview) -> tuple[int, int]:
    """Decompresses into `out`, and returns the number of bytes written and the fault if there is one."""
    if codec >= len(_CODECS):
        return 0, CORRUPT
    try:
        return _CODECS[codec](payload, out), NO_FAULT
    except _Oversized:
        return 0, OVERSIZED
    except (cramjam.DecompressionError, _GzipError) as error:
        return 0, OVERSIZED if "failed to write whole buffer" in str(error) else CORRUPT


def _plain(payload: memoryview, out: memoryview) -> int:
    if len(payload) > len(out):
        raise _Oversized
    out[: len(payload)] = payload
    return len(payload)


def _gzip(payload: memoryview, out: memoryview) -> int:
    """Decompresses with Intel's decoder, which is more than twice as fast as cramjam's or zlib's."""
    written, rest = 0, bytes(payload)
    stream = isal_zlib.decompressobj(wbits=16 + isal_zlib.MAX_WBITS)
    while not stream.eof:
        piece, rest = stream.decompress(rest, GROUP_BYTES), stream.unconsumed_tail
        if not piece and not stream.eof:
            raise _GzipError("the stream is cut short")
        written += _plain(memoryview(piece), out[written:])
    return written


def _snappy(payload: memoryview, out: memoryview) -> int:
    written = 0
    for block in _snappy_blocks(payload):
        if written + cramjam.snappy.decompress_raw_len(block) > len(out):
            raise _Oversized
        written += cramjam.snappy.decompress_raw_into(block, out[written:])
    return written


def _snappy_blocks(payload: memoryview) -> Iterator[memoryview]:
    """Yields the raw blocks. Java's clients write a header and then sized blocks. librdkafka writes one bare block."""
    if payload[: len(_XERIAL_MAGIC)] != _XERIAL_MAGIC:
        yield payload
        return
    rest = payload[_XERIAL_HEADER_BYTES:]
    while rest:
        end = 4 + int.from_bytes(rest[:4])
        yield rest[4:end]
        rest = rest[end:]


_CODECS: tuple[Callable[[memoryview, memoryview], int], ...] = (
    _plain,
    _gzip,
    _snappy,
    cramjam.lz4.decompress_into,
    cramjam.zstd.decompress_into,
)
