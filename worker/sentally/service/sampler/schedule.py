"""Decides when a new stream summary is worth its place in the label log."""

import math

from sentally_model.scoring.summary import StreamMix, StreamSummary

MIX_STEP, TILT_STEP = 0.01, 0.1
NEWS_SHARE, FEW_LABELS = 0.2, 10
QUIET_SECONDS = 600
# Every replica that starts anew reads all the summaries that are not yet compacted: at this rate, 50 MB a day.
BYTES_PER_SECOND, BURST_BYTES = 600, 4_000_000


def has_moved(published: StreamSummary, found: StreamMix) -> bool:
    shares = (abs(published.mix.get(language, math.inf) - share) for language, share in found.mix.items())
    tilts = (abs(published.tilts.get(it, 0) - found.tilts.get(it, 0)) for it in {*published.tilts, *found.tilts})
    return max(shares) >= MIX_STEP or max(tilts, default=0) >= TILT_STEP


class WeightsSchedule:
    """New weights are due when the sample or the labels have changed by a fifth, and else once in a while."""

    def __init__(self, labels: int) -> None:
        self._added, self._labels = 0, labels
        self._fitted_at = self._paid_until = -math.inf

    def is_due(self, now: float, *, added: int, held: int, labels: int, published: int) -> bool:
        """The sample has ever `added` and now `held` so many reviews, and the log's weights are from `published`."""
        reviews, new_labels = added - self._added, abs(labels - self._labels)
        if now < self._paid_until - BURST_BYTES / BYTES_PER_SECOND:
            return False
        if new_labels > NEWS_SHARE * self._labels + FEW_LABELS:
            return True
        if added < published / 2:  # as for a new learner, after most reviews have left the topic
            return False
        return reviews > NEWS_SHARE * held or (reviews + new_labels > 0 and now > self._fitted_at + QUIET_SECONDS)

    def note_fit(self, now: float, *, added: int, labels: int, size: int) -> None:
        self._added, self._labels, self._fitted_at = added, labels, now
        self._paid_until = max(self._paid_until, now) + size / BYTES_PER_SECOND
