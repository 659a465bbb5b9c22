"""Holds the scorer's statistics until their commit, so that repeated work is counted once in the metrics."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sentally import metrics
from sentally.messages.dead_letters import Reason
from sentally.service.dead_letters import report_dead_letters
from sentally.settings import Settings


@dataclass
class ChunkStats:
    """Describes what became of one chunk. The columns have a row for each prediction."""

    skipped: int = 0
    refused: Counter[Reason] = field(default_factory=Counter)
    timestamps: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    labels: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # as `Predictions.label_numbers`
    confidence: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    uncertain: int = 0
    words: int = 0
    known_words: int = 0
    cut: int = 0
    audit_sample: int = 0
    audit_uncertain: int = 0


def outcomes(chunk_stats: Sequence[ChunkStats]) -> dict[str, int]:
    return {
        "scored": sum(len(stats.labels) for stats in chunk_stats),
        "skipped": sum(stats.skipped for stats in chunk_stats),
        "refused": sum(stats.refused.total() for stats in chunk_stats),
    }


def initialize_metrics(settings: Settings) -> None:
    """Creates the series at zero. Prometheus would miss the first rise of a series that appears only then."""
    publish(settings, [ChunkStats()], [0.0])


def publish(settings: Settings, chunk_stats: Sequence[ChunkStats], delivered_at: Sequence[float]) -> None:
    """Adds one or more chunks to the metrics. Each has the time at which its predictions could be read."""
    for outcome, count in outcomes(chunk_stats).items():
        metrics.REVIEWS.labels(outcome).inc(count)
    for stats in chunk_stats:
        report_dead_letters(settings.topics.reviews, stats.refused)
    _publish_predictions(settings.model.labels, chunk_stats, delivered_at)
    metrics.WORDS.inc(sum(stats.words for stats in chunk_stats))
    metrics.UNKNOWN_WORDS.inc(sum(stats.words - stats.known_words for stats in chunk_stats))
    metrics.CUT_TEXTS.inc(sum(stats.cut for stats in chunk_stats))
    metrics.AUDIT_REVIEWS.labels("sample").inc(sum(stats.audit_sample for stats in chunk_stats))
    metrics.AUDIT_REVIEWS.labels("uncertain").inc(sum(stats.audit_uncertain for stats in chunk_stats))


def _publish_predictions(
    labels: Sequence[str], chunk_stats: Sequence[ChunkStats], delivered_at: Sequence[float]
) -> None:
    counts = np.bincount(np.concatenate([stats.labels for stats in chunk_stats]), minlength=len(labels))
    for label, count in zip(labels, counts.tolist(), strict=False):
        metrics.PREDICTIONS.labels(label).inc(count)
    metrics.UNCERTAIN_PREDICTIONS.inc(sum(stats.uncertain for stats in chunk_stats))
    metrics.CONFIDENCE.observe(np.concatenate([stats.confidence for stats in chunk_stats]))
    timestamps = np.concatenate([stats.timestamps for stats in chunk_stats])
    delays = np.repeat(delivered_at, [len(stats.labels) for stats in chunk_stats]) - timestamps / 1000
    metrics.PREDICTION_DELAY.observe(delays[timestamps > 0])  # a record may have no timestamp
