"""Keeps the recent reviews in step with their topic and with the erasures in the label log."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import orjson
from kafka import KafkaConsumer, TopicPartition

from sentally import clock
from sentally.kafka.admin import Cluster, Topic, open_cluster
from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.batches.unpack import next_offsets
from sentally.kafka.clients import open_consumer
from sentally.kafka.positions import positions
from sentally.labellog.records import digest_of
from sentally.labellog.store import Store, is_corruption
from sentally.messages.columns import Records
from sentally.messages.dead_letters import MAX_KEPT_CHARACTERS
from sentally.messages.review_reader import ReviewReader
from sentally.service.follower.loop import Follower
from sentally.service.supervision import Loop
from sentally.settings import Settings
from sentally.web.recent.writer import ROWS_PER_STATEMENT, NewReview, RecentWriter, remove_database
from sentally_model.text.languages import UNDETERMINED

POLL_SECONDS = 0.2
CHECK_SECONDS = 3
MAX_FIELD_BYTES = 1000
REST_PER_SCRUB = 10  # so a run of erasures leaves the file alone for nine tenths of the time


class Keeper(Loop):
    """Is the only place where the server reads the reviews topic. It joins no group, and commits no offset."""

    def __init__(self, settings: Settings, file: Path, follower: Follower) -> None:
        super().__init__()
        self.file, self.has_caught_up = file, False
        self._settings, self._follower = settings, follower
        self._reader = ReviewReader(settings)
        self._sources: dict[TopicPartition, int] = {}
        self._erased: set[str] = set()
        self._erased_at: tuple[Store, int] | None = None
        self._rest_until = 0.0

    def run(self) -> None:
        settings, names = self._settings, self._settings.topics.review_topics
        read_with = f"{settings.reviews.model_dump_json()} {settings.schema_registry.url} {len(names) > 1}"
        try:
            with (
                closing(RecentWriter(self.file, read_with)) as writer,
                open_cluster(settings.kafka) as cluster,
                open_consumer(settings.kafka, fetch_max_bytes=4 << 20) as consumer,
            ):
                self._erased_at = None
                self._follow([cluster.require(name, "READ") for name in names], cluster, consumer, writer)
        except sqlite3.DatabaseError as error:
            if is_corruption(error):
                remove_database(self.file)
                self.has_caught_up = False
            raise

    def _follow(self, topics: list[Topic], cluster: Cluster, consumer: KafkaConsumer, writer: RecentWriter) -> None:
        """Returns when a topic has been recreated or has gained partitions, to be called again."""
        batches = BatchReader(consumer, ROWS_PER_STATEMENT)
        topic_ids = {partition: topic.id for topic in topics for partition in topic.partitions}
        consumer.assign(list(topic_ids))
        self._sources = {}
        for partition, topic_id in topic_ids.items():
            self._sources[partition], position = writer.source(topic_id, partition.partition)
            consumer.seek(partition, position)
        first_ends, check_at = {it: at for topic in topics for it, at in cluster.end_offsets(topic).items()}, 0.0
        while self.running():
            if not self._apply_erasures(writer):
                continue
            if time.monotonic() >= check_at:
                if any(cluster.require(topic.name) != topic for topic in topics):
                    return
                self._follow_retention(topics, cluster, consumer, writer)
                check_at = time.monotonic() + CHECK_SECONDS
            for records in filter(None, batches.poll(POLL_SECONDS) or ()):
                self._store(records, writer)
            if not self.has_caught_up:
                reached = positions(consumer, self._sources)
                self.has_caught_up = all(reached.get(partition, 0) >= end for partition, end in first_ends.items())

    def _apply_erasures(self, writer: RecentWriter) -> bool:
        """Returns whether it could. No review is stored while the erasures are not known."""
        if not (replica := self._follower.replica_when(bool, POLL_SECONDS)):
            return False
        if self._erased_at != (now := (replica.store, replica.store.writes)):
            self._erased, self._erased_at = replica.store.erasures(), now
            writer.erase(self._erased)
            writer.commit()
        if (began := time.monotonic()) >= self._rest_until and writer.needs_scrub:
            writer.scrub()
            self._rest_until = began + REST_PER_SCRUB * (time.monotonic() - began)
        return True

    def _follow_retention(
        self, topics: list[Topic], cluster: Cluster, consumer: KafkaConsumer, writer: RecentWriter
    ) -> None:
        """Removes what the topic has lost, and skips ahead where more is unread than would be kept."""
        starts = {it: at for topic in topics for it, at in cluster.beginning_offsets(topic).items()}
        ends = {it: at for topic in topics for it, at in cluster.end_offsets(topic, committed=False).items()}
        writer.keep_only({source: range(starts[it], ends[it]) for it, source in self._sources.items()})
        writer.commit()
        reached = positions(consumer, self._sources)
        unread = {it: max(ends[it] - max(offset, starts[it]), 0) for it, offset in reached.items()}
        share = min(self._settings.serve.recent_reviews / max(sum(unread.values()), 1), 1)
        for partition, offset in reached.items():
            if (wanted := ends[partition] - round(unread[partition] * share)) > offset:
                consumer.seek(partition, wanted)

    def _store(self, records: Records, writer: RecentWriter) -> None:
        writer.add(self._read(records))
        tombstones = records[records.has_key & ~records.has_value]
        for key, row in zip(tombstones.keys.tolist(), tombstones.rows, strict=True):
            writer.remove_key(self._source(records, row["partition"]), key, int(row["offset"]))
        for partition, offset in next_offsets(records).items():
            writer.move(self._sources[partition], offset)
        writer.trim(self._settings.serve.recent_reviews, self._settings.serve.recent_megabytes * 10**6)
        writer.commit()

    def _read(self, records: Records) -> list[NewReview]:
        reviews, now = self._reader.read(records), clock.now()
        if not reviews.ids:
            return []
        assert self._follower.served
        with self._follower.served.reading() as (model, _):
            predicted = model.predict(reviews.texts)
        rows, found = reviews.records.rows, []
        times = np.where((rows["timestamp"] > 0) & (rows["timestamp"] < now), rows["timestamp"], now).tolist()
        places = zip(
            times, rows["partition"].tolist(), rows["offset"].tolist(), reviews.records.keys.tolist(), strict=True
        )
        columns = zip(reviews.keys, reviews.texts, predicted.labels, predicted.languages, places, strict=True)
        for row, (name, text, label, language, (time_, partition, offset, key)) in enumerate(columns):
            if name not in self._erased and (digest := digest_of(text)) not in self._erased:
                values = ((field, column[row]) for field, column in reviews.pass_through.items())
                fields = {
                    field: orjson.loads(it) for field, it in values if it != b"null" and len(it) <= MAX_FIELD_BYTES
                }
                place = self._source(records, partition), offset, key or None
                described = label or "", language or UNDETERMINED, fields
                found.append(NewReview(name, time_, *place, digest, *described, text[:MAX_KEPT_CHARACTERS]))
        return found

    def _source(self, records: Records, partition: int) -> int:
        return self._sources[TopicPartition(records.topic, partition)]
