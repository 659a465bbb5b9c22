"""Reads a bounded window of the reviews topics, in the order of time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.positions import positions
from sentally.kafka.reading import StallTimeout
from sentally.kafka.transactions import Offsets
from sentally.messages.review_reader import ReviewReader, Reviews
from sentally_model import Texts

MAX_BYTES = 40 << 20
POLL_SECONDS = 0.2

Window = dict[TopicPartition, range]


class WindowReviews(NamedTuple):
    texts: Texts
    ratings: list[object]


def newest(starts: Offsets, ends: Offsets, most: int) -> Window:
    """Returns at most about `most` of the offsets between these, with the same share of every partition."""
    return {partition: offsets[-count:] for partition, offsets, count in _shares(starts, ends, most)}


def oldest(starts: Offsets, ends: Offsets, most: int) -> Window:
    return {partition: offsets[:count] for partition, offsets, count in _shares(starts, ends, most)}


def _shares(starts: Offsets, ends: Offsets, most: int) -> Iterator[tuple[TopicPartition, range, int]]:
    ranges = {it: range(starts[it], ends[it]) for it in starts.keys() & ends.keys() if starts[it] < ends[it]}
    total = sum(map(len, ranges.values()))
    return ((partition, offsets, -(-len(offsets) * most // total)) for partition, offsets in ranges.items())


class WindowReader:
    """Takes over a consumer that is in no group."""

    def __init__(self, consumer: KafkaConsumer, reviews: ReviewReader) -> None:
        self._consumer, self._batches, self._reviews = consumer, BatchReader(consumer), reviews

    def read(self, window: Window) -> WindowReviews:
        """Returns the window's reviews, or the first `MAX_BYTES` of them. Raises KafkaError."""
        parts, times, ratings = [], [np.zeros(0, np.int64)], list[object]()
        for reviews in self._chunks(window):
            parts.append(reviews.texts)
            times.append(reviews.records.rows["timestamp"].copy())
            ratings += reviews.ratings or [None] * len(reviews.texts)
        order = np.concatenate(times).argsort(kind="stable")
        return WindowReviews(Texts.joined(parts).take(order), list(map(ratings.__getitem__, order.tolist())))

    def _chunks(self, window: Window) -> Iterator[Reviews]:
        ends = {partition: offsets.stop for partition, offsets in window.items()}
        size = max(partition.partition for partition in ends) + 1
        end_by_number = {partition.topic: np.zeros(size, np.int64) for partition in ends}
        for (topic, number), end in ends.items():
            end_by_number[topic][number] = end
        self._consumer.assign(list(window))
        self._consumer.resume(*window)
        for partition, offsets in window.items():
            self._consumer.seek(partition, offsets.start)
        room, stall_timeout = MAX_BYTES, StallTimeout()
        while ends and room > 0:
            for records in self._batches.poll(POLL_SECONDS) or ():
                inside = records[records.rows["offset"] < end_by_number[records.topic][records.rows["partition"]]]
                if room > 0 and len(inside):
                    room -= int(inside.rows["value_size"].sum())
                    yield self._reviews.read(inside)
            reached = positions(self._consumer, window)
            stall_timeout.check(sum(reached.values()))
            for partition in [it for it in ends if reached.get(it, -1) >= ends[it]]:
                self._consumer.pause(partition)
                del ends[partition]
