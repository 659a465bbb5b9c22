"""What scoring did, kept until it is committed, so that work that is done again is counted once."""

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
class Tally:
    """Of one chunk. The columns have a row for each prediction."""

    skipped: int = 0
    refused: Counter[Reason] = field(default_factory=Counter)
    timestamps: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    best: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    confidence: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    uncertain: int = 0
    words: int = 0
    known_words: int = 0
    cut: int = 0
    audit_sample: int = 0
    audit_uncertain: int = 0


def outcomes(tallies: Sequence[Tally]) -> dict[str, int]:
    return {
        "scored": sum(len(tally.best) for tally in tallies),
        "skipped": sum(tally.skipped for tally in tallies),
        "refused": sum(tally.refused.total() for tally in tallies),
    }


def start_at_zero(settings: Settings) -> None:
    """Prometheus would miss the first rise of a series that appears only then."""
    publish(settings, [Tally()], [0.0])


def publish(settings: Settings, tallies: Sequence[Tally], delivered_at: Sequence[float]) -> None:
    """Adds one or more chunks to the metrics. Each has the time at which its predictions could be read."""
    for outcome, count in outcomes(tallies).items():
        metrics.REVIEWS.labels(outcome).inc(count)
    for tally in tallies:
        report_dead_letters(settings.topics.reviews, tally.refused)
    _publish_predictions(settings.model.labels, tallies, delivered_at)
    metrics.WORDS.inc(sum(tally.words for tally in tallies))
    metrics.UNKNOWN_WORDS.inc(sum(tally.words - tally.known_words for tally in tallies))
    metrics.CUT_TEXTS.inc(sum(tally.cut for tally in tallies))
    metrics.AUDIT_REVIEWS.labels("sample").inc(sum(tally.audit_sample for tally in tallies))
    metrics.AUDIT_REVIEWS.labels("uncertain").inc(sum(tally.audit_uncertain for tally in tallies))


def _publish_predictions(labels: Sequence[str], tallies: Sequence[Tally], delivered_at: Sequence[float]) -> None:
    counts = np.bincount(np.concatenate([tally.best for tally in tallies]), minlength=len(labels))
    for label, count in zip(labels, counts.tolist(), strict=True):
        metrics.PREDICTIONS.labels(label).inc(count)
    metrics.UNCERTAIN_PREDICTIONS.inc(sum(tally.uncertain for tally in tallies))
    metrics.CONFIDENCE.observe(np.concatenate([tally.confidence for tally in tallies]))
    timestamps = np.concatenate([tally.timestamps for tally in tallies])
    delays = np.repeat(delivered_at, [len(tally.best) for tally in tallies]) - timestamps / 1000
    metrics.PREDICTION_DELAY.observe(delays[timestamps > 0])  # a record may have no timestamp
