"""Damages a real broker's files. Both kinds of consumer must report each damaged batch once, and read all the rest."""

import time
from contextlib import ExitStack

import pytest
from kafka import TopicPartition

from sentally.kafka.batches.headers import intact_batches
from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.batches.salvage import Damage, Served, salvage
from sentally.kafka.clients import open_consumer, open_producer
from sentally.kafka.positions import poll, positions
from sentally.kafka.transactions import abort_hanging_transactions, open_transactional_producer, wait_for_acks
from sentally.messages.records import fault_of
from sentally.settings import Kafka
from support.batches import resealed
from support.segments import flip, lengthen, overwrite_batch, segment_files
from support.worker import eventually

DAMAGE = {
    "a record": flip(80),
    "the last offset": flip(24),
    "the format version": flip(16),
    "a base offset far ahead": flip(2),
    "a negative base offset": flip(0, 0x80),
    "a length that is a little long": lengthen(8),
    "a length that is a little short": lengthen(-8),
    "a length past the file's end": flip(9),
    "a negative length": flip(8, 0x80),
    "zeros": lambda batch: bytes(len(batch)),
    "records that do not parse, with a right checksum": lambda batch: resealed(flip(61, 0x10)(batch)),
}


def single_records(consumer):
    return lambda: [(it.topic, it.offset, fault_of(it)) for some in poll(consumer, 0.1).values() for it in some]


def columns(consumer):
    reader = BatchReader(consumer)
    return lambda: [
        (chunk.topic, next_offset - 1, fault)
        for chunk in reader.poll(0.1) or ()
        for next_offset, fault in chunk.rows[["next_offset", "fault"]].tolist()
    ]


def read_all(bootstrap, ends):
    """Returns each topic's intact offsets and the last offsets of its faults, on which both consumers must agree."""
    ends, results = {TopicPartition(topic, 0): end for topic, end in ends.items()}, []
    with ExitStack() as stack:
        readers = []
        for kind in (single_records, columns):
            for partition, end in ends.items():
                consumer = stack.enter_context(open_consumer(Kafka(bootstrap_servers=bootstrap), fetch_max_wait_ms=20))
                consumer.assign([partition])
                consumer.seek(partition, 0)
                readers.append((kind(consumer), consumer, {partition: end}))

        def all_done():
            readers[:] = [it for it in readers if positions(it[1], it[2]) != it[2]]
            results.extend(row for read, _, _ in readers for row in read())
            return not readers

        eventually(all_done, 60)
    both = sorted(results)
    assert both[::2] == both[1::2]
    return {
        name: tuple([at for topic, at, fault in both[::2] if topic == name and bool(fault) == bad] for bad in (0, 1))
        for name, _ in ends
    }


def fill(bootstrap, topics, batches, value_bytes=30, **options):
    with open_producer(Kafka(bootstrap_servers=bootstrap), linger_ms=9000) as producer:
        for _ in range(batches):
            sent = [producer.send(topic, bytes(value_bytes), **options) for topic in topics for _ in range(3)]
            producer.flush()
            wait_for_acks(sent)


def assert_only_its_batch_is_lost(stock, topics, offset, end):
    lost = {name: overwrite_batch(stock.bootstrap, topic, offset, DAMAGE[name]) for name, topic in topics.items()}
    read = read_all(stock.bootstrap, dict.fromkeys(topics.values(), end))
    assert {name: read[topic] for name, topic in topics.items()} == {
        name: ([at for at in range(end) if at not in offsets], [offsets[-1]]) for name, offsets in lost.items()
    }


@pytest.mark.parametrize(
    ("batches", "value_bytes", "offset"),
    [(60, 30, 30), (4, 30, 9), (4, 2000, 0)],
    ids=["among small batches", "in the last batch", "in the first batch"],
)
def test_damage_costs_only_its_own_batch(stock, batches, value_bytes, offset):
    invisible = [] if offset else ["a negative base offset"]  # the broker passes it, as if compaction had removed it
    topics = {name: stock.topic() for name in DAMAGE if name not in invisible}
    fill(stock.bootstrap, topics.values(), batches, value_bytes)
    assert_only_its_batch_is_lost(stock, topics, offset, 3 * batches)


def test_a_length_that_makes_the_broker_skip_to_its_next_file_is_noticed(stock):
    topic, now = stock.topic(segment_ms=3_600_000), int(time.time() * 1000)
    fill(stock.bootstrap, [topic], 5, timestamp_ms=now - 7_200_000)
    fill(stock.bootstrap, [topic], 2, timestamp_ms=now)
    assert len(segment_files(stock.bootstrap, topic)) == 2
    assert_only_its_batch_is_lost(stock, {"a length past the file's end": topic}, 6, 21)


def write_transactions(stock, topic, outcomes):
    """Writes one record and one marker for each outcome."""
    with open_transactional_producer(Kafka(bootstrap_servers=stock.bootstrap), topic) as producer:
        for commits in outcomes:
            producer.begin_transaction()
            producer.send(topic, bytes(30), b"key").get(20)
            producer.commit_transaction() if commits else producer.abort_transaction()


@pytest.mark.parametrize(("offset", "expected"), [(3, [0, 4, 8]), (4, [0, 8])], ids=["an abort marker", "a record"])
def test_after_damage_only_committed_records_are_read(stock, offset, expected):
    topic = stock.topic()
    write_transactions(stock, topic, [True, False, True, False, True])
    overwrite_batch(stock.bootstrap, topic, offset, lengthen(8))
    assert read_all(stock.bootstrap, {topic: 10}) == {topic: (expected, [offset])}


def test_markers_that_the_cleaner_has_emptied_are_passed(stock):
    compact = {"cleanup_policy": "compact", "segment_ms": 1, "min_cleanable_dirty_ratio": 0, "delete_retention_ms": 1}
    topic = stock.topic(**compact)
    with open_transactional_producer(Kafka(bootstrap_servers=stock.bootstrap), topic) as producer:
        abort_hanging_transactions(producer, [topic], topic)  # the cleaner keeps a producer's last batch, though empty

    def has_an_emptied_marker():
        fill(stock.bootstrap, [topic], 1, key=b"key")
        files = (path.read_bytes() for path in segment_files(stock.bootstrap, topic)[:1] if path.exists())
        return any(it.attributes & 0x20 and it.end - it.start == 61 for data in files for it in intact_batches(data))

    eventually(has_an_emptied_marker, 60)
    with stock.producer() as producer:
        last = producer.send(topic, b"last", b"another key").get(20).offset
    with open_consumer(Kafka(bootstrap_servers=stock.bootstrap), fetch_max_wait_ms=20) as consumer:
        consumer.assign(partitions := stock.partitions(topic))
        consumer.seek(partitions[0], 0)
        records, read = [], single_records(consumer)
        eventually(lambda: records.extend(read()) or (topic, last, 0) in records)
    assert not any(fault for *_, fault in records)


@pytest.mark.parametrize(("is_local", "verdict"), [(False, None), (True, Damage(50))])
def test_silence_is_damage_only_on_the_brokers_own_disk(is_local, verdict):
    class Silent:
        def fetch(self, offset, max_bytes):
            return Served(end=50)

        def is_on_local_disk(self, offset):
            return is_local

    assert salvage(Silent(), 10, range(50)) == verdict
