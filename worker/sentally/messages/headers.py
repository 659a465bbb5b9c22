"""Finds and copies the headers of records. A column holds each record's headers as Kafka encodes them."""

from collections.abc import Collection, Sequence

import numpy as np

from sentally.messages.spans import Bytes, Integers, Spans, as_array, join
from sentally.messages.varints import NULL, nullable_bytes, varint
from sentally_model.compiled import kernel, u64

MAX_HEADER_BYTES = 8192  # a longer value is taken for a missing header
NO_HEADERS = b"\0"

Headers = Sequence[tuple[str, bytes | None]]


def encode_headers(headers: Headers) -> bytes:
    parts = [part for name, value in headers for part in (name.encode(), value)]
    sized = (_encode_varint(NULL) if part is None else _encode_varint(len(part)) + part for part in parts)
    return _encode_varint(len(headers)) + b"".join(sized)


def header_values(headers: Spans, name: str) -> list[bytes | None]:
    r"""Returns the value of each record's last header of this name, or None.

    >>> header_values(Spans.of([encode_headers([("a", b"1"), ("b", b""), ("a", b"2")]), NO_HEADERS]), "a")
    [b'2', None]
    """
    entries, values = _find(headers, name)
    return [value if size else None for value, size in zip(values.tolist(), entries.sizes.tolist(), strict=True)]


def header_texts(headers: Spans, names: Collection[str]) -> list[dict[str, str]]:
    """Returns those of the named headers that each record has, as a field path sees them."""
    found: list[dict[str, str]] = [{} for _ in range(len(headers))]
    for name in names:
        for texts, value in zip(found, header_values(headers, name), strict=True):
            if value is not None:
                texts[name] = value.decode(errors="replace")
    return found


def select_headers(headers: Spans, names: Collection[str]) -> Spans | None:
    """Returns the column with only the named headers, of which there are under 64, or None if no record has any."""
    if not names:
        return None
    entries = [_find(headers, name)[0] for name in names]
    counts = np.sum([entry.sizes > 0 for entry in entries], axis=0)
    rows = np.arange(len(headers))
    return join(Spans((2 * counts).astype(np.uint8).tobytes(), rows, rows + 1), *entries) if counts.any() else None


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """Returns a zigzag integer and the position after it, for plain Python. Raises IndexError or ValueError."""
    bits = 0
    for size in range(10):
        bits |= (data[at + size] & 0x7F) << 7 * size
        if data[at + size] < 0x80:
            return bits >> 1 ^ -(bits & 1), at + size + 1
    raise ValueError("the integer does not end")


def _encode_varint(number: int) -> bytes:
    bits, encoded = number << 1 ^ number >> 63, bytearray()
    while bits >= 0x80:
        encoded.append(bits & 0x7F | 0x80)
        bits >>= 7
    return bytes([*encoded, bits])


def _find(headers: Spans, name: str) -> tuple[Spans, Spans]:
    """Returns each record's whole entry of this name, and its value. Both are empty if it has none."""
    places = np.zeros((3, len(headers)), np.int64)
    _find_entries(*headers.arrays, as_array(name.encode()), places)
    starts, value_starts, ends = places
    return Spans(headers.data, starts, ends), Spans(headers.data, value_starts, ends)


@kernel
def _find_entries(data: Bytes, starts: Integers, ends: Integers, name: Bytes, places: Integers) -> None:
    """Reads entries until the record ends or one is malformed. No size is trusted."""
    for row in range(len(starts)):
        end = ends[row]
        _, at = varint(data, starts[row], end)
        while at < end:
            entry = at
            name_start, name_size, at = nullable_bytes(data, at, end)
            value_start, value_size, at = nullable_bytes(data, at, end)
            if at <= end and name_size == len(name) and 0 <= value_size <= MAX_HEADER_BYTES:
                same = 0
                while same < name_size and data[u64(name_start + same)] == name[same]:
                    same += 1
                if same == name_size:
                    places[0, row], places[1, row], places[2, row] = entry, value_start, at
