"""Tests on real Kafka that we read what the stock consumer reads, and that both clients read what we write."""

import random
import time
from types import SimpleNamespace

import confluent_kafka
import pytest
from kafka.consumer.fetcher import Fetcher
from kafka.errors import MessageSizeTooLargeError
from kafka.partitioner.default import murmur2
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from sentally.kafka.batches.hooks import enable_raw_fetches
from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.batches.unpack import next_offsets
from sentally.kafka.batches.writer import send
from sentally.kafka.clients import open_consumer, open_producer
from sentally.kafka.positions import positions
from sentally.kafka.transactions import wait_for_acks
from sentally.messages.columns import Records
from sentally.messages.spans import Spans
from sentally.settings import Kafka
from support.batches import CODECS, PARTITION, plain, random_record
from support.worker import eventually


def assert_reads_as_stock(stock, topic, start=0, **options):
    expected = [(r.partition, r.offset, r.timestamp, r.key, r.value) for r in stock.records(topic, start)]
    with open_consumer(Kafka(bootstrap_servers=stock.bootstrap), fetch_max_wait_ms=20, **options) as consumer:
        consumer.assign(partitions := stock.partitions(topic))
        for partition in partitions:
            consumer.seek(partition, start)
        reader, ends, chunks, reached = BatchReader(consumer), consumer.end_offsets(partitions), [], {}
        while positions(consumer, partitions) != ends:
            chunks += reader.poll(0.1) or ()
    for chunk in chunks:
        reached |= next_offsets(chunk)
    assert sorted(plain(chunks), key=lambda record: record[:2]) == expected
    assert reached == ends
    return expected


def write_with_kafka_python(stock, topic, codec, records, rng):
    with stock.producer(
        compression_type=None if codec == "none" else codec, linger_ms=50, batch_size=1 << 17
    ) as producer:
        for key, value, headers in records:
            timestamp = int(time.time() * 1000) - rng.randrange(10**6)
            producer.send(topic, value, b"k" if key is value is None else key, headers, rng.randrange(2), timestamp)
            if rng.random() < 0.1:
                producer.flush()


def write_with_confluent(stock, topic, codec, records, rng):
    producer = confluent_kafka.Producer({"bootstrap.servers": stock.bootstrap, "compression.type": codec})
    for key, value, headers in records:
        producer.produce(topic, value, key, rng.randrange(2), headers=[*headers, ("empty", None)])
        if rng.random() < 0.1:
            producer.flush()
    producer.flush()


@pytest.mark.parametrize("write", [write_with_kafka_python, write_with_confluent])
def test_batches_of_every_codec_are_read_as_by_the_stock_consumer(stock, write):
    rng, topic = random.Random(write.__name__), stock.topic(partitions=2)
    for codec in CODECS:
        write(stock, topic, codec, [random_record(rng) for _ in range(150)], rng)
    assert len(assert_reads_as_stock(stock, topic)) == 750
    for start in rng.sample(range(1, 300), 4):  # mostly in mid-batch, and with fetches cut in mid-batch
        assert_reads_as_stock(stock, topic, start, max_partition_fetch_bytes=rng.randrange(5_000, 100_000))


def test_log_append_time_is_read_as_by_the_stock_consumer(stock):
    rng, topic, began = random.Random(0), stock.topic(2, message_timestamp_type="LogAppendTime"), time.time()
    write_with_kafka_python(stock, topic, "lz4", [random_record(rng) for _ in range(50)], rng)
    assert all(record[2] / 1000 > began - 1 for record in assert_reads_as_stock(stock, topic))


def test_interleaved_transactions_are_read_without_the_aborted_ones(stock):
    rng, topic = random.Random(0), stock.topic()
    options = {"bootstrap.servers": stock.bootstrap, "retry.backoff.ms": 5}
    theirs = confluent_kafka.Producer(options | {"transactional.id": f"{topic}-a", "compression.type": "zstd"})
    theirs.list_topics(topic)
    with stock.producer(transactional_id=f"{topic}-b") as ours, stock.producer() as outside:
        sends, open_values, kept = {theirs: theirs.produce, ours: ours.send}, {theirs: [], ours: []}, set()
        for producer in sends:
            producer.init_transactions()
        for step in range(80):
            producer, value = rng.choice(list(sends)), b"%d" % step * 40
            if not open_values[producer]:
                producer.begin_transaction()
            sends[producer](topic, value)
            producer.flush()
            open_values[producer].append(value)
            if rng.random() < 0.2:
                outside.send(topic, value + b"!").get(10)
                kept.add(value + b"!")
            for ending in sends if step == 79 else [producer] * (rng.random() < 0.35):
                if open_values[ending] and rng.random() < 0.5:
                    ending.commit_transaction()
                    kept.update(open_values[ending])
                elif open_values[ending]:
                    ending.abort_transaction()
                open_values[ending] = []
    eventually(lambda: not has_open_transaction(stock, topic))
    assert {record[4] for record in assert_reads_as_stock(stock, topic)} == kept
    assert 20 < len(kept) < 80
    for start in rng.sample(range(1, 80), 5):
        assert_reads_as_stock(stock, topic, start, max_partition_fetch_bytes=rng.randrange(300, 3000))


def has_open_transaction(stock, topic):
    [state] = stock.admin.describe_producers(stock.partitions(topic)).values()
    return any(each.current_transaction_start_offset >= 0 for each in state.active_producers)


def test_a_compacted_topic_is_read_across_its_gaps(stock):
    rng = random.Random(0)
    topic = stock.topic(cleanup_policy="compact", segment_ms=100, min_cleanable_dirty_ratio=0)
    with stock.producer(compression_type="gzip", linger_ms=20, batch_size=600) as producer:
        for number in range(400):
            producer.send(topic, b"%d" % number * 9, b"%d" % rng.randrange(60))
        producer.flush()
        eventually(
            lambda: producer.send(topic, b"rolls the segment", b"last").get(10) and len(stock.records(topic)) < 300
        )
    for start in (0, 123, 300):
        assert_reads_as_stock(stock, topic, start)


@pytest.mark.parametrize("codec", CODECS)
def test_both_clients_read_what_we_write_on_the_default_partition(stock, codec):
    rng, topic = random.Random(codec), stock.topic(partitions=3)
    pairs = [(rng.randbytes(rng.randrange(9)), random_record(rng)[1] or b"") for _ in range(1500)]
    pairs += [(b"one key", b"%d" % number) for number in range(9000)] + [(b"large", bytes(990_000))]
    with open_producer(Kafka(bootstrap_servers=stock.bootstrap, compression=codec)) as producer:
        halves = [[Spans.of(column) for column in zip(*half, strict=True)] for half in (pairs[:700], pairs[700:])]
        wait_for_acks([sent for half in halves for sent in send(producer, topic, *half)])
    expected = sorted((((murmur2(key) & 0x7FFFFFFF) % 3, key, value) for key, value in pairs), key=lambda r: r[0])
    assert [(record.partition, record.key, record.value) for record in stock.records(topic)] == expected

    other = confluent_kafka.Consumer(
        {"bootstrap.servers": stock.bootstrap, "group.id": topic, "check.crcs": True, "fetch.wait.max.ms": 20}
    )
    other.assign([confluent_kafka.TopicPartition(topic, partition, 0) for partition in range(3)])
    read = sorted(other.consume(len(pairs), 20), key=lambda message: message.partition())
    other.close()
    assert [(message.partition(), message.key(), message.value()) for message in read] == expected


def test_a_batch_that_the_broker_makes_us_split_is_acknowledged_only_when_all_of_it_has_arrived(stock):
    topic, values = stock.topic(max_message_bytes=5000), [b"%d" % number * 40 for number in range(500)]
    keys = Spans.of([b"k"] * 500)
    with open_producer(Kafka(bootstrap_servers=stock.bootstrap)) as producer:
        wait_for_acks(send(producer, topic, keys, Spans.of(values)))
        assert [record.value for record in stock.records(topic)] == values
        with pytest.raises(MessageSizeTooLargeError):
            wait_for_acks(send(producer, topic, keys, Spans.of([*values[:-1], bytes(6000)])))


def take(fetcher, data, position=0):
    """Returns what a poll would give for these bytes, which no broker can be made to send, and the next position."""
    fetched = fetcher.PartitionRecords(position, PARTITION, MemoryRecords(data))
    return fetched.take(), fetched.next_fetch_offset


@pytest.fixture
def fetcher():
    consumer = SimpleNamespace(_fetcher=SimpleNamespace(PartitionRecords=Fetcher.PartitionRecords))
    enable_raw_fetches(consumer)
    return consumer._fetcher


def test_records_in_the_legacy_format_come_through_the_stock_reader(fetcher):
    legacy = MemoryRecordsBuilder(magic=1, compression_type=0, batch_size=1000)
    legacy.append(5, None, b"old")
    legacy.append(6, b"k", None)
    legacy.close()
    records, position = take(fetcher, bytes(legacy.buffer()))
    assert (plain([Records.of(records)]), position) == ([(3, 0, 5, None, b"old"), (3, 1, 6, b"k", None)], 2)
