"""Turns a chunk of records into the messages that answer it. Nothing here waits for Kafka."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from kafka import TopicPartition
from kafka.record import MemoryRecordsBuilder

from sentally.kafka.batches.encoder import encode
from sentally.kafka.batches.fetch import plan_fetch
from sentally.kafka.batches.layout import FORMAT_VERSION
from sentally.kafka.batches.unpack import unpack
from sentally.labellog.served import ServedModel
from sentally.messages.advice import advise
from sentally.messages.audit import audit_messages, sample_for_audit
from sentally.messages.codecs import avro_writer_for
from sentally.messages.columns import CHUNK_RECORDS, Records
from sentally.messages.dead_letters import dead_letter, review_fields_for_dead_letter
from sentally.messages.headers import header_texts, select_headers
from sentally.messages.predictions import encode_predictions
from sentally.messages.review_ratings import RatingReader
from sentally.messages.review_reader import ReviewReader, Reviews
from sentally.messages.spans import Spans, join
from sentally.service.first_records import FirstRecords
from sentally.service.scorer.stats import ChunkStats, count_pairs
from sentally.settings import Predictions, Settings
from sentally.settings import Reviews as ReviewSettings

log = logging.getLogger(__name__)

EXPLAINED_CHUNK_RECORDS = 512  # explaining is slow, and labels wait while the model is being read


class OutputBatch(NamedTuple):
    topic: str
    keys: Spans
    values: Spans
    headers: Spans | None = None


@dataclass
class ScoredChunk:
    """Holds the messages that answer one chunk, and its statistics."""

    stats: ChunkStats
    outputs: list[OutputBatch] = field(default_factory=list)

    @cached_property
    def size(self) -> int:
        """Returns the size of the output in bytes."""
        columns = (column for output in self.outputs for column in (output.values, output.headers) if column)
        return sum(len(it.data) for it in columns) + sum(int(output.keys.sizes.sum()) for output in self.outputs)


class ChunkScorer:
    """Scores chunks of records with the served model."""

    def __init__(self, settings: Settings, served: ServedModel, *, advises: bool = True) -> None:
        """With `advises`, it logs which setting would read a topic whose first records it refuses."""
        self._advises = advises
        self.chunk_records = EXPLAINED_CHUNK_RECORDS if settings.scoring.explain else CHUNK_RECORDS
        self._settings, self._served = settings, served
        self._reader, self._ratings = ReviewReader(settings), RatingReader(settings)
        self._avro = avro_writer_for(settings, "prediction")
        self._copied_headers = list(dict.fromkeys(settings.reviews.copy_headers))
        self._first_records = FirstRecords(partial(advise, settings, "reviews", self._reader.codec))

    def score(self, records: Records) -> ScoredChunk:
        """Returns a prediction or a dead letter for each record that is not skipped, all from one model version.

        Raises RegistryUnavailable.
        """
        reviews = self._reader.read(records)
        scored = ScoredChunk(ChunkStats(records.topic, skipped=reviews.skipped))
        if self._advises and self._first_records.is_watching(records.topic):
            refusals = list(zip(reviews.refused.values.tolist(), reviews.refusals, strict=True))
            self._first_records.observe(records.topic, len(reviews.ids), refusals)
        if reviews.texts:
            self._predict(reviews, scored)
        if reviews.refusals:
            scored.stats.refused = Counter(refused.reason for refused in reviews.refusals)
            scored.outputs.append(self._dead_letters(reviews))
        return scored

    def warm_up(self) -> None:
        """Runs every compiled loop once. Without numba's cache that takes seconds, for which no group should wait."""
        in_json = self._settings.model_copy(update={"reviews": ReviewSettings(), "predictions": Predictions()})
        sample = MemoryRecordsBuilder(FORMAT_VERSION, 0, batch_size=1000)
        sample.append(0, b"key", b'{"text": "Not bad"}', [("traceparent", b"00")])
        sample.close()
        for records in unpack([plan_fetch(TopicPartition("sample", 0), 0, bytes(sample.buffer()), [])]):
            for _, keys, values, headers in ChunkScorer(in_json, self._served).score(records).outputs:
                list(encode(keys, values, 1, headers))

    def register_schema(self) -> None:
        """Registers the schema of predictions, if they have one. Raises RegistryUnavailable or BadSettings."""
        if self._avro:
            self._avro.register()

    def _predict(self, reviews: Reviews, scored: ScoredChunk) -> None:
        settings, stats = self._settings, scored.stats
        with self._served.reading() as (model, version):
            predicted = model.predict(reviews.texts, settings.aspects)
            explanations = model.explain(reviews.texts) if settings.scoring.explain else []
        uncertain = predicted.uncertain(settings.scoring.uncertain_below)
        id_json, ids = reviews.id_columns()
        values = encode_predictions(
            predicted,
            uncertain,
            ids=id_json,
            model_version=version,
            pass_through=None if self._avro else reviews.pass_through,
            explanations=explanations,
        )
        if self._avro:
            values = self._avro.predictions(values, reviews.keys, reviews.pass_through)
        records = reviews.records
        headers = select_headers(records.headers, self._copied_headers) if records.has_headers.any() else None
        is_qualified_key = settings.reviews.key_is_id and len(settings.topics.review_topics) > 1
        keys = ids if is_qualified_key else _prediction_keys(records, ids)
        scored.outputs.append(OutputBatch(settings.topics.predictions, keys, values, headers))

        sampled, sampled_uncertain = sample_for_audit(settings.audit, ids, uncertain)
        if len(rows := np.flatnonzero(sampled | sampled_uncertain)):
            scored.outputs.append(OutputBatch(settings.topics.audit, ids[rows], audit_messages(reviews, rows, sampled)))

        stats.timestamps = reviews.records.rows["timestamp"].copy()
        stats.confidence = predicted.confidence[predicted.has_evidence]
        stats.languages = count_pairs(predicted.language_codes, predicted.language_numbers, predicted)
        if aspects := predicted.aspects:
            stats.aspects = count_pairs(aspects.names, aspects.numbers, aspects.sentiment)
        if reviews.ratings:
            stats.ratings = Counter(zip(self._ratings.read(reviews.ratings), predicted.labels, strict=True))
        stats.words, stats.known_words = int(predicted.words.sum()), int(predicted.known.sum())
        stats.uncertain, stats.cut = int(uncertain.sum()), int(predicted.cut.sum())
        stats.audit_sample, stats.audit_uncertain = int(sampled.sum()), int(sampled_uncertain.sum())

    def _dead_letters(self, reviews: Reviews) -> OutputBatch:
        records, keys, letters = reviews.refused, [], []
        rows = records.rows[["partition", "offset", "next_offset", "key_size", "fault"]].tolist()
        found = header_texts(records.headers, [*self._reader.header_names, *self._copied_headers])
        kept_headers = [texts if has_any else None for texts, has_any in zip(found, records.has_headers, strict=True)]
        columns = zip(reviews.refusals, rows, records.keys.tolist(), records.values.tolist(), kept_headers, strict=True)
        for refused, (partition, offset, next_offset, key_size, whole_batch), key, value, headers in columns:
            if whole_batch:
                log.error("%s-%d: %s", records.topic, partition, refused.detail)
            kept = (
                {"last_offset": next_offset - 1}
                if whole_batch
                else review_fields_for_dead_letter(key if key_size >= 0 else None, value, headers)
            )
            keys.append(f"{records.topic}-{partition}-{offset}".encode())
            letters.append(dead_letter(refused, records.topic, partition, offset, **kept))
        return OutputBatch(self._settings.topics.dead_letters, Spans.of(keys), Spans.of(letters))


def _prediction_keys(records: Records, ids: Spans) -> Spans:
    """Returns each review's own Kafka key, or its id if it has none."""
    keyed = records.has_key
    return records.keys if keyed.all() else join(records.keys, ids.only(~keyed))
