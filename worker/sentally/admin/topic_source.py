"""Reads the reviews topic for `insights`, with the workers' model and what people have said of each review."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from sentally import clock
from sentally.admin.local_replica import read_log, require_same_recipe_as_workers
from sentally.admin.progress import Progress, no_progress
from sentally.errors import BadSettings
from sentally.field_paths import parse_path, pass_through_names
from sentally.kafka.admin import open_cluster
from sentally.kafka.batches.reader import BatchReader
from sentally.kafka.clients import open_consumer
from sentally.kafka.positions import positions
from sentally.kafka.reading import StallTimeout
from sentally.kafka.topics import offsets_of
from sentally.labellog.counting import newest_live
from sentally.labellog.records import ERASURE, digest_of
from sentally.messages.columns import Records
from sentally.messages.decode import decode
from sentally.messages.review_reader import ReviewReader, Reviews
from sentally.offline.insights.reviews import NO_TIME, ReviewBatch, as_names
from sentally.settings import Settings
from sentally_model import Model

ERASED, UNREADABLE = "erased", "not a review that can be scored"


class TopicSource:
    """Holds the workers' `model`, or a new one if they have no log yet. `skipped` counts what was left out."""

    def __init__(
        self, settings: Settings, fields: Sequence[str], time_field: str | None, progress: Progress = no_progress
    ) -> None:
        """Blocks until it has read the label log. A field is a path, or its name in a prediction."""
        self._settings, self._fields, self._time_field, self._progress = settings, fields, time_field, progress
        self._names, self._reader = _reader_of(settings, [*fields, *filter(None, [time_field])])
        self.name, self.skipped = ", ".join(settings.topics.review_topics), Counter[str]()
        self.model, self._erased, self._labels = Model(settings.model), set[str](), dict[str, str]()
        with open_cluster(settings.kafka) as cluster:
            _, self._ends = offsets_of(cluster, settings.topics.review_topics)
            has_log = cluster.describe(settings.topics.labels) is not None
        if has_log:
            self._read_log()

    def batches(self, since: int) -> Iterator[ReviewBatch]:
        """Yields the reviews from that time up to when the source was opened. Raises KafkaError."""
        for records in self._records(since):
            reviews = self._reader.read(records)
            if reviews.refusals:
                self.skipped[UNREADABLE] += len(reviews.refusals)
            yield self._batch(reviews)

    def _read_log(self) -> None:
        with read_log(self._settings, self._progress) as replica:
            require_same_recipe_as_workers(replica)
            self.model = replica.model
            for by_labeler in replica.store.reviews():
                if ERASURE in by_labeler:
                    self._erased.add(by_labeler[ERASURE].id)
                elif (live := newest_live(by_labeler)) and live.label:
                    self._labels[live.id] = live.label

    def _records(self, since: int) -> Iterator[Records]:
        with open_consumer(self._settings.kafka, max_partition_fetch_bytes=4 << 20) as consumer:
            firsts = consumer.offsets_for_times(dict.fromkeys(self._ends, since))
            starts = {partition: first.offset for partition, first in firsts.items() if first}
            total = sum(max(self._ends[partition] - start, 0) for partition, start in starts.items())
            reader = BatchReader(consumer)
            with self._progress("Reading", total) as advance:
                for partition, position in starts.items():
                    consumer.assign([partition])
                    consumer.seek(partition, position)
                    end, stall_timeout = self._ends[partition], StallTimeout()
                    while stall_timeout.check(position) < end:
                        for records in reader.poll(0.2) or ():
                            advance(len(records))
                            yield records[(records.rows["offset"] < end) & (records.rows["timestamp"] >= since)]
                        position = positions(consumer, [partition]).get(partition, position)

    def _batch(self, reviews: Reviews) -> ReviewBatch:
        """Leaves out erased reviews and adds people's labels. Both are found by id, or by the text's digest."""
        ids, texts = reviews.keys, list(reviews.texts)
        digests = list(map(digest_of, texts)) if self._erased or self._labels else ids
        kept = [
            id_ not in self._erased and digest not in self._erased for id_, digest in zip(ids, digests, strict=True)
        ]
        if erased := kept.count(False):
            self.skipped[ERASED] += erased
        names = compress(zip(ids, digests, strict=True), kept)
        labels = (self._labels.get(id_) or self._labels.get(digest) for id_, digest in names)
        times = map(_time_of, self._values(reviews, self._time_field)) if self._time_field else None
        return ReviewBatch(
            texts=list(compress(texts, kept)),
            times=list(compress(times or reviews.records.rows["timestamp"].tolist(), kept)),
            fields={name: as_names(list(compress(self._values(reviews, name), kept))) for name in self._fields},
            ids=list(compress(ids, kept)),
            corrections={row: label for row, label in enumerate(labels) if label},
        )

    def _values(self, reviews: Reviews, field: str) -> list[Any]:
        encoded = reviews.pass_through[self._names[field]]
        values = {each: decode(b'{"value":%b}' % each)["value"] for each in set(encoded)}
        return list(map(values.__getitem__, encoded))


def _reader_of(settings: Settings, fields: Sequence[str]) -> tuple[dict[str, str], ReviewReader]:
    """Returns a reader through which just these fields pass, and the name that it gives each."""
    known = pass_through_names(settings.reviews.pass_through)
    paths = {field: known.get(field, field) for field in fields}
    try:
        names = {path: name for name, path in pass_through_names(list(filter(parse_path, paths.values()))).items()}
    except ValueError as error:
        raise BadSettings(f"cannot read the fields {', '.join(fields)}: {error}") from None
    reviews = settings.reviews.model_copy(update={"pass_through": tuple(names)})
    reader = ReviewReader(settings.model_copy(update={"reviews": reviews}))
    return {field: names[path] for field, path in paths.items()}, reader


def _time_of(value: object) -> int:
    try:
        return clock.parse_time(value)
    except ValueError:
        return NO_TIME
