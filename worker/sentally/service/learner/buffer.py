"""Buffers the feedback that has been fetched and has not yet taken effect."""

from collections import deque
from dataclasses import dataclass

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from sentally.kafka.clients import REQUEST_SECONDS
from sentally.kafka.patches import epoch_end, leader_epochs, seek
from sentally.kafka.positions import poll, positions
from sentally.labellog.records import LabelRecord, Outcome
from sentally.labellog.withdrawal import Withdrawal
from sentally.messages.dead_letters import Refused
from sentally.messages.feedback import FeedbackReader
from sentally.service.first_records import FirstRecords
from sentally.service.learner.progress import Progress

BATCH_RECORDS = 2000
MAX_WAITING_BYTES = 64 << 20
_OBJECT_BYTES = 700  # what a message takes in memory beside its value


@dataclass(slots=True)
class Message:
    """Holds a feedback record and what it asks for, which is None if it is to be skipped."""

    record: ConsumerRecord
    request: LabelRecord | Withdrawal | Refused | None
    ticket: int = 0  # of `TextLookup`, once it waits for the index

    @property
    def draft(self) -> LabelRecord:
        assert isinstance(self.request, LabelRecord)
        return self.request

    @property
    def review(self) -> str | None:
        return self.request.id if isinstance(self.request, LabelRecord) else None

    @property
    def size(self) -> int:
        return len(self.record.value or b"")

    @property
    def is_erasure(self) -> bool:
        return isinstance(self.request, LabelRecord) and self.request.outcome == Outcome.ERASED

    @property
    def needs_index(self) -> bool:
        is_by_id = isinstance(self.request, LabelRecord) and bool(self.request.label) and not self.request.text
        return is_by_id or self.is_erasure


class Lane:
    """Holds one partition's messages: `unread` ones, and those that have stepped aside to wait for the index."""

    def __init__(self, position: int, read_before: int) -> None:
        self.unread: deque[Message] = deque()
        self.waiting: deque[Message] = deque()
        self.waiting_bytes = 0
        self.position = position  # the next offset to fetch
        self.read_before = read_before  # how far an earlier learner had read

    @property
    def next_unread(self) -> int:
        return self.unread[0].record.offset if self.unread else self.position

    @property
    def progress(self) -> Progress:
        done = min(self.waiting[0].record.offset, self.next_unread) if self.waiting else self.next_unread
        return Progress(done, max(self.next_unread, self.read_before))

    def set_aside(self) -> Message:
        """Moves the first unread message to those that wait, and returns it."""
        self.waiting.append(message := self.unread.popleft())
        self.waiting_bytes += message.size + _OBJECT_BYTES
        return message

    def take_waiting(self) -> Message:
        message = self.waiting.popleft()
        self.waiting_bytes -= message.size + _OBJECT_BYTES
        return message


class FeedbackBuffer:
    """Holds a lane for each partition. A partition is not fetched while its lane has unread messages."""

    def __init__(self, consumer: KafkaConsumer, reader: FeedbackReader, first_records: FirstRecords) -> None:
        """Seeks to the committed offsets. Call it after fencing, when no earlier learner can move them."""
        self._consumer, self._reader, self._first_records = consumer, reader, first_records
        self.lanes: dict[TopicPartition, Lane] = {}
        self.committed: dict[TopicPartition, Progress] = {}
        partitions = sorted(consumer.assignment())
        starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        for partition in partitions:
            stored = consumer.committed(partition, metadata=True, timeout_ms=REQUEST_SECONDS * 1000)
            done, read = self.committed[partition] = Progress.of(stored) if stored else Progress(0, 0)
            epoch = stored.leader_epoch if stored else None
            if read > done and epoch is not None and epoch >= 0:  # a truncation may have replaced what was read
                read = min(read, epoch_end(consumer, partition, epoch, REQUEST_SECONDS))
            self.lanes[partition] = Lane(done if stored else starts[partition], read if read <= ends[partition] else 0)
            seek(consumer, partition, self.lanes[partition].position, epoch)

    @property
    def has_unread(self) -> bool:
        return any(lane.unread for lane in self.lanes.values())

    @property
    def has_room_to_wait(self) -> bool:
        return sum(lane.waiting_bytes for lane in self.lanes.values()) < MAX_WAITING_BYTES

    def refill(self, seconds: float) -> None:
        """Polls, which keeps us in the group even while every lane is full."""
        for partition in self.lanes.keys() & self._consumer.assignment():
            (self._consumer.pause if self.lanes[partition].unread else self._consumer.resume)(partition)
        for partition, records in poll(self._consumer, 0 if self.has_unread else seconds, BATCH_RECORDS).items():
            if lane := self.lanes.get(partition):
                messages = map(self._parse, records)
                lane.unread += (it for it in messages if it.record.offset >= lane.read_before or it.needs_index)
        for partition, position in positions(self._consumer, self.lanes.keys() & self._consumer.assignment()).items():
            lane = self.lanes[partition]
            if position < lane.position:  # the partition was cut or recreated, so its offsets are used again
                lane.read_before = min(lane.read_before, position)
            lane.position = position

    def has_read(self, number: int, offset: int) -> bool:
        """Returns whether nothing is unread before an offset of the partition that has this number in the label log."""
        for partition, lane in self.lanes.items():
            if self._reader.partition_number(*partition) == number and lane.next_unread < offset:
                return lane.next_unread >= self._consumer.end_offsets([partition])[partition]
        return True

    def progress(self) -> dict[TopicPartition, Progress]:
        """Returns where to resume if this learner stopped now."""
        return {partition: lane.progress for partition, lane in self.lanes.items()}

    def leader_epochs(self) -> dict[TopicPartition, int]:
        """Returns the epochs to commit with the offsets, by which the next learner notices a truncation."""
        return leader_epochs(self._consumer)

    def _parse(self, record: ConsumerRecord) -> Message:
        try:
            request: LabelRecord | Withdrawal | Refused | None = self._reader.read(record)
        except Refused as refused:
            request = Refused(refused.reason, refused.detail)  # without its traceback's frames
        if request and self._first_records.is_watching(record.topic) and self._reader.is_configured_for(record):
            refusals = [(record.value or b"", request)] if isinstance(request, Refused) else []
            self._first_records.observe(record.topic, 1 - len(refusals), refusals)
        return Message(record, request)
