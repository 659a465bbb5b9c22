"""Holds the scorer's statistics until their commit, so that repeated work is counted once in the metrics."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sentally import metrics
from sentally.messages.dead_letters import Reason
from sentally.service.dead_letters import report_dead_letters
from sentally.settings import Settings
from sentally_model import Predictions
from sentally_model.scoring.summary import language_key
from sentally_model.text.languages import language_files

RATING = "rating"

Pairs = Counter[tuple[str | None, str | None]]


@dataclass
class ChunkStats:
    """Describes what became of one chunk. The columns have a row for each prediction."""

    topic: str = ""
    skipped: int = 0
    refused: Counter[Reason] = field(default_factory=Counter)
    timestamps: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    confidence: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))  # only of those with a label
    # These count pairs of something and the predicted label.
    languages: Pairs = field(default_factory=Counter)
    aspects: Pairs = field(default_factory=Counter)
    ratings: Pairs = field(default_factory=Counter)
    uncertain: int = 0
    words: int = 0
    known_words: int = 0
    cut: int = 0
    audit_sample: int = 0
    audit_uncertain: int = 0


def count_pairs(names: Sequence[str | None], numbers: NDArray[np.int64], predicted: Predictions) -> Pairs:
    """Counts the pairs of `names[number]` and the predicted label."""
    labels = (*predicted.names, None)
    counts = np.bincount(numbers * len(labels) + predicted.label_numbers)
    pairs = Pairs()
    for pair in np.flatnonzero(counts).tolist():
        pairs[names[pair // len(labels)], labels[pair % len(labels)]] += int(counts[pair])
    return pairs


def outcomes(chunk_stats: Sequence[ChunkStats]) -> dict[str, int]:
    return {
        "scored": sum(len(stats.timestamps) for stats in chunk_stats),
        "skipped": sum(stats.skipped for stats in chunk_stats),
        "refused": sum(stats.refused.total() for stats in chunk_stats),
    }


def initialize_metrics(settings: Settings) -> None:
    """Creates the series at zero. Prometheus would miss the first rise of a series that appears only then."""
    labels = (*settings.model.labels, None)
    zeros = ChunkStats(
        languages=Counter(dict.fromkeys(product(language_files(), labels), 0)),
        aspects=Counter(dict.fromkeys(product(settings.aspects.names, labels), 0)),
        ratings=Counter(dict.fromkeys(product(labels if settings.reviews.rating else (), labels), 0)),
    )
    publish([zeros], [0.0])


def publish(chunk_stats: Sequence[ChunkStats], delivered_at: Sequence[float]) -> None:
    """Adds one or more chunks to the metrics. Each has the time at which its predictions could be read."""
    for outcome, count in outcomes(chunk_stats).items():
        metrics.REVIEWS.labels(outcome).inc(count)
    for stats in chunk_stats:
        report_dead_letters(stats.topic, stats.refused)
    _publish_labels(chunk_stats)
    _publish_predictions(chunk_stats, delivered_at)
    metrics.WORDS.inc(sum(stats.words for stats in chunk_stats))
    metrics.UNKNOWN_WORDS.inc(sum(stats.words - stats.known_words for stats in chunk_stats))
    metrics.CUT_TEXTS.inc(sum(stats.cut for stats in chunk_stats))
    metrics.AUDIT_REVIEWS.labels("sample").inc(sum(stats.audit_sample for stats in chunk_stats))
    metrics.AUDIT_REVIEWS.labels("uncertain").inc(sum(stats.audit_uncertain for stats in chunk_stats))


def _publish_labels(chunk_stats: Sequence[ChunkStats]) -> None:
    for (language, label), count in _total(stats.languages for stats in chunk_stats):
        if label:
            metrics.PREDICTIONS.labels(label).inc(count)
            metrics.LANGUAGE_PREDICTIONS.labels(language_key(language), label).inc(count)
        else:
            metrics.NO_EVIDENCE.labels(language_key(language)).inc(count)
    for (aspect, label), count in _total(stats.aspects for stats in chunk_stats):
        if label:
            metrics.ASPECT_MENTIONS.labels(aspect, label).inc(count)
    for (rating, label), count in _total(stats.ratings for stats in chunk_stats):
        if rating:
            metrics.VERDICTS.labels(RATING, rating, label or metrics.NO_LABEL).inc(count)


def _total(counts: Iterable[Pairs]) -> Iterable[tuple[tuple[str | None, str | None], int]]:
    """Adds the counts up, and unlike `+` keeps those that are zero."""
    total = Pairs()
    for pairs in counts:
        total.update(pairs)
    return total.items()


def _publish_predictions(chunk_stats: Sequence[ChunkStats], delivered_at: Sequence[float]) -> None:
    metrics.UNCERTAIN_PREDICTIONS.inc(sum(stats.uncertain for stats in chunk_stats))
    metrics.CONFIDENCE.observe(np.concatenate([stats.confidence for stats in chunk_stats]))
    timestamps = np.concatenate([stats.timestamps for stats in chunk_stats])
    delays = np.repeat(delivered_at, [len(stats.timestamps) for stats in chunk_stats]) - timestamps / 1000
    metrics.PREDICTION_DELAY.observe(delays[timestamps > 0])  # a record may have no timestamp
