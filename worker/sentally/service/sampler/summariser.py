"""Turns sampled reviews into the two records of a stream summary, when those are worth writing."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sentally.labellog.records import ReservedRecord, StreamMixRecord, StreamWeightsRecord
from sentally.labellog.served import ServedModel
from sentally.service.sampler.schedule import WeightsSchedule, has_moved
from sentally_model import Texts
from sentally_model.adaptation.adapter import StreamAdapter
from sentally_model.scoring.classifier import Classifier

log = logging.getLogger(__name__)


class Summariser:
    """Holds a sample of the stream. It reads the served model, and never changes it."""

    def __init__(self, served: ServedModel) -> None:
        self._served = served
        self._adapter = StreamAdapter(self._classifier, follows_changes=True)
        with served.reading() as (model, _):
            self._recipe = model.recipe.fingerprint()
            self._schedule = WeightsSchedule(sum(model.label_counts.values()))
        self._mix_version: int | None = None  # of the model under which the present sample's mix was estimated

    def __len__(self) -> int:
        return len(self._adapter.sample)

    def add(self, texts: Texts, ratings: Sequence[str | None] | None = None) -> None:
        self._adapter.add(texts, ratings)
        self._mix_version = None

    def records(self) -> Iterator[ReservedRecord]:
        """Yields those that are due. The mix depends on the weights, so have each applied before taking the next."""
        with self._served.reading() as (model, _):
            labels, published = sum(model.label_counts.values()), model.summary.weights.reviews
        added = self._adapter.sample.added
        if self._schedule.is_due(time.monotonic(), added=added, held=len(self), labels=labels, published=published):
            weights = self._adapter.fit_weights()
            record = StreamWeightsRecord(self._recipe, weights.to_json()) if weights else None
            size = len(record.encode()) if record else 0
            self._schedule.note_fit(time.monotonic(), added=added, labels=labels, size=size)
            if record:
                log.info("adapting to %d reviews", len(self))
                yield record
        with self._served.reading() as (model, version):
            summary = model.summary
        if version != self._mix_version:
            self._mix_version = version
            if (mix := self._adapter.estimate_mix()) and has_moved(summary, mix):
                yield StreamMixRecord(self._recipe, *mix)

    @contextmanager
    def _classifier(self) -> Iterator[Classifier]:
        with self._served.reading() as (model, _):
            yield model.classifier
