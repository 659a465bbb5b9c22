"""Takes records through real batches to the readers and the scorer, without a broker."""

import json

from kafka.record import MemoryRecords

from sentally.kafka.batches.encoder import encode
from sentally.kafka.batches.hooks import _filled_builder
from sentally.labellog.served import ServedModel
from sentally.messages.review_reader import ReviewReader
from sentally.service.scorer.scoring import ChunkScorer
from sentally.settings import Settings
from sentally_model import Model
from support.batches import batch, chunks_of

SERVED = ServedModel(Model(), version=12)


def chunk(*records):
    """Each record is a value, or (key, value) and perhaps headers. A dict is sent as JSON."""
    rows = [it if isinstance(it, tuple) else (None, it) for it in records]
    rows = [(key, json.dumps(it).encode() if isinstance(it, dict) else it, *more) for key, it, *more in rows]
    (only,) = chunks_of(batch(0, rows))
    return only


def read(*records, **sections):
    return ReviewReader(Settings.model_validate(sections)).read(chunk(*records))


def passed(reviews):
    return {name: list(map(json.loads, column)) for name, column in reviews.pass_through.items()}


def reasons(reviews):
    return [refused.reason for refused in reviews.refusals]


def scorer(**sections):
    return ChunkScorer(Settings.model_validate(sections), SERVED)


def written(scored, topic="review-predictions"):
    """Returns the records for a topic, as kafka-python reads them from our batches."""
    found = []
    for output in (output for output in scored.outputs if output.topic == topic):
        for encoded in encode(output.keys, output.values, 1, output.headers):
            builder = _filled_builder(encoded, 0)
            builder.close()
            found += MemoryRecords(bytes(builder.buffer())).next_batch()
    return found
