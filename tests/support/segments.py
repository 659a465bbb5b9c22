"""Reads and overwrites the files in which a running local broker keeps a partition."""

import pytest

from sentally.kafka.batches.headers import read_header
from support.broker import LOCAL_BROKERS


def segment_files(bootstrap, topic, partition=0):
    if bootstrap not in LOCAL_BROKERS:
        pytest.skip("needs the broker's files")
    return sorted((LOCAL_BROKERS[bootstrap].data_dir / "data" / f"{topic}-{partition}").glob("*.log"))


def overwrite_batch(bootstrap, topic, offset, change):
    """Replaces the batch that has this offset by `change(its bytes)`, and returns the range of its offsets."""
    for path in segment_files(bootstrap, topic):
        data, at = path.read_bytes(), 0
        while header := read_header(data, at):
            at = header.end
            if offset in (offsets := range(header.base_offset, header.next_offset)):
                with path.open("r+b") as file:
                    file.seek(header.start)
                    file.write(change(data[header.start : header.end]))
                return offsets
    raise LookupError(offset)


def flip(at, bits=0x40):
    return lambda batch: batch[:at] + bytes([batch[at] ^ bits]) + batch[at + 1 :]


def lengthen(by):
    return lambda batch: batch[:8] + (len(batch) - 12 + by).to_bytes(4, signed=True) + batch[12:]
