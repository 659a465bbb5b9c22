"""Buffers the feedback that has been fetched and not yet processed."""

from collections import deque

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from sentally.kafka.clients import REQUEST_SECONDS
from sentally.kafka.positions import poll, positions

BATCH_RECORDS = 2000


class FeedbackBuffer:
    """Holds fetched feedback in `waiting`. The consumer is paused until that is empty."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        """Seeks to the committed offsets. Call it after fencing, when no earlier learner can move them."""
        self._consumer = consumer
        self._partitions = consumer.assignment()
        self.waiting: deque[ConsumerRecord] = deque()
        self.committed = dict.fromkeys(self._partitions, 0)
        self._fetched = consumer.beginning_offsets(list(self._partitions))
        for partition in self._partitions:
            if isinstance(offset := consumer.committed(partition, timeout_ms=REQUEST_SECONDS * 1000), int):
                self.committed[partition] = self._fetched[partition] = offset
            consumer.seek(partition, self._fetched[partition])

    def refill(self, seconds: float) -> None:
        """Polls, which keeps us in the group even while earlier feedback is still waiting."""
        owned = self._partitions & self._consumer.assignment()
        (self._consumer.pause if self.waiting else self._consumer.resume)(*owned)
        for records in poll(self._consumer, 0 if self.waiting else seconds, BATCH_RECORDS).values():
            self.waiting.extend(records)
        self._fetched |= positions(self._consumer, self._partitions & self._consumer.assignment())

    def take(self, count: int) -> None:
        for _ in range(count):
            self.waiting.popleft()

    def offsets(self) -> dict[TopicPartition, int]:
        """Returns the offsets to resume from if this learner stopped now."""
        first_waiting = {TopicPartition(it.topic, it.partition): it.offset for it in reversed(self.waiting)}
        return self._fetched | first_waiting
