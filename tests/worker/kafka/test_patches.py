"""Tests the fixes to kafka-python on real Kafka."""

import pytest
from kafka.future import Future

from sentally.kafka.clients import open_consumer
from sentally.kafka.patches import subscribe
from sentally.kafka.positions import poll
from sentally.kafka.transactions import to_commit_offsets
from sentally.messages.records import MAX_BATCH_BYTES, OVERSIZED, fault_of
from sentally.settings import Kafka
from support.worker import eventually


def test_a_consumer_gets_one_stand_in_for_a_batch_that_decompresses_too_far(stock):
    topic, large = stock.topic(), bytes(MAX_BATCH_BYTES // 3)
    with stock.producer(
        compression_type="zstd", linger_ms=9000, batch_size=1 << 26, max_request_size=1 << 26
    ) as producer:
        for values in ([b"first" * 50], [large] * 4, *[[large, b"small"]] * 5):
            for value in values:
                producer.send(topic, value)
            producer.flush()
    with open_consumer(Kafka(bootstrap_servers=stock.bootstrap)) as consumer:
        consumer.assign(stock.partitions(topic))
        polls = [[(it.offset, fault_of(it) or len(it.value)) for it in next_records(consumer)] for _ in range(2)]
    sizes = [(offset, len(large) if offset % 2 else 5) for offset in range(5, 15)]
    assert polls == [[(0, 250), (4, OVERSIZED), *sizes[:6]], sizes[6:]]


def next_records(consumer):
    [records] = eventually(lambda: poll(consumer, 0.2)).values()
    return records


def test_a_recreated_topic_is_not_taken_for_a_truncated_one_and_is_read_from_its_start(stock):
    topic = stock.topic()

    def write(*values):
        with stock.producer() as producer:
            [producer.send(topic, value) for value in values][-1].get(20)

    write(*[b"old"] * 5)
    with open_consumer(Kafka(bootstrap_servers=stock.bootstrap), fetch_max_wait_ms=20) as consumer:
        consumer.assign(stock.partitions(topic))
        eventually(lambda: next_records(consumer)[-1].offset == 4)
        stock.admin.delete_topics([topic])
        eventually(lambda: not stock.partitions(topic))
        stock.admin.create_topics({topic: {"num_partitions": 1}}, wait_for_metadata=True)
        write(b"new", b"new")
        first = next_records(consumer)[0]
    assert (first.offset, first.value) == (0, b"new")


@pytest.fixture
def member(stock):
    """Yields the one member of a group, which has read a topic's three records and committed the first."""
    topic = stock.topic()
    with stock.producer() as producer:
        [producer.send(topic, b"value") for _ in range(3)][-1].get(10)
    with open_consumer(Kafka(bootstrap_servers=stock.bootstrap), group_id=topic, fetch_max_wait_ms=20) as consumer:
        subscribe(consumer, topic)
        eventually(lambda: next_records(consumer)[-1].offset == 2)
        consumer.commit(to_commit_offsets(dict.fromkeys(consumer.assignment(), 1)))
        yield consumer


def test_after_a_rebalance_a_member_goes_on_from_the_committed_offset_and_not_from_its_own(member):
    member._coordinator.request_rejoin()
    assert next_records(member)[0].offset == 1


def test_a_rebalance_for_new_metadata_ends_although_a_poll_times_out_during_it(member):
    coordinator = member._coordinator
    coordinator._assignment_snapshot = {}  # as if the leader had assigned before it knew the topic's partitions
    coordinator.ensure_active_group(timeout_ms=1)
    assert coordinator.rejoining
    eventually(lambda: coordinator._join_task.is_done)
    eventually(lambda: poll(member, 0.2) is not None and not coordinator.rejoining)


def test_a_poll_does_not_spin_while_a_heartbeat_is_unanswered(member, monkeypatch):
    """A slower machine makes fewer turns, and each turn that waits as it should takes a fetch's 20 ms."""
    coordinator, fetch_records, turns = member._coordinator, member._fetcher.fetch_records, []
    monkeypatch.setattr(coordinator, "_send_heartbeat_request", lambda: turns.append(None) or Future())
    eventually(lambda: turns and coordinator.heartbeat.should_heartbeat())
    monkeypatch.setattr(member._fetcher, "fetch_records", lambda *a, **k: turns.append(None) or fetch_records(*a, **k))
    poll(member, 0.5)
    assert len(turns) < 50
