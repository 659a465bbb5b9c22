"""Declares every metric. The table in docs/metrics.md is generated from these declarations."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client import REGISTRY, Counter, Gauge, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

disable_created_metrics()


class BatchHistogram(Collector):
    """Collects a histogram that observes a whole array at once."""

    def __init__(self, name: str, documentation: str, bounds: Sequence[float]) -> None:
        self._name, self._documentation = name, documentation
        self._bounds = np.array([*bounds, np.inf])
        self._counts = np.zeros(len(self._bounds), np.int64)
        self._sum = 0.0
        self._lock = threading.Lock()
        REGISTRY.register(self)

    def observe(self, values: ArrayLike) -> None:
        """Adds the values. One below zero, as a clock ahead of ours gives, counts as zero."""
        values = np.maximum(values, 0)
        counts = np.bincount(np.searchsorted(self._bounds, values), minlength=len(self._bounds))
        with self._lock:
            self._counts += counts
            self._sum += float(values.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        with self._lock:
            totals, total = self._counts.cumsum().tolist(), self._sum
        buckets = list(zip(map(floatToGoString, self._bounds), totals, strict=True))
        yield HistogramMetricFamily(self._name, self._documentation, buckets, total)


NO_LABEL = "(none)"  # in place of the label of a text about which the model has no evidence

_DELAYS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 3600)

# Scoring
REVIEWS = Counter("sentally_reviews", "Records read from the reviews topic: scored, skipped or refused.", ["outcome"])
PREDICTIONS = Counter("sentally_predictions", "Predictions with a label that the broker has acknowledged.", ["label"])
LANGUAGE_PREDICTIONS = Counter(
    "sentally_language_predictions", "The same by language, which is und if it is not known.", ["language", "label"]
)
NO_EVIDENCE = Counter("sentally_no_evidence_predictions", "Predictions whose label is null.", ["language"])
ASPECT_MENTIONS = Counter(
    "sentally_aspect_mentions", "Reviews that mention an aspect, by what they say of it.", ["aspect", "label"]
)
UNCERTAIN_PREDICTIONS = Counter("sentally_uncertain_predictions", "Predictions marked uncertain.")
CONFIDENCE = BatchHistogram(
    "sentally_confidence", "The probability of the predicted label.", (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
)
PREDICTION_DELAY = BatchHistogram(
    "sentally_prediction_delay_seconds", "From a review's timestamp until its prediction is acknowledged.", _DELAYS
)
WORDS = Counter("sentally_words", "Words in scored reviews.")
UNKNOWN_WORDS = Counter("sentally_unknown_words", "Words in scored reviews that the model does not know.")
CUT_TEXTS = Counter("sentally_cut_texts", "Reviews so long that only their start was scored.")
AUDIT_REVIEWS = Counter("sentally_audit_reviews", "Reviews sent to the audit topic: sample or uncertain.", ["kind"])

# Learning
LEARNER = Gauge("sentally_learner", "1 on the replica that is the learner.")
FEEDBACK = Counter(
    "sentally_feedback",
    "Feedback that was learned, changed, repeated, retracted, outdated, restored, moved, erased, skipped or refused.",
    ["outcome"],
)
FEEDBACK_DELAY = BatchHistogram(
    "sentally_feedback_delay_seconds", "From feedback's timestamp until this replica's model has it.", _DELAYS
)
VERDICTS = Counter(
    "sentally_verdicts",
    "What the model said of a review before it knew its label. The sources audit and rating show accuracy.",
    ["source", "label", "predicted"],
)
CORRECTIONS = Counter("sentally_corrections", "Corrections published for the apps.")
SAMPLED_REVIEWS = Gauge("sentally_sampled_reviews", "Reviews in the learner's sample of the stream.")
INDEX_LAG = Gauge("sentally_index_lag_records", "Reviews that the learner has yet to index for labels by id.")

# The served model
LABELS = Gauge("sentally_labels", "Reviews with a live label in this replica's model.", ["label"])
STREAM_POSITIVE_SHARE = Gauge(
    "sentally_stream_positive_share", "The estimated class mix of each language, and of all.", ["language"]
)
MODEL_VERSION = Gauge("sentally_model_version", "The offset of the label log's last applied record, plus one.")
MODEL_CHECKSUM = Gauge("sentally_model_checksum", "The model's fingerprint as a number: equal at equal versions.")
MODEL_STALE = Gauge("sentally_model_stale", "1 while this replica cannot apply the label log, as on a full disk.")
LABEL_LOG_UNSAFE = Gauge(
    "sentally_label_log_unsafe", "1 while the label log's replication would let one broker's loss lose labels."
)

# Kafka and the process
LAG = Gauge("sentally_lag_records", "Records not yet handled, per partition read here.", ["topic", "partition"])
PARTITIONS = Gauge("sentally_topic_partitions", "Partitions of each input topic.", ["topic"])
DEAD_LETTERS = Counter("sentally_dead_letters", "Dead letters, by the topic of their record.", ["topic", "reason"])
LOST_RECORDS = Counter("sentally_lost_records", "Records that Kafka deleted before they were read.", ["topic"])
LOOP_FAILURES = Counter("sentally_loop_failures", "Times that a loop failed and started again.", ["loop"])
READY = Gauge("sentally_ready", "1 while /readyz says yes.")
NOT_READY = Gauge("sentally_not_ready", "1 for the cause that /readyz gives, and 0 for the others.", ["cause"])
INFO = Gauge("sentally_info", "Always 1. Its labels name the release and the model's recipe.", ["version", "recipe"])
