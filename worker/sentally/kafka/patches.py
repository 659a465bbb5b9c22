"""Fixes the faults of kafka-python that would hang a client or lose records.

These use private names of the client, so pyproject.toml pins its version. So do `connections.py`,
`fetch_patches.py` and `batches/hooks.py`.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from kafka import ConsumerGroupMetadata, ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaTimeoutError, for_code
from kafka.protocol.consumer import OffsetForLeaderEpochRequest


def subscribe(consumer: Any, *topics: str) -> None:
    """Subscribes so that a rebalance always ends, and is always followed by a start from the committed offsets."""

    class Listener(ConsumerRebalanceListener):
        def on_partitions_revoked(self, revoked: object) -> None:
            # A join that new metadata caused would be left half done, forever, if a poll timed out during it.
            consumer._coordinator.request_rejoin()
            # The client would keep the positions of partitions that come back, though another member has had them.
            consumer._subscription.assign_from_subscribed([])
            consumer._coordinator._offset_fetch_futures.clear()

        def on_partitions_assigned(self, assigned: object) -> None:
            pass

    consumer.subscribe(list(topics), listener=Listener())


@contextmanager
def defer_rebalances(consumer: Any) -> Iterator[None]:
    """Polls in this block keep their partitions, so they need no commit before them. The group waits meanwhile."""
    consumer._coordinator.poll = lambda timeout_ms: True  # which also saves a trip to the network thread
    try:
        yield
    finally:
        del consumer._coordinator.poll


def commit_with_offsets(producer: Any, offsets: Any, member: Any, seconds: float) -> None:
    """Sends the offsets and commits, as the producer's own two calls do, but each with a timeout."""
    _end_transaction(producer, offsets, member, producer._transaction_manager.begin_commit, seconds)


def write_abort_markers(producer: Any, partitions: Iterable[TopicPartition], group: str, seconds: float) -> None:
    """Writes an abort marker to these partitions and to the group's offsets, through a transaction with no record."""
    producer.begin_transaction()
    for partition in partitions:
        producer._transaction_manager.maybe_add_partition_to_transaction(partition)
    _end_transaction(producer, {}, ConsumerGroupMetadata(group), producer._transaction_manager.begin_abort, seconds)


def _end_transaction(producer: Any, offsets: Any, member: Any, end: Callable[[], Any], seconds: float) -> None:
    for ask in (partial(producer._transaction_manager.send_offsets_to_transaction, offsets, member), end):
        answer = ask()
        producer._sender.wakeup()
        if not answer.wait(timeout_ms=seconds * 1000):
            raise KafkaTimeoutError(f"Kafka did not end a transaction in {seconds:g} s")


def drain_before_fetching(consumer: Any) -> None:
    """Holds the next fetch back while a response is waiting.

    Without this, a poll overlooks a response that lands just as it sends the next fetch, and sleeps for 100 ms.
    """
    fetcher, send_fetches = consumer._fetcher, consumer._fetcher._send_fetches_async

    async def unless_one_waits() -> Any:  # it runs on the network thread, so no response can come in between
        return [] if fetcher._completed_fetches else await send_fetches()

    fetcher._send_fetches_async = unless_one_waits


def ignore_heartbeat_deadline(consumer: Any) -> None:
    """Lets a poll wait for its whole timeout. Heartbeats do not need it, as the network thread sends them.

    The client ends each wait when a heartbeat is due. While the broker does not answer, one is always due, so `poll()`
    spins. Each turn leaves a callback on the pending fetch, which adds up to some 20 MB a second.
    """
    consumer._coordinator.time_to_next_poll = lambda: math.inf


def notice_truncation(consumer: Any) -> None:
    """Starts a consumer at its committed offsets with their leader epochs, by which the broker tells a truncated log.

    The client drops the epochs. This also records each topic's id, for `was_recreated`.
    """
    coordinator, subscription, topic_ids = consumer._coordinator, consumer._subscription, dict[str, object]()

    async def seek_to_committed(timeout_ms: float | None = None) -> bool:
        try:
            missing = set(subscription.missing_fetch_positions())
            committed = await coordinator.fetch_committed_offsets_async(missing, timeout_ms=timeout_ms)
        except KafkaTimeoutError:
            return False
        for partition, offset in committed.items():
            seek(consumer, partition, offset.offset, offset.leader_epoch)
        return True

    def note_topic_ids(cluster: Any) -> None:
        topic_ids.update(cluster._topic_ids | topic_ids)

    coordinator.refresh_committed_offsets_if_needed_async = seek_to_committed
    consumer._cluster.add_listener(note_topic_ids)
    consumer._known_topic_ids = topic_ids


def was_recreated(consumer: Any, topic: str) -> bool:
    """Returns whether the topic has another id than when the consumer first saw it. Raises KafkaError."""
    refreshed = consumer._cluster.request_update()
    consumer._net.run(consumer._manager.wait_for, refreshed, consumer.config["request_timeout_ms"])
    return bool(consumer._known_topic_ids.get(topic) != consumer._cluster.topic_id(topic))


def seek(consumer: Any, partition: TopicPartition, offset: int, leader_epoch: int | None) -> None:
    """Seeks to an offset that was reached under this leader epoch. A poll then notices if the log has diverged."""
    consumer._subscription.seek(partition, OffsetAndMetadata(offset, "", -1 if leader_epoch is None else leader_epoch))


def leader_epochs(consumer: Any) -> dict[TopicPartition, int]:
    """Returns the leader epoch of the last batch that was read from each partition, or -1."""
    with consumer._subscription._lock:  # a rebalance changes them on the network thread
        states = dict(consumer._subscription.assignment)
    return {partition: position.leader_epoch for partition, state in states.items() if (position := state.position)}


def epoch_end(consumer: Any, partition: TopicPartition, leader_epoch: int, seconds: float) -> int:
    """Returns where the records of this leader epoch end now, or -1 if there was no such epoch. Raises KafkaError."""
    consumer.end_offsets([partition], timeout_ms=seconds * 1000)  # finds the leader
    topic = OffsetForLeaderEpochRequest.OffsetForLeaderTopic
    asked = topic.OffsetForLeaderPartition(partition=partition.partition, leader_epoch=leader_epoch)
    request = OffsetForLeaderEpochRequest(replica_id=-1, topics=[topic(topic=partition.topic, partitions=[asked])])
    response = consumer._net.run(consumer._manager.send, request, consumer._cluster.leader_for_partition(partition))
    (answer,) = response.topics[0].partitions
    if answer.error_code:
        raise for_code(answer.error_code)(partition.topic)
    return int(answer.end_offset)


def forget_routes(admin: Any) -> None:
    """Makes the admin client ask again for the brokers, the controller and the coordinators, which it keeps forever."""
    admin._controller_id = None
    admin._manager.cluster._coordinators.clear()
    admin._manager.cluster.request_update()
