import os
import random
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from kafka import TopicPartition

from sentally.kafka.batches.fetch import plan_fetch
from sentally.kafka.batches.headers import intact_batches
from sentally.kafka.batches.unpack import next_offsets, unpack
from sentally.messages.columns import CHUNK_BYTES
from sentally.messages.records import CORRUPT, MAX_BATCH_BYTES, NO_FAULT, OVERSIZED
from support.batches import CODECS, PARTITION, batch, chunks_of, plain, random_record, resealed

THREE = [(None, b"one" * 30), (b"k", b"two" * 30), (None, b"three" * 30)]


def faults(chunks):
    return [row for chunk in chunks for row in chunk.rows[["offset", "next_offset", "fault"]].tolist()]


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x40]) + data[at + 1 :]


def test_a_fetch_cut_at_any_byte_gives_its_whole_batches():
    first, second = batch(10, THREE), batch(13, THREE)
    for cut in range(len(second)):
        chunks = chunks_of(first + second[:cut], position=11)
        assert [record[1] for record in plain(chunks)] == [11, 12]
        assert next_offsets(chunks[-1]) == {PARTITION: 13}


def test_a_batch_that_compaction_emptied_is_passed():
    empty = bytearray(batch(0, THREE)[:61])
    struct.pack_into(">i", empty, 57, 0)
    [chunk] = chunks_of(resealed(empty))
    assert (len(chunk), next_offsets(chunk)) == (0, {PARTITION: 3})


def test_mixed_codecs_and_partitions_come_in_order_and_in_bounded_chunks():
    rng = random.Random(1)
    fetches, expected = [], []
    for partition in range(3):
        records = [random_record(rng) for _ in range(1000)]
        data = b"".join(batch(at, records[at : at + 20], rng.choice(CODECS)) for at in range(0, 1000, 20))
        fetches.append(plan_fetch(TopicPartition("reviews", partition), 0, data, []))
        expected += [(partition, offset, key, value) for offset, (key, value, _) in enumerate(records)]
    chunks = list(unpack(fetches, max_records=300))
    assert [(partition, offset, key, value) for partition, offset, _, key, value in plain(chunks)] == expected
    assert all(len(chunk) <= 300 and chunk.values.sizes.sum() <= CHUNK_BYTES for chunk in chunks)
    for chunk in chunks[:-1]:  # a commit after any chunk covers its records and no later ones
        assert {tp.partition: at for tp, at in next_offsets(chunk).items()} == {r[0]: r[1] + 1 for r in plain([chunk])}


@pytest.mark.parametrize("at", [0, 5, 7, 11, 16, 24, 80])
def test_a_damaged_batch_ends_the_fetch_before_it_for_both_readers(at):
    data = batch(61, THREE) + flipped(batch(64, THREE), at) + batch(67, THREE)
    fetch = plan_fetch(PARTITION, 61, data, [])
    assert (fetch.next_offset, len(plain(unpack([fetch])))) == (64, 3)
    assert [header.next_offset for header in intact_batches(data)] == [64]


@pytest.mark.parametrize("codec", CODECS)
def test_a_malformed_batch_with_a_right_checksum_is_reported_between_its_neighbours(codec):
    data = batch(0, THREE[:1], codec) + resealed(batch(1, THREE, codec)[:-9]) + batch(4, THREE[:1], codec)
    assert faults(chunks_of(data)) == [(0, 1, NO_FAULT), (1, 4, CORRUPT), (4, 5, NO_FAULT)]


@pytest.mark.parametrize("codec", CODECS[1:])
def test_a_batch_that_decompresses_past_the_cap_is_reported_in_bounded_memory(codec):
    data = batch(0, [(None, bytes(MAX_BATCH_BYTES // 2))] * 4, codec) + batch(4, THREE[:1], codec)
    chunks_of(batch(0, THREE))  # compiled before memory is traced
    tracemalloc.start()
    try:
        assert faults(chunks_of(data)) == [(0, 4, OVERSIZED), (4, 5, NO_FAULT)]
        assert tracemalloc.get_traced_memory()[1] < 1.5 * MAX_BATCH_BYTES
    finally:
        tracemalloc.stop()


def test_fuzzed_bytes_never_lead_out_of_bounds(tmp_path):
    """Runs in a process of its own, as numba reads the setting once, and would cache the checked loops."""
    tests = Path(__file__).parents[3]
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(tests)}
    done = subprocess.run(
        [sys.executable, "-m", "support.fuzz_batches"], env=os.environ | checked, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
